// The calls that are with one worker.
//
// Invariant: a signal to a node goes to one worker once. If that worker is lost, its outcome is
// unknown; any other call is made again elsewhere.
#pragma once

#include <map>

#include "actors/support/device_calls.hpp"

namespace muster::cluster {

struct open_call {
  device_call call;
  device_reply reply;
  device_performer locally;
};

class call_book {
 public:
  /// Returns its number.
  std::uint64_t enter(open_call open) {
    open_.emplace(++last_, std::move(open));
    return last_;
  }

  /// Null for a number that is not open.
  device_reply close(std::uint64_t number) {
    auto found = open_.extract(number);
    return found ? std::move(found.mapped().reply) : nullptr;
  }

  void lose(std::string_view worker, const std::function<void(open_call)>& repeat) {
    for (auto& [number, one] : std::exchange(open_, {})) {
      if (one.call.task == device_task::reset)
        one.reply(
            {.sent = {receipt::kind::unknown, fmt::format("the worker {} was lost", worker)}});
      else
        repeat(std::move(one));
    }
  }

  std::size_t size() const { return open_.size(); }

 private:
  std::map<std::uint64_t, open_call> open_;
  std::uint64_t last_ = 0;
};

}  // namespace muster::cluster
