#include "tools/agent/local_controller.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include <fmt/format.h>

#include "messages/address.hpp"

namespace muster::agent {
namespace {

constexpr std::uint8_t last_channel = 11;
constexpr std::uint8_t ethernet_medium = 4;
constexpr std::uint8_t static_source = 1;
constexpr std::uint8_t dhcp_source = 2;
/// The first is the anonymous user.
constexpr std::uint8_t first_named_user = 2;
constexpr std::uint8_t administrator = 4;
constexpr std::uint8_t disabled_user = 2;
constexpr std::size_t name_bytes = 16;
constexpr std::string_view own_account = "muster";

bytes padded(bytes start, std::string_view text, std::size_t size) {
  size += start.size();
  start.insert(start.end(), text.begin(), text.end());
  start.resize(size);
  return start;
}

result<bytes> octets_of(const std::string& ip) {
  bytes octets(4);
  if (::inet_pton(AF_INET, ip.c_str(), octets.data()) != 1)
    return fail("'{}' is not an IPv4 address", printable(ip));
  return octets;
}

using parameters = std::vector<std::pair<lan_parameter, bytes>>;

result<parameters> parameters_for(const controller_setup& setup) {
  using enum lan_parameter;
  if (setup.address.empty())
    return parameters{{ip_source, {dhcp_source}}};
  const auto range = ip_range::parse(setup.address);
  const auto own = octets_of(setup.address.substr(0, setup.address.find('/')));
  if (!range || !own)
    return range ? pass(own) : pass(range);
  const auto ones = static_cast<std::uint32_t>(~0UL << (32 - range->prefix_length()));
  bytes netmask;
  for (const unsigned shift : {24, 16, 8, 0})
    netmask.push_back(static_cast<std::uint8_t>(ones >> shift));
  parameters wanted{{ip_source, {static_source}}, {ip, *own}, {mask, netmask}};
  if (const auto router = octets_of(setup.gateway))
    wanted.emplace_back(gateway, *router);
  return wanted;
}

}  // namespace

result<bytes> local_controller::call(std::string_view what, ipmi_command command, const bytes& data,
                                     std::size_t size) {
  auto reply = exchange_(command, data);
  if (!reply)
    return reply;
  if (reply->empty() || reply->front() != 0)
    return fail(error_kind::conflict, "the controller refuses to {} (IPMI code {:#04x})", what,
                reply->empty() ? 0xff : reply->front());
  if (reply->size() <= size)
    return fail(error_kind::conflict, "the controller's answer is too short when asked to {}",
                what);
  reply->erase(reply->begin());
  return reply;
}

result<bytes> local_controller::read_parameter(std::uint8_t channel, lan_parameter which,
                                               std::size_t size) {
  const auto reply = call("tell its network settings", get_lan_parameter,
                          {channel, std::to_underlying(which), 0, 0}, 1 + size);
  if (!reply)
    return pass(reply);
  return bytes{reply->begin() + 1, reply->begin() + 1 + static_cast<std::ptrdiff_t>(size)};
}

result<std::vector<lan_port>> local_controller::read_ports() {
  std::vector<lan_port> ports;
  channels_.clear();
  for (std::uint8_t channel = 1; channel <= last_channel; ++channel) {
    const auto info = call("describe a channel", get_channel_info, {channel}, 2);
    if (!info && info.error().kind == error_kind::unavailable)
      return pass(info);
    if (!info || ((*info)[1] & 0x7fU) != ethernet_medium)
      continue;
    const auto mac = read_parameter(channel, lan_parameter::mac, 6).value_or(bytes{0});
    const auto ip = read_parameter(channel, lan_parameter::ip, 4).value_or(bytes{0});
    const auto is_set = [](const bytes& all) {
      return std::ranges::max(all) > 0 && std::ranges::min(all) < 0xff;
    };
    lan_port port{fmt::format("{:02x}", fmt::join(mac, ":")),
                  is_set(ip) ? fmt::format("{}", fmt::join(ip, ".")) : ""};
    if (!is_set(mac) || !channels_.emplace(port.mac, channel).second)
      continue;
    first_channel_ = ports.empty() ? channel : first_channel_;
    ports.push_back(std::move(port));
  }
  if (ports.empty())
    return fail("the controller has no network port with a MAC");
  return ports;
}

result<std::string> local_controller::find_account() {
  std::uint8_t free = 0;
  for (std::uint8_t user = first_named_user, last = user; user <= last; ++user) {
    const auto access = call("list its users", get_user_access, {first_channel_, user}, 4);
    if (!access)
      return pass(access);
    last = (*access)[0] & 0x3fU;
    // Some refuse to tell the name of a user that has none.
    const auto letters = call("name a user", get_user_name, {user}, name_bytes).value_or(bytes{});
    std::string name{letters.begin(), std::ranges::find(letters, 0)};
    const bool is_admin =
        ((*access)[3] & 0x0fU) == administrator && (*access)[1] >> 6U != disabled_user;
    if (!name.empty() && (is_admin || name == own_account)) {
      user_ = user;
      is_new_user_ = !is_admin;
      return name;
    }
    if (name.empty() && free == 0)
      free = user;
  }
  if (free == 0)
    return fail("the controller has no administrator, and no room for one");
  user_ = free;
  is_new_user_ = true;
  return std::string{own_account};
}

result<> local_controller::set_password(std::uint8_t channel, const std::string& password) {
  constexpr std::uint8_t enable = 1;
  constexpr std::uint8_t set = 2;
  constexpr std::uint8_t long_password = 0x80;
  constexpr std::uint8_t with_messaging = 0xb0;
  if (password.empty() || password.size() > name_bytes)
    return fail("a password has 1 to {} characters", name_bytes);
  auto done = is_new_user_
                  ? call("add a user", set_user_name, padded({user_}, own_account, name_bytes))
                  : bytes{};
  if (!done)
    return pass(done);
  done = call("set a password", set_user_password, padded({user_, set}, password, name_bytes));
  if (!done)
    done = call("set a password", set_user_password,
                padded({static_cast<std::uint8_t>(user_ | long_password), set}, password, 20));
  if (done && (is_new_user_ || channel != first_channel_))
    done = call("make an administrator", set_user_access,
                {static_cast<std::uint8_t>(with_messaging | channel), user_, administrator, 0});
  if (done && is_new_user_)
    done = call("enable a user", set_user_password, padded({user_, enable}, "", name_bytes));
  return done ? result<>{} : pass(done);
}

result<> local_controller::set_address(std::uint8_t channel, const controller_setup& setup) {
  auto wanted = parameters_for(setup);
  if (!wanted)
    return pass(wanted);
  // Each change may restart the controller's network.
  if (std::ranges::all_of(*wanted, [&](auto& one) {
        return read_parameter(channel, one.first, one.second.size()) == one.second;
      }))
    return {};
  const auto set = [&](lan_parameter which, bytes data) {
    data.insert(data.begin(), {channel, std::to_underlying(which)});
    return call("change its network settings", set_lan_parameter, data);
  };
  // Not all controllers know these three phases: in progress, commit and complete.
  std::ignore = set(lan_parameter::set_in_progress, {1});
  result<bytes> done;
  for (auto& [which, data] : *wanted)
    done = done ? set(which, std::move(data)) : done;
  if (done)
    std::ignore = set(lan_parameter::set_in_progress, {2});
  std::ignore = set(lan_parameter::set_in_progress, {0});
  return done ? result<>{} : pass(done);
}

result<> local_controller::apply(const controller_setup& setup) {
  const auto channel = channels_.find(setup.mac);
  if (channel == channels_.end() || user_ == 0)
    return fail("the controller has no port with the MAC {}", printable(setup.mac));
  const auto secured = set_password(channel->second, setup.password);
  return secured ? set_address(channel->second, setup) : secured;
}

result<> local_controller::power_off() {
  const auto done = call("power the node off", chassis_control, {0});
  return done ? result<>{} : pass(done);
}

}  // namespace muster::agent
