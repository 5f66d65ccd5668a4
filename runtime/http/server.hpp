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

/// Bytes of an open file, which follow a reply's header as its body.
struct file_part {
  /// Closes the file when the last copy goes.
  std::shared_ptr<const int> descriptor;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
};

/// As `responder`. The reply's own body is sent if the part has no descriptor.
using file_responder = std::function<void(http_reply, file_part)>;

/// The status with which a `body_stream` asks for the next piece.
inline constexpr unsigned go_on = 100;

/// Takes a request's body in pieces of about a MiB, and answers each: with `go_on`, or with the
/// reply to the request. No more is read until then. It is dropped if the connection ends early.
using body_stream = std::function<void(std::string piece, bool is_last, responder)>;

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
  /// The longest that a peer may stay idle, or take to send a request or to read a reply. For a
  /// streamed body or a file, it counts for each piece.
  std::chrono::seconds timeout{60};
  /// Asked for each connection and again for each request. A changed answer resets the connection.
  std::function<welcome(const std::string& local_address)> greet;
  /// Sees each request before its body is read, and may refuse it with a reply.
  std::function<std::optional<http_reply>(const http_request&)> screen;
  /// Sees each request that passed `screen`. If it gives a stream, that takes the place of `handle`
  /// and sets its own limit on the body.
  std::function<body_stream(const http_request&)> stream;
  /// Runs on the server's thread, and must not block.
  std::function<void(http_request, responder)> handle;
  /// Takes the place of `handle` in a server that sends files.
  std::function<void(http_request, file_responder)> handle_with_files;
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
