// The CAF side of remote actors, for mesh.cpp alone. The hub sends a link's far end a number and
// the actor's description. The new actor answers with that number, which gives the hub its handle,
// and from then on the two talk directly.
#pragma once

#include <map>
#include <mutex>

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>

#include "runtime/cluster/mesh.hpp"

namespace muster::cluster {

struct local_work {
  std::function<void()> run;
};

}  // namespace muster::cluster

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(muster::cluster::local_work)

namespace muster::cluster {

/// On the worker. An exception ends it, which the hub sees.
inline caf::behavior run_hosted(caf::event_based_actor* self, const caf::actor& hub,
                                std::uint64_t number, const std::string& description,
                                const link_handlers::host_function& make) {
  const auto to_hub = [=](std::string message) { self->send(hub, number, std::move(message)); };
  to_hub("");
  const auto hear =
      make(description,
           {to_hub,
            [me = caf::actor{self}](auto work) { caf::anon_send(me, local_work{std::move(work)}); },
            [self](auto pause, auto work) {
              self->delayed_send(self, pause, local_work{std::move(work)});
            }});
  return {[hear](std::string& message) { hear(std::move(message)); },
          [](const local_work& work) { work.run(); }};
}

/// On the hub. Any thread may call it.
class hosted_actors {
 public:
  struct speaker {
    link_id link = 0;
    std::shared_ptr<const remote_handlers> handlers;
  };

  std::uint64_t expect(link_id link, caf::node_id node, remote_handlers handlers) {
    const std::scoped_lock lock{mutex_};
    all_[++last_] = {{link, std::make_shared<remote_handlers>(std::move(handlers))},
                     std::move(node)};
    return last_;
  }

  void tell(std::uint64_t number, std::string message) {
    const std::scoped_lock lock{mutex_};
    if (const auto one = all_.find(number); one != all_.end() && one->second.handle)
      caf::anon_send(one->second.handle, std::move(message));
    else if (one != all_.end())
      one->second.early.push_back(std::move(message));
  }

  void stop(std::uint64_t number) {
    const std::scoped_lock lock{mutex_};
    if (const auto one = all_.extract(number); one && one.mapped().handle) {
      numbers_.erase(one.mapped().handle.address());
      caf::anon_send_exit(one.mapped().handle, caf::exit_reason::user_shutdown);
    }
  }

  /// Of the listener's present message. One that was stopped is told so again, and gets no link.
  speaker identify(caf::event_based_actor* listener, std::uint64_t number) {
    const auto sender = caf::actor_cast<caf::actor>(listener->current_sender());
    const std::scoped_lock lock{mutex_};
    const auto found = all_.find(number);
    if (!sender || found == all_.end() || found->second.node != sender.node()) {
      caf::anon_send_exit(sender, caf::exit_reason::user_shutdown);
      return {};
    }
    if (auto& one = found->second; !one.handle) {
      listener->monitor(one.handle = sender);
      numbers_[sender.address()] = number;
      for (auto& message : std::exchange(one.early, {}))
        caf::anon_send(sender, std::move(message));
    }
    return found->second.known;
  }

  speaker bury(const caf::actor_addr& dead) {
    const std::scoped_lock lock{mutex_};
    const auto number = numbers_.extract(dead);
    return number ? all_.extract(number.mapped()).mapped().known : speaker{};
  }

 private:
  struct entry {
    speaker known;
    caf::node_id node;
    /// Until there is one, its messages wait. The sender has few outstanding.
    caf::actor handle;
    std::vector<std::string> early;
  };

  std::mutex mutex_;
  std::map<std::uint64_t, entry> all_;
  std::map<caf::actor_addr, std::uint64_t> numbers_;
  std::uint64_t last_ = 0;
};

}  // namespace muster::cluster
