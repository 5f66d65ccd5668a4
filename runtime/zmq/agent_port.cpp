#include "runtime/zmq/agent_port.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <cstring>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "messages/codec.hpp"
#include "runtime/process/log.hpp"
#include "runtime/zmq/sockets.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;
using namespace sockets;
using batch = std::vector<link_arrival>;

constexpr std::size_t max_batch = 512;
constexpr long max_held_batches = 64;
constexpr int queued_per_agent = 64;
constexpr int pending_connections = 4096;
/// An agent that has vanished would otherwise keep its descriptor for two hours.
constexpr int idle_seconds_before_probe = 120;
/// ZeroMQ measures a frame before it decrypts it: with a name, a nonce, a MAC and flags.
constexpr std::int64_t curve_overhead_bytes = 8 + 8 + 16 + 1;
constexpr const char* monitor_url = "inproc://handshakes";

class zmq_agent_port final : public agent_port {
 public:
  zmq_agent_port(agent_port_options options, std::vector<std::string> nodes)
      : options_{std::move(options)}, changed_{std::move(nodes)} {
    router_.set(zmq::sockopt::router_mandatory, true);
    router_.set(zmq::sockopt::sndhwm, queued_per_agent);
    router_.set(zmq::sockopt::rcvhwm, queued_per_agent);
    router_.set(zmq::sockopt::backlog, pending_connections);
    router_.set(zmq::sockopt::tcp_keepalive_idle, idle_seconds_before_probe);
    router_.set(zmq::sockopt::maxmsgsize,
                std::int64_t{max_agent_message_bytes} + curve_overhead_bytes);
    zmq_socket_monitor(router_.handle(), monitor_url, ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL);
    monitor_.set(zmq::sockopt::linger, 0);
    // At a limit, ZeroMQ's own thread would wait for ours.
    monitor_.set(zmq::sockopt::rcvhwm, 0);
    monitor_.connect(monitor_url);
    serve(router_, options_.listen, options_.keys);
    wake_ = ::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
  }

  ~zmq_agent_port() override {
    thread_.request_stop();
    ::eventfd_write(wake_, 1);
    thread_ = {};
    zmq_socket_monitor(router_.handle(), nullptr, 0);
    ::close(wake_);
  }

  std::uint16_t port() const override { return options_.listen.port; }
  const link_refusals& refusals() const override { return refusals_; }

  void send(std::vector<outgoing_frame> frames) override {
    const std::scoped_lock lock{mutex_};
    outgoing_.push_back(std::move(frames));
    ::eventfd_write(wake_, 1);
  }

  void key_changed(const std::string& node) override {
    const std::scoped_lock lock{mutex_};
    changed_.push_back(node);
  }

