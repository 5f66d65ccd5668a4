#include "actors/fabric/switch_actors.hpp"

#include <future>

#include "actors/support/actor.hpp"
#include "runtime/process/log.hpp"

namespace muster::fabric {
namespace {

using verdicts = std::vector<link_verdict>;

/// A switch's links as a sweep has found them. It answers with what is wrong with them.
struct switch_input {
  std::vector<link_reading> readings;
  instant now;
  std::shared_ptr<std::promise<verdicts>> answer;
};
using switch_actor = actor_of<switch_input>;

constexpr std::chrono::seconds patience{30};

switch_actor::behavior_type run_switch(switch_actor::pointer /*self*/,
                                       const fabric_settings* config) {
  return {[watch = switch_watch{*config}](envelope<switch_input>& input) mutable {
    input.content.answer->set_value(watch.judge(input.content.readings, input.content.now));
  }};
}

}  // namespace

struct switch_actors::crew {
  caf::actor_system& system;
  const fabric_settings& config;
  std::map<guid, switch_actor> actors;

  void end(guid id) {
    caf::anon_send_exit(actors.extract(id).mapped(), caf::exit_reason::user_shutdown);
  }
};

switch_actors::switch_actors(caf::actor_system& system, const fabric_settings& config)
    : crew_{new crew{system, config}} {}

switch_actors::~switch_actors() {
  while (!crew_->actors.empty())
    crew_->end(crew_->actors.begin()->first);
}

std::vector<link_verdict> switch_actors::judge(switch_readings readings, instant now) {
  for (auto next = crew_->actors.begin(); next != crew_->actors.end();)
    if (const auto id = (next++)->first; !readings.contains(id))
      crew_->end(id);
  // Kept here, so that an actor that fails leaves its answer late and not broken.
  std::map<guid, std::shared_ptr<std::promise<verdicts>>> answers;
  for (auto& [id, own] : readings) {
    auto& actor = crew_->actors[id];
    if (!actor)
      actor = crew_->system.spawn(run_switch, &crew_->config);
    tell(actor, {std::move(own), now, answers[id] = std::make_shared<std::promise<verdicts>>()});
  }
  verdicts all;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (const auto& [id, promise] : answers) {
    if (auto answer = promise->get_future();
        answer.wait_until(deadline) == std::future_status::ready) {
      std::ranges::move(answer.get(), std::back_inserter(all));
    } else {
      log::warn("the actor of the switch {} has failed", guid_text(id));
      crew_->end(id);
    }
  }
  return all;
}

}  // namespace muster::fabric
