// A real hub and real agents. Each node has its own network, host name, mounts and processes, and
// in `local` and `disk` two file systems that only it sees.
#pragma once

#include <map>

#include "tests/end_to_end/real_room.hpp"

namespace muster::test {

/// Says so loudly if this machine lacks root or one of the files.
bool can_run(const words& files = {});

class node_room : public real_room {
 public:
  /// The settings go under [scratch] in muster.toml and in agent.toml.
  explicit node_room(int count, const std::string& hub_settings = "",
                     const std::string& node_settings = "");
  ~node_room();

  void restart_hub();
  void start_agent(int number);
  void kill_agent(int number);
  void await_agents();

  /// A line of shell, in the room's directory. 0 is the hub's host.
  words command(int number, const std::string& line) const;
  finished on(int number, const std::string& line) { return run(command(number, line)); }
  /// Requires success, and returns the trimmed output.
  std::string must(int number, const std::string& line);
  /// For `on`: as that user, with no other group.
  static std::string as(int uid, const std::string& line);

  std::string mount_of(const std::string& job) const { return dir / ("local/mounts/" + job); }
  /// The shell's words for the id of a job's daemon.
  static std::string pid_of(const std::string& job, const std::string& daemon);
  /// The processes, mounts and files of scratch on all nodes.
  std::string leftovers();
  void await_clean();
  std::string state_of(const std::string& job);
  /// The first event of the type. It waits for one.
  value await_event(const std::string& type);
  std::string health_of(const std::string& set);

 private:
  void add_node(int number);

  std::string settings_;
  std::map<int, std::unique_ptr<child>> nodes_;
  std::map<int, std::unique_ptr<child>> agents_;
};

}  // namespace muster::test
