// Discovery over TLS through the real hub, against a bare client that makes the same requests.
#include <algorithm>

#include "tools/bench/bare_client.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/hub.hpp"

namespace muster::bench {
namespace {

struct trial {
  double hub_seconds = 0;
  double bare_seconds = 0;
  /// The simulator's counts.
  value hub_traffic;
  value bare_traffic;
};

/// Each trial has a new room, in which no earlier hub has left its subscriptions.
trial run_trial(std::size_t controllers) {
  const room place{controllers};
  place.warm_up();
  hub fresh{place};
  trial done{.hub_seconds = fresh.discover()};
  fresh.stop_and_verify();
  const auto visits = place.visits();
  done.hub_traffic = place.take_counts();
  expect_count("controllers that the hub asked", visits.size(), controllers);

  const stopwatch watch;
  replay(visits, place.user(), place.password());
  done.bare_seconds = watch.seconds();
  done.bare_traffic = place.take_counts();
  expect_count("requests of the bare client", done.bare_traffic["requests"].integer(),
               done.hub_traffic["requests"].integer());
  expect_count("connections of the bare client", done.bare_traffic["connections"].integer(),
               controllers);
  return done;
}

}  // namespace

std::vector<figure> discover(effort size) {
  const std::size_t controllers = size == effort::full ? 1000 : 100;
  const int rounds = size == effort::full ? 5 : 1;
  std::vector<double> hub_seconds;
  std::vector<double> bare_seconds;
  double most_connections = 0;
  trial last;
  for (int round = 0; round < rounds; ++round) {
    last = run_trial(controllers);
    hub_seconds.push_back(last.hub_seconds);
    bare_seconds.push_back(last.bare_seconds);
    most_connections = std::max(most_connections, last.hub_traffic["most_connections"].real());
  }
  return {{.work = fmt::format("Discover {} controllers over TLS, with {} requests", controllers,
                               last.hub_traffic["requests"].integer()),
           .unit = "s",
           .measured = {median(hub_seconds)},
           .against = "a bare libcurl client",
           .baseline = {median(bare_seconds)},
           .goal = {target::kind::times_at_most, 1.5}},
          {.work = "The most connections to one controller",
           .measured = {most_connections},
           .against = "a bare libcurl client",
           .baseline = {last.bare_traffic["most_connections"].real()},
           .goal = {target::kind::at_most, 2}}};
}

}  // namespace muster::bench
