#include "tools/bench/agent_hub.hpp"

#include <algorithm>

#include "messages/codec.hpp"
#include "tools/bench/room.hpp"

namespace muster::bench {

using namespace std::chrono_literals;

agent_hub::agent_hub(std::size_t nodes, const std::string& settings)
    : process_{files_,
               "musterd",
               {"--data", files_ / "data", "--listen", "127.0.0.1:0", "--config",
                files_.write("muster.toml", "[health]\ninterval = \"off\"\n" + settings)},
               "data/client.json"} {
  std::string plan = "xname,name\n";
  for (std::size_t index = 0; index < nodes; ++index)
    plan += fmt::format("{},{}\n", node_xname(index), node_name(index));
  process_.call("PUT", "/plan?format=csv", plan);
  const auto enrolled = process_.call("POST", "/agents/enroll?set=@all");
  for (const auto& row : enrolled.items())
    identities_.push_back(must(from_value<agent_identity>(row["identity"])));
}

void agent_hub::await_agents() {
  for (const stopwatch watch; watch.seconds() < 300; process_.pause(200ms)) {
    const auto last = process_.call("GET", "/journal")["seq"];
    if (!std::cmp_equal(process_.call("GET", "/health/activity")["connected"].integer(),
                        identities_.size()))
      continue;
    round();
    if (process_.call("GET", "/journal")["seq"] == last)
      return;
  }
  throw failure{"the agents have not all connected"};
}

double agent_hub::round() const {
  const stopwatch watch;
  const auto text = process_.call_for_text("POST", "/health/run?set=@all");
  const auto seconds = watch.seconds();
  const auto reply = must(parse_json(text));
  const auto has_passed = [](const value& node) {
    return node["health"] == "up" && std::ranges::all_of(node["failures"].items(), [](auto& one) {
             return one["action"] == "Log";
           });
  };
  expect_count("nodes that have passed", std::ranges::count_if(reply["nodes"].items(), has_passed),
               identities_.size());
  return seconds;
}

}  // namespace muster::bench
