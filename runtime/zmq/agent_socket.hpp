// An agent's end of its link. It connects, and connects again, by itself: every 1 to 2 seconds, at
// random. Each new connection makes the hub ask for a hello. Nothing here blocks.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "messages/agent_link.hpp"

namespace muster {

/// ZeroMQ's thread, which any number of sockets may share. It outlives them.
class link_context {
 public:
  explicit link_context(std::size_t sockets = 4);
  /// Waits for what sockets were asked to deliver before they close.
  ~link_context();
  link_context(const link_context&) = delete;

  void* handle() const { return handle_; }

 private:
  void* handle_;
};

/// Reads an identity's JSON, and says what is wrong with it.
result<agent_identity> read_identity(std::string_view text);

class agent_socket {
 public:
  static result<std::unique_ptr<agent_socket>> open(const link_context& context,
                                                    const agent_identity& identity);
  ~agent_socket();
  agent_socket(const agent_socket&) = delete;

  /// It signals only a change, and `send` may use that up. So call `receive` until it has nothing,
  /// both when this is readable and after sending.
  int descriptor() const;
  /// False if there is no connection.
  bool send(std::string_view frame);
  std::optional<std::string> receive();
  /// Gives what was sent so long to go out once the socket is closed.
  void linger(std::chrono::milliseconds time);

 private:
  explicit agent_socket(void* handle) : handle_{handle} {}

  void* handle_;
};

}  // namespace muster
