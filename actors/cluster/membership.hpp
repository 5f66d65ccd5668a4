// What a machine knows of its own place in the cluster. It is kept in DIR/cluster, beside its keys.
#pragma once

#include "actors/cluster/rules/protocol.hpp"
#include "config/settings.hpp"
#include "runtime/http/tls.hpp"

namespace muster::cluster {

struct membership {
  /// Names the cluster in etcd.
  std::string cluster;
  std::string name;
  member_role role = member_role::worker;
  std::string invitation;
  std::string token;
  /// A hub has taken its invitation.
  bool has_joined = false;
  /// HOST:PORT of the hub and the standbys.
  std::vector<std::string> hubs;
  lease_terms lease;
  /// It becomes the hub at its next start, and its store still has the old hub's epoch.
  bool takes_over = false;

  static void fields(auto& self, auto&& field) {
    field("cluster", self.cluster);
    field("name", self.name);
    field("role", self.role);
    field("invitation", self.invitation);
    field("token", self.token);
    field("has_joined", self.has_joined);
    field("hubs", self.hubs);
    field("lease", self.lease);
    field("takes_over", self.takes_over);
  }
};

/// The file that `musterd --join` takes.
struct invitation {
  membership member;
  timestamp expires;
  std::string authority;
  std::string certificate;
  std::string key;

  static void fields(auto& self, auto&& field) {
    field("member", self.member);
    field("expires", self.expires);
    field("authority", self.authority);
    field("certificate", self.certificate);
    field("key", self.key);
  }
};

std::string cluster_folder(const settings& config);

/// Nothing for a hub that is alone.
result<std::optional<membership>> load_membership(const settings& config);
result<> save(const settings& config, const membership& self);
result<> save_keys(const settings& config, const http::tls_identity& own,
                   const std::string& trusted);
/// Does nothing for the invitation that this directory has taken already.
result<> take_invitation(const settings& config, const std::string& file);
membership found_cluster(const settings& config);

/// HOST:PORT for others to use, for one of our listeners.
std::string reachable(const settings& config, endpoint listener);
/// Picks and keeps the ports that this machine has as the hub.
result<member_addresses> reserve_hub_addresses(const settings& config);
/// The URLs and pins that client.json lists.
value describe_hubs(const std::vector<member_addresses>& hubs);
result<> write_client_file(const settings& config, const value& info);

/// Begins this program anew in the same process, as after a crash. Every change of role goes this
/// way, so that nothing which the old role had begun can go on.
[[noreturn]] void restart(std::string_view why);

}  // namespace muster::cluster
