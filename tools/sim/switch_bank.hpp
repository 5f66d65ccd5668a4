// Serves a room's switches over SNMPv3, each on its own socket, from one thread of their own.
#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "runtime/udp/udp.hpp"
#include "tools/sim/room.hpp"
#include "tools/sim/snmp_agent.hpp"

namespace muster::sim {

struct switch_options {
  /// The password serves for privacy too.
  login user{"muster", "simulated"};
  /// HOST:PORT of a trap listener on loopback, or empty.
  std::string traps_to;
};

class switch_bank {
 public:
  static result<std::unique_ptr<switch_bank>> start(const room& place,
                                                    const switch_options& options);
  ~switch_bank();

  /// On the room's thread: makes the tables say what is so, and sends a trap for each changed link.
  void follow(const room& place);

 private:
  struct port_view {
    bool is_up = false;
    std::uint32_t mtu = 0;
    std::vector<std::string> macs;

    bool operator==(const port_view&) const = default;
  };
  struct served {
    udp_socket socket;
    snmp_agent agent;
    std::vector<port_view> ports;
    /// Null while the switch is off.
    std::shared_ptr<const mib> content;
  };

  switch_bank();
  static mib tables_of(const switch_box& box, const std::vector<port_view>& ports);
  void run();

  std::vector<served> switches_;
  std::optional<udp_address> traps_to_;
  /// Guards the pointers to the tables.
  std::mutex mutex_;
  int stop_;
  std::thread thread_;
};

}  // namespace muster::sim
