#include "tests/health/agent_room.hpp"

#include <algorithm>

namespace muster::test {

void agent_room::start(const std::string& checks, const std::string& settings) {
  dir.write("checks.conf", checks);
  settings_ = "[agents]\nheartbeat = '200ms'\n[health]\nchecks = 'checks.conf'\n" + settings;
  start_hub(settings_);
  muster("plan import " + dir.write("plan.toml", usual_plan));
  muster("agent enroll cn[1-8] --out " + dir / "ids");
}

void agent_room::restart_hub(int signal) {
  stop_hub(signal);
  start_hub(settings_);
}

void agent_room::start_agent(const std::string& name, const words& options) {
  words arguments{"muster-agent", "run",     "--identity", dir / ("ids/" + name + ".json"),
                  "--state",      dir / name};
  arguments.insert(arguments.end(), options.begin(), options.end());
  agents[name] = spawn(arguments, name);
}

void agent_room::await(const std::string& set, const std::string& wanted) {
  wait_until(set + " is " + wanted, [&] {
    return std::ranges::all_of(json("nodes " + set).items(), [&](const value& node) {
      return node["state"] == wanted || node["health"] == wanted;
    });
  });
}

}  // namespace muster::test
