// One blocking request, for command lines and tests.
#pragma once

#include <chrono>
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

/// Escapes all but letters, digits and "-._~".
std::string percent_encode(std::string_view text);

/// The value of an Authorization header.
std::string basic_authorization(const std::string& user, const std::string& password);

}  // namespace muster::http
