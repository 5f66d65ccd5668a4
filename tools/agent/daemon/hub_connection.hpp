// An agent's link as a conversation: it says hello whenever it is asked, beats, and hands on the
// rest. In a cluster it goes through the addresses that it knows until one accepts it. For one
// thread.
#pragma once

#include "messages/time.hpp"
#include "runtime/zmq/agent_socket.hpp"

namespace muster::agent {

class hub_connection {
 public:
  /// Until the hub has named its own.
  static constexpr std::chrono::seconds first_interval{5};
  /// ZeroMQ gives up for good on a hub that has refused the key, so we begin anew after so many.
  static constexpr int beats_before_new_socket = 3;

  hub_connection(const link_context& context, agent_identity identity, agent_hello hello);

  /// The descriptor may change in `beat`, and is -1 while there is none.
  int descriptor() const { return socket_ ? socket_->descriptor() : -1; }
  /// Call it until it has nothing, when the descriptor is readable and after all else.
  std::optional<hub_message> receive(instant now);
  /// False if the hub has not accepted this connection, or it has broken.
  bool send(const agent_message& message);

  bool is_accepted() const { return is_accepted_; }
  bool has_fallback() const { return !identity_.others.empty(); }
  instant next_beat() const { return next_beat_; }
  /// The first call connects. It fails while the hub is out of reach.
  result<> beat(instant now);
  void say_goodbye();

 private:
  result<> connect();
  result<> try_next(instant now);
  /// Returns whether it has to connect anew.
  bool learn(std::vector<std::string> addresses);

  const link_context& context_;
  /// Its `hub` is the address in use, and `others` are the rest, in the order of their turns.
  agent_identity identity_;
  /// The address in the identity's file.
  std::string home_ = identity_.hub;
  /// As the hub has last given them.
  std::vector<std::string> given_;
  bool must_move_ = false;
  agent_hello hello_;
  std::unique_ptr<agent_socket> socket_;
  bool is_accepted_ = false;
  int missed_ = 0;
  std::chrono::milliseconds interval_ = first_interval;
  instant next_beat_;
};

}  // namespace muster::agent
