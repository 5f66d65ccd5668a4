// Follows the site's check files. Those that were last found good are kept in the store, and stay
// in force while the files are bad or missing, also across a restart.
#pragma once

#include <mutex>
#include <thread>

#include "actors/health/rules/rounds.hpp"
#include "actors/support/subsystem.hpp"

namespace muster::health {

class config_watch {
 public:
  static constexpr std::chrono::seconds interval{2};

  config_watch(hub_context& hub, std::function<void(check_config)> changed)
      : hub_{hub}, changed_{std::move(changed)} {}

  /// Fails if the files are refused, and none of the site's were ever in force.
  result<> start();
  void stop() { thread_ = {}; }

  /// Reads the files now, and fails with what is wrong with them. It blocks.
  result<> refresh();

 private:
  result<> store(const checks_record& wanted);
  result<> put_in_force(const checks_record& record);

  hub_context& hub_;
  std::function<void(check_config)> changed_;
  std::mutex mutex_;
  checks_record stored_;
  std::jthread thread_;
};

}  // namespace muster::health
