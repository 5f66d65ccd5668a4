// The server's thread: accepts connections, waits on their sockets with Asio and routes replies
// back to them. Only that thread touches a connection.
#include "runtime/http/server.hpp"

#include <atomic>
#include <csignal>
#include <list>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <utility>

#include <openssl/ssl.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "runtime/http/connection.hpp"

namespace muster::http {
namespace {

namespace asio = boost::asio;
using tcp = asio::ip::tcp;
using fault = boost::system::error_code;
using tcp_socket = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;
using namespace std::chrono_literals;

constexpr auto sweep_interval = 1s;
/// After a failed accept, as a rule for lack of descriptors while all connections are busy.
constexpr auto accept_pause = 50ms;
/// With one a turn, newcomers would each wait for a round of all running downloads.
constexpr int accepts_per_turn = 256;

std::string address_of(const tcp::endpoint& endpoint) {
  const auto address = endpoint.address();
  if (address.is_v6() && address.to_v6().is_v4_mapped())
    return make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string();
  return address.to_string();
}

/// The way back from any thread to a server that may be gone.
struct return_path {
  std::mutex lock;
  std::function<void(std::uint64_t, http_reply, file_part)> deliver;
};

/// The reply that a connection is owed.
class owed_reply {
 public:
  owed_reply(std::shared_ptr<return_path> path, std::uint64_t id)
      : path_{std::move(path)}, id_{id} {}
  ~owed_reply() {
    if (!given_)
      give(refusal(500, "the request was dropped"));
  }

  void give(http_reply reply, file_part file = {}) {
    const std::scoped_lock guard{path_->lock};
    if (!given_.exchange(true) && path_->deliver)
      path_->deliver(id_, std::move(reply), std::move(file));
  }

