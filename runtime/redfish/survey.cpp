// Puts the readings together, and decides how far their result can be trusted.
#include "runtime/redfish/survey.hpp"

#include <utility>

#include "messages/text.hpp"
#include "runtime/redfish/contents.hpp"
#include "runtime/redfish/fields.hpp"
#include "runtime/redfish/links.hpp"
#include "runtime/redfish/meters.hpp"

namespace muster::redfish {
namespace {

std::unexpected<failure> unusable(std::string reason) {
  return std::unexpected{failure{failure_kind::bad_reply, std::move(reason)}};
}

/// A controller learns of a node's parts from its firmware, as that starts.
bool is_settled(const resource& system) {
  const auto& post = system["Oem"]["Hpe"]["PostState"].text();
  return power_of(system.body()) != state::off && system["Status"]["State"].text() != "Starting" &&
         post != "InPost" && post != "Reset";
}

void doubt_what_is_missing(const resource& system, observed_contents& contents) {
  // No node lacks a CPU or memory, so a controller that lists none has lost track of its node.
  const bool blank = !holds(contents, part_kind::cpu) && !holds(contents, part_kind::dimm);
  for (const auto kind : {part_kind::cpu, part_kind::dimm})
    if (!holds(contents, kind))
      mark_incomplete(contents, kind);
  if (!holds(contents, part_kind::cpu))
    mark_incomplete(contents, part_kind::gpu);
  if (is_settled(system) && !blank)
    return;
  for (const auto kind :
       {part_kind::cpu, part_kind::gpu, part_kind::dimm, part_kind::drive, part_kind::nic})
    mark_incomplete(contents, kind);
  contents.interfaces_incomplete = contents.firmware_incomplete = true;
}

void put_in_order(observed_contents& contents) {
  auto& parts = contents.found.parts;
  std::ranges::sort(parts, [](const part& left, const part& right) {
    return left.kind != right.kind ? left.kind < right.kind
                                   : natural_less(left.location, right.location);
  });
  std::ranges::sort(contents.incomplete);
  std::set<std::pair<part_kind, std::string_view>> slots;
  for (auto& each : parts)
    while (!slots.emplace(each.kind, each.slot).second)
      each.slot += "/" + each.location;
}

observed_node status_of(std::uint32_t ordinal, const resource& system) {
  return {.ordinal = ordinal,
          .power = power_of(system.body()),
          .health = health_of(system.body()),
          .serial = serial_of(system["SerialNumber"])};
}

observed_node read_node(resources& from, const node_layout& node, const observed_contents& own) {
  auto seen = status_of(node.ordinal, *node.system);
  seen.id = node.system->key;
  if (seen.power == state::empty)
    return seen;
  if (seen.serial.empty() && node.baseboard != nullptr)
    seen.serial = serial_of((*node.baseboard)["SerialNumber"]);
  read_processors(from, node, seen.contents);
  read_memory(from, node, seen.contents);
  read_drives(from, node, seen.contents);
  read_network(from, node, own, seen.contents);
  read_board(from, node, seen.contents);
  return seen;
}

void conclude(const layout& all, observation& seen) {
  for (std::size_t index = 0; index < all.nodes.size(); ++index) {
    const auto& node = all.nodes[index];
    auto& contents = seen.nodes[index].contents;
    if (seen.nodes[index].power == state::empty)
      contents = {};
    else
      doubt_what_is_missing(*node.system, contents);
    put_in_order(contents);
    const auto location = fmt::format("n{}", node.ordinal);
    seen.poll_sources.push_back({node.system->link, location});
    if (node.baseboard != nullptr && node.baseboard->is_read())
      seen.poll_sources.push_back({node.baseboard->link, location});
    for (auto& meter : meters_of(all, node))
      seen.poll_sources.push_back({std::move(meter), location, true});
  }
  put_in_order(seen.own);
  for (const auto& [location, chassis] : all.slots) {
    seen.slots.push_back({location, !is_absent(chassis->body())});
    seen.poll_sources.push_back({chassis->link, location});
  }
}

/// A node's second meter is asked only once its first has turned out to show nothing.
void read_meters(resources& from, const std::vector<poll_source>& sources, observation& seen) {
  for (auto& node : seen.nodes) {
    const auto location = fmt::format("n{}", node.ordinal);
    bool has_answered = false;
    for (const auto& source : sources) {
      if (!source.is_meter || source.location != location || node.power == state::empty)
        continue;
      const auto& meter = from.get(source.path, resources::need::optional);
      node.watts = watts_in(meter.body());
      has_answered = has_answered || meter.is_read();
      if (node.watts || meter.now == progress::pending)
        break;
    }
    // A meter may show nothing while its node is off, and the last reading must not stand then.
    if (!node.watts && has_answered && node.power == state::off)
      node.watts = 0;
  }
  // A broken meter is no fault of the poll.
  std::erase_if(seen.problems, [&](const std::string& problem) {
    return std::ranges::any_of(sources, [&](const poll_source& source) {
      return source.is_meter && problem.starts_with(key_of(source.path) + ": ");
    });
  });
}

}  // namespace

std::expected<observation, failure> survey(resources& from) {
  const auto& root = from.root();
  if (!root.is_read())
    return unusable(from.problem_with(root_path));
  if (root["Systems"].is_null() && root["Chassis"].is_null() && root["Managers"].is_null())
    return unusable("/redfish/v1: it lists no systems, chassis or managers");
  const auto all = read_layout(from);
  const auto listed = from.list(root["Systems"]).now;
  // With some of the systems unknown, the others cannot be given their numbers.
  if (listed == progress::failed)
    return unusable(from.problem_with(link_of(root["Systems"])));

  observation seen;
  if (from.is_waiting())
    return seen;
  read_controller(from, all, seen.own);
  for (const auto& node : all.nodes)
    seen.nodes.push_back(read_node(from, node, seen.own));
  read_firmware(from, all, seen);
  if (from.is_waiting())
    return seen;
  conclude(all, seen);
  seen.nodes_incomplete =
      all.numbered > all.nodes.size() || root["Systems"].is_null() || listed != progress::read;
  seen.event_service = link_of(root["EventService"]);
  seen.problems = from.problems();
  if (all.nodes.empty() && all.slots.empty() && seen.own.found.parts.empty() &&
      !seen.problems.empty())
    return unusable(seen.problems.front());
  return seen;
}

std::expected<observation, failure> glance(resources& from,
                                           const std::vector<poll_source>& sources) {
  if (sources.empty() && !from.root().is_read())
    return unusable(from.problem_with(root_path));
  observation seen;
  std::string_view previous;
  for (const auto& [path, location, is_meter] : sources) {
    if (is_meter)
      continue;
    const auto& source = from.get(path);
    // A node's second source is its baseboard, which adds only a serial.
    const bool second = std::exchange(previous, location) == location;
    if (!source.is_read())
      continue;
    if (!location.starts_with('n')) {
      seen.slots.push_back({location, !is_absent(source.body())});
      continue;
    }
    auto node = status_of(
        static_cast<std::uint32_t>(parse_unsigned(location.substr(1)).value_or(0)), source);
    if (!second)
      seen.nodes.push_back(std::move(node));
    else if (!seen.nodes.empty() && seen.nodes.back().serial.empty())
      seen.nodes.back().serial = std::move(node.serial);
  }
  seen.problems = from.problems();
  if (seen.nodes.empty() && seen.slots.empty() && !seen.problems.empty())
    return unusable(seen.problems.front());
  if (!from.is_waiting())
    read_meters(from, sources, seen);
  return seen;
}

}  // namespace muster::redfish
