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
#include "runtime/http/tls.hpp"

namespace muster::http {

/// May be called from any thread, once, also after the server is gone. If it is dropped without a
/// call, the peer gets status 500.
using responder = std::function<void(http_reply)>;

/// How a server that stands for many hosts treats a connection to one of them.
struct welcome {
  enum class action { serve, reset, ignore };
  action what = action::serve;
  /// Null for `server_options::tls`.
  std::shared_ptr<const tls_key> key;

  bool operator==(const welcome&) const = default;
};

struct server_options {
  std::string host = "127.0.0.1";
  /// 0 picks a free port.
  std::uint16_t port = 0;
  /// If given, only connections that arrive on this interface are accepted.
  std::string interface;
  std::optional<tls_identity> tls;
  std::size_t max_body_bytes = 1 << 20;
  /// At the limit, a new connection takes the place of the one that has waited longest for a
  /// request, or is closed if all are busy.
  std::size_t max_connections = 4096;
  /// The longest that a peer may stay idle, or take to send a request or to read a reply.
  std::chrono::seconds timeout{60};
  /// Asked for each connection and again for each request. A changed answer resets the connection.
  std::function<welcome(const std::string& local_address)> greet;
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
  /// Runs `task` on the server's thread, unless the server stops first. Any thread may call it.
  virtual void after(std::chrono::milliseconds delay, std::function<void()> task) = 0;
};

}  // namespace muster::http
