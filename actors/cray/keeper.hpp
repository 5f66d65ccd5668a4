// What these APIs leave to be done later: discoveries, expiring reservations, and the couriers of
// subscriptions. It finds all of that in the store, also after a restart.
#pragma once

#include <set>

#include "actors/cray/couriers.hpp"
#include "actors/cray/rules/discovery.hpp"
#include "messages/worker_pool.hpp"
#include "runtime/http/engine.hpp"

namespace muster::cray {

class keeper {
 public:
  keeper(hub_context& hub, const surroundings& around) : hub_{hub}, around_{around} {}

  void start();
  void stop();

 private:
  struct agenda {
    bool subscriptions = false;
    bool reservations = false;
    /// Controllers that may be due for a discovery.
    std::set<std::string> candidates;
    /// After their first walk, and after all else.
    std::vector<discovery> walked;
    std::vector<discovery> read;

    void add(agenda more);
    bool empty() const {
      return !subscriptions && !reservations && candidates.empty() && walked.empty() &&
             read.empty();
    }
  };

  void hear(const std::vector<storage::record_change>& changes);
  void note(const std::function<void(agenda&)>& add);
  void run(const std::stop_token& stop);
  result<> work(agenda& due);
  void begin_discoveries(const std::set<std::string>& candidates);
  result<> adopt(std::vector<discovery>& walked);
  result<> finish(std::vector<discovery>& read);
  void read_later(const discovery& one);
  value get(const controller_access& access, const std::string& path);

  hub_context& hub_;
  const surroundings& around_;
  couriers couriers_{hub_};

  // For the keeper's thread.
  std::set<std::string> discovering_;
  std::optional<timestamp> next_expiry_;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  agenda due_;
  std::atomic<bool> is_stopping_ = false;
  std::once_flag has_engine_;
  std::unique_ptr<http::engine> engine_;
  worker_pool readers_{4};
  std::jthread thread_;
};

}  // namespace muster::cray
