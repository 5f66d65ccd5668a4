// Who has announced itself and has not expired. Planned controllers get hints, and everything else
// is listed as unexpected.
//
// Invariant: its memory is bounded by the plan and `max_unexpected`, whatever arrives.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "actors/discovery/rules/locator.hpp"
#include "storage/transaction.hpp"

namespace muster::discovery {

/// By address; nothing for an announcer that is no longer unexpected.
using unexpected_changes = std::map<std::string, std::optional<unexpected_record>>;

class announcers {
 public:
  static constexpr std::size_t max_unexpected = 10'000;
  /// The pace at which strangers can write to the journal, after a first burst.
  static constexpr std::chrono::milliseconds change_interval{100};
  /// Devices send each announcement several times, against loss.
  static constexpr std::chrono::seconds repeat_window{5};
  static constexpr std::chrono::seconds default_max_age{1800};
  static constexpr std::chrono::hours longest_max_age{24};

  /// Looks at the unexpected ones again, since the plan may have them now.
  void use(std::shared_ptr<const locator> plan, instant now);
  void hear(const announcement& heard, instant now);
  /// For one that the store lists from before a restart.
  void restore(const unexpected_record& stored, instant now);
  void expire(instant now);

  std::vector<controller_hint> take_hints() { return std::exchange(hints_, {}); }
  /// What is to be stored now.
  unexpected_changes take_changes(instant now);
  /// The changes that were taken last could not be stored, and are due again.
  void take_back();

 private:
  struct entry {
    announcement heard;
    instant passed_on;
    instant expires;
    /// Empty if it is unexpected.
    std::string controller;
  };

  void enter(const announcement& heard, instant now, instant expires);
  void leave(const announcement& heard);
  void drop(const std::string& address, bool tells_controller);
  void note(const std::string& address, std::optional<unexpected_record> record);
  /// Returns what was listed.
  std::optional<unexpected_record> relist(const std::string& address,
                                          const std::optional<unexpected_record>& record);

  std::shared_ptr<const locator> plan_;
  std::map<std::string, entry> by_address_;
  std::map<std::string, std::string> address_by_controller_;
  std::set<std::pair<instant, std::string>> expiries_;
  std::vector<controller_hint> hints_;
  std::map<std::string, unexpected_record> listed_;
  /// Where the list should differ from `listed_`.
  unexpected_changes unstored_;
  /// What `listed_` had before the changes that were taken last.
  unexpected_changes replaced_;
  instant paid_until_ = instant::min();
};

void store_unexpected(storage::transaction& change, const unexpected_changes& changes);

}  // namespace muster::discovery
