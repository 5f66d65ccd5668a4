// Firmware bends the format in many ways, so only what Muster needs from a datagram must be sound.
#include "runtime/ssdp/message.hpp"

#include <algorithm>
#include <map>

#include "messages/address.hpp"
#include "messages/text.hpp"

namespace muster::ssdp {
namespace {

using header_map = std::map<std::string, std::string_view, std::less<>>;

constexpr std::size_t max_lines = 64;
constexpr std::uint64_t default_max_age_seconds = 1800;
constexpr std::uint64_t longest_max_age_seconds = 7UL * 24 * 60 * 60;
/// What firmware announces before it is given a UUID of its own.
constexpr auto placeholder_uuids =
    name_list("03000200-0400-0500-0006-000700080009", "12345678-1234-1234-1234-123456789abc",
              "12345678-1234-1234-1234-123456789012");

std::string_view first_of(const header_map& headers, std::string_view name,
                          std::string_view other = {}) {
  for (const auto wanted : {name, other})
    if (const auto found = headers.find(wanted); found != headers.end() && !found->second.empty())
      return found->second;
  return {};
}

/// With any minor version, as in ":1:14" or ":1.0".
bool is_redfish(std::string_view type) {
  if (!equal_ignoring_case(type.substr(0, service_type.size()), service_type))
    return false;
  type.remove_prefix(service_type.size());
  return type.empty() || type[0] == ':' || type[0] == '.';
}

std::string uuid_in(std::string_view usn) {
  auto uuid = to_lower(trim(usn.substr(0, usn.find("::"))));
  if (uuid.starts_with("uuid:"))
    uuid = std::string{trim(std::string_view{uuid}.substr(5))};
  const auto only = [&](std::string_view letters) {
    return uuid.find_first_not_of(letters) == std::string::npos;
  };
  const bool usable = uuid.size() == 36 && only("0123456789abcdef-") && !only("0-") &&
                      !only("f-") &&
                      std::ranges::find(placeholder_uuids, uuid) == placeholder_uuids.end();
  return usable ? uuid : "";
}

std::uint32_t max_age_in(std::string_view cache_control) {
  std::uint64_t seconds = 0;
  for (const auto directive : split(cache_control, ',')) {
    const auto sides = split(directive, '=');
    if (sides.size() == 2 && equal_ignoring_case(trim(sides[0]), "max-age"))
      seconds = parse_unsigned(trim(sides[1])).value_or(0);
  }
  return static_cast<std::uint32_t>(seconds == 0 ? default_max_age_seconds
                                                 : std::min(seconds, longest_max_age_seconds));
}

bool read_root(std::string_view url, announcement& into) {
  if (url.starts_with('<'))
    url = url.substr(1, url.find('>') - 1);
  const auto slashes = url.find("://");
  if (slashes == std::string_view::npos)
    return false;
  auto origin = to_lower(url.substr(0, url.find('/', slashes + 3)));
  // The sender's name for its interface means nothing here.
  if (const auto zone = origin.find('%'); zone < origin.find(']') && origin.contains(']'))
    origin.erase(zone, origin.find(']') - zone);
  const auto where = endpoint_of(origin);
  if (!where || is_ipmi(origin))
    return false;
  into.host = where->host;
  into.port = where->port;
  into.https = origin.starts_with("https");
  return true;
}

message read_announcement(const header_map& headers, bool notify) {
  const auto usn = first_of(headers, "usn");
  const auto type = first_of(headers, "nt", "st");
  if (type.empty())
    return {};
  if (!is_redfish(type))
    return {.what = message::kind::other};
  const auto change = notify ? to_lower(first_of(headers, "nts")) : "ssdp:alive";
  announcement said{.alive = change != "ssdp:byebye", .uuid = uuid_in(usn)};
  if (said.alive && change != "ssdp:alive" && change != "ssdp:update")
    return {.said = {.fault = "NTS is not ssdp:alive or ssdp:byebye"}};
  if (!read_root(first_of(headers, "al", "location"), said) && said.alive)
    return {.said = {.fault = "AL and LOCATION hold no usable URL"}};
  if (said.alive)
    said.max_age_seconds = max_age_in(first_of(headers, "cache-control"));
  return {message::kind::announcement, std::move(said)};
}

}  // namespace

message parse(std::string_view datagram) {
  if (datagram.empty() || datagram.size() > max_datagram_bytes)
    return {};
  const auto lines = split(datagram.substr(0, datagram.find('\0')), '\n');
  if (lines.empty() || lines.size() > max_lines)
    return {};
  header_map headers;
  for (std::size_t index = 1; index < lines.size() && !trim(lines[index]).empty(); ++index) {
    const auto line = lines[index];
    if (const auto colon = line.find(':'); colon != std::string_view::npos && colon > 0)
      headers.try_emplace(to_lower(trim(line.substr(0, colon))), trim(line.substr(colon + 1)));
  }
  const auto start = to_lower(trim(lines[0]));
  if (start.starts_with("m-search ")) {
    const auto type = first_of(headers, "st");
    return {is_redfish(type) || type == "ssdp:all" ? message::kind::search : message::kind::other};
  }
  const bool notify = start.starts_with("notify ");
  if (!notify && !start.starts_with("http/1.1 200") && !start.starts_with("http/1.0 200"))
    return {};
  return read_announcement(headers, notify);
}

std::string format_search(std::string_view host) {
  return fmt::format(
      "M-SEARCH * HTTP/1.1\r\nHOST: {}\r\nMAN: \"ssdp:discover\"\r\nMX: 2\r\nST: {}\r\n\r\n", host,
      service_type);
}

}  // namespace muster::ssdp
