// The actions that requests name, and how nodes are batched for each.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "messages/error.hpp"

namespace muster {

struct action_rule {
  /// For the shell. Empty for a built-in action.
  std::string command;
  /// 0 for no limit.
  std::uint64_t max_nodes = 1;
  std::uint64_t simultaneous = 1;
  std::chrono::milliseconds accumulation = std::chrono::seconds{1};
  std::chrono::milliseconds timeout = std::chrono::hours{1};
  std::vector<std::string> pre;
  std::vector<std::string> post;

  bool operator==(const action_rule&) const = default;
};

/// By name, in lower case.
using action_table = std::map<std::string, action_rule, std::less<>>;

inline constexpr std::size_t max_steps = 64;

action_table built_in_actions();

/// These hold whatever the action's command is. A step that boots is over only once the node is
/// back.
bool boots(std::string_view action);
bool takes_down(std::string_view action);

/// The steps, with each action's `pre` and `post` around it.
result<std::vector<std::string>> steps_of(const action_table& table,
                                          const std::vector<std::string>& actions);

/// So many nodes or such a share of all, whichever is more.
struct node_limit {
  std::uint64_t nodes = 0;
  double percent = 0;

  std::uint64_t of(std::uint64_t all) const;
};

}  // namespace muster
