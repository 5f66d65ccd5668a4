// One blocking request, for command lines and tests.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "messages/error.hpp"
#include "messages/http.hpp"
#include "runtime/http/tls.hpp"

namespace muster::http {

struct fetch_request {
  std::string method = "GET";
  std::string url;
  std::string body;
  /// "Name: text".
  std::vector<std::string> headers;
  /// HTTPS is verified by the pin if there is one, else by the CA file, else by the system's CAs.
  std::string ca_file;
  std::string pin;
  /// The address of ours to connect from; empty for any.
  std::string source;
  std::chrono::milliseconds timeout{60000};
};

/// Any HTTP status is a reply; the lack of one is `error_kind::unavailable`. The names of the
/// reply's headers are in lower case.
result<http_reply> fetch(const fetch_request& request);

/// A body that is read as it is sent.
struct body_source {
  /// Nothing if it is not known beforehand.
  std::optional<std::uint64_t> size;
  /// Fills the front of the buffer, and returns how much of it; 0 at the end.
  std::function<result<std::size_t>(std::span<char>)> read;
};

/// As `fetch`. If the source fails, the request is cut off and that error is returned.
result<http_reply> upload(const fetch_request& request, const body_source& body);

/// Escapes all but letters, digits and "-._~".
std::string percent_encode(std::string_view text);

/// The value of an Authorization header.
std::string basic_authorization(const std::string& user, const std::string& password);

}  // namespace muster::http