 private:
  std::shared_ptr<return_path> path_;
  std::uint64_t id_;
  std::atomic<bool> given_ = false;
};

class asio_server final : public server {
 public:
  asio_server(server_options options, std::shared_ptr<const tls_key> key)
      : options_{std::move(options)}, key_{std::move(key)} {
    SSL_CTX_set_min_proto_version(tls_.get(), TLS1_2_VERSION);
    SSL_CTX_set_mode(tls_.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE |
                                     SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_options(tls_.get(), SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
    SSL_CTX_set_session_cache_mode(tls_.get(), SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(tls_.get(), 0);
    SSL_CTX_set_read_ahead(tls_.get(), 1);
    path_->deliver = [this](std::uint64_t id, http_reply reply, file_part file) {
      asio::post(loop_, [this, id, reply = std::move(reply), file = std::move(file)]() mutable {
        answer(id, std::move(reply), file);
      });
    };
  }

  /// Replies that were given before this are still sent, as far as their sockets take them.
  ~asio_server() override {
    {
      const std::scoped_lock guard{path_->lock};
      path_->deliver = nullptr;
    }
    asio::post(loop_, [this] { loop_.stop(); });
    if (thread_.joinable())
      thread_.join();
  }

  result<> listen() {
    if (const auto cause = bind())
      return fail(error_kind::unavailable, "cannot listen on {}:{}: {}", options_.host,
                  options_.port, cause.message());
    accept();
    sweep();
    thread_ = std::thread{[this] {
      // OpenSSL writes with write(), which raises SIGPIPE when the peer is gone.
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      loop_.run();
    }};
    return {};
  }

  std::uint16_t port() const override { return port_; }

  void after(std::chrono::milliseconds delay, std::function<void()> task) override {
    if (delay <= 0ms)
      return asio::post(loop_, std::move(task));
    auto timer = std::make_shared<asio::steady_timer>(loop_, delay);
    timer->async_wait([timer, task = std::move(task)](fault) { task(); });
  }

 private:
  struct peer {
    std::uint64_t id;
    tcp_socket socket;
    connection link;
  };
  using place = std::list<peer>::iterator;

  fault bind() {
    fault cause;
    const auto found = tcp::resolver{loop_}.resolve(options_.host, std::to_string(options_.port),
                                                    tcp::resolver::passive, cause);
    if (cause)
      return cause;
    const tcp::endpoint where = *found.begin();
    if (acceptor_.open(where.protocol(), cause) ||
        acceptor_.set_option(tcp::acceptor::reuse_address{true}, cause) ||
        acceptor_.non_blocking(true, cause))
      return cause;
    const auto& device = options_.interface;
    if (!device.empty() && ::setsockopt(acceptor_.native_handle(), SOL_SOCKET, SO_BINDTODEVICE,
                                        device.c_str(), device.size()) != 0)
      return {errno, boost::system::system_category()};
    if (!acceptor_.bind(where, cause) && !acceptor_.listen(SOMAXCONN, cause))
      port_ = acceptor_.local_endpoint(cause).port();
    return cause;
  }

  void accept() {
    acceptor_.async_accept(loop_, [this](fault cause, tcp_socket socket) {
      for (int taken = 1; !cause; ++taken) {
        if (peers_.size() < options_.max_connections || evict())
          admit(std::move(socket));
        if (taken == accepts_per_turn)
          break;
        socket = acceptor_.accept(loop_, cause);
      }
      if (!cause || cause == asio::error::would_block || cause == asio::error::connection_aborted)
        return accept();
      if (cause == asio::error::no_descriptors)
        return make_room();
      after(accept_pause, [this] { accept(); });
    });
  }

  /// An accept fails for lack of descriptors also when nobody waits, which is no reason to evict.
  void make_room() {
    acceptor_.async_wait(tcp::acceptor::wait_read, [this](fault) {
      after(evict() ? 0ms : accept_pause, [this] { accept(); });
    });
  }

  void admit(tcp_socket socket) {
    fault cause;
    const auto remote = socket.remote_endpoint(cause);
    const auto local = cause ? remote : socket.local_endpoint(cause);
    if (cause || socket.set_option(tcp::no_delay{true}, cause) || socket.non_blocking(true, cause))
      return;
    const int descriptor = socket.native_handle();
    const auto id = ++last_id_;
    peers_.push_back({id, std::move(socket),
                      connection{descriptor, options_, address_of(remote), address_of(local)}});
    const auto added = places_[id] = std::prev(peers_.end());
    if (added->link.open(tls_.get(), key_))
      advance(added);
    else
      reset(added);
  }

  void advance(place at) {
    using need = connection::need;
    const auto next = at->link.advance();
    if (next == need::close)
      return close(at);
    if (next == need::reset)
      return reset(at);
    if (next == need::reply) {
      peers_.splice(peers_.end(), peers_, at);
      return hand_over(at);
    }
    at->socket.async_wait(next == need::readable ? tcp_socket::wait_read : tcp_socket::wait_write,
                          [this, id = at->id](fault) {
                            if (const auto found = places_.find(id); found != places_.end())
                              advance(found->second);
                          });
  }

  void hand_over(place at) {
    auto respond = [owed = std::make_shared<owed_reply>(path_, at->id)](http_reply reply,
                                                                        file_part file = {}) {
      owed->give(std::move(reply), std::move(file));
    };
    if (at->link.is_streaming())
      at->link.pass_piece(std::move(respond));
    else if (options_.handle_with_files)
      options_.handle_with_files(at->link.take_request(), std::move(respond));
    else
      options_.handle(at->link.take_request(), std::move(respond));
  }

  void answer(std::uint64_t id, http_reply reply, const file_part& file) {
    const auto at = places_.at(id);
    at->link.answer(std::move(reply), file);
    advance(at);
  }

  bool evict() {
    const auto oldest =
        std::ranges::find_if(peers_, [](const peer& each) { return each.link.is_expendable(); });
    if (oldest == peers_.end())
      return false;
    close(oldest);
    return true;
  }

  void sweep() {
    const auto limit = connection::clock::now() - options_.timeout;
    for (auto next = peers_.begin(); next != peers_.end();) {
      const auto at = next++;
      if (at->link.waiting_since().value_or(limit) < limit)
        close(at);
    }
    after(sweep_interval, [this] { sweep(); });
  }

  void reset(place at) {
    const ::linger at_once{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(at->socket.native_handle(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    close(at);
  }

  void close(place at) {
    places_.erase(at->id);
    peers_.erase(at);
  }

  server_options options_;
  std::shared_ptr<const tls_key> key_;
  std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)> tls_{SSL_CTX_new(TLS_server_method()), SSL_CTX_free};
  std::shared_ptr<return_path> path_ = std::make_shared<return_path>();
  asio::io_context loop_{1};
  tcp::acceptor acceptor_{loop_};
  std::uint16_t port_ = 0;
  /// In the order of their latest requests.
  std::list<peer> peers_;
  std::unordered_map<std::uint64_t, place> places_;
  std::uint64_t last_id_ = 0;
  std::thread thread_;
};

}  // namespace

result<std::unique_ptr<server>> server::start(server_options options) {
  result<std::shared_ptr<const tls_key>> key;
  if (options.tls)
    key = load_key(*options.tls);
  if (!key)
    return pass(key);
  auto started = std::make_unique<asio_server>(std::move(options), std::move(*key));
  if (const auto listening = started->listen(); !listening)
    return pass(listening);
  return started;
}

}  // namespace muster::http
