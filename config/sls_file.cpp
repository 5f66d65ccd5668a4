// Reads and writes the dump of Cray's System Layout Service. The xname decides an entry's type and
// parent, since real files often state them loosely.
#include <algorithm>
#include <unordered_set>

#include "config/json_outline.hpp"
#include "config/plan_formats.hpp"
#include "config/sls_entries.hpp"
#include "messages/codec.hpp"
#include "messages/plan_rules.hpp"
#include "messages/xname.hpp"

namespace muster {
namespace {

/// Members of the file's own property: cables that SLS has no connector for, and a mark that the
/// cabinets imply no further networks.
constexpr std::string_view loose_cables_key = "cables";
constexpr std::string_view networks_complete_key = "networks_complete";

class sls_reader {
 public:
  explicit sls_reader(plan_draft& draft) : draft_{draft} {}

  void read(const value& file, const json_outline& outline) {
    if (file.is_array()) {  // What GET /hardware answers.
      for (std::size_t index = 0; index < file.items().size(); ++index)
        read_hardware("", file.items()[index], outline.entries[index].line);
    } else if (property(file, "Hardware").is_null() && property(file, "Networks").is_null()) {
      return draft_.refuse(1, "this is no SLS file: it has neither \"Hardware\" nor \"Networks\"");
    }
    for (std::size_t index = 0; index < file.members().size(); ++index) {
      const auto& [key, content] = file.members()[index];
      const auto& where = outline.entries[index];
      if (equal_ignoring_case(key, "Hardware"))
        for_each_entry(content, where, &sls_reader::read_hardware);
      else if (equal_ignoring_case(key, "Networks"))
        for_each_entry(content, where, &sls_reader::read_network);
      else if (key == own_property)
        read_loose_cables(content[loose_cables_key], where.line);
    }
    if (!file[own_property][networks_complete_key].boolean())
      add_cabinet_networks();
  }

 private:
  using entry_reader = void (sls_reader::*)(std::string_view, const value&, std::size_t);

  void for_each_entry(const value& list, const json_outline::entry& where, entry_reader reader) {
    if (!list.is_object() && !list.is_array() && !list.is_null())
      draft_.refuse(where.line, "expected an object of entries");
    for (std::size_t index = 0; index < where.child_lines.size(); ++index) {
      const auto& entry = list.is_array() ? list.items()[index] : list.members()[index].content;
      const auto key = list.is_array() ? std::string_view{} : list.members()[index].key;
      const auto& properties = property(entry, "ExtraProperties");
      if (entry.is_object() && (properties.is_object() || properties.is_null()))
        (this->*reader)(key, entry, where.child_lines[index]);
      else
        draft_.refuse(where.child_lines[index], "an entry and its ExtraProperties must be objects");
    }
  }

  template <class T>
  void add(sls_reading<T> reading, std::size_t line) {
    for (const auto& cause : reading.faults)
      draft_.refuse(line, fmt::format("{}: {}", printable(key_of(reading.record)), cause));
    draft_.add(std::move(reading.record), line);
  }

  void read_hardware(std::string_view key, const value& entry, std::size_t line) {
    const auto& stated = property(entry, "Xname").text();
    const auto xname = normalize_xname(stated.empty() ? key : stated);
    if (!draft_.check(line, xname))
      return;
    if (!key.empty() && normalize_xname(key).value_or("") != *xname)
      return draft_.refuse(line,
                           fmt::format("the entry '{}' has the Xname {}", printable(key), *xname));
    const auto type = *type_of(*xname);
    if (type == xname_type::mgmt_switch_connector && is_cabled(entry))
      return read_connector(*xname, entry, line);
    auto reading = location_from_sls(*xname, entry);
    check_type(reading.record, property(entry, "Type").text(), line);
    if (type == xname_type::mgmt_switch_connector)
      draft_.notice(line, *xname + " lacks NodeNics or VendorName, so it gives no cable",
                    "uncabled");
    if (type == xname_type::cabinet)
      cabinets_.emplace_back(reading.record, line);
    add(std::move(reading), line);
  }

  void check_type(const location& place, const std::string& stated, std::size_t line) {
    const auto type = *type_of(place.xname);
    if (stated.empty() || equal_ignoring_case(stated, sls_type_of(type)))
      return;
    auto text = fmt::format("{} is read as a {}, though its Type is {}", place.xname, name_of(type),
                            printable(stated));
    if (type == xname_type::chassis && stated == sls_type_of(xname_type::chassis_bmc)) {
      draft_.mention({.xname = place.xname + "b0", .hardware_class = place.hardware_class}, line);
      text += fmt::format("; its controller is {}b0", place.xname);
    }
    draft_.notice(line, std::move(text), fmt::format("{} {}", name_of(type), stated));
  }

