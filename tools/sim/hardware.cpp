// Makes ids, and hardware from them.
#include "tools/sim/hardware.hpp"

#include <algorithm>

#include "messages/names_of.hpp"
#include "messages/text.hpp"

namespace muster::sim {
namespace {

constexpr unsigned max_bays_of_a_kind = 128;
constexpr auto shape_words = name_list("cpus", "gpus", "dimms", "drives", "nics", "spare-dimms");

/// The finaliser of SplitMix64, which maps no two numbers to one.
std::uint64_t scramble(std::uint64_t number) {
  number = (number ^ (number >> 30)) * 0xbf58476d1ce4e5b9;
  number = (number ^ (number >> 27)) * 0x94d049bb133111eb;
  return number ^ (number >> 31);
}

}  // namespace

hardware_id derive_id(hardware_id parent, std::string_view name) {
  for (const char letter : name)
    parent = scramble(parent + static_cast<unsigned char>(letter));
  return std::max<hardware_id>(parent, 1);
}

std::string serial_of(hardware_id id) {
  std::string serial;
  for (int digit = 0; digit < 13; ++digit, id >>= 5)
    serial += "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[id & 31];
  return serial;
}

std::string mac_of(hardware_id id) {
  const auto byte = [id](int index) { return (id >> (8 * index)) & 0xff; };
  const auto local_unicast = (byte(0) & 0xfc) | 0x02;
  return fmt::format("{:02x}:{:02x}:{:02x}:{:02x}:{:02x}:{:02x}", local_unicast, byte(1), byte(2),
                     byte(3), byte(4), byte(5));
}

std::string uuid_of(hardware_id id) {
  auto uuid = fmt::format("{:016x}{:016x}", id, scramble(id));
  for (const std::size_t dash : {8, 13, 18, 23})
    uuid.insert(dash, 1, '-');
  return uuid;
}

result<node_shape> node_shape::parse(std::string_view text) {
  node_shape shape;
  for (const auto item : split(text, ',')) {
    if (item.empty())
      continue;
    const auto sides = split(item, '=');
    const auto index =
        static_cast<std::size_t>(std::ranges::find(shape_words, sides[0]) - shape_words.begin());
    const auto count = sides.size() == 2 ? parse_unsigned(sides[1]) : std::nullopt;
    if (index == shape_words.size() || !count || *count > max_bays_of_a_kind)
      return fail(
          "'{}' is not KIND=COUNT, with cpus, gpus, dimms, spare-dimms, drives or nics and at most "
          "{}",
          printable(item), max_bays_of_a_kind);
    (index < shape.counts.size() ? shape.counts[index] : shape.spare_dimms) =
        static_cast<unsigned>(*count);
  }
  return shape;
}

unsigned node_shape::first(bay_kind kind) const {
  unsigned start = 0;
  for (int earlier = 0; earlier < static_cast<int>(kind); ++earlier)
    start += bays(static_cast<bay_kind>(earlier));
  return start;
}

std::string boot_mac_of(const node& machine, const node_shape& shape) {
  const auto bay = shape.first(bay_kind::nic);
  return mac_of(bay < machine.parts.size() && machine.parts[bay].id != 0 ? machine.parts[bay].id
                                                                         : machine.id);
}

node make_node(hardware_id id, const node_shape& shape) {
  node made{.id = id};
  made.parts.resize(shape.first(bay_kind::nic) + shape.bays(bay_kind::nic));
  for (const auto kind :
       {bay_kind::cpu, bay_kind::gpu, bay_kind::dimm, bay_kind::drive, bay_kind::nic})
    for (unsigned bay = shape.first(kind); bay < shape.first(kind) + shape.filled(kind); ++bay)
      made.parts[bay].id = derive_id(id + bay, "part");
  return made;
}

card make_card(hardware_id id, std::size_t nodes, const node_shape& shape) {
  card made{.id = id};
  for (std::size_t ordinal = 0; ordinal < nodes; ++ordinal)
    made.nodes.push_back(make_node(derive_id(id + ordinal, "node"), shape));
  return made;
}

}  // namespace muster::sim
