// A part's details stand beside its fixed fields, and text that a device did not give is null.
#include "runtime/redfish/report.hpp"

#include <algorithm>

namespace muster::redfish {
namespace {

value or_null(const std::string& text) {
  return text.empty() ? value{} : value{text};
}

void add_identity(value& to, const part& source) {
  to.set("serial", or_null(source.serial))
      .set("model", or_null(source.model))
      .set("manufacturer", or_null(source.manufacturer))
      .set("part_number", or_null(source.part_number));
  for (const auto& [name, detail] : source.details.members())
    to.set(name, detail);
}

value list_parts(const observed_contents& contents, part_kind kind) {
  value::array listed;
  for (const auto& each : contents.found.parts) {
    if (each.kind != kind)
      continue;
    add_identity(
        listed.emplace_back(value::object{{"location", each.location}, {"slot", each.slot}}), each);
  }
  return listed;
}

void add_board(value& to, const observed_contents& contents, part_kind kind) {
  const auto board = std::ranges::find(contents.found.parts, kind, &part::kind);
  add_identity(to, board != contents.found.parts.end() ? *board : part{});
}

void add_lists(value& to, const observed_contents& contents) {
  value::array macs;
  value::array guessed;
  for (const auto& each : contents.found.interfaces)
    (each.guessed ? guessed : macs).emplace_back(each.mac);
  value::object firmware;
  for (const auto& [component, version] : contents.found.firmware)
    firmware.push_back({component, version});
  value::array incomplete;
  for (const auto kind : contents.incomplete)
    incomplete.emplace_back(name_of(kind));
  to.set("macs", std::move(macs))
      .set("guessed_macs", std::move(guessed))
      .set("firmware", std::move(firmware))
      .set("incomplete", std::move(incomplete));
}

value describe_node(const observed_node& node) {
  value shown = value::object{{"location", fmt::format("n{}", node.ordinal)}};
  add_board(shown, node.contents, part_kind::node);
  shown.set("state", name_of(node.power)).set("flag", name_of(node.health));
  for (const auto kind :
       {part_kind::cpu, part_kind::gpu, part_kind::dimm, part_kind::drive, part_kind::nic})
    shown.set(fmt::format("{}s", name_of(kind)), list_parts(node.contents, kind));
  add_lists(shown, node.contents);
  return shown;
}

}  // namespace

value describe(const observation& seen) {
  value::array nodes;
  for (const auto& node : seen.nodes)
    if (node.power != state::empty)
      nodes.push_back(describe_node(node));
  value controller;
  add_board(controller, seen.own, part_kind::controller);
  controller.set("enclosures", list_parts(seen.own, part_kind::chassis))
      .set("psus", list_parts(seen.own, part_kind::psu));
  add_lists(controller, seen.own);
  value::array slots;
  for (const auto& slot : seen.slots)
    slots.emplace_back(value::object{{"location", slot.location}, {"present", slot.present}});
  return value::object{{"nodes", std::move(nodes)},
                       {"controller", std::move(controller)},
                       {"slots", std::move(slots)},
                       {"problems", seen.problems}};
}

}  // namespace muster::redfish
