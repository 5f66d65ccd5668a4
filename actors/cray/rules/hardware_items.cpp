#include "actors/cray/rules/hardware_items.hpp"

#include <algorithm>

#include "config/sls_entries.hpp"

namespace muster::cray {
namespace {

constexpr std::size_t max_fru_id_bytes = 255;

/// By type, the properties of a place and of its FRU with their empty values. One whose value is
/// null here is left out when it is missing.
const value& shapes() {
  static const value all = parse_json(R"({
    "": {"place": {"Id": "", "Name": "", "Description": ""},
         "fru": {"Manufacturer": "", "Model": "", "PartNumber": "", "SerialNumber": ""}},
    "Node": {
      "place": {"Id": "", "Name": "", "Description": "", "HostName": "",
                "ProcessorSummary": {"Count": 0, "Model": ""},
                "MemorySummary": {"TotalSystemMemoryGiB": 0}},
      "fru": {"AssetTag": "", "BiosVersion": "", "Model": "", "Manufacturer": "", "PartNumber": "",
              "SerialNumber": "", "SKU": "", "SystemType": "", "UUID": ""}},
    "Processor": {
      "place": {"Id": "", "Name": "", "Description": "", "Socket": ""},
      "fru": {"InstructionSet": "", "Manufacturer": "", "MaxSpeedMHz": 0, "Model": "",
              "SerialNumber": "", "PartNumber": "", "ProcessorArchitecture": "",
              "ProcessorId": {"EffectiveFamily": "", "EffectiveModel": "",
                              "IdentificationRegisters": "", "MicrocodeInfo": "", "Step": "",
                              "VendorID": ""},
              "ProcessorType": "", "TotalCores": 0, "TotalThreads": 0}},
    "Memory": {
      "place": {"Id": "", "Name": "", "Description": "",
                "MemoryLocation": {"Socket": 0, "MemoryController": 0, "Channel": 0, "Slot": 0}},
      "fru": {"BaseModuleType": null, "BusWidthBits": null, "CapacityMiB": 0, "DataWidthBits": null,
              "ErrorCorrection": null, "Manufacturer": null, "MemoryType": null,
              "MemoryDeviceType": null, "OperatingSpeedMhz": 0, "PartNumber": null,
              "RankCount": null, "SerialNumber": ""}},
    "Chassis": {
      "place": {"Id": "", "Name": "", "Description": "", "HostName": ""},
      "fru": {"AssetTag": "", "ChassisType": "", "Model": "", "Manufacturer": "", "PartNumber": "",
              "SerialNumber": "", "SKU": ""}},
    "Manager": {
      "place": {"Id": "", "Name": "", "Description": "", "FirmwareVersion": ""},
      "fru": {"ManagerType": "", "Model": "", "Manufacturer": "", "PartNumber": "",
              "SerialNumber": ""}}})")
                               .value();
  return all;
}

std::optional<part_kind> kind_of(xname_type type) {
  using enum xname_type;
  constexpr std::pair<xname_type, part_kind> kinds[] = {
      {node, part_kind::node},
      {processor, part_kind::cpu},
      {node_accel, part_kind::gpu},
      {memory, part_kind::dimm},
      {drive, part_kind::drive},
      {node_hsn_nic, part_kind::nic},
      {node_enclosure, part_kind::chassis},
      {chassis, part_kind::chassis},
      {hsn_board, part_kind::chassis},
      {node_enclosure_power_supply, part_kind::psu},
      {cmm_rectifier, part_kind::psu}};
  for (const auto& [known, kind] : kinds)
    if (known == type)
      return kind;
  return is_controller(type) ? std::optional{part_kind::controller} : std::nullopt;
}

const value& shape_of(xname_type type, std::string_view side) {
  const auto kind = kind_of(type);
  const std::string_view name = kind == part_kind::gpu          ? "Processor"
                                : kind == part_kind::chassis    ? "Chassis"
                                : kind == part_kind::controller ? "Manager"
                                                                : name_of(type);
  return shapes()[shapes()[name].is_null() ? "" : name][side];
}

/// Has the members of `shape`, with the values of `source` where their types agree.
value shaped(const value& shape, const value& source) {
  value made = value::object{};
  for (const auto& [key, empty] : shape.members()) {
    const auto& given = property(source, key);
    const bool fits = empty.is_null()     ? !given.is_null()
                      : given.is_number() ? empty.is_number()
                                          : given.type() == empty.type();
    if (empty.is_object())
      made.set(key, shaped(empty, given));
    else if (fits || !empty.is_null())
      made.set(key, fits ? given : empty);
  }
  return made;
}

/// As `shaped`, and keeps the members that the shape lacks.
value completed(const value& shape, const value& source) {
  auto made = shaped(shape, source);
  for (const auto& [key, content] : source.members())
    if (made[key].is_null())
      made.set(key, content);
  return made;
}

/// The name in TYPELocationInfo and its like.
std::string_view key_stem(xname_type type) {
  using enum xname_type;
  return type == cabinet_pdu                                                 ? "PDU"
         : type == cabinet_pdu_power_connector || type == cabinet_pdu_outlet ? "Outlet"
                                                                             : name_of(type);
}

constexpr std::pair<std::string_view, std::string part::*> fixed_properties[] = {
    {"Manufacturer", &part::manufacturer},
    {"Model", &part::model},
    {"PartNumber", &part::part_number},
    {"SerialNumber", &part::serial}};

/// A part's details, and the properties of a FRU that say the same.
constexpr std::pair<std::string_view, std::string_view> detail_properties[] = {
    {"sku", "SKU"},
    {"bios_version", "BiosVersion"},
    {"cores", "TotalCores"},
    {"threads", "TotalThreads"},
    {"max_speed_mhz", "MaxSpeedMHz"},
    {"architecture", "InstructionSet"},
    {"capacity_mib", "CapacityMiB"},
    {"type", "MemoryDeviceType"},
    {"speed_mhz", "OperatingSpeedMhz"},
    {"capacity_bytes", "CapacityBytes"},
    {"capacity_watts", "PowerCapacityWatts"},
    {"uuid", "UUID"}};

value place_of(const part& found) {
  const auto& details = found.details;
  value place =
      value::object{{"Id", found.location == storage::holder_of(found.location) ? "" : found.slot}};
  if (found.kind == part_kind::controller && !details["firmware"].is_null())
    place.set("FirmwareVersion", details["firmware"]);
  if (found.kind != part_kind::node)
    return place;
  place.set("ProcessorSummary", value::object{{"Count", details["processor_count"]},
                                              {"Model", details["processor_model"]}});
  return std::move(
      place.set("MemorySummary", value::object{{"TotalSystemMemoryGiB", details["memory_gib"]}}));
}

std::string letters_and_digits(std::string text) {
  std::erase_if(text, [](char letter) {
    return (letter < '0' || letter > '9') && ((letter | 0x20) < 'a' || (letter | 0x20) > 'z');
  });
  return text;
}

}  // namespace

