// Ordinary servers on the network: their leases, and what each does when it is powered on. It asks
// the boot service for a script, and if that names the discovery image it runs the real agent.
#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <thread>

#include "tools/sim/room.hpp"

namespace muster::sim {

struct server_options {
  /// The boot service on loopback. Without it, no controller is that of an ordinary server.
  std::string boot_url;
  /// What the discovery image holds.
  std::string hub_pin;
  /// Written as dnsmasq writes it; empty for none.
  std::string lease_file;
};

class servers {
 public:
  static constexpr std::size_t boots_at_once = 256;
  /// Runs a task on the room's thread and waits for it. What the task has changed is spread.
  using in_room = std::function<void(const std::function<news()>&)>;

  servers(room& place, server_options options, std::string user, in_room run_in_room);

  /// On the room's thread: starts the boots that are due, ends those of nodes that have gone or are
  /// off, and writes the leases.
  void follow();
  /// On the room's thread: what each node has shown since it was last powered on.
  value consoles(const std::vector<site*>& sites) const;
  /// From another thread, once `follow` is no longer called and while tasks are still run.
  void stop();

 private:
  struct host {
    site* owner = nullptr;
    std::size_t ordinal = 0;
    std::string ip;
    /// The node that was last seen running there, and which of its boots that was.
    hardware_id id = 0;
    unsigned boot = 0;
    std::stop_source running{std::nostopstate};
    std::vector<std::string> console;

    const node* machine() const;
  };
  struct boot_thread {
    std::atomic<bool> has_ended = false;
    std::jthread thread;
  };

  void boot(host& one, const std::string& mac, hardware_id id, const std::stop_token& stop);
  void write_leases();

  room& room_;
  server_options options_;
  std::string user_;
  in_room in_room_;
  std::vector<host> hosts_;
  std::string leases_ = "none yet";
  std::list<boot_thread> threads_;
};

}  // namespace muster::sim
