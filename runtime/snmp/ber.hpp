// As much of ASN.1's basic encoding as SNMP uses, for the messages that do not go through Net-SNMP.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace muster::snmp::ber {

inline constexpr std::uint8_t integer = 0x02;
inline constexpr std::uint8_t octets = 0x04;
inline constexpr std::uint8_t object_id = 0x06;
inline constexpr std::uint8_t sequence = 0x30;

struct element {
  /// 0 for one that is missing or malformed.
  std::uint8_t tag = 0;
  /// It points into the message.
  std::string_view content;

  /// Takes the first of the elements that this one holds.
  element take();
  std::int64_t number() const;
  std::vector<std::uint32_t> id() const;
};

element read(std::string_view message);

std::string write(std::uint8_t tag, std::string_view content);
std::string write_number(std::int64_t number, std::uint8_t tag = integer);
std::string write_id(const std::vector<std::uint32_t>& id);

}  // namespace muster::snmp::ber
