// For the threads that look at files and processes at short intervals.
#pragma once

#include <chrono>
#include <condition_variable>
#include <thread>

namespace muster {

/// Pauses the calling thread. Returns false, at once, when it is asked to stop.
inline bool pause(const std::stop_token& stop, std::chrono::milliseconds length) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  return !std::condition_variable_any{}.wait_for(lock, stop, length,
                                                 [&] { return stop.stop_requested(); });
}

}  // namespace muster
