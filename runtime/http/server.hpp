// An HTTP/1.1 server with keep-alive, on a thread of its own.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "messages/error.hpp"
#include "messages/http.hpp"

namespace muster::http {

/// A certificate chain and its key, as PEM text.
struct tls_identity {
  std::string certificate;
  std::string key;
};

/// A new P-256 key with a certificate that it signs itself.
tls_identity make_self_signed(const std::string& common_name);

/// May be called from any thread, once, also after the server is gone.
using responder = std::function<void(http_reply)>;

struct server_options {
  std::string host = "127.0.0.1";
  /// 0 picks a free port.
  std::uint16_t port = 0;
  std::optional<tls_identity> tls;
  std::size_t max_body_bytes = 1 << 20;
  std::size_t max_connections = 4096;
  /// The longest that a peer may stay idle, or take to send a request or to read a reply.
  std::chrono::seconds timeout{60};
  /// Sees each request before its body is read, and may refuse it with a reply.
  std::function<std::optional<http_reply>(const http_request&)> screen;
  /// Runs on the server's thread, and must not block.
  std::function<void(http_request, responder)> handle;
};

class server {
 public:
  static result<std::unique_ptr<server>> start(server_options options);
  virtual ~server() = default;
  virtual std::uint16_t port() const = 0;
};

}  // namespace muster::http
