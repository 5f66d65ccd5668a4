#include "tools/agent/daemon/hub_connection.hpp"

#include <random>

#include "messages/codec.hpp"

namespace muster::agent {
namespace {

constexpr std::chrono::milliseconds time_for_goodbye{500};

/// Nodes that boot together must not beat together.
std::chrono::milliseconds some_of(std::chrono::milliseconds whole) {
  thread_local std::minstd_rand random{std::random_device{}()};
  return std::chrono::milliseconds{std::uniform_int_distribution<long>{0, whole.count()}(random)};
}

}  // namespace

hub_connection::hub_connection(const link_context& context, agent_identity identity,
                               agent_hello hello)
    : context_{context}, identity_{std::move(identity)}, hello_{std::move(hello)} {}

std::optional<hub_message> hub_connection::receive(instant now) {
  while (const auto frame = socket_ ? socket_->receive() : std::nullopt) {
    auto message = decode<hub_message>(*frame);
    if (!message)
      continue;
    if (message->introduce) {
      is_accepted_ = false;
      socket_->send(encode(agent_message{.hello = hello_}));
      continue;
    }
    if (message->heartbeat_ms > 0) {
      is_accepted_ = true;
      missed_ = 0;
      interval_ = std::chrono::milliseconds{message->heartbeat_ms};
      next_beat_ = now + some_of(interval_);
    }
    return std::move(*message);
  }
  return std::nullopt;
}

bool hub_connection::send(const agent_message& message) {
  return is_accepted_ && socket_->send(encode(message));
}

result<> hub_connection::beat(instant now) {
  if (socket_ && socket_->send(encode(agent_message{.heartbeat = hello_.boot_id})) &&
      is_accepted_) {
    next_beat_ = now + interval_;
    return {};
  }
  next_beat_ = now + first_interval / 2 + some_of(first_interval);
  const bool is_first = !socket_;
  if (is_first || ++missed_ >= beats_before_new_socket) {
    missed_ = 0;
    is_accepted_ = false;
    socket_.reset();
    auto opened = agent_socket::open(context_, identity_);
    if (!opened)
      return pass(opened);
    socket_ = std::move(*opened);
  }
  if (is_first)
    return {};
  return fail(error_kind::unavailable, "the hub at {} is out of reach, or refuses this identity",
              identity_.hub);
}

void hub_connection::say_goodbye() {
  if (send({.goodbye = true}))
    socket_->linger(time_for_goodbye);
}

}  // namespace muster::agent
