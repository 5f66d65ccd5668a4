// One accepted connection: reads requests and writes replies on a socket that never blocks.
// OpenSSL works on the socket directly, so that an idle connection holds no buffers.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "runtime/http/server.hpp"
#include "runtime/http/wire.hpp"

struct ssl_ctx_st;

namespace muster::http {

class connection {
 public:
  using clock = std::chrono::steady_clock;
  /// What has to happen before `advance` is worth calling again.
  enum class need { readable, writable, reply, close, reset };

  /// The caller owns the socket, and keeps `options` alive.
  connection(int socket, const server_options& options, std::string peer, std::string local);

  /// False if the connection is to be reset. `key` is null for plain HTTP.
  bool open(ssl_ctx_st* context, const std::shared_ptr<const tls_key>& key);
  need advance();

  /// After `need::reply`: the request, once, and then the reply to it.
  http_request take_request();
  void answer(http_reply reply, const file_part& file = {});
  /// If so, `pass_piece` takes the place of `take_request`.
  bool is_streaming() const { return stream_ != nullptr; }
  void pass_piece(responder respond);

  /// When the peer's present turn began. Nothing while the reply is ours to give.
  std::optional<clock::time_point> waiting_since() const;
  /// Closing it would lose no reply.
  bool is_expendable() const {
    return (phase_ == phase::reading && !stream_) || phase_ == phase::draining;
  }

 private:
  enum class phase { reading, handling, writing, draining };

  /// Each returns nothing if it made progress.
  std::optional<need> read_request();
  std::optional<need> screen_header();
  std::optional<need> receive();
  std::optional<need> send();
  std::optional<need> send_file();
  std::optional<need> end_reply();
  std::optional<need> drain();
  need tls_need(int outcome) const;
  std::optional<need> refuse(const http_reply& reply);
  void enter(phase next);

  int socket_;
  const server_options& options_;
  std::string peer_;
  std::string local_;
  welcome welcome_;
  std::unique_ptr<ssl_st, void (*)(ssl_st*)> tls_;
  phase phase_ = phase::reading;
  clock::time_point since_ = clock::now();
  std::unique_ptr<request_reader> reader_;
  body_stream stream_;
  std::string input_;
  std::string output_;
  std::size_t sent_ = 0;
  /// What is left to send after `output_`: one of these.
  std::string large_body_;
  file_part file_;
  std::size_t requests_ = 0;
  bool keep_alive_ = true;
  bool with_body_ = true;
};

}  // namespace muster::http
