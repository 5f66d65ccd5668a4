#include "actors/cluster/roles.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>

#include "actors/cluster/hub_line.hpp"
#include "actors/support/pause.hpp"
#include "runtime/process/log.hpp"
#include "storage/replica.hpp"

namespace muster::cluster {
namespace {

constexpr std::chrono::milliseconds look_interval{100};
/// It may be starting at the same time.
constexpr std::chrono::seconds time_for_etcd{5};

/// The descriptor stays open for as long as the process runs in this role.
result<> claim_folder(const settings& config) {
  const int folder = ::open(cluster_folder(config).c_str(), O_RDONLY | O_CLOEXEC);
  if (::flock(folder, LOCK_EX | LOCK_NB) != 0)
    return fail(error_kind::conflict, "{} is in use by another musterd", config.data_dir);
  return {};
}

/// Returns whether this is to be the hub.
result<bool> contend(leadership& lease, const membership& self, const std::stop_token& stop) {
  const auto give_up = std::chrono::steady_clock::now() + time_for_etcd;
  do {
    const auto seen = lease.look();
    if (!seen && self.role == member_role::hub && std::chrono::steady_clock::now() < give_up)
      continue;
    if (!seen && self.role == member_role::hub) {
      log::warn("{}", seen.error().message);
      lease.wait_for_etcd();
    }
    if (!seen)
      return self.role == member_role::hub;
    if ((!seen->is_heir(self) && !self.takes_over) ||
        (!seen->holder.empty() && seen->holder != self.name))
      return false;
    // If the holder is ourselves, it is the lease of our last run, whose workers may still act.
    if (seen->holder.empty() && lease.take(*seen).value_or(false))
      return true;
  } while (pause(stop, look_interval));
  return fail(error_kind::unavailable, "stopped while it waited for the hub's lease");
}

result<bool> is_to_be_hub(const settings& config, post& found, const std::stop_token& stop) {
  const auto& self = *found.self;
  std::error_code ignored;
  const bool has_store = std::filesystem::exists(config.data_dir + "/store/FORMAT", ignored);
  if (!has_store && (self.role == member_role::standby || !self.hubs.empty()))
    return false;
  if (!self.lease.etcd.empty()) {
    found.lease = std::make_shared<leadership>(config, self);
    return contend(*found.lease, self, stop);
  }
  if (self.role != member_role::hub || self.hubs.empty())
    return self.role == member_role::hub || self.takes_over;
  const auto own = storage::replica::open(config.data_dir);
  return own ? result<bool>{!has_successor(config, self, own->end().epoch)} : pass(own);
}

}  // namespace

bool has_successor(const settings& config, const membership& self, std::uint64_t epoch) {
  const auto line = hub_line::open(config, self, epoch);
  return line && (*line)->welcomed().epoch > epoch;
}

result<post> find_post(const settings& config, const std::string& invitation_file,
                       const std::stop_token& stop) {
  if (const auto taken =
          invitation_file.empty() ? result<>{} : take_invitation(config, invitation_file);
      !taken)
    return pass(taken);
  const auto known = load_membership(config);
  if (!known)
    return pass(known);
  post found{*known};
  if (!found.self && config.cluster.etcd.empty())
    return found;
  auto& self = found.self ? *found.self : found.self.emplace(found_cluster(config));
  if (const auto saved = *known ? result<>{} : save(config, self); !saved)
    return pass(saved);
  if (const auto claimed = claim_folder(config); !claimed)
    return pass(claimed);
  std::error_code ignored;
  std::filesystem::remove(config.data_dir + "/client.json", ignored);
  if (self.role == member_role::worker)
    return found;
  const auto leads = is_to_be_hub(config, found, stop);
  if (!leads)
    return pass(leads);
  if (*leads && self.role != member_role::hub) {
    log::warn("{} takes over as the hub", self.name);
    auto own = storage::replica::open(config.data_dir);
    if (const auto raised = own ? own->raise_epoch() : pass(own); !raised)
      return pass(raised);
  }
  if (!*leads)
    found.lease.reset();
  self.role = *leads ? member_role::hub : member_role::standby;
  self.takes_over = false;
  const auto saved = save(config, self);
  return saved ? result<post>{std::move(found)} : pass(saved);
}

}  // namespace muster::cluster