  void read_connector(const std::string& xname, const value& entry, std::size_t line) {
    const auto& devices = property(property(entry, "ExtraProperties"), "NodeNics");
    for (const auto& item : devices.is_array() ? devices.items() : value::array{devices})
      if (const auto device = normalize_xname(item.text()); draft_.check(line, device))
        add(cable_from_sls(xname, entry, *device), line);
  }

  void read_network(std::string_view key, const value& entry, std::size_t line) {
    auto reading = network_from_sls(key, entry);
    networks_.push_back(reading.record);
    add(std::move(reading), line);
  }

  void read_loose_cables(const value& list, std::size_t line) {
    for (const auto& item : list.items())
      if (auto link = from_value<cable>(item); draft_.check(line, link))
        draft_.add(std::move(*link), line);
  }

  void add_cabinet_networks() {
    for (const auto& [cabinet, line] : cabinets_)
      for (auto& net : cabinet_networks({&cabinet}, networks_))
        draft_.add(std::move(net), line);
  }

  plan_draft& draft_;
  std::vector<std::pair<location, std::size_t>> cabinets_;
  std::vector<network> networks_;
};

/// The xname for a cable's entry: its own, or a free one, by the port's number where it can be.
std::string choose_connector(const cable& link, const plan& whole,
                             std::unordered_set<std::string>& taken) {
  if (type_of(link.switch_xname) != xname_type::mgmt_switch)
    return {};
  if (!link.connector.empty())
    return find_location(whole, link.connector) == nullptr ? link.connector : "";
  constexpr std::uint32_t highest_wanted = 9999;
  for (auto number = std::clamp(ordinal_of(link.port), 1U, highest_wanted);; ++number) {
    auto connector = fmt::format("{}j{}", link.switch_xname, number);
    if (find_location(whole, connector) == nullptr && taken.insert(connector).second)
      return connector;
  }
}

/// Returns the cables that have no connector to stand on.
value::array write_cables(const plan& whole, value::object& hardware) {
  std::unordered_set<std::string> taken;
  for (const auto& link : whole.cables)
    taken.insert(link.connector);
  value::array loose;
  for (const auto& link : whole.cables) {
    const auto connector = choose_connector(link, whole, taken);
    const auto* owner = find_location(whole, link.switch_xname);
    if (connector.empty() || owner == nullptr)
      loose.push_back(to_value(link));
    else
      hardware.push_back({connector, to_sls(link, connector, owner->hardware_class)});
  }
  return loose;
}

}  // namespace

void read_sls(std::string_view text, plan_draft& draft) {
  const auto outline = outline_json(text);
  if (!outline.fault.empty())
    return draft.refuse(outline.fault_line, "not valid JSON: " + outline.fault);
  if (const auto file = parse_json(text); draft.check(1, file))
    sls_reader{draft}.read(*file, outline);
}

std::string write_sls(const plan& whole) {
  std::unordered_set<std::string_view> implied;
  for (const auto& link : whole.cables)
    implied.insert(link.device);
  for (const auto& place : whole.locations)
    if (type_of(place.xname) == xname_type::node)
      implied.insert(parent_of(place.xname));
  value::object hardware;
  std::vector<const location*> cabinets;
  for (const auto& place : whole.locations) {
    const auto type = type_of(place.xname);
    if (type != xname_type::node_bmc || !is_bare(place) || !implied.contains(place.xname))
      hardware.push_back({place.xname, to_sls(place)});
    if (type == xname_type::cabinet)
      cabinets.push_back(&place);
  }
  value own;
  if (auto loose = write_cables(whole, hardware); !loose.empty())
    own.set(loose_cables_key, std::move(loose));
  if (!cabinet_networks(cabinets, whole.networks).empty())
    own.set(networks_complete_key, true);
  value::object networks;
  for (const auto& net : whole.networks)
    networks.push_back({net.name, to_sls(net)});
  value file;
  file.set("Hardware", std::move(hardware));
  file.set("Networks", std::move(networks));
  if (!own.is_null())
    file.set(own_property, std::move(own));
  return to_json(file, true) + '\n';
}

}  // namespace muster
