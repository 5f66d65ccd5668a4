// The keys of store format 1. Numbers are big-endian, so that keys sort as their numbers do.
//
//   family   key                          value
//   records  TABLE 0 KEY 0 ~VERSION       the record, or nothing if this version removes it
//   events   SEQ                          the event
//   default  "head"                       a head
//            "a" TERM 0 COMMIT            the events of that commit that are about TERM
//            "c" ERA                      a clock era
//            "t" ERA TIME                 the last event at that time
//
// A version is the number of its commit's first event. It is inverted, so that a seek finds the
// newest version that is not later than the one asked for.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "messages/time.hpp"

namespace muster::storage::keys {

inline constexpr std::size_t number_size = 8;
inline constexpr std::string_view head = "head";
inline constexpr std::string_view eras = "c";
inline constexpr std::string_view all_times = "t";

inline std::string number(std::uint64_t content) {
  std::string bytes(number_size, '\0');
  for (std::size_t index = number_size; index-- > 0; content >>= 8U)
    bytes[index] = static_cast<char>(content & 0xffU);
  return bytes;
}

inline std::uint64_t last_number(std::string_view key) {
  std::uint64_t content = 0;
  for (const char byte : key.substr(key.size() - number_size))
    content = content << 8U | static_cast<unsigned char>(byte);
  return content;
}

/// What the keys of a table's records begin with, if their own keys begin with `prefix`.
inline std::string records(std::string_view table, std::string_view prefix) {
  std::string bytes;
  bytes.reserve(table.size() + prefix.size() + 2 + number_size);
  return std::move(bytes.append(table).append(1, '\0').append(prefix));
}

/// What all versions of one record begin with.
inline std::string record(std::string_view table, std::string_view key) {
  return records(table, key) + '\0';
}

inline std::string version(std::string record_key, sequence seq) {
  return std::move(record_key.append(number(~seq)));
}

inline std::string about_any(std::string_view term_prefix) {
  return "a" + std::string{term_prefix};
}

inline std::string about(std::string_view term) {
  return about_any(term) + '\0';
}

inline std::string era(std::size_t index) {
  return std::string{eras} + number(index);
}

inline std::string times(std::size_t era_index) {
  return std::string{all_times} + number(era_index);
}

inline std::string time(std::size_t era_index, timestamp when) {
  constexpr auto sign = std::uint64_t{1} << 63U;
  return times(era_index) +
         number(static_cast<std::uint64_t>(when.time_since_epoch().count()) ^ sign);
}

}  // namespace muster::storage::keys
