// Keeps dnsmasq's files in step with the catalog, and dnsmasq in step with them, on a thread of its
// own. Invariant: dnsmasq is not started, and no file is written, from a catalog that is half read.
#pragma once

#include "actors/boot/dnsmasq.hpp"
#include "actors/boot/lease_watch.hpp"
#include "actors/boot/rules/catalog.hpp"
#include "actors/boot/rules/host_files.hpp"
#include "actors/support/subsystem.hpp"

namespace muster::boot {

class dhcp_service {
 public:
  dhcp_service(hub_context& hub, catalog& known, lease_watch& leases)
      : hub_{hub}, known_{known}, leases_{leases} {}

  result<> start(const endpoint& boot_service);
  void stop() { thread_ = {}; }

 private:
  struct report {
    dnsmasq_status process;
    std::size_t hosts = 0;
    std::vector<std::string> doubts;
  };

  void run(const std::stop_token& stop);
  result<> write_files(dnsmasq& process);
  void free_planned_addresses(dnsmasq& process);
  void publish(report latest);
  value describe(const catalog::contents& known) const;

  hub_context& hub_;
  catalog& known_;
  lease_watch& leases_;
  dnsmasq_setup setup_;

  mutable std::mutex report_mutex_;
  report report_;

  // The thread's own.
  host_files files_;
  /// The leases that have been held against `files_`, and those of them that were in the way.
  std::shared_ptr<const lease_table> checked_;
  std::vector<lease> in_the_way_;

  std::jthread thread_;
};

}  // namespace muster::boot
