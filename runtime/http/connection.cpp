// A connection goes from reading to handling to writing, and then back or on to draining.
#include "runtime/http/connection.hpp"

#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "messages/text.hpp"

namespace muster::http {
namespace {

constexpr std::size_t read_bytes = 16 << 10;
constexpr std::size_t body_piece_bytes = 1 << 20;
/// From here on, a copy behind the header costs more than a write of its own.
constexpr std::size_t large_body_bytes = 64 << 10;
constexpr std::size_t file_piece_bytes = 256 << 10;
/// After so many steps in a row, other connections get a turn.
constexpr int steps_per_turn = 64;

connection::need socket_need(ssize_t outcome, connection::need wait) {
  return outcome < 0 && (errno == EAGAIN || errno == EINTR) ? wait : connection::need::close;
}

}  // namespace

connection::connection(int socket, const server_options& options, std::string peer,
                       std::string local)
    : socket_{socket},
      options_{options},
      peer_{std::move(peer)},
      local_{std::move(local)},
      tls_{nullptr, SSL_free} {}

bool connection::open(SSL_CTX* context, const std::shared_ptr<const tls_key>& key) {
  if (options_.greet)
    welcome_ = options_.greet(local_);
  if (welcome_.what != welcome::action::serve) {
    enter(phase::draining);
    return welcome_.what == welcome::action::ignore;
  }
  const auto& shown = welcome_.key ? welcome_.key : key;
  if (!shown)
    return true;
  tls_.reset(SSL_new(context));
  if (!tls_ || SSL_set_fd(tls_.get(), socket_) != 1 || !use_key(tls_.get(), *shown))
    return false;
  SSL_set_accept_state(tls_.get());
  return true;
}

connection::need connection::advance() {
  for (int step = 0; step < steps_per_turn; ++step) {
    std::optional<need> stop;
    if (phase_ == phase::handling)
      stop = need::reply;
    else if (phase_ == phase::draining)
      stop = drain();
    else if (!output_.empty())
      stop = send();
    else
      stop = file_.length > 0 ? send_file() : read_request();
    if (stop)
      return *stop;
  }
  // Input may be waiting in OpenSSL's buffer, where no wait for the socket would notice it.
  return need::writable;
}

http_request connection::take_request() {
  auto request = std::move(reader_->request);
  reader_.reset();
  return request;
}

void connection::pass_piece(responder respond) {
  stream_(std::exchange(reader_->request.body, {}), reader_->is_complete(), std::move(respond));
}

void connection::answer(http_reply reply, const file_part& file) {
  if (stream_ && reply.status == go_on && !reader_->is_complete())
    return enter(phase::reading);
  // What is left of a request that is answered early would be taken for the next one.
  keep_alive_ = keep_alive_ && (!reader_ || reader_->is_complete());
  reader_.reset();
  stream_ = nullptr;
  const bool is_large = !file.descriptor && reply.status == 200 && with_body_ &&
                        reply.body.size() >= large_body_bytes;
  output_ = file.descriptor ? format_header(reply, keep_alive_, file.length)
                            : format_reply(reply, keep_alive_, with_body_ && !is_large);
  if (is_large)
    large_body_ = std::move(reply.body);
  if (file.descriptor && with_body_ && file.length > 0)
    file_ = file;
  enter(phase::writing);
}

std::optional<connection::clock::time_point> connection::waiting_since() const {
  return phase_ == phase::handling ? std::nullopt : std::optional{since_};
}

std::optional<connection::need> connection::read_request() {
  if (!reader_ && input_.empty())
    return receive();
  if (!reader_)
    reader_ = std::make_unique<request_reader>(options_.max_body_bytes);
  using step = request_reader::step;
  switch (reader_->read(input_)) {
    case step::needs_input:
      if (!stream_ || reader_->request.body.size() < body_piece_bytes)
        return receive();
      [[fallthrough]];
    case step::has_request:
      enter(phase::handling);
      return need::reply;
    case step::has_header:
      return screen_header();
    case step::header_too_large:
      return refuse(refusal(431, fmt::format("the headers exceed {} bytes", max_header_bytes)));
    case step::body_too_large:
      return refuse(
          refusal(413, fmt::format("the body exceeds {} bytes", options_.max_body_bytes)));
    default:
      return refuse(refusal(400, "not a valid HTTP request"));
  }
}

std::optional<connection::need> connection::screen_header() {
  if (options_.greet && options_.greet(local_) != welcome_)
    return need::reset;
  auto& request = reader_->request;
  request.peer_address = peer_;
  request.local_address = local_;
  request.number_on_connection = ++requests_;
  keep_alive_ = reader_->keep_alive();
  with_body_ = request.method != "HEAD";
  if (const auto reply = options_.screen ? options_.screen(request) : std::nullopt)
    return refuse(*reply);
  if (options_.stream)
    stream_ = options_.stream(request);
  if (stream_)
    reader_->lift_body_limit();
  const auto expect = request.headers.find("expect");
  if (!reader_->is_complete() && !reader_->is_too_large() && expect != request.headers.end() &&
      equal_ignoring_case(expect->second, "100-continue"))
    output_ = "HTTP/1.1 100 Continue\r\n\r\n";
  return std::nullopt;
}

std::optional<connection::need> connection::refuse(const http_reply& reply) {
  answer(reply);
  return std::nullopt;
}

std::optional<connection::need> connection::receive() {
  std::array<char, read_bytes> buffer;
  const ssize_t size = tls_ ? SSL_read(tls_.get(), buffer.data(), buffer.size())
                            : ::recv(socket_, buffer.data(), buffer.size(), 0);
  if (size <= 0)
    return tls_ ? tls_need(static_cast<int>(size)) : socket_need(size, need::readable);
  input_.append(buffer.data(), static_cast<std::size_t>(size));
  return std::nullopt;
}

std::optional<connection::need> connection::send() {
  const auto length = std::min<std::size_t>(output_.size() - sent_, 1 << 20);
  const bool has_more = file_.length > 0 || !large_body_.empty();
  const int flags = MSG_NOSIGNAL | (has_more ? MSG_MORE : 0);
  const ssize_t size = tls_ ? SSL_write(tls_.get(), &output_[sent_], static_cast<int>(length))
                            : ::send(socket_, &output_[sent_], length, flags);
  if (size <= 0)
    return tls_ ? tls_need(static_cast<int>(size)) : socket_need(size, need::writable);
  sent_ += static_cast<std::size_t>(size);
  if (sent_ < output_.size())
    return std::nullopt;
  std::string{}.swap(output_);
  output_.swap(large_body_);
  sent_ = 0;
  return phase_ == phase::reading || has_more ? std::nullopt : end_reply();
}

std::optional<connection::need> connection::send_file() {
  const auto wanted = std::min<std::size_t>(file_.length, file_piece_bytes);
  auto offset = static_cast<off_t>(file_.offset);
  if (tls_)
    output_.resize(wanted);
  const auto size = tls_ ? ::pread(*file_.descriptor, output_.data(), wanted, offset)
                         : ::sendfile(socket_, *file_.descriptor, &offset, wanted);
  if (size <= 0)
    return tls_ ? need::close : socket_need(size, need::writable);
  file_.offset += static_cast<std::size_t>(size);
  file_.length -= static_cast<std::size_t>(size);
  since_ = clock::now();
  if (tls_)
    output_.resize(static_cast<std::size_t>(size));
  // One piece a turn, so that thousands of downloads share the thread evenly.
  return tls_ || file_.length > 0 ? need::writable : end_reply();
}

std::optional<connection::need> connection::end_reply() {
  file_ = {};
  enter(keep_alive_ ? phase::reading : phase::draining);
  if (!keep_alive_) {
    if (tls_ && SSL_shutdown(tls_.get()) < 0)
      ERR_clear_error();
    ::shutdown(socket_, SHUT_WR);
  }
  const bool has_input = !input_.empty() || (tls_ && SSL_has_pending(tls_.get()) == 1);
  return has_input ? std::nullopt : std::optional{need::readable};
}

/// Closing a socket with unread input resets it, which can cost the peer our last reply.
std::optional<connection::need> connection::drain() {
  std::array<char, read_bytes> buffer;
  const auto size = ::recv(socket_, buffer.data(), buffer.size(), 0);
  return size > 0 ? std::nullopt : std::optional{socket_need(size, need::readable)};
}

connection::need connection::tls_need(int outcome) const {
  const int cause = SSL_get_error(tls_.get(), outcome);
  if (cause == SSL_ERROR_WANT_READ)
    return need::readable;
  if (cause == SSL_ERROR_WANT_WRITE)
    return need::writable;
  ERR_clear_error();
  return need::close;
}

void connection::enter(phase next) {
  phase_ = next;
  since_ = clock::now();
}

}  // namespace muster::http
