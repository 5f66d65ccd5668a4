// Spreads the cells of a block over its locations.
#include "config/plan_block.hpp"

#include <algorithm>
#include <unordered_set>

#include "config/sequences.hpp"
#include "messages/address.hpp"
#include "messages/xname.hpp"

namespace muster {
namespace {

using texts = std::vector<std::string>;

bool is_shared(plan_field field) {
  return field == plan_field::role || field == plan_field::subrole || field == plan_field::groups ||
         field == plan_field::hardware_class || field == plan_field::mac_prefix;
}

bool is_about_controllers(plan_field field) {
  return field == plan_field::controller || field == plan_field::switch_name ||
         field == plan_field::port;
}

/// Somewhat more than fits, so that a fault can tell by how much a sequence is off.
std::size_t limit_for(std::size_t count) {
  return 2 * count + 1000;
}

/// About how much memory each location of the block takes for what they all share.
std::size_t shared_bytes(const plan_block& block) {
  auto bytes = block.extra.is_null() ? 0 : 4 * to_json(block.extra).size();
  for (const auto& [key, text] : block.labels)
    bytes += key.size() + text.size() + 2 * sizeof(std::string);
  for (const auto& cell : block.cells) {
    const bool in_list = cell.field == plan_field::groups || cell.field == plan_field::aliases;
    bytes += (is_shared(cell.field) ? cell.text.size() : 0) + (in_list ? sizeof(std::string) : 0);
  }
  return bytes;
}

result<texts> count_up(plan_field field, const std::string& first, std::size_t count) {
  location start;
  if (const auto done = set_field(start, field, first); !done)
    return pass(done);
  const auto addresses = ip_range::parse(start.ip + "/0");
  texts values;
  for (std::uint32_t offset = 0; offset < count; ++offset)
    values.push_back(start.nid ? std::to_string(std::uint64_t{*start.nid} + offset)
                               : addresses->address_at(offset).value_or("beyond the last one"));
  return values;
}

result<texts> one_each(const block_cell& cell, std::size_t count, std::string_view noun) {
  if (count == 1 && !cell.text.contains('['))
    return texts{cell.text};
  auto text = cell.text;
  if (cell.field == plan_field::nid && !text.contains('[') && text.contains('-'))
    text = '[' + text + ']';
  auto values = expand_sequence(text, limit_for(count));
  if (!values || values->size() == count)
    return values;
  if (values->size() == 1 && (cell.field == plan_field::nid || cell.field == plan_field::ip))
    return count_up(cell.field, values->front(), count);
  return fail("'{}' has {} for {}", name_of(cell.field), counted(values->size(), "value"),
              counted(count, noun));
}

result<> spread(const block_cell& cell, std::vector<location>& places) {
  const auto values =
      is_shared(cell.field) ? texts{cell.text} : one_each(cell, places.size(), "location");
  if (!values)
    return pass(values);
  for (std::size_t index = 0; index < places.size(); ++index)
    if (auto done = set_field(places[index], cell.field, (*values)[index % values->size()]); !done)
      return done;
  return {};
}

/// What is addressed and cabled: a node's controller, once, and any other location itself.
texts devices_of(const texts& xnames) {
  texts devices;
  std::unordered_set<std::string_view> seen;
  for (const std::string_view xname : xnames) {
    const auto device = type_of(xname) == xname_type::node ? parent_of(xname) : xname;
    if (seen.insert(device).second)
      devices.emplace_back(device);
  }
  return devices;
}

result<> add_addresses(const block_cell& cell, const texts& devices, plan_draft& draft) {
  if (cell.text.contains('@'))  // Before any message can quote a password.
    return pass(origin_of(cell.text));
  const auto values = one_each(cell, devices.size(), "controller");
  if (!values)
    return pass(values);
  for (std::size_t index = 0; index < devices.size(); ++index) {
    auto address = normalize_address((*values)[index]);
    if (!address)
      return pass(address);
    draft.mention({.xname = devices[index], .address = std::move(*address)}, cell.line);
  }
  return {};
}

void add_controllers(const plan_block& block, plan_draft& draft) {
  const auto find = [&](plan_field field) {
    const auto found = std::ranges::find(block.cells, field, &block_cell::field);
    return found == block.cells.end() ? nullptr : &*found;
  };
  const auto* controller = find(plan_field::controller);
  const auto* switches = find(plan_field::switch_name);
  const auto* ports = find(plan_field::port);
  const auto devices = devices_of(block.xnames);
  if (controller != nullptr)
    draft.check(controller->line, add_addresses(*controller, devices, draft));
  if (switches == nullptr && ports == nullptr)
    return;
  if (switches == nullptr || ports == nullptr)
    return draft.refuse(block.line, "a cable needs both 'switch' and 'port'");
  auto cables = lay_cables(devices, switches->text, ports->text);
  if (draft.check(ports->line, cables))
    for (auto& link : *cables)
      draft.add(std::move(link), ports->line);
}

}  // namespace

std::vector<std::string> read_xnames(std::string_view text, std::size_t line, plan_draft& draft) {
  const bool single = trim(text).find_first_of("[,!&^ \n") == std::string_view::npos;
  auto names = single ? texts{std::string{text}} : expand_nodeset_in_order(text, draft.room());
  if (!draft.check(line, names))
    return {};
  if (names->empty())
    draft.refuse(line, fmt::format("'{}' names no location", printable(text)));
  for (auto& name : *names) {
    auto normal = normalize_xname(name);
    if (!draft.check(line, normal))
      return {};
    name = std::move(*normal);
  }
  return std::move(*names);
}

void add_block(const plan_block& block, plan_draft& draft) {
  if (block.xnames.size() > 1 &&
      !draft.afford(block.line, block.xnames.size() * shared_bytes(block)))
    return;
  std::vector<location> places(std::max<std::size_t>(block.xnames.size(), 1),
                               {.labels = block.labels, .extra = block.extra});
  for (const auto& cell : block.cells) {
    if (cell.field == plan_field::address && cell.text.contains('@'))
      draft.check(cell.line, origin_of(cell.text));
    else if (!is_about_controllers(cell.field) &&
             !(block.xnames.empty() && cell.text.contains('[')))
      draft.check(cell.line, spread(cell, places));
  }
  for (std::size_t index = 0; index < block.xnames.size(); ++index) {
    places[index].xname = block.xnames[index];
    draft.add(std::move(places[index]), block.line);
  }
  if (!block.xnames.empty() &&
      std::ranges::any_of(block.cells, is_about_controllers, &block_cell::field))
    add_controllers(block, draft);
}

result<std::vector<cable>> lay_cables(const std::vector<std::string>& devices,
                                      std::string_view switches, std::string_view ports) {
  const auto switch_list = expand_sequence(switches, limit_for(devices.size()));
  const auto port_list = expand_sequence(ports, limit_for(devices.size()));
  if (!switch_list || !port_list)
    return pass(switch_list ? port_list : switch_list);
  if (devices.size() % switch_list->size() != 0)
    return fail("{} cannot be shared evenly among {} switches", counted(devices.size(), "device"),
                switch_list->size());
  const auto per_switch = devices.size() / switch_list->size();
  if (port_list->size() != per_switch && port_list->size() != devices.size())
    return fail("'port' has {} for {} on a switch", counted(port_list->size(), "value"),
                counted(per_switch, "device"));
  std::vector<cable> cables;
  cables.reserve(devices.size());
  for (std::size_t index = 0; index < devices.size(); ++index)
    cables.push_back({.switch_xname = (*switch_list)[index / per_switch],
                      .port = (*port_list)[index % port_list->size()],
                      .device = devices[index]});
  return cables;
}

}  // namespace muster
