// Makes calls to controllers from this process, over whichever protocol each one speaks.
#pragma once

#include <list>

#include "actors/support/device_calls.hpp"
#include "runtime/ipmi/client.hpp"

namespace muster {

class controller_clients {
 public:
  /// For visits: it spreads TLS over several threads.
  static controller_clients for_visits(redfish::options terms);
  /// For power, which must not wait behind visits.
  static controller_clients for_power(redfish::options terms);

  void perform(device_call call, device_reply reply);
  device_performer performer() { return std::bind_front(&controller_clients::perform, this); }
  ipmi::client& ipmi() { return ipmi_; }

 private:
  controller_clients(redfish::options terms, std::size_t threads);

  /// A controller stays with one, for its connection.
  std::list<redfish::client> redfish_;
  ipmi::client ipmi_;
};

}  // namespace muster
