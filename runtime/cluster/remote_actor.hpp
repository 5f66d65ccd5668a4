// An actor that the hub has started on a worker, as each of the two sees it.
#pragma once

#include <chrono>
#include <functional>
#include <string>

namespace muster::cluster {

/// Takes a message. It never blocks, and drops what is for an actor that has ended.
using outlet = std::function<void(std::string)>;

/// On the hub. They run on the mesh's threads, and must not block.
struct remote_handlers {
  std::function<void(const std::string& message, const outlet& answer)> heard;
  /// It has ended by itself. The loss of its link is no such end.
  std::function<void(const std::string& why)> failed;
};

/// On the hub. Any thread may call them.
struct remote_actor {
  outlet tell = [](const std::string&) {};
  std::function<void()> stop = [] {};
};

/// On the worker. Work runs as a message to the actor, and so not after its end.
struct actor_shell {
  outlet to_hub;
  /// The only one that other threads may call.
  std::function<void(std::function<void()>)> post;
  std::function<void(std::chrono::milliseconds, std::function<void()>)> post_after;
};

}  // namespace muster::cluster
