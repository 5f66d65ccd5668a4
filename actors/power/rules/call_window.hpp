// How many calls to controllers an operation may have under way. A signal that times out is never
// repeated, so an operation has to slow down before the hub or the network is overloaded. Dead
// controllers, and those that are always slow, are no reason to.
#pragma once

#include <map>
#include <set>
#include <string>

#include "messages/time.hpp"

namespace muster::power {

class call_window {
 public:
  static constexpr std::size_t widest = 256;
  static constexpr std::size_t narrowest = 8;
  /// After so many answers, the window is halved if most were late, and else grows a little.
  static constexpr std::size_t sample_size = 16;
  /// An answer is late if it takes this long, and four times as long as the fastest.
  static constexpr std::chrono::seconds late_answer{2};
  /// An older call is taken to be to a dead controller, which must not hold up the others.
  static constexpr std::chrono::seconds call_counts_for{4};

  std::size_t size() const { return size_; }
  /// How many calls may begin now.
  std::size_t room(instant now);
  void begin(const std::string& node, instant now);
  void end(const std::string& node, bool is_answered, instant now);

 private:
  std::size_t size_ = widest / 4;
  /// When each node's call began, and the same times for those calls that still count.
  std::map<std::string, instant> calls_;
  std::multiset<instant> counted_;
  instant::duration fastest_ = instant::duration::max() / 4;
  /// Calls that began before this say nothing about the present size.
  instant narrowed_at_;
  std::size_t answers_ = 0;
  std::size_t late_answers_ = 0;
};

}  // namespace muster::power
