// A switch's side of SNMPv3, with SHA and AES: engine discovery, GET, GETNEXT and GETBULK. It
// checks the keys, and not the time window. No I/O.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "messages/observation.hpp"

namespace muster::sim {

using object_id = std::vector<std::uint32_t>;
/// The values are encoded already.
using mib = std::map<object_id, std::string>;

class snmp_agent {
 public:
  /// `master_key` is what `key_from` makes of the user's one password.
  snmp_agent(std::string_view name, std::string user, std::string_view master_key);

  /// It takes a megabyte of hashing, and so is shared.
  static std::string key_from(std::string_view password);

  /// Empty if there is none.
  std::string answer(std::string_view datagram, const mib& content, std::int64_t uptime_seconds);

 private:
  std::string wrap(std::int64_t message_id, std::string_view user, const std::string& pdu,
                   bool is_secured, std::int64_t uptime_seconds);

  std::string engine_;
  std::string user_;
  std::string key_;
  std::uint64_t salt_ = 0;
};

/// A linkUp or linkDown trap of SNMPv2c.
std::string link_trap(std::uint32_t interface, bool is_up);

}  // namespace muster::sim
