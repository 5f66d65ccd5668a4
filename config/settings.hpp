// muster.toml, the hub's settings. Every key has a default, so no file is needed.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "messages/address.hpp"

namespace muster {

/// A listener that is not set takes its usual port on loopback, or a free one if that is in use.
struct settings {
  using duration = std::chrono::microseconds;

  endpoint api_listen{"127.0.0.1", 7470};
  std::string api_certificate;
  std::string api_key;

  std::optional<endpoint> events_listen;
  std::optional<endpoint> replay_listen;

  bool approval = false;
  std::optional<endpoint> ssdp_listen;
  std::vector<std::string> ssdp_interfaces;
  std::vector<std::string> ssdp_search;

  std::string ca_file;
  std::optional<endpoint> redfish_event_listen;
  duration poll_interval = std::chrono::minutes{1};
  duration walk_interval = std::chrono::hours{1};
  duration connect_timeout = std::chrono::seconds{5};
  duration request_timeout = std::chrono::seconds{30};

  /// Empty for secret.key in the data directory.
  std::string key_file;
};

/// The error lists every fault as FILE:LINE: CAUSE. Relative paths start at the file's folder.
result<settings> read_settings(std::string_view text, const std::string& file_name);

}  // namespace muster
