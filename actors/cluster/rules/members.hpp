// Who belongs to the cluster, as the journal has it.
#pragma once

#include "actors/cluster/rules/protocol.hpp"
#include "messages/api.hpp"
#include "storage/transaction.hpp"

namespace muster::cluster {

/// It is made with the first invitation.
struct cluster_record {
  static constexpr std::string_view table = "cluster";
  static constexpr std::string_view key = "cluster";

  std::string certificate;
  std::string sealed_key;
  /// The issuers of the members that have been removed.
  std::vector<std::string> shut_out;

  static void fields(auto& self, auto&& field) {
    field("certificate", self.certificate);
    field("sealed_key", self.sealed_key);
    field("shut_out", self.shut_out);
  }
};

/// Under its name.
struct member_record {
  static constexpr std::string_view table = "member";

  /// Whichever standby holds the journal is the hub.
  member_role role = member_role::worker;
  std::string issuer;
  /// Digests. The token is empty until it has joined.
  std::string invitation;
  std::string token;
  timestamp expires;
  std::string version;
  member_addresses addresses;
  /// The cabinets that are pinned to it.
  std::vector<std::string> cabinets;

  static void fields(auto& self, auto&& field) {
    field("role", self.role);
    field("issuer", self.issuer);
    field("invitation", self.invitation);
    field("token", self.token);
    field("expires", self.expires);
    field("version", self.version);
    field("addresses", self.addresses);
    field("cabinets", self.cabinets);
  }
};

using member_map = std::map<std::string, member_record, std::less<>>;

inline constexpr std::size_t max_members = 1024;

member_map members_in(const storage::snapshot& view);

/// It takes the place of an invitation that is still open.
result<> invite(storage::transaction& change, const std::string& name, const member_record& member);
/// Takes a hello whose secrets are digests, and returns the member's role.
result<member_role> admit(storage::transaction& change, const member_hello& hello, timestamp now);
void note_addresses(storage::transaction& change, const std::string& name,
                    const member_addresses& addresses);
result<value> remove_member(storage::transaction& change, const api_call& call,
                            const std::string& hub);
/// Pins the call's `cabinets` to the worker `name`, or without a name frees them.
result<value> pin_cabinets(storage::transaction& change, const api_call& call);

}  // namespace muster::cluster