std::string hardware_item::fru_id() const {
  const auto maker = letters_and_digits(fru["Manufacturer"].text());
  const auto number =
      kind_of(type) == part_kind::psu ? "" : letters_and_digits(fru["PartNumber"].text());
  const auto serial = letters_and_digits(fru["SerialNumber"].text());
  texts pieces{std::string{name_of(type)}, maker, number, serial};
  std::erase(pieces, "");
  auto id = join(pieces, ".");
  return serial.empty() || pieces.size() < 3 || id.size() > max_fru_id_bytes ? "FRUIDfor" + xname
                                                                             : id;
}

value hardware_item::describe_fru() const {
  auto info = completed(shape_of(type, "fru"), fru);
  if (kind_of(type) == part_kind::cpu || kind_of(type) == part_kind::gpu)
    info.set("Oem", fru["Oem"]);
  value shown =
      value::object{{"FRUID", fru_id()},
                    {"Type", name_of(type)},
                    {"Subtype", ""},
                    {"HWInventoryByFRUType", fmt::format("HWInvByFRU{}", key_stem(type))}};
  return std::move(shown.set(fmt::format("{}FRUInfo", key_stem(type)), std::move(info)));
}

value hardware_item::describe() const {
  value shown =
      value::object{{"ID", xname},
                    {"Type", name_of(type)},
                    {"Ordinal", ordinal_of(xname)},
                    {"Status", fru.is_null() ? "Empty" : "Populated"},
                    {"HWInventoryByLocationType", fmt::format("HWInvByLoc{}", key_stem(type))}};
  shown.set(fmt::format("{}LocationInfo", key_stem(type)),
            completed(shape_of(type, "place"), place));
  if (!fru.is_null())
    shown.set("PopulatedFRU", describe_fru());
  return shown;
}

std::optional<hardware_item> item_of(const part& found, const hardware_note* note) {
  const auto type = type_of(found.location);
  // Such drives come from Redfish's SimpleStorage, which HSM does not read.
  const bool is_nameless_drive =
      found.kind == part_kind::drive && found.serial.empty() && note == nullptr;
  if (!type || !kind_of(*type) || is_nameless_drive)
    return std::nullopt;
  hardware_item item{found.location, *type, note != nullptr ? note->place : place_of(found),
                     value::object{}};
  if (note != nullptr && !note->fru.is_null() &&
      trim(note->fru["SerialNumber"].text()) == found.serial)
    item.fru = note->fru;
  for (const auto& [key, field] : fixed_properties)
    if (!(found.*field).empty())
      item.fru.set(key, found.*field);
  for (const auto& [detail, key] : detail_properties)
    if (const auto& known = found.details[detail];
        !known.is_null() && found.kind != part_kind::controller &&
        !(known.is_text() && equal_ignoring_case(known.text(), item.fru[key].text())))
      item.fru.set(key, known);
  return item;
}

