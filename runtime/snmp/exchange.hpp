// One GETBULK request and its outcome as plain values: all that the rules know of the network.
#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/observation.hpp"

namespace muster::snmp {

using object_id = std::vector<std::uint32_t>;

/// Nothing stands for a type that no table of ours has.
using datum = std::variant<std::monostate, std::int64_t, std::string, object_id>;

struct request {
  object_id after;
  unsigned repetitions = 0;
  /// Ask in Cisco's context for this VLAN.
  std::optional<std::uint16_t> vlan;
};

struct binding {
  object_id name;
  datum content;
  /// endOfMibView, noSuchObject or noSuchInstance.
  bool is_end = false;
};

/// The error statuses that the rules tell apart, by their numbers on the wire.
enum class error_status : std::int64_t {
  none = 0,
  too_big = 1,
  no_such_name = 2,
  no_access = 6,
  authorization_error = 16
};

struct response {
  error_status status = error_status::none;
  std::vector<binding> bindings;
};

/// The failure is `unreachable` if the switch stayed silent.
using reply = std::expected<response, failure>;

}  // namespace muster::snmp
