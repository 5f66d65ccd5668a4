// The addresses at which a controller that is being placed may be, and how it is reached there.
#pragma once

#include "messages/machine_report.hpp"
#include "storage/plan_index.hpp"

namespace muster::cabling {

struct address_policy {
  std::uint16_t redfish_port = 0;
  std::uint16_t ipmi_port = 0;
  std::vector<std::string> gateways;
};

class addressing {
 public:
  addressing(const storage::plan_index& plan, const address_policy& policy,
             const location& controller);

  /// These are empty if the plan has none.
  const std::string& planned_origin() const { return origin_; }
  const std::string& planned_ip() const { return ip_; }

  /// Whether credentials may go there.
  bool allows(const std::string& ip) const { return ip == ip_ || plan_.is_management(ip); }
  /// At the planned address, the plan's scheme and port stand.
  std::string origin_at(const std::string& ip, bool over_ipmi) const;
  /// The planned address with the mask of the narrowest network that has it. Without such a
  /// network the setup is DHCP, which then has to give out the planned address.
  void fill_in(controller_setup& setup) const;

 private:
  const storage::plan_index& plan_;
  const address_policy& policy_;
  std::string origin_;
  std::string ip_;
};

}  // namespace muster::cabling
