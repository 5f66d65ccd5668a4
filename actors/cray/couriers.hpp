// Delivers state change notifications, in order and at least once. Each subscription has a thread
// whose queue is the journal, so a slow subscriber holds up nobody else.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "actors/cray/rules/subscriptions.hpp"
#include "actors/support/subsystem.hpp"

namespace muster::cray {

class couriers {
 public:
  explicit couriers(const hub_context& hub) : hub_{hub} {}

  /// Starts and ends threads to match the store. One thread calls these two, and they may block.
  void align();
  void stop();
  /// Any thread may say that the journal has grown.
  void wake();

 private:
  struct courier {
    std::jthread thread;
    std::atomic<bool> has_ended = false;
  };

  void run(const std::stop_token& stop, const std::string& id);
  void commit_position(const std::string& id, sequence position) const;
  /// Returns once it is delivered, or with false if it is no longer to be.
  bool deliver(const std::stop_token& stop, const std::string& id, const std::string& body) const;
  result<std::optional<subscription_record>> subscription(const std::string& id) const;

  const hub_context& hub_;
  std::atomic<bool> has_any_ = false;
  std::mutex mutex_;
  std::condition_variable_any grown_;
  std::map<std::string, courier> running_;
};

}  // namespace muster::cray
