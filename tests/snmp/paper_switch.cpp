#include "tests/snmp/paper_switch.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace muster::test {
namespace {

bool starts_with(const snmp::object_id& id, const snmp::object_id& root) {
  return std::ranges::mismatch(root, id).in1 == root.end();
}

}  // namespace

void paper_switch::add(const snmp::column& which, const std::string& index, snmp::datum content) {
  auto& rows = rows_[context_];
  const auto root = snmp::parse_id(which.id);
  const auto last = std::find_if(rows.rbegin(), rows.rend(),
                                 [&](const auto& row) { return starts_with(row.name, root); });
  rows.insert(last == rows.rend() ? rows.end() : last.base(),
              {snmp::parse_id(fmt::format("{}.{}", which.id, index)), std::move(content)});
}

void paper_switch::add_port(int bridge_port, int interface, const std::string& name) {
  add(snmp::mib::port_interface, std::to_string(bridge_port), interface);
  add(snmp::mib::if_name, std::to_string(interface), name);
}

snmp::reply paper_switch::answer(const snmp::request& asked) const {
  if (const auto instead = fault ? fault(asked) : std::nullopt)
    return *instead;
  if (asked.vlan && !rows_.contains(asked.vlan))
    return silence();
  const auto rows =
      rows_.contains(asked.vlan) ? rows_.at(asked.vlan) : std::vector<snmp::binding>{};
  auto row = std::ranges::find_if(
      rows, [&](const auto& other) { return starts_with(other.name, asked.after); });
  if (row != rows.end() && row->name == asked.after)
    ++row;
  snmp::response found;
  while (found.bindings.size() < asked.repetitions)
    found.bindings.push_back(
        row != rows.end() ? *row++ : snmp::binding{.name = asked.after, .is_end = true});
  return found;
}

std::expected<switch_reading, failure> paper_switch::try_reading(snmp::survey_limits limits) {
  snmp::survey reading{limits, true};
  while (!reading.has_ended())
    reading.take(answer(requests.emplace_back(reading.next())));
  return reading.outcome();
}

bool is_about(const snmp::request& asked, const snmp::column& which) {
  return starts_with(asked.after, snmp::parse_id(which.id));
}

snmp::reply silence() {
  return std::unexpected{failure{failure_kind::unreachable, "no answer"}};
}

std::string macs_of(const switch_reading& reading) {
  std::vector<std::string> rows;
  rows.reserve(reading.macs.size());
  for (const auto& [mac, port, vlan] : reading.macs)
    rows.push_back(
        fmt::format("{} {} {}", mac.substr(15), port, vlan ? std::to_string(*vlan) : "-"));
  return join(rows, ", ");
}

}  // namespace muster::test
