// What the actors of controllers and switches need to live on their cabinet's worker.
#pragma once

#include <map>
#include <stdexcept>

#include "actors/support/device_calls.hpp"
#include "messages/codec.hpp"
#include "messages/time.hpp"
#include "messages/xname.hpp"
#include "runtime/cluster/remote_actor.hpp"

namespace muster {

using cluster::outlet;

/// The generation of each cabinet whose actors belong on a worker.
using posts = std::map<std::string, std::uint64_t, std::less<>>;

/// 0 for the hub.
inline std::uint64_t generation_of(const posts& all, std::string_view xname) {
  const auto found = all.find(cabinet_of(xname));
  return found == all.end() ? 0 : found->second;
}

/// To a supervisor: cabinets have moved.
struct posts_changed {};

/// All that a worker needs to start an actor.
struct actor_order {
  /// A key of `hosted_kinds`.
  std::string kind;
  std::string xname;
  std::uint64_t generation = 0;
  std::string start;

  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("xname", self.xname);
    field("generation", self.generation);
    field("start", self.start);
  }
};

/// What a worker does for an actor, for as long as it has the authority of the actor's generation.
/// Callbacks run as messages to the actor.
struct actor_site {
  outlet to_hub;
  device_performer call;
  std::function<void(std::chrono::milliseconds, std::function<void()>)> after;
  std::function<instant()> now;
};

/// Each starts an actor's state machine, and returns what takes the hub's messages and owns it.
using hosted_kinds = std::map<std::string, outlet (*)(const actor_order&, actor_site)>;

/// For a hosted actor, whose end the hub sees.
template <class T>
T decode_or_fail(std::string_view bytes) {
  auto read = decode<T>(bytes);
  if (!read)
    throw std::runtime_error{"the hub's message cannot be read: " + read.error().message};
  return std::move(*read);
}

}  // namespace muster
