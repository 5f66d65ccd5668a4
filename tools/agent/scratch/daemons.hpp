// The daemons of one file system. They are not the agent's children, and outlive it.
//
// Invariant: a process is signalled only if its id, its start time and the boot are as recorded.
#pragma once

#include <set>

#include "messages/scratch/recipe.hpp"
#include "tools/agent/scratch/node_setup.hpp"

namespace muster::agent {

class daemon_set {
 public:
  /// Their records and logs are in this directory.
  explicit daemon_set(std::string directory) : directory_{std::move(directory)} {}

  /// Does nothing if it has been started before.
  result<> start(const node_scratch_settings& settings, const std::string& name,
                 const scratch::words& command) const;
  bool was_started(const std::string& name) const;
  bool is_running(const std::string& name) const;
  /// The inodes of its established TCP connections. One that is made again has another.
  std::set<std::string> connections(const std::string& name) const;
  /// Those that were started, and have ended.
  scratch::words dead() const;
  /// "the storage daemon has ended", with what it has said last.
  std::string obituary(const std::string& name) const;
  /// Nothing of theirs is worth saving, so they are killed. With a name, only that one.
  result<> stop(instant deadline, const std::string& only = "") const;

 private:
  scratch::words names() const;
  /// 0 if it has ended.
  int pid_of(const std::string& name) const;

  std::string directory_;
};

bool is_port_free(std::uint16_t port);
/// The nodes of those that accept no connection in time.
scratch::words unreachable(const std::vector<scratch::server>& servers,
                           std::chrono::milliseconds patience);

}  // namespace muster::agent
