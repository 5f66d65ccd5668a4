// The subsystem's calls to controllers, over whichever protocol each one speaks. A controller has
// one call at a time. The queues' bound is that of the callers: one call for each node of an
// operation, and `max_waiting` for the rest.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_map>

#include "actors/power/rules/operation_machine.hpp"
#include "actors/support/controller_clients.hpp"
#include "actors/support/subsystem.hpp"

namespace muster::power {

/// Any thread may call it. Answers come on the threads of the clients and the journal.
class controllers {
 public:
  static constexpr std::size_t max_waiting = 200'000;

  explicit controllers(hub_context& hub);

  /// A read that is not `urgent` gives way to the calls of operations.
  void read(const read_power& asked, bool urgent, ipmi::callback<power_reading> done);
  void act(const carry_out& asked, ipmi::callback<receipt> done);
  void open_console(const std::string& node,
                    ipmi::callback<std::shared_ptr<ipmi::serial_line>> done);

  std::size_t waiting() const { return waiting_; }
  /// Calls that have not begun are never answered.
  void stop() { stopped_ = true; }

 private:
  using access_result = std::expected<controller_access, failure>;
  using call = std::function<void(const access_result&)>;

  struct queue {
    std::deque<call> urgent;
    std::deque<call> others;
  };

  template <class T>
  void enqueue(const std::string& node, bool urgent, ipmi::callback<T> done,
               std::function<void(const controller_access&, ipmi::callback<T>)> begin);
  void start(const std::string& controller, call next);
  void finish(const std::string& controller);

  hub_context& hub_;
  std::mutex mutex_;
  /// The calls behind the running one, for each controller that has one.
  std::unordered_map<std::string, queue> queues_;
  std::atomic<std::size_t> waiting_ = 0;
  std::atomic<bool> stopped_ = false;
  // Last, so that their threads stop first.
  controller_clients clients_;
};

}  // namespace muster::power
