// Webhooks: their routes, and a follower for each that is stored.
//
// How far one has got is kept in a file and not in the journal, where each delivery would make news
// for the next. If that file is lost, it begins again where it was added.
#pragma once

#include "actors/monitoring/follower.hpp"
#include "actors/support/subsystem.hpp"

namespace muster::monitoring {

class webhooks {
 public:
  explicit webhooks(hub_context& hub) : hub_{hub} {}

  result<> start();
  void stop();

 private:
  struct running {
    sequence version = 0;
    std::unique_ptr<follower> work;
  };

  /// Starts and ends followers until they are those of the store.
  void align();
  std::string cursor_file(std::string_view name) const;
  result<std::string> list() const;

  hub_context& hub_;
  mutable std::mutex mutex_;
  std::map<std::string, running, std::less<>> running_;
  std::jthread aligning_;
};

}  // namespace muster::monitoring
