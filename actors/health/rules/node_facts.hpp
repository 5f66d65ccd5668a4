// What the store holds about a node, as the health supervisor keeps it in memory. A round over
// healthy nodes therefore neither reads nor writes the store.
#pragma once

#include "storage/node_health.hpp"
#include "storage/writer.hpp"

namespace muster::health {

struct node_facts {
  std::string xname;
  /// Empty if it has no identity, or has left the plan.
  std::string key;
  std::optional<agent_record> agent;
  state power = state::empty;
  health_record health;
  node_jobs jobs;
  /// From the inventory, or 0.
  std::uint32_t sockets = 0;
  std::uint32_t cores = 0;
  std::uint64_t memory_mib = 0;

  /// A boot or a job has yet to be followed by checks.
  bool owes_checks() const { return (agent && agent->unchecked) || !jobs.unchecked.empty(); }
};

/// These nodes' records have changed, or have yet to be read.
struct facts_changed {
  std::vector<std::string> nodes;
  /// Only their hardware has, which does not matter for a node that never had an agent.
  std::vector<std::string> hardware;
};

facts_changed facts_among(const std::vector<storage::record_change>& changes);

node_facts read_facts(const storage::snapshot& view, const std::string& node);

/// Those that have an identity, or something that is owed or held.
std::vector<std::string> nodes_to_watch(const storage::snapshot& view);

}  // namespace muster::health
