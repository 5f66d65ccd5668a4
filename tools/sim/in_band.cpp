#include "tools/sim/in_band.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace muster::sim {
namespace {

using agent::bytes;
using agent::lan_parameter;

constexpr std::uint8_t lan_channel = 1;
constexpr std::uint8_t administrator_id = 2;
constexpr std::uint8_t ok = 0x00;
constexpr std::uint8_t unknown_parameter = 0x80;
constexpr std::uint8_t unknown_command = 0xc1;
constexpr std::uint8_t invalid_data = 0xcc;
constexpr std::uint8_t not_now = 0xd5;

bytes followed_by(bytes start, std::string_view text, char separator, int base) {
  for (const auto number : split(text, separator))
    start.push_back(static_cast<std::uint8_t>(std::stoul(std::string{number}, nullptr, base)));
  return start;
}

bytes read_lan(const site& controller, lan_parameter which) {
  const bytes start{ok, 0x11};
  const auto& board = controller.held;
  switch (which) {
    case lan_parameter::ip:
      return followed_by(start, controller.address.empty() ? "0.0.0.0" : controller.address, '.',
                         10);
    case lan_parameter::ip_source:
      return followed_by(start, board.uses_dhcp ? "2" : "1", '.', 10);
    case lan_parameter::mac:
      return followed_by(start, mac_of(board.id), ':', 16);
    default:
      return {unknown_parameter};
  }
}

bytes write_lan(card& board, const bytes& data) {
  const auto which = static_cast<lan_parameter>(data[1]);
  if (which == lan_parameter::ip_source)
    board.uses_dhcp = data[2] == 2;
  if (which == lan_parameter::ip && data.size() != 6)
    return {invalid_data};
  if (which == lan_parameter::ip)
    board.static_ip = fmt::format("{}", fmt::join(data.begin() + 2, data.end(), "."));
  return {ok};
}

}  // namespace

bytes answer_in_band(site& controller, std::size_t ordinal, const std::string& user,
                     agent::ipmi_command command, const bytes& data) {
  auto& board = controller.held;
  const auto has = [&](std::size_t size, std::uint8_t first) {
    return data.size() >= size && data[0] == first;
  };
  if (command == agent::get_channel_info)
    return has(1, lan_channel) ? bytes{ok, lan_channel, 4, 1} : bytes{invalid_data};
  if (command == agent::get_lan_parameter && has(4, lan_channel))
    return read_lan(controller, static_cast<lan_parameter>(data[1]));
  if (command == agent::get_user_access && has(2, lan_channel))
    return {ok, administrator_id, 0x41, 1, 0x34};
  if (command == agent::get_user_name && has(1, administrator_id)) {
    bytes name{ok};
    name.insert(name.end(), user.begin(), user.end());
    name.resize(17);
    return name;
  }
  if (controller.refuses_setup)
    return {not_now};
  if (command == agent::set_lan_parameter && has(3, lan_channel))
    return write_lan(board, data);
  if (command == agent::set_user_password && has(18, administrator_id) && data[1] == 2) {
    board.password.assign(data.begin() + 2, std::find(data.begin() + 2, data.end(), 0));
    board.session_tokens.clear();
    return {ok};
  }
  if (command == agent::chassis_control && has(1, 0)) {
    board.nodes.at(ordinal).on = false;
    return {ok};
  }
  return {unknown_command};
}

}  // namespace muster::sim
