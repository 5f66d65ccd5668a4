// A second walk of an unchanged room, which must write nothing, against the first.
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/hub.hpp"

namespace muster::bench {
namespace {

figure none_wanted(std::string work, std::size_t count, std::size_t at_discovery) {
  return {.work = std::move(work),
          .measured = {static_cast<double>(count)},
          .against = "the discovery",
          .baseline = {static_cast<double>(at_discovery)},
          .goal = {target::kind::at_most, 0}};
}

}  // namespace

std::vector<figure> rewalk(effort size) {
  const room place{size == effort::full ? 1000U : 100U};
  place.warm_up();
  hub fresh{place};
  const auto started = fresh.last_event();
  const auto first_seconds = fresh.discover();
  const auto first_requests = place.take_counts()["requests"].integer();
  const auto discovered = fresh.last_event();

  const auto seconds = fresh.rescan();
  const auto traffic = place.take_counts();
  const auto events = fresh.last_event() - discovered;
  fresh.stop_and_verify();
  expect_count("controllers asked again", traffic["controllers_asked"].integer(),
               place.controllers());
  // A discovery also makes first contact and subscribes, but most of its requests are the walk's.
  if (traffic["requests"].integer() * 2 < first_requests)
    throw failure{"the rescan made too few requests to have been a walk"};

  const auto versions = fresh.versions_after(discovered);
  return {{.work = fmt::format("Walk {} unchanged controllers again, with {} requests",
                               place.controllers(), traffic["requests"].integer()),
           .unit = "s",
           .measured = {seconds},
           .against = "the discovery",
           .baseline = {first_seconds}},
          none_wanted("New events", events, discovered - started),
          none_wanted("New record versions", versions, fresh.versions_after(started) - versions)};
}

}  // namespace muster::bench
