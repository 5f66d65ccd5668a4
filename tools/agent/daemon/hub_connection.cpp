#include "tools/agent/daemon/hub_connection.hpp"

#include <algorithm>
#include <random>

#include "messages/codec.hpp"

namespace muster::agent {
namespace {

constexpr std::chrono::milliseconds time_for_goodbye{500};
constexpr std::chrono::milliseconds time_to_move{500};
/// For each address. It grows with each round of them, for a hub that all agents turn to at once.
constexpr std::chrono::milliseconds first_patience{1000};
constexpr int most_patience = 8;

/// Nodes that boot together must not beat together.
std::chrono::milliseconds some_of(std::chrono::milliseconds whole) {
  thread_local std::minstd_rand random{std::random_device{}()};
  return std::chrono::milliseconds{std::uniform_int_distribution<long>{0, whole.count()}(random)};
}

}  // namespace

hub_connection::hub_connection(const link_context& context, agent_identity identity,
                               agent_hello hello)
    : context_{context}, identity_{std::move(identity)}, hello_{std::move(hello)} {
  hello_.protocol = agent_protocol;
  hello_.oldest_protocol = oldest_agent_protocol;
}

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
    if (learn(std::move(message->addresses))) {
      must_move_ = true;
      next_beat_ = now + some_of(time_to_move);
    }
    return std::move(*message);
  }
  return std::nullopt;
}

bool hub_connection::send(const agent_message& message) {
  return is_accepted_ && socket_->send(encode(message));
}

/// A list that it has had already changes nothing: it is here because a better address has failed.
bool hub_connection::learn(std::vector<std::string> addresses) {
  if (addresses.empty() || addresses == given_)
    return false;
  const bool was_alone = identity_.others.empty();
  given_ = addresses;
  // What follows a # only tells one list from another.
  for (auto& one : addresses)
    one.resize(std::min(one.size(), one.find('#')));
  // What the hub calls itself may not be the name by which this node reaches it.
  if (std::ranges::count(addresses, home_) == 0)
    addresses.push_back(home_);
  const bool moves = addresses.front() != identity_.hub || (was_alone && addresses.size() > 1);
  identity_.hub = addresses.front();
  identity_.others.assign(addresses.begin() + 1, addresses.end());
  return moves;
}

result<> hub_connection::connect() {
  is_accepted_ = must_move_ = false;
  socket_.reset();
  auto opened = agent_socket::open(context_, identity_);
  if (!opened)
    return pass(opened);
  socket_ = std::move(*opened);
  return {};
}

result<> hub_connection::try_next(instant now) {
  const bool has_failed = !must_move_ && (socket_ || missed_ > 0);
  const auto failed = identity_.hub;
  auto& others = identity_.others;
  if (has_failed) {
    others.push_back(std::exchange(identity_.hub, others.front()));
    others.erase(others.begin());
  }
  const auto rounds = missed_++ / static_cast<int>(others.size() + 1);
  const auto patience = first_patience * std::min(rounds + 1, most_patience);
  next_beat_ = now + patience + some_of(patience);
  if (auto opened = connect(); !opened || !has_failed)
    return opened;
  return fail(error_kind::unavailable, "{} is out of reach; trying the cluster's other addresses",
              failed);
}

result<> hub_connection::beat(instant now) {
  if (!must_move_ && socket_ && socket_->send(encode(agent_message{.heartbeat = hello_.boot_id})) &&
      is_accepted_) {
    next_beat_ = now + interval_;
    return {};
  }
  if (!identity_.others.empty())
    return try_next(now);
  next_beat_ = now + first_interval / 2 + some_of(first_interval);
  const bool is_first = !socket_ || must_move_;
  if (is_first || ++missed_ >= beats_before_new_socket) {
    missed_ = 0;
    if (auto opened = connect(); !opened || is_first)
      return opened;
  }
  return fail(error_kind::unavailable, "the hub at {} is out of reach, or refuses this identity",
              identity_.hub);
}

void hub_connection::say_goodbye() {
  if (send({.goodbye = true}))
    socket_->linger(time_for_goodbye);
}

}  // namespace muster::agent
