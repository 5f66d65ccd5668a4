// Ties agents to the room's nodes: one runs while its node is on, boots when the node does, and
// stops at an NMI, after which the node offers a small core as a kdump kernel would. For the room's
// thread.
#pragma once

#include <list>
#include <thread>

#include "tools/sim/agents.hpp"
#include "tools/sim/commands.hpp"

namespace muster::sim {

class node_agents {
 public:
  explicit node_agents(const room& place) : room_{place} {}

  /// The orders about agents, as in `all_commands`, but with nothing to run on the room.
  static std::span<const command> commands();
  result<> obey(const order& given);
  void follow();
  std::size_t with_fallback() const { return crowd_ ? crowd_->with_fallback() : 0; }

 private:
  struct host {
    const site* owner = nullptr;
    std::size_t ordinal = 0;
    /// The node whose agent is running or has stopped, and its counts when that began.
    hardware_id id = 0;
    unsigned boots = 0;
    unsigned shutdowns = 0;
    unsigned interrupts = 0;
    dump_access dumps;
    std::stop_source dumping{std::nostopstate};
  };
  struct kdump_thread {
    std::atomic<bool> has_ended = false;
    std::jthread thread;
  };
  static constexpr std::size_t dumps_at_once = 256;

  void begin_kdump(const std::string& xname, host& one);
  result<> enrol(const std::string& folder);
  result<std::vector<std::string>> nodes_in(const std::string& set) const;

  const room& room_;
  std::map<std::string, host> hosts_;
  /// Null until there is an identity.
  std::unique_ptr<agent_crowd> crowd_;
  std::list<kdump_thread> kdumps_;
};

}  // namespace muster::sim
