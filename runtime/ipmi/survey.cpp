// The little inventory that IPMI has: the board's FRU, and the controller's firmware and MAC.
#include <freeipmi/freeipmi.h>

#include <algorithm>

#include "runtime/ipmi/calls.hpp"
#include "runtime/redfish/fields.hpp"

namespace muster::ipmi {
namespace {

constexpr command get_device_id{0x06, 0x01, "Get Device ID"};
constexpr command get_lan_parameter{0x0c, 0x02, "Get LAN Configuration Parameters"};
constexpr command get_fru_size{0x0a, 0x10, "Get FRU Inventory Area Info"};
constexpr command read_fru{0x0a, 0x11, "Read FRU Data"};
constexpr std::uint8_t this_channel = 0x0e;
constexpr std::uint8_t mac_parameter = 5;
/// What fits into the smallest message that a controller must take.
constexpr std::size_t fru_piece = 16;
constexpr std::size_t fru_unit = 8;

/// Where the FRU's header names an area, and where that area's first field is.
struct fru_area {
  std::size_t header_byte;
  std::size_t first_field;
};
constexpr fru_area board_area{3, 6};
constexpr fru_area product_area{4, 3};

std::unexpected<failure> damaged() {
  return std::unexpected{failure{failure_kind::bad_reply, "FRU 0: it is damaged"}};
}

bool adds_up(const bytes& data) {
  return ipmi_checksum(data.data(), data.size()) == 0;
}

outcome<bytes> read_range(session& talk, std::size_t offset, std::size_t size) {
  bytes data;
  while (data.size() < size) {
    const auto at = offset + data.size();
    auto piece = talk.demand(read_fru,
                             {0, static_cast<std::uint8_t>(at), static_cast<std::uint8_t>(at >> 8),
                              static_cast<std::uint8_t>(std::min(fru_piece, size - data.size()))},
                             2);
    if (!piece)
      return piece;
    data.insert(data.end(), piece->begin() + 1, piece->end());
  }
  data.resize(size);
  return data;
}

/// A field may be in any of four encodings.
std::string decode_field(const std::uint8_t* field, std::size_t size) {
  const std::unique_ptr<ipmi_fru_ctx, void (*)(ipmi_fru_ctx*)> decoder{ipmi_fru_ctx_create(nullptr),
                                                                       ipmi_fru_ctx_destroy};
  std::array<char, IPMI_FRU_AREA_STRING_MAX + 1> text{};
  unsigned length = IPMI_FRU_AREA_STRING_MAX;
  const int decoded = ipmi_fru_type_length_field_to_string(
      decoder.get(), field, size, IPMI_FRU_LANGUAGE_CODE_ENGLISH, text.data(), &length);
  return decoded == 0 ? text.data() : "";
}

/// The first five fields, empty where there are none.
outcome<std::array<value, 5>> read_fields(session& talk, const bytes& header, fru_area area) {
  constexpr std::uint8_t end_of_fields = 0xc1;
  std::array<value, 5> fields;
  const auto offset = header[area.header_byte] * fru_unit;
  if (offset == 0)
    return fields;
  const auto start = read_range(talk, offset, 2);
  const auto data = start ? read_range(talk, offset, (*start)[1] * fru_unit) : start;
  if (!data)
    return std::unexpected{data.error()};
  if (data->empty() || !adds_up(*data))
    return damaged();
  auto at = area.first_field;
  for (auto& field : fields) {
    if (at >= data->size() || (*data)[at] == end_of_fields)
      break;
    const std::size_t size = 1 + ((*data)[at] & 0x3f);
    if (at + size > data->size())
      return damaged();
    field = decode_field(&(*data)[at], size);
    at += size;
  }
  return fields;
}

/// The product's names come first, since they are those that Redfish gives for a system.
outcome<part> read_board(session& talk) {
  part made{.kind = part_kind::node, .slot = "board"};
  const auto size = talk.ask(get_fru_size, {0});
  if (!size)
    return std::unexpected{size.error()};
  const bool has_none = size->code == IPMI_COMP_CODE_INVALID_COMMAND ||
                        size->code == IPMI_COMP_CODE_INVALID_DATA_FIELD_IN_REQUEST ||
                        size->code == IPMI_COMP_CODE_REQUESTED_SENSOR_DATA_OR_RECORD_NOT_PRESENT;
  if (has_none)
    return made;
  const auto header = read_range(talk, 0, fru_unit);
  if (!header)
    return std::unexpected{header.error()};
  if (!adds_up(*header))
    return damaged();
  const auto product = read_fields(talk, *header, product_area);
  const auto board = product ? read_fields(talk, *header, board_area) : product;
  if (!board)
    return std::unexpected{board.error()};
  const auto either = [&](auto clean, std::size_t of_product, std::size_t of_board) {
    auto text = clean((*product)[of_product]);
    return text.empty() ? clean((*board)[of_board]) : text;
  };
  made.manufacturer = either(redfish::text_of, 0, 0);
  made.model = either(redfish::text_of, 1, 1);
  made.part_number = either(redfish::serial_of, 2, 3);
  made.serial = either(redfish::serial_of, 4, 2);
  return made;
}

outcome<observation> status_in(outcome<session>& talk) {
  const auto power = talk ? power_in(*talk) : std::unexpected{talk.error()};
  if (!power)
    return std::unexpected{power.error()};
  return observation{.nodes = {{.power = *power}}, .login = talk->working_login()};
}

}  // namespace

outcome<observation> glance(const peer& with) {
  auto talk = session::open(with);
  return status_in(talk);
}

outcome<observation> survey(const peer& with) {
  using enum part_kind;
  auto talk = session::open(with);
  auto seen = status_in(talk);
  if (!seen)
    return seen;
  const auto works = [&](const auto& read) {
    if (!read && seen && read.error().kind == failure_kind::unreachable)
      seen = std::unexpected{read.error()};
    else if (!read && seen)
      seen->problems.push_back(read.error().reason);
    return read && seen;
  };
  observed_contents held{.incomplete = {cpu, gpu, dimm, drive, nic},
                         .interfaces_incomplete = true,
                         .firmware_incomplete = true};
  observed_contents own{.incomplete = {controller, chassis, psu},
                        .interfaces_incomplete = true,
                        .firmware_incomplete = true};
  if (const auto board = read_board(*talk); works(board))
    held.found.parts.push_back(*board);
  else
    held.incomplete.insert(held.incomplete.begin(), node);
  if (const auto id = talk->demand(get_device_id, {}, 4); works(id)) {
    own.found.firmware["BMC"] = fmt::format("{}.{:02x}", (*id)[2] & 0x7f, (*id)[3]);
    own.firmware_incomplete = false;
  }
  if (const auto lan = talk->demand(get_lan_parameter, {this_channel, mac_parameter, 0, 0}, 7);
      works(lan)) {
    std::string digits;
    for (std::size_t index = 1; index <= 6; ++index)
      digits += fmt::format("{:02x}", (*lan)[index]);
    if (auto mac = redfish::mac_of(digits); !mac.empty())
      own.found.interfaces.push_back({.mac = std::move(mac), .name = "lan"});
    own.interfaces_incomplete = false;
  }
  if (!seen)
    return seen;
  seen->nodes[0].serial = held.found.parts.empty() ? "" : held.found.parts[0].serial;
  seen->nodes[0].contents = std::move(held);
  seen->own = std::move(own);
  seen->poll_sources = {{"chassis", "n0"}};
  std::ranges::sort(seen->problems);
  return seen;
}

}  // namespace muster::ipmi
