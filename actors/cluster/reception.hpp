// The hub's end of its members' links: who is on each, until when, and what they ask.
#pragma once

#include "actors/cluster/replication.hpp"
#include "actors/cluster/workforce.hpp"
#include "messages/worker_pool.hpp"

namespace muster::cluster {

class reception {
 public:
  reception(hub_context& hub, const membership& self, workforce& workers, replication& standbys)
      : hub_{hub}, self_{self}, workers_{workers}, standbys_{standbys} {}

  /// `token` is the one for client.json.
  result<> listen(const endpoint& where, std::string token);
  void stop();

  void send(link_id link, const hub_says& message);
  /// Ends the links of those that are no members. `hubs` are for the grants.
  void configure(const member_map& members, std::vector<member_addresses> hubs);
  /// Ends the links that have fallen silent. Call it several times a second.
  void sweep();
  bool is_up(const std::string& name) const;

 private:
  struct guest {
    /// Empty until it is admitted.
    std::string name;
    member_role role = member_role::worker;
    instant heard;
    bool has_said_hello = false;
    member_addresses addresses;
  };

  void hear(link_id link, const std::string& bytes);
  void greet(link_id link, member_hello hello);
  void admit_as(link_id link, const std::string& name, member_role role);
  result<welcome> welcome_for(member_role role) const;
  void take_beat(link_id link, guest& from, const member_beat& beat);
  void answer(link_id link, const guest& from, const question& asked);
  reply make_checkpoint(const std::string& name, const question& asked);
  void end(link_id link, const std::string& why, bool is_final = false);

  hub_context& hub_;
  const membership& self_;
  workforce& workers_;
  replication& standbys_;
  std::string token_;
  std::atomic<mesh*> mesh_ = nullptr;

  mutable std::recursive_mutex mutex_;
  std::map<link_id, guest> guests_;
  std::vector<member_addresses> hubs_;
  /// For files.
  worker_pool clerks_{2};
};

}  // namespace muster::cluster
