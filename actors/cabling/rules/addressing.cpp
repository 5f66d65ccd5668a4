#include "actors/cabling/rules/addressing.hpp"

#include <algorithm>

#include "messages/plan_rules.hpp"

namespace muster::cabling {

addressing::addressing(const storage::plan_index& plan, const address_policy& policy,
                       const location& controller)
    : plan_{plan},
      policy_{policy},
      origin_{origin_of(address_of(controller)).value_or("")},
      ip_{normalize_ip(endpoint_of(origin_).value_or(endpoint{}).host).value_or(controller.ip)} {}

std::string addressing::origin_at(const std::string& ip, bool over_ipmi) const {
  if (ip == ip_ && is_ipmi(origin_) == over_ipmi)
    return origin_;
  const endpoint where{ip, over_ipmi ? policy_.ipmi_port : policy_.redfish_port};
  return origin_of((over_ipmi ? "ipmi://" : "https://") + to_string(where)).value_or("");
}

void addressing::fill_in(controller_setup& setup) const {
  std::optional<ip_range> narrowest;
  for (const auto& net : plan_.content().networks)
    for (const auto& text : net.ranges)
      if (const auto range = ip_range::parse(text);
          range && range->is_v4() && range->contains(ip_) && range->prefix_length() < 31 &&
          (!narrowest || range->prefix_length() > narrowest->prefix_length()))
        narrowest = *range;
  if (!narrowest)
    return;
  setup.address = fmt::format("{}/{}", ip_, narrowest->prefix_length());
  const auto gateway =
      std::ranges::find_if(policy_.gateways, [&](auto& ip) { return narrowest->contains(ip); });
  setup.gateway = gateway == policy_.gateways.end() ? "" : *gateway;
}

}  // namespace muster::cabling
