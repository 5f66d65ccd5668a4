#include "tools/agent/host_inventory.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "messages/xname.hpp"
#include "runtime/redfish/fields.hpp"

namespace muster::agent {
namespace {

namespace fs = std::filesystem;
using redfish::note;

enum structure_type : std::uint8_t {
  bios = 0,
  system = 1,
  processor = 4,
  memory = 17,
  end_of_table = 127
};

struct structure {
  std::string_view fields;
  std::vector<std::string_view> texts;

  /// Little-endian; 0 for a field that this version of the structure lacks.
  std::int64_t number(std::size_t offset, std::size_t size) const {
    std::int64_t sum = 0;
    while (offset + size <= fields.size() && size > 0)
      sum = sum << 8U | static_cast<std::uint8_t>(fields[offset + --size]);
    return sum;
  }
  value raw(std::size_t offset) const {
    const auto index = static_cast<std::size_t>(number(offset, 1));
    return index == 0 || index > texts.size() ? "" : texts[index - 1];
  }
  std::string text(std::size_t offset) const { return redfish::text_of(raw(offset)); }
  std::string serial(std::size_t offset) const { return redfish::serial_of(raw(offset)); }
  std::optional<std::int64_t> amount(std::size_t offset, std::size_t size) const {
    return redfish::amount_of(number(offset, size));
  }
};

std::optional<part> processor_in(const structure& entry) {
  constexpr std::int64_t is_populated = 0x40;
  if ((entry.number(0x18, 1) & is_populated) == 0)
    return std::nullopt;
  part cpu{part_kind::cpu,    "p", entry.text(4), entry.text(7), entry.text(0x10), entry.text(0x22),
           entry.serial(0x20)};
  note(cpu, "cores", entry.number(0x23, 1) == 0xff ? entry.amount(0x2a, 2) : entry.amount(0x23, 1));
  note(cpu, "threads",
       entry.number(0x25, 1) == 0xff ? entry.amount(0x2e, 2) : entry.amount(0x25, 1));
  return cpu;
}

std::optional<part> dimm_in(const structure& entry) {
  constexpr std::int64_t see_extended_size = 0x7fff;
  constexpr std::int64_t in_kib = 0x8000;
  constexpr std::int64_t unknown = 0xffff;
  const auto size = entry.number(0x0c, 2);
  if (size == 0)
    return std::nullopt;
  part dimm{part_kind::dimm,   "d", entry.text(0x10), entry.text(0x17), "", entry.text(0x1a),
            entry.serial(0x18)};
  if (size != unknown)
    note(dimm, "capacity_mib",
         size == see_extended_size ? entry.number(0x1c, 4)
         : size >= in_kib          ? (size - in_kib) / 1024
                                   : size);
  return dimm;
}

/// An empty socket or slot keeps its number. Some firmware gives all slots one name.
void add(inventory& found, std::optional<part> one, std::size_t ordinal) {
  if (!one)
    return;
  one->location += std::to_string(ordinal);
  if (one->slot.empty() || std::ranges::count(found.parts, one->slot, &part::slot) > 0)
    one->slot += (one->slot.empty() ? "" : " ") + one->location;
  if (type_of("x0c0s0b0n0" + one->location))
    found.parts.push_back(std::move(*one));
}

std::string content_of(const fs::path& file) {
  std::ostringstream text;
  text << std::ifstream{file, std::ios::binary}.rdbuf();
  return text.str();
}

}  // namespace

inventory read_smbios(std::string_view table) {
  inventory found;
  std::size_t sockets = 0;
  std::size_t slots = 0;
  while (table.size() > 4 && static_cast<std::uint8_t>(table[0]) != end_of_table) {
    const std::size_t length = static_cast<std::uint8_t>(table[1]);
    const auto end = table.find(std::string_view{"\0\0", 2}, length);
    if (length < 4 || end == std::string_view::npos)
      break;
    const structure entry{table.substr(0, length), split(table.substr(length, end - length), '\0')};
    const auto type = entry.number(0, 1);
    if (type == bios && !entry.text(5).empty())
      found.firmware["BIOS"] = entry.text(5);
    else if (type == system && std::ranges::count(found.parts, part_kind::node, &part::kind) == 0)
      found.parts.push_back(
          {part_kind::node, "", "system", entry.text(4), entry.text(5), "", entry.serial(7)});
    else if (type == processor)
      add(found, processor_in(entry), sockets++);
    else if (type == memory)
      add(found, dimm_in(entry), slots++);
    table.remove_prefix(end + 2);
  }
  return found;
}

inventory read_host(const std::string& sys) {
  auto found = read_smbios(content_of(sys + "/firmware/dmi/tables/DMI"));
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator{sys + "/class/net", ignored}) {
    const auto device = fs::canonical(entry.path() / "device", ignored).string();
    auto mac = redfish::mac_of(content_of(entry.path() / "address"));
    // What hangs on USB is as a rule the link to the controller, whose MAC many nodes share.
    if (!device.empty() && !device.contains("/usb") && !mac.empty() &&
        std::ranges::count(found.interfaces, mac, &network_interface::mac) == 0)
      found.interfaces.push_back({std::move(mac), entry.path().filename()});
  }
  std::ranges::sort(found.interfaces, {}, &network_interface::mac);
  return found;
}

}  // namespace muster::agent
