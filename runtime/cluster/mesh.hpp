// Links between the machines of a cluster: a pair of CAF actors, over caf::openssl with
// certificates on both sides. A link delivers in order until it is lost, and is never mended.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "messages/address.hpp"
#include "runtime/cluster/remote_actor.hpp"

namespace muster::cluster {

using link_id = std::uint64_t;

/// They run on the mesh's threads, one at a time, and must not block.
struct link_handlers {
  using host_function = std::function<outlet(const std::string& description, actor_shell)>;

  std::function<void(link_id, std::string)> heard;
  /// It is no proof that the peer has stopped.
  std::function<void(link_id)> lost;
  /// For a link that is dialled. It runs in each actor that the peer starts here, beside the
  /// others, and returns what takes that actor's messages.
  host_function host;
};

/// Any thread may call it.
class mesh {
 public:
  /// The process's only one, which lasts as long as the process. The folder has cert.pem, key.pem
  /// and ca.pem, which are read anew for each connection.
  static mesh& in(const std::string& folder);

  virtual result<std::uint16_t> listen(const endpoint& where, link_handlers handlers) = 0;
  /// No handler of the listener runs after this.
  virtual void stop_listening() = 0;
  /// It blocks. A refused certificate, ours or the peer's, is `error_kind::forbidden`.
  virtual result<link_id> dial(const endpoint& where, link_handlers handlers,
                               std::chrono::milliseconds patience) = 0;
  virtual void send(link_id link, std::string message) = 0;
  /// Starts an actor at the far end of a link that the listener has taken, after what has been
  /// sent. It is heard only while the link lasts.
  virtual remote_actor spawn(link_id link, std::string description, remote_handlers handlers) = 0;
  /// For a link that was dialled, it also waits for a handler that is running.
  virtual void drop(link_id link) = 0;

 protected:
  ~mesh() = default;
};

}  // namespace muster::cluster
