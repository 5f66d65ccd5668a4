// Decides which waiting call starts next. No I/O and no clock.
//
// Urgent calls go first. Among equals, a call that follows a contact or a walk goes first, while
// its connection is still open. Controllers that were dead last time take turns among themselves,
// and a call that hears nothing while others do gives up its place, so that the dead stall nobody.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>

namespace muster::redfish {

class turns {
 public:
  using ticket = std::uint64_t;
  using time_point = std::chrono::steady_clock::time_point;
  enum class rank { urgent_follow_up, urgent, follow_up, ordinary, presumed_dead };

  /// How long a call may hear nothing before it counts as stalled.
  static constexpr std::chrono::milliseconds stall_time{250};
  /// With stalled calls and those presumed dead, so many times `at_once` may be under way.
  static constexpr std::size_t overbooking = 5;

  explicit turns(std::size_t at_once) : at_once_{at_once} {}

  void add(ticket call, rank place);
  /// A call that may start now, and then counts as started.
  std::optional<ticket> next(time_point now);
  /// The controller has answered for the first time.
  void heard(ticket call, time_point now);
  void finished(ticket call);
  /// To be called every `stall_time` while calls wait.
  void release_stalled(time_point now);
  bool has_waiting() const;

 private:
  enum class seat { silent, heard, stalled, presumed_dead };
  struct running {
    seat taken = seat::silent;
    time_point since;
  };

  std::size_t& count(seat taken) { return counts_[static_cast<std::size_t>(taken)]; }
  void move(running& call, seat to);

  std::size_t at_once_;
  std::array<std::deque<ticket>, 5> waiting_;
  std::map<ticket, running> running_;
  std::array<std::size_t, 4> counts_{};
  time_point last_heard_;
  /// When the youngest call that has been answered was started.
  time_point youngest_heard_;
};

}  // namespace muster::redfish