 private:
  void run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      const bool may_read = held_.use_count() <= max_held_batches;
      std::array<zmq_pollitem_t, 4> items{{{authenticator_, 0, ZMQ_POLLIN, 0},
                                           {monitor_, 0, ZMQ_POLLIN, 0},
                                           {nullptr, wake_, ZMQ_POLLIN, 0},
                                           {router_, 0, ZMQ_POLLIN, 0}}};
      if (zmq_poll(items.data(), may_read ? 4 : 3, may_read ? -1 : 5) < 0)
        continue;
      if (items[0].revents != 0)
        admit();
      while (items[1].revents != 0 && !receive(monitor_).empty())
        count(refusals_.handshakes, "a connection does not know the hub's key, or is no agent");
      batch arrived;
      if (items[2].revents != 0)
        write(arrived);
      if (items[3].revents != 0)
        read(arrived);
      if (!arrived.empty())
        options_.deliver(
            {new batch{std::move(arrived)}, [held = held_](batch* all) { delete all; }});
    }
  }

  /// The log gets the first refusal, and then ever fewer.
  static void count(std::atomic<std::uint64_t>& counter, std::string_view why) {
    if (const auto times = ++counter; std::has_single_bit(times))
      log::warn("refused on the agents' port ({} of this kind so far): {}", times, why);
  }

  void follow_keys() {
    std::unique_lock lock{mutex_};
    const auto nodes = std::exchange(changed_, {});
    lock.unlock();
    for (const auto& node : nodes) {
      auto& key = keys_[node];
      nodes_.erase(key);
      key = options_.key_of(node);
      // A booting node chooses its own key, and cannot take another's over by naming it.
      if (key.empty() || !nodes_.emplace(key, node).second)
        key.clear();
    }
  }

  void admit() {
    const auto admits = [this](const std::string& key) {
      follow_keys();
      if (!nodes_.contains(key))
        count(refusals_.keys, "a key is no node's");
      return nodes_.contains(key);
    };
    for (std::size_t done = 0; done < max_batch && authenticate(authenticator_, admits);)
      ++done;
  }

  void write(batch& arrived) {
    eventfd_t ignored = 0;
    ::eventfd_read(wake_, &ignored);
    std::unique_lock lock{mutex_};
    auto lists = std::exchange(outgoing_, {});
    lock.unlock();
    for (auto& list : lists)
      for (auto& [node, peer, frame] : list)
        if (!sockets::send(router_, peer, true) || !sockets::send(router_, frame, false))
          arrived.push_back({link_arrival::kind::lost, std::move(node), std::move(peer)});
  }

  void read(batch& arrived) {
    follow_keys();
    for (std::size_t done = 0; done < max_batch; ++done) {
      auto message = receive(router_);
      if (message.empty())
        return;
      const char* key = zmq_msg_gets(message.back().handle(), "User-Id");
      const auto owner = nodes_.find(key != nullptr ? key : "");
      if (owner == nodes_.end())
        count(refusals_.keys, "an identity has been revoked");
      else
        take(owner->second, message, arrived);
    }
  }

  void take(const std::string& node, const frames& message, batch& arrived) {
    auto peer = message[0].to_string();
    // ZeroMQ's own ids begin with a zero. A peer that chose one could get another node's orders.
    if (!peer.starts_with('\0')) {
      count(refusals_.malformed, fmt::format("{} has chosen its own routing id", node));
      return;
    }
    if (message.size() == 2 && message[1].empty()) {
      arrived.push_back({link_arrival::kind::connected, node, std::move(peer)});
      return;
    }
    auto content = message.size() == 2 ? read_agent_message(message[1].to_string_view())
                                       : fail("it has more than one frame");
    if (!content) {
      count(refusals_.malformed, fmt::format("a message of {}: {}", node, content.error().message));
    } else if (content->hello && content->hello->node != node) {
      count(refusals_.names, fmt::format("the key of {} was used for another node", node));
      if (sockets::send(router_, peer, true))
        sockets::send(router_, encode(hub_message{.refusal = "this key is another node's"}), false);
    } else if (const auto objection = content->hello ? objection_to(*content->hello) : "";
               !objection.empty()) {
      count(refusals_.malformed, fmt::format("{}: {}", node, objection));
      if (sockets::send(router_, peer, true))
        sockets::send(router_, encode(hub_message{.refusal = objection}), false);
    } else {
      arrived.push_back({link_arrival::kind::message, node, std::move(peer), std::move(*content)});
    }
  }

  agent_port_options options_;
  link_refusals refusals_;
  zmq::context_t context_;
  zmq::socket_t authenticator_ = make_authenticator(context_);
  zmq::socket_t monitor_{context_, zmq::socket_type::pair};
  zmq::socket_t router_{context_, zmq::socket_type::router};
  /// Each batch that the receiver still has is one owner.
  std::shared_ptr<int> held_ = std::make_shared<int>();
  /// Both ways, for the thread alone.
  std::unordered_map<std::string, std::string> keys_;
  std::unordered_map<std::string, std::string> nodes_;

  std::mutex mutex_;
  std::vector<std::string> changed_;
  std::vector<std::vector<outgoing_frame>> outgoing_;
  int wake_ = -1;
  std::jthread thread_;
};

}  // namespace

result<std::unique_ptr<agent_port>> agent_port::start(agent_port_options options,
                                                      std::vector<std::string> nodes) {
  const auto where = to_string(options.listen);
  try {
    return std::make_unique<zmq_agent_port>(std::move(options), std::move(nodes));
  } catch (const zmq::error_t& cause) {
    return fail(error_kind::unavailable, "cannot listen for agents on {}: {}", where, cause.what());
  }
}

}  // namespace muster
