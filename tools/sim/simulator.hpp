// A room on the network: serves its controllers on loopback, on threads of its own.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "tools/sim/commands.hpp"
#include "tools/sim/servers.hpp"
#include "tools/sim/service.hpp"
#include "tools/sim/switch_bank.hpp"

namespace muster::sim {

struct simulator_options {
  plan design;
  node_shape shape;
  service_options redfish;
  switch_options switches;
  server_options servers;
  /// The HTTPS port of all controllers. 0 takes the one in the plan's addresses, or a free one.
  std::uint16_t port = 0;
  /// HOST:PORT of an SSDP listener, or empty.
  std::string announce_to;
  std::chrono::seconds max_age{1800};
  /// The controllers start one after the other within this time.
  std::chrono::milliseconds stagger{0};
};

class simulator {
 public:
  static result<std::unique_ptr<simulator>> start(const simulator_options& options);
  virtual ~simulator() = default;

  /// What sim.json holds: port, ssdp, control, user, password, controllers and nodes.
  virtual const value& description() const = 0;

  /// Runs one of `all_commands`, or one of these, and waits for it:
  /// - stats: the counts, and with the argument "urls" the requests too; the flag resets them.
  /// - list: each controller's xname and URL.
  /// - console: what the servers in one place have shown.
  virtual result<value> run(const order& given) = 0;
};

/// `run` on the simulator whose control URL this is.
result<value> run_remotely(const std::string& control_url, const order& given);

}  // namespace muster::sim
