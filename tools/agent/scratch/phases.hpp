// Carries out one phase on this node. All that it knows of a file system is in that one's
// directory, so an agent that has just started can go on with it, or remove it.
//
// Invariant: nothing is deleted but inside a directory that is named for the file system's id.
#pragma once

#include "messages/scratch.hpp"
#include "tools/agent/scratch/node_setup.hpp"

namespace muster::agent {

struct scratch_node {
  /// The xname.
  std::string node;
  std::string hostname;
  /// HOST:PORT.
  std::string hub;
  std::string state_dir;
  node_scratch_settings settings;

  std::string directory_of(const scratch_id& id) const;
  /// Empty if the node has no disk.
  std::string disk_of(const scratch_id& id) const;
  /// Those of which it has anything.
  std::vector<scratch_id> held() const;
};

/// Blocks until the phase is done, its time is up, or it is stopped.
scratch_report carry_out(const scratch_node& here, const scratch_order& order,
                         const std::stop_token& stop);

/// `unmount`, and with `whole` also the rest. It accepts any partial start, and none.
result<> tear_down(const scratch_node& here, const scratch_id& id, bool whole, instant deadline);

result<> leave_note(const std::string& state_dir, const std::string& job, std::string_view text);
void remove_note(const std::string& state_dir, const std::string& job);
/// At the agent's start: those of jobs whose epilog has never come.
void remove_old_notes(const std::string& state_dir);

}  // namespace muster::agent
