// Carries out what the actors ask of the store, of switches, and of whatever has taken a lease.
// Every call returns at once, and is answered once.
#pragma once

#include "actors/cabling/rules/claims.hpp"
#include "actors/support/subsystem.hpp"
#include "messages/worker_pool.hpp"
#include "runtime/http/engine.hpp"
#include "runtime/snmp/client.hpp"

namespace muster::cabling {

class request_performer {
 public:
  explicit request_performer(hub_context& hub);

  /// Reads a switch, and stores what has changed.
  void read(const std::string& xname, std::function<void(result<switch_news>)> done);
  /// Its two halves. `find` calls either of its functions, the second if there is nothing to read.
  void find(const std::string& xname, std::function<void(const snmp::target&)> poll,
            std::function<void(result<switch_news>)> done);
  void store(const std::string& xname, std::string ip, std::expected<switch_reading, failure> read,
             std::function<void(result<switch_news>)> done);
  void advance(claim asked, findings found, std::function<void(result<progress>)> done);
  /// Whether a Redfish service is there. It sends no credentials.
  void probe(std::string origin, std::function<void(bool)> done);

 private:
  hub_context& hub_;
  claim_policy policy_;
  http::engine probes_{0};
  snmp::client switches_;
  /// For the switches that the plan gives by name.
  worker_pool resolvers_{4};
};

}  // namespace muster::cabling
