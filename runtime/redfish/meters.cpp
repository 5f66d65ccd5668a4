#include "runtime/redfish/meters.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "runtime/redfish/fields.hpp"
#include "runtime/redfish/links.hpp"

namespace muster::redfish {
namespace {

/// Firmware says "unknown" with 65535 and beyond.
constexpr double most_watts = 65'000;

std::vector<std::string> links_in(const resource& chassis) {
  std::vector<std::string> links;
  for (const auto* relation : {"Power", "EnvironmentMetrics"})
    if (std::string link{link_of(chassis[relation])}; !link.empty())
      links.push_back(std::move(link));
  return links;
}

}  // namespace

std::vector<std::string> meters_of(const layout& all, const node_layout& node) {
  auto own = node.chassis;
  std::erase_if(own, [&](const resource* chassis) {
    // Intel hangs a server's power supplies and meter on its baseboard.
    const bool is_part =
        mentions((*chassis)["ChassisType"].text(), {"card", "component", "module", "zone"}) &&
        (all.numbered != 1 || chassis != all.powered || link_of((*chassis)["Power"]).empty());
    return is_part || links_in(*chassis).empty() ||
           std::ranges::any_of(all.nodes, [&](const node_layout& other) {
             return &other != &node && std::ranges::count(other.chassis, chassis) > 0;
           });
  });
  if (std::ranges::count(own, all.enclosure) > 0)
    return links_in(*all.enclosure);
  if (!own.empty())
    return links_in(*own.front());
  // An enclosure of several bays draws more than the one blade that may be in it.
  const bool is_one_server = all.numbered == 1 && all.enclosure != nullptr &&
                             (*all.enclosure)["ChassisType"].text() != "Enclosure";
  return is_one_server ? links_in(*all.enclosure) : std::vector<std::string>{};
}

std::optional<std::uint32_t> watts_in(const value& meter) {
  const auto& controls = meter["PowerControl"];
  const auto& control = controls.items().empty() ? controls : controls.items().front();
  const auto& given =
      controls.is_null() ? meter["PowerWatts"]["Reading"] : control["PowerConsumedWatts"];
  auto watts = given.real(-1);
  if (const auto text = trim(given.text()); !text.empty())
    std::from_chars(text.begin(), text.end(), watts);
  if (std::isnan(watts) || watts < 0 || watts > most_watts)
    return std::nullopt;
  return static_cast<std::uint32_t>(std::lround(watts));
}

}  // namespace muster::redfish
