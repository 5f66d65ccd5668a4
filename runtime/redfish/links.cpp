// Ids may hold '#', '%' and spaces, raw or escaped, so only "#/" starts a fragment.
#include "runtime/redfish/links.hpp"

#include <charconv>

#include "messages/address.hpp"
#include "messages/text.hpp"

namespace muster::redfish {
namespace {

constexpr std::size_t max_link_bytes = 2048;

/// The byte that an escape at the start of `text` stands for.
std::optional<char> escaped_byte(std::string_view text) {
  unsigned char byte = 0;
  if (text.size() < 3 || text[0] != '%' ||
      std::from_chars(text.begin() + 1, text.begin() + 3, byte, 16).ptr != text.begin() + 3)
    return std::nullopt;
  return static_cast<char>(byte);
}

}  // namespace

std::string_view link_of(const value& field) {
  const auto& first = field.items().empty() ? field : field.items().front();
  return trim(first.is_text() ? first.text() : first["@odata.id"].text());
}

std::string_view without_origin(std::string_view link) {
  const auto slashes = link.find("//");
  if (slashes == std::string_view::npos || slashes != link.find('/'))
    return link;
  return link.substr(std::min(link.find('/', slashes + 2), link.size()));
}

std::optional<std::string> request_path(std::string_view link, std::string_view origin) {
  auto rest = without_origin(link);
  if (link.size() > max_link_bytes || !rest.starts_with('/'))
    return std::nullopt;
  const auto named = link.substr(0, link.size() - rest.size());
  if (!named.empty() && origin_of(named).value_or("") != origin)
    return std::nullopt;
  rest = rest.substr(0, rest.find("#/"));
  std::string path;
  path.reserve(rest.size());
  for (; !rest.empty(); rest.remove_prefix(1)) {
    const auto byte = static_cast<unsigned char>(rest[0]);
    if (byte <= ' ' || byte >= 0x7f || byte == '#' || byte == '"' || byte == '\\' ||
        (byte == '%' && !escaped_byte(rest)))
      path += fmt::format("%{:02X}", byte);
    else
      path += rest[0];
  }
  return path;
}

std::string key_of(std::string_view link) {
  auto rest = without_origin(link).substr(0, max_link_bytes);
  while (rest.ends_with('/'))
    rest.remove_suffix(1);
  if (!rest.contains('%'))
    return std::string{rest};
  std::string key;
  while (!rest.empty()) {
    const auto byte = escaped_byte(rest);
    key += byte.value_or(rest[0]);
    rest.remove_prefix(byte ? 3 : 1);
  }
  return key;
}

const value& pointed_at(const value& document, std::string_view link) {
  const auto mark = link.find("#/");
  const auto pointer = mark == std::string_view::npos ? "" : link.substr(mark + 2);
  const value* reached = &document;
  for (const auto step : split(pointer, '/')) {
    const auto index = parse_unsigned(step);
    if (index && *index < reached->items().size())
      reached = &reached->items()[*index];
    else if (!step.empty())
      reached = &(*reached)[step];
  }
  return *reached;
}

}  // namespace muster::redfish
