// The hub's end of the agents' links: one ROUTER socket with CURVE, on a thread of its own.
//
// Invariant: a message is passed on only under the node whose key its connection has proven, and
// only while that key is the node's.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "messages/address.hpp"
#include "messages/agent_link.hpp"
#include "runtime/zmq/curve.hpp"

namespace muster {

/// What was turned away since the hub started.
struct link_refusals {
  /// Connections with a key that is no node's, and messages under one that has been revoked.
  std::atomic<std::uint64_t> keys = 0;
  /// Connections that did not know the hub's key, or did not speak CURVE.
  std::atomic<std::uint64_t> handshakes = 0;
  /// Hellos that named another node than their key's.
  std::atomic<std::uint64_t> names = 0;
  std::atomic<std::uint64_t> malformed = 0;
};

struct agent_port_options {
  endpoint listen;
  curve_keys keys;
  /// A node's present public key, or nothing.
  std::function<std::string(const std::string& node)> key_of;
  /// The port stops reading while the receiver holds on to 64 batches.
  std::function<void(std::shared_ptr<std::vector<link_arrival>>)> deliver;
};

/// Any thread may call its functions, and none blocks.
class agent_port {
 public:
  /// `nodes` are those that have a key now.
  static result<std::unique_ptr<agent_port>> start(agent_port_options options,
                                                   std::vector<std::string> nodes);
  virtual ~agent_port() = default;

  virtual std::uint16_t port() const = 0;
  /// A frame that cannot be queued comes back as `lost`.
  virtual void send(std::vector<outgoing_frame> frames) = 0;
  /// It takes effect before the next connection or message is looked at.
  virtual void key_changed(const std::string& node) = 0;
  virtual const link_refusals& refusals() const = 0;
};

}  // namespace muster
