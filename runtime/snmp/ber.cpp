#include "runtime/snmp/ber.hpp"

#include <utility>

namespace muster::snmp::ber {
namespace {

constexpr std::size_t max_length_bytes = 4;
constexpr std::uint8_t more = 0x80;

std::uint8_t byte_at(std::string_view bytes, std::size_t index) {
  return static_cast<std::uint8_t>(bytes[index]);
}

}  // namespace

element element::take() {
  const auto rest = std::exchange(content, {});
  if (rest.size() < 2)
    return {};
  std::size_t length = byte_at(rest, 1);
  std::size_t start = 2;
  if (length >= more) {
    start += length - more;
    if (start > 2 + max_length_bytes || start > rest.size())
      return {};
    length = 0;
    for (std::size_t index = 2; index < start; ++index)
      length = length << 8U | byte_at(rest, index);
  }
  if (length > rest.size() - start)
    return {};
  content = rest.substr(start + length);
  return {byte_at(rest, 0), rest.substr(start, length)};
}

std::int64_t element::number() const {
  std::uint64_t bits = !content.empty() && byte_at(content, 0) >= more ? ~0UL : 0;
  for (std::size_t index = 0; index < content.size(); ++index)
    bits = bits << 8U | byte_at(content, index);
  return static_cast<std::int64_t>(bits);
}

std::vector<std::uint32_t> element::id() const {
  std::vector<std::uint32_t> arcs;
  std::uint32_t arc = 0;
  for (std::size_t index = 0; index < content.size(); ++index) {
    arc = arc << 7U | (byte_at(content, index) & 0x7fU);
    if (byte_at(content, index) >= more)
      continue;
    // The first two share a number.
    if (arcs.empty())
      arc -= 40 * arcs.emplace_back(std::min(arc / 40, 2U));
    arcs.push_back(std::exchange(arc, 0));
  }
  return arcs;
}

element read(std::string_view message) {
  return element{sequence, message}.take();
}

std::string write(std::uint8_t tag, std::string_view content) {
  std::string length;
  for (auto size = content.size(); size > 0 || length.empty(); size >>= 8U)
    length.insert(0, 1, static_cast<char>(size));
  if (content.size() >= more)
    length.insert(0, 1, static_cast<char>(more + length.size()));
  return (static_cast<char>(tag) + length).append(content);
}

std::string write_number(std::int64_t number, std::uint8_t tag) {
  std::string bytes(1, static_cast<char>(number));
  while (number < -128 || number > 127)
    bytes.insert(0, 1, static_cast<char>(number >>= 8));
  return write(tag, bytes);
}

std::string write_id(const std::vector<std::uint32_t>& id) {
  std::string bytes;
  for (std::size_t index = 1; index < id.size(); ++index) {
    auto arc = id[index] + (index == 1 ? 40 * id[0] : 0);
    const auto start = bytes.size();
    bytes += static_cast<char>(arc & 0x7fU);
    while ((arc >>= 7U) > 0)
      bytes.insert(start, 1, static_cast<char>(arc | more));
  }
  return write(object_id, bytes);
}

}  // namespace muster::snmp::ber
