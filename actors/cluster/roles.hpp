// What a musterd is when it starts: the hub, a standby or a worker.
#pragma once

#include <stop_token>

#include "actors/cluster/leadership.hpp"
#include "actors/support/hosting.hpp"

namespace muster::cluster {

struct post {
  /// Nothing for a hub that is alone.
  std::optional<membership> self;
  /// For a hub with etcd.
  std::shared_ptr<leadership> lease;

  member_role role() const { return self ? self->role : member_role::hub; }
};

/// Takes the invitation if there is one, and the hub's lease if it is ours to take. It may wait for
/// that lease to run out.
result<post> find_post(const settings& config, const std::string& invitation_file,
                       const std::stop_token& stop);

/// Whether one of the standbys has been promoted past a hub with this epoch.
bool has_successor(const settings& config, const membership& self, std::uint64_t epoch);

/// They return on a stop, or with a fault that a person has to mend.
result<> run_standby(const settings& config, membership self, const std::stop_token& stop);
result<> run_worker(const settings& config, membership self, hosted_kinds kinds,
                    const std::stop_token& stop);

}  // namespace muster::cluster
