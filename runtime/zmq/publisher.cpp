#include "runtime/zmq/publisher.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "messages/authority.hpp"
#include "messages/codec.hpp"
#include "messages/event.hpp"
#include "runtime/process/log.hpp"
#include "runtime/zmq/sockets.hpp"

namespace muster::events {
namespace {

using namespace std::chrono_literals;
using namespace sockets;

constexpr auto heartbeat_interval = 1s;
constexpr std::size_t events_per_round = 1000;
constexpr int queued_per_subscriber = 10'000;
constexpr int queued_replies = 4;
constexpr std::int64_t max_request_bytes = 4096;

struct socket_set {
  /// Fills in the ports that it picked.
  explicit socket_set(publisher_options& options) {
    bind(publish, options.publish, options.keys, queued_per_subscriber);
    bind(replay, options.replay, options.keys, queued_replies);
  }

  static void bind(zmq::socket_t& socket, endpoint& where, const curve_keys& keys, int queue) {
    socket.set(zmq::sockopt::sndhwm, queue);
    socket.set(zmq::sockopt::maxmsgsize, max_request_bytes);
    sockets::serve(socket, where, keys);
  }

  zmq::context_t context;
  zmq::socket_t authenticator = make_authenticator(context);
  zmq::socket_t publish{context, zmq::socket_type::xpub};
  zmq::socket_t replay{context, zmq::socket_type::router};
  /// Until there is a subscriber, events need not even be read.
  bool has_subscribers = false;
};

class zmq_publisher final : public publisher {
 public:
  explicit zmq_publisher(publisher_options options)
      : options_{std::move(options)},
        sockets_{std::make_unique<socket_set>(options_)},
        ports_{options_.publish.port, options_.replay.port},
        sent_{options_.head()} {}

  ~zmq_publisher() override {
    thread_.request_stop();
    zmq_publisher::wake();
    thread_ = {};
    ::close(wake_);
  }

  std::uint16_t publish_port() const override { return ports_.first; }
  std::uint16_t replay_port() const override { return ports_.second; }
  void wake() override { ::eventfd_write(wake_, 1); }
  void subscribers_changed() override {
    keys_stale_ = true;
    wake();
  }

 private:
  void run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      try {
        if (!sockets_)
          sockets_ = std::make_unique<socket_set>(options_);
        serve();
      } catch (const zmq::error_t& cause) {
        if (cause.num() == EINTR)
          continue;
        log::warn("the event publisher starts again: {}", cause.what());
        sockets_.reset();
        std::this_thread::sleep_for(heartbeat_interval);
      }
    }
  }

  void serve() {
    std::array<zmq::pollitem_t, 4> items{{{sockets_->authenticator, 0, ZMQ_POLLIN, 0},
                                          {sockets_->publish, 0, ZMQ_POLLIN, 0},
                                          {sockets_->replay, 0, ZMQ_POLLIN, 0},
                                          {nullptr, wake_, ZMQ_POLLIN, 0}}};
    zmq::poll(items.data(), items.size(), has_backlog_ ? 0ms : heartbeat_interval);
    eventfd_t ignored = 0;
    ::eventfd_read(wake_, &ignored);
    if (keys_stale_.exchange(false)) {
      const auto before = std::exchange(allowed_, options_.subscribers());
      if (!std::ranges::includes(allowed_, before))
        return sockets_.reset();
    }
    if (items[0].revents != 0)
      authenticate(sockets_->authenticator, [this](auto& key) { return allowed_.contains(key); });
    if (items[1].revents != 0)
      sockets_->has_subscribers |= !receive(sockets_->publish).empty();
    if (items[2].revents != 0)
      replay(receive(sockets_->replay));
    publish();
  }

  std::string position(sequence seq) const {
    return encode(
        value{value::object{{"type", "heartbeat"}, {"epoch", options_.epoch}, {"seq", seq}}});
  }

  /// Returns the packed events after `since`, and no more than a round's worth.
  result<std::vector<std::string>> read(sequence since) const {
    std::vector<std::string> found;
    const auto done = options_.read(since, [&](std::string_view event) {
      found.emplace_back(event);
      return found.size() < events_per_round;
    });
    return done ? result<std::vector<std::string>>{std::move(found)} : pass(done);
  }

  void replay(const frames& request) {
    // The sender's identity, a REQ socket's empty frame if it is one, and the request.
    if (request.size() < 2 || request.size() > 3)
      return;
    const auto since =
        decode<value>(request.back().to_string_view()).value_or(value{})["since"].integer(-1);
    const auto found = since >= 0 ? read(static_cast<sequence>(since))
                                  : fail("a request is a msgpack map with the number `since`");
    for (std::size_t index = 0; index + 1 < request.size(); ++index)
      send(sockets_->replay, request[index].to_string_view(), true);
    if (!found) {
      send(sockets_->replay, encode(value{value::object{{"error", found.error().message}}}), false);
      return;
    }
    send(sockets_->replay, position(options_.head()), !found->empty());
    for (const auto& event : *found) {
      send(sockets_->replay, topic_of(event), true);
      send(sockets_->replay, event, &event != &found->back());
    }
  }

  void publish() {
    if (!sockets_->has_subscribers)
      sent_ = options_.head();
    const auto found = read(sent_).value_or(std::vector<std::string>{});
    for (const auto& event : found) {
      send(sockets_->publish, topic_of(event), true);
      send(sockets_->publish, event, false);
    }
    sent_ += found.size();
    has_backlog_ = found.size() == events_per_round;
    // The silence of a hub without a lease sends its subscribers to look for another.
    if (const auto now = std::chrono::steady_clock::now();
        now >= heartbeat_due_ && authority::holds()) {
      send(sockets_->publish, "heartbeat.", true);
      send(sockets_->publish, position(sent_), false);
      heartbeat_due_ = now + heartbeat_interval;
    }
  }

  publisher_options options_;
  std::unique_ptr<socket_set> sockets_;
  std::pair<std::uint16_t, std::uint16_t> ports_;
  sequence sent_;
  bool has_backlog_ = false;
  instant heartbeat_due_;
  std::set<std::string> allowed_;
  std::atomic<bool> keys_stale_ = true;
  int wake_ = ::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  std::jthread thread_{[this](const std::stop_token& stop) { run(stop); }};
};

}  // namespace

result<std::unique_ptr<publisher>> publisher::start(publisher_options options) {
  const auto where =
      fmt::format("{} and {}", to_string(options.publish), to_string(options.replay));
  try {
    return std::make_unique<zmq_publisher>(std::move(options));
  } catch (const zmq::error_t& cause) {
    return fail(error_kind::unavailable, "cannot publish events on {}: {}", where, cause.what());
  }
}

}  // namespace muster::events