hardware_item item_of(const std::string& xname, const hardware_note& note) {
  return {xname, *type_of(xname), note.place, note.untracked ? note.fru : value{}};
}

std::vector<hardware_item> items_within(const snapshot& view, std::string_view root) {
  const auto prefix = root == "s0" ? "" : root;
  const auto plan = view.plan();
  std::map<std::string, hardware_note, std::less<>> notes;
  view.each<hardware_note>(
      [&](std::string_view xname, hardware_note note) {
        const auto holder = storage::holder_of(xname);
        if (is_within(xname, root) && (note.untracked || plan->at(holder) != nullptr))
          notes.emplace(xname, std::move(note));
      },
      prefix);
  std::vector<hardware_item> items;
  const auto add = [&](std::string_view, const inventory& held) {
    for (const auto& found : held.parts) {
      if (!is_within(found.location, root))
        continue;
      const auto note = notes.extract(found.location);
      if (auto item = item_of(found, note ? &note.mapped() : nullptr))
        items.push_back(std::move(*item));
    }
  };
  view.each<inventory>(add, prefix);
  if (const auto holder = storage::holder_of(root); !holder.empty() && !holder.starts_with(prefix))
    add(holder, view.get<inventory>(holder).value_or(inventory{}));
  for (const auto& [xname, note] : notes)
    items.push_back(item_of(xname, note));
  std::ranges::sort(items, natural_less, &hardware_item::xname);
  return items;
}

hardware_note note_from_redfish(xname_type type, const value& resource, bool is_present) {
  hardware_note note{shaped(shape_of(type, "place"), resource)};
  if (is_present)
    note.fru = shaped(shape_of(type, "fru"), resource);
  if (is_present && type == xname_type::processor && resource["Oem"].is_object())
    note.fru.set("Oem", value::object{});
  return note;
}

void erase_notes_within(transaction& change, std::string_view root) {
  change.whole<hardware_note>().scan(hardware_note::table, root, [&](const auto& found) {
    if (is_within(found.key, root))
      change.erase<hardware_note>(found.key);
    return true;
  });
}

result<hardware_item> read_item(const value& entry) {
  form given{entry};
  hardware_item item{.xname = given.xname("ID")};
  if (!given.check())
    return pass(given.check());
  item.type = *type_of(item.xname);
  const auto stem = key_stem(item.type);
  const auto place_key = fmt::format("{}LocationInfo", stem);
  const auto fru_key = fmt::format("{}FRUInfo", stem);
  const auto& stated = given.text("HWInventoryByLocationType");
  if (item.type == xname_type::system ||
      (!stated.empty() && !equal_ignoring_case(stated, fmt::format("HWInvByLoc{}", stem))))
    given.refuse("HWInventoryByLocationType", fmt::format("HWInvByLoc{}", stem));
  if (given.has(place_key) && !given[place_key].is_object())
    given.refuse(place_key, "an object");
  form fru{given["PopulatedFRU"]};
  if (given.has("PopulatedFRU") && !fru[fru_key].is_object())
    fru.refuse(fru_key, "an object");
  for (const auto& [key, field] : fixed_properties)
    if (const auto& text = fru[fru_key][key];
        !text.is_null() && (!text.is_text() || text.text().size() > max_fru_id_bytes))
      return fail("{}: {} must be a text of up to {} bytes", item.xname, key, max_fru_id_bytes);
  if (const auto& checked = given.check() ? fru.check() : given.check(); !checked)
    return fail("{}: {}", item.xname, checked.error().message);
  item.place = given.has(place_key) ? given[place_key] : value::object{};
  item.fru = fru[fru_key];
  return item;
}

std::optional<part> part_of(const hardware_item& item) {
  const auto kind = kind_of(item.type);
  const auto holder = storage::holder_of(item.xname);
  if (!kind || item.fru.is_null())
    return std::nullopt;
  part made{.kind = *kind, .location = item.xname, .slot = item.place["Id"].text()};
  if (item.xname == holder || kind == part_kind::chassis)
    made.slot = item.xname == holder ? "board" : "enclosure";
  else if (made.slot.empty())
    made.slot = item.xname.substr(parent_of(item.xname).size());
  for (const auto& [key, field] : fixed_properties)
    made.*field = trim(item.fru[key].text());
  for (const auto& [detail, key] : detail_properties)
    if (const auto& given = item.fru[key]; given.integer() > 0 || !given.text().empty())
      made.details.set(detail, given);
  return made;
}

}  // namespace muster::cray
