// SSDP datagrams about Redfish services, read and written. No I/O.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "messages/observation.hpp"

namespace muster::ssdp {

inline constexpr std::string_view group_address = "239.255.255.250";
inline constexpr std::string_view group_address_v6 = "ff02::c";
inline constexpr std::uint16_t group_port = 1900;
inline constexpr std::string_view service_type = "urn:dmtf-org:service:redfish-rest:1";
inline constexpr std::size_t max_datagram_bytes = 8192;

struct message {
  enum class kind {
    /// A NOTIFY, or the reply to a search.
    announcement,
    /// A search that a Redfish service should answer.
    search,
    /// Sound SSDP, about something else.
    other,
    malformed
  };
  kind what = kind::malformed;
  /// Without `source` and `zone`, which the socket knows.
  announcement said;
};

message parse(std::string_view datagram);

/// `host` is HOST:PORT.
std::string format_search(std::string_view host);

}  // namespace muster::ssdp
