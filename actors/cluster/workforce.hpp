// The hub's use of its workers: it spreads the cabinets, and sends each actor, call and agent's
// order to where it belongs.
#pragma once

#include "actors/cluster/rules/assignments.hpp"
#include "actors/cluster/rules/call_book.hpp"
#include "actors/cluster/rules/members.hpp"
#include "actors/support/subsystem.hpp"
#include "runtime/cluster/mesh.hpp"

namespace muster::cluster {

/// Any thread may call it.
class workforce {
 public:
  using sender = std::function<void(link_id, const hub_says&)>;

  /// It sets the functions of the context through which other subsystems reach workers.
  workforce(hub_context& hub, sender send);

  /// Calls and controllers' actors wait until `release`, or until all the workers that are expected
  /// have come.
  void hold_for(std::set<std::string> workers);
  void release();
  bool expects_workers() const;

  /// `hubs` are the agents' addresses of the hub and the standbys.
  void configure(const member_map& members, std::vector<std::string> hubs);
  void keys_changed(const std::vector<std::string>& nodes);
  void images_changed(sequence version);
  sequence images() const;

  /// The first beat puts the worker to work.
  void beat(const std::string& name, link_id link, const member_beat& said);
  void hear(const std::string& name, member_message message);
  void lose(const std::string& name);
  /// Adds `cabinets`, `actors`, `calls` and `agents` to a row of the status.
  void describe(const std::string& name, value& row) const;

 private:
  struct worker {
    link_id link = 0;
    member_beat last;
    call_book calls;
  };

  void delegate(open_call open);
  posts present_posts();
  bool is_in_force(std::string_view cabinet, std::uint64_t generation) const;
  remote_actor host(const actor_order& order, remote_handlers handlers) const;
  std::vector<outgoing_frame> relay(std::vector<outgoing_frame> frames);
  std::vector<std::string> agent_addresses(std::string_view node) const;
  std::string image_origin(std::string_view node) const;
  /// With the lock held.
  bool follow(const storage::plan_index& plan);
  void rebalance();
  void tell_watchers() const;
  void tell_health(link_arrival news) const;

  hub_context& hub_;
  sender send_;
  mutable std::mutex mutex_;
  std::map<std::string, worker, std::less<>> workers_;
  assignments posts_;
  std::set<std::string> cabinets_;
  std::uint64_t plan_revision_ = 0;
  assignments::name_map pins_;
  std::vector<std::string> hubs_;
  std::set<std::string> expected_;
  bool is_released_ = false;
  std::vector<open_call> held_;
  const sequence started_at_ = hub_.store.latest().seq();
  sequence images_ = 1;
};

}  // namespace muster::cluster
