// The little of CAF that actors use. Only the source file of an actor includes this.
#pragma once

#include <caf/actor_system.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/send.hpp>
#include <caf/stateful_actor.hpp>
#include <caf/typed_actor.hpp>
#include <caf/typed_event_based_actor.hpp>

#include "messages/error.hpp"

namespace muster {

/// Carries a plain value, as a rule the variant that lists an actor's protocol, within a process.
template <class T>
struct envelope {
  T content;
};

template <class T>
using actor_of = caf::typed_actor<caf::reacts_to<envelope<T>>>;

/// From any thread. Answers are messages too, so nothing waits for a reply.
template <class T>
void tell(const actor_of<T>& receiver, std::type_identity_t<T> message) {
  caf::anon_send(receiver, envelope<T>{std::move(message)});
}

/// For a subsystem's supervisor, which nobody restarts: its failure is a bug that stops the hub.
inline void never_fail(caf::scheduled_actor* self) {
  self->set_exception_handler([](const std::exception_ptr& thrown) -> caf::error {
    try {
      std::rethrow_exception(thrown);
    } catch (const std::exception& cause) {
      broken_invariant(fmt::format("a supervisor does not fail ({})", cause.what()));
    }
  });
}

}  // namespace muster

template <class T>
struct caf::allowed_unsafe_message_type<muster::envelope<T>> : std::true_type {};
