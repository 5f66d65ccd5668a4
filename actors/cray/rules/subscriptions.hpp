// State change notifications: who wants which, and how events of the journal become them.
#pragma once

#include "actors/cray/rules/call.hpp"

namespace muster::cray {

/// Under its ID.
struct subscription_record {
  static constexpr std::string_view table = "subscription";

  std::string subscriber;
  /// The rest of a URL is often a secret.
  std::string origin;
  std::string sealed_url;
  /// Whether it wants to hear of Enabled.
  std::optional<bool> enabled;
  texts states;
  texts roles;
  texts subroles;
  texts software;
  /// It has yet to hear of what follows this event, or of the later part of that.
  sequence since = 0;

  static void fields(auto& self, auto&& field) {
    field("subscriber", self.subscriber);
    field("origin", self.origin);
    field("url", self.sealed_url);
    field("enabled", self.enabled);
    field("states", self.states);
    field("roles", self.roles);
    field("subroles", self.subroles);
    field("software", self.software);
    field("since", self.since);
  }
};

struct notices {
  /// In order. Like changes of one commit are one notice.
  texts bodies;
  /// The last event that they cover.
  sequence last = 0;
};

/// For some whole commits after `position`.
notices notices_after(const snapshot& view, sequence position, const subscription_record& wanted);
/// Records that the subscriber has heard of everything up to `position`.
void note_delivery(transaction& change, const std::string& id, sequence position);

}  // namespace muster::cray
