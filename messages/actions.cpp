#include "messages/actions.hpp"

#include <algorithm>
#include <cmath>

#include "messages/text.hpp"

namespace muster {
namespace {

using names = std::vector<std::string>;

result<> add_steps(const action_table& table, const names& actions, names& path, names& steps) {
  for (const auto& action : actions) {
    const auto found = table.find(action);
    if (found == table.end()) {
      names known;
      for (const auto& [name, rule] : table)
        known.push_back(name);
      return fail("there is no action '{}', only {}", printable(action), join(known, ", "));
    }
    if (std::ranges::count(path, action) > 0)
      return fail("pre and post form a cycle: {} -> {}", join(path, " -> "), action);
    if (steps.size() + path.size() >= max_steps)
      return fail("that makes more than {} steps", max_steps);
    path.push_back(action);
    auto added = add_steps(table, found->second.pre, path, steps);
    steps.push_back(action);
    if (added)
      added = add_steps(table, found->second.post, path, steps);
    if (!added)
      return added;
    path.pop_back();
  }
  return {};
}

}  // namespace

action_table built_in_actions() {
  using namespace std::chrono_literals;
  return {{"halt", {.max_nodes = 0, .timeout = 5min}},
          {"dump", {.timeout = 30min}},
          {"shutdown", {.max_nodes = 50, .timeout = 10min}},
          {"reboot", {.max_nodes = 50, .timeout = 5min}},
          {"powercycle", {.max_nodes = 50, .timeout = 5min}}};
}

bool boots(std::string_view action) {
  return action == "reboot" || action == "powercycle";
}

bool takes_down(std::string_view action) {
  return boots(action) || action == "halt" || action == "shutdown";
}

result<names> steps_of(const action_table& table, const names& actions) {
  names path;
  names steps;
  const auto added = add_steps(table, actions, path, steps);
  return added ? result<names>{std::move(steps)} : pass(added);
}

std::uint64_t node_limit::of(std::uint64_t all) const {
  return std::max(nodes,
                  static_cast<std::uint64_t>(std::ceil(static_cast<double>(all) * percent / 100)));
}

}  // namespace muster
