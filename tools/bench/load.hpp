// Keeps some connections to a server busy, each with one request at a time. One thread.
#pragma once

#include <functional>
#include <string>

namespace muster::bench {

struct load_target {
  /// With the path that all requests begin with.
  std::string url;
  std::string token;
};

struct load_request {
  std::string_view method;
  std::string path;
  std::string body;
};

struct load_result {
  std::size_t answers = 0;
  /// Those among them with a status other than 2xx.
  std::size_t refusals = 0;
  double seconds = 0;
  std::string last_body;

  double rate() const { return static_cast<double>(answers) / seconds; }
};

/// Sends `request(0)`, `request(1)` and so on, one on each connection and more until the time is
/// up. Plain HTTP is spoken directly, so that the client is not what is measured, and HTTPS by
/// libcurl.
load_result drive(const load_target& target, std::size_t connections, double seconds,
                  const std::function<load_request(std::size_t)>& request);

}  // namespace muster::bench
