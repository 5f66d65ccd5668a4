// The hub's account of its standbys, and the recent batches that they may still need.
//
// Invariant: a standby is recorded as in step only while commits wait for it and it has every one
// that was acknowledged. So it is awaited before it is recorded, and struck out before it is let
// go.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "messages/time.hpp"

namespace muster::cluster {

class followers {
 public:
  static constexpr std::size_t max_backlog_bytes = 128 << 20;
  static constexpr std::size_t max_reply_bytes = 4 << 20;

  explicit followers(sequence head) : head_{head} {}

  /// Without `keeps`, no standby could ever ask for it.
  void add_batch(sequence last, std::string_view bytes, bool keeps);
  /// Nothing if they are no longer all there.
  std::optional<std::vector<std::string>> batches_after(sequence seq) const;
  sequence head() const { return head_; }

  /// The standby has everything up to `seq` on disk.
  void confirm(const std::string& name, sequence seq);
  /// Those that commits wait for, and that lack `seq`.
  std::vector<std::string> lacking(sequence seq) const;
  /// Those that may be recorded as in step.
  std::vector<std::string> in_step() const;
  /// It is left out of `in_step`, and commits wait for it until `let_go`.
  void doubt(const std::string& name);
  /// Once a list without them has been recorded.
  void let_go(const std::vector<std::string>& names);
  std::vector<std::string> doubted() const;

  std::optional<sequence> position_of(const std::string& name) const;

 private:
  struct batch {
    sequence follows = 0;
    std::string bytes;
  };
  struct standby {
    sequence has = 0;
    bool is_awaited = false;
    /// It has had all commits at a moment since it was awaited.
    bool is_level = false;
    bool is_doubted = false;
  };

  static constexpr std::ptrdiff_t few_batches = 64;

  bool batches_are_few_after(sequence seq) const;
  std::vector<std::string> names_where(const auto& holds) const;

  sequence head_;
  std::deque<batch> backlog_;
  std::size_t backlog_bytes_ = 0;
  std::map<std::string, standby> standbys_;
};

}  // namespace muster::cluster
