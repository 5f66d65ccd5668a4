#include "runtime/zmq/agent_socket.hpp"

#include "messages/codec.hpp"
#include "runtime/zmq/sockets.hpp"

namespace muster {
namespace {

/// ZeroMQ adds up to as much again at random.
constexpr int reconnect_ms = 1000;
/// A hub that has vanished without a word is given up once a heartbeat is unacknowledged so long.
constexpr int unacknowledged_ms = 15'000;
constexpr int ping_ms = 5000;
constexpr int queued_messages = 256;
constexpr std::size_t sockets_per_thread = 1024;
constexpr std::int64_t max_hub_message_bytes = 64 << 20;

}  // namespace

link_context::link_context(std::size_t sockets) : handle_{zmq_ctx_new()} {
  ensure(handle_ != nullptr, "ZeroMQ starts");
  // A socket that is closed keeps its place for a moment.
  zmq_ctx_set(handle_, ZMQ_MAX_SOCKETS, static_cast<int>(2 * sockets));
  // To cancel a timer, as each answered ping does, a thread goes through all that it has.
  zmq_ctx_set(handle_, ZMQ_IO_THREADS, static_cast<int>(1 + sockets / sockets_per_thread));
}

link_context::~link_context() {
  zmq_ctx_term(handle_);
}

result<agent_identity> read_identity(std::string_view text) {
  const auto content = parse_json(text);
  if (!content)
    return fail("it is {}", content.error().message);
  auto identity = from_value<agent_identity>(*content);
  if (!identity || identity->node.empty())
    return fail("it is not an identity from `muster agent enroll`");
  if (const auto hub = parse_endpoint(identity->hub); !hub)
    return fail("hub: {}", hub.error().message);
  for (const auto* name : {"hub_key", "public_key", "secret_key"})
    if (!is_curve_key((*content)[name].text()))
      return fail("{} is not a CURVE key of 40 characters", name);
  return identity;
}

result<std::unique_ptr<agent_socket>> agent_socket::open(const link_context& context,
                                                         const agent_identity& identity) {
  const auto hub = parse_endpoint(identity.hub);
  if (!hub)
    return pass(hub);
  try {
    std::unique_ptr<agent_socket> made{new agent_socket{zmq_socket(context.handle(), ZMQ_DEALER)}};
    if (made->handle_ == nullptr)
      throw zmq::error_t{};
    zmq::socket_ref socket{zmq::from_handle, made->handle_};
    socket.set(zmq::sockopt::linger, 0);
    // Nothing is queued for a connection that does not exist, where it would arrive out of date.
    socket.set(zmq::sockopt::immediate, true);
    socket.set(zmq::sockopt::probe_router, true);
    socket.set(zmq::sockopt::reconnect_ivl, reconnect_ms);
    socket.set(zmq::sockopt::connect_timeout, unacknowledged_ms);
    socket.set(zmq::sockopt::tcp_maxrt, unacknowledged_ms);
    // Only this shows a peer that is frozen, which matters once there is another to turn to.
    if (!identity.others.empty()) {
      socket.set(zmq::sockopt::heartbeat_ivl, ping_ms);
      socket.set(zmq::sockopt::heartbeat_timeout, 2 * ping_ms);
    }
    socket.set(zmq::sockopt::sndhwm, queued_messages);
    socket.set(zmq::sockopt::rcvhwm, queued_messages);
    socket.set(zmq::sockopt::maxmsgsize, max_hub_message_bytes);
    socket.set(zmq::sockopt::ipv6, hub->host.contains(':'));
    socket.set(zmq::sockopt::curve_serverkey, identity.hub_key);
    socket.set(zmq::sockopt::curve_publickey, identity.public_key);
    socket.set(zmq::sockopt::curve_secretkey, identity.secret_key);
    socket.connect(sockets::url_of(*hub));
    return made;
  } catch (const zmq::error_t& cause) {
    return fail(error_kind::unavailable, "cannot connect to {}: {}", identity.hub, cause.what());
  }
}

agent_socket::~agent_socket() {
  if (handle_ != nullptr)
    zmq_close(handle_);
}

int agent_socket::descriptor() const {
  return zmq::socket_ref{zmq::from_handle, handle_}.get(zmq::sockopt::fd);
}

bool agent_socket::send(std::string_view frame) {
  return zmq_send(handle_, frame.data(), frame.size(), ZMQ_DONTWAIT) >= 0;
}

std::optional<std::string> agent_socket::receive() {
  zmq::message_t frame;
  if (zmq_msg_recv(frame.handle(), handle_, ZMQ_DONTWAIT) < 0)
    return std::nullopt;
  return frame.to_string();
}

void agent_socket::linger(std::chrono::milliseconds time) {
  zmq::socket_ref{zmq::from_handle, handle_}.set(zmq::sockopt::linger,
                                                 static_cast<int>(time.count()));
}

}  // namespace muster
