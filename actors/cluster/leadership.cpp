#include "actors/cluster/leadership.hpp"

#include <algorithm>

#include "actors/support/pause.hpp"
#include "messages/authority.hpp"
#include "runtime/process/log.hpp"

namespace muster::cluster {
namespace {

constexpr std::chrono::milliseconds retry_pause{200};
constexpr std::chrono::seconds reminder_interval{30};

}  // namespace

bool seat::is_heir(const membership& self) const {
  return heirs_revision == 0 ? self.role == member_role::hub
                             : std::ranges::count(heirs, self.name) > 0;
}

leadership::leadership(const settings& config, const membership& self)
    : name_{self.name},
      hub_key_{fmt::format("/muster/{}/hub", self.cluster)},
      heirs_key_{fmt::format("/muster/{}/in-step", self.cluster)},
      length_{std::chrono::seconds{self.lease.seconds}},
      etcd_{self.lease.etcd, config.cluster.etcd_ca_file, length_ / 4} {}

leadership::~leadership() {
  keeper_ = {};
  if (lease_.empty())
    return;
  authority::give_up();
  std::ignore = etcd_.revoke(lease_);
}

result<seat> leadership::look() const {
  const auto found = etcd_.read({hub_key_, heirs_key_});
  if (!found)
    return pass(found);
  const auto heirs = split(found->at(1).content, ' ');
  return seat{found->at(0).content, {heirs.begin(), heirs.end()}, found->at(1).revision};
}

result<bool> leadership::take(const seat& seen) {
  const auto asked = authority::now();
  const auto lease = etcd_.grant(std::chrono::duration_cast<std::chrono::seconds>(length_));
  // No standby is known to have what this store holds.
  const auto taken = lease ? etcd_.write({{hub_key_, 0}, {heirs_key_, seen.heirs_revision}},
                                         {{hub_key_, name_, *lease}, {heirs_key_, name_}})
                           : pass(lease);
  if (!taken || !*taken)
    return taken;
  const auto written = etcd_.read({hub_key_});
  if (!written || written->at(0).content != name_)
    return written ? result<bool>{false} : pass(written);
  lease_ = *lease;
  revision_ = written->at(0).revision;
  authority::extend_until(asked + length_ * 4 / 5);
  keeper_ = std::jthread{std::bind_front(&leadership::keep, this)};
  return true;
}

void leadership::wait_for_etcd() {
  authority::give_up();
  note("etcd was out of reach when the hub started");
  keeper_ = std::jthread{std::bind_front(&leadership::keep, this)};
}

/// An etcd member that has lost its quorum may still renew a lease, but cannot answer a read.
result<> leadership::renew() {
  const auto asked = authority::now();
  const auto renewed = etcd_.renew(lease_);
  const auto found = renewed ? etcd_.read({hub_key_}) : pass(renewed);
  if (!found)
    return pass(found);
  if (!*renewed || found->at(0).revision != revision_)
    authority::give_up();
  authority::extend_until(asked + length_ * 4 / 5);
  return {};
}

void leadership::keep(const std::stop_token& stop) {
  for (auto rest = length_ / 8; pause(stop, rest) && authority::holds();) {
    const auto renewed = renew();
    note(renewed ? "" : renewed.error().message);
    rest = renewed ? length_ / 8 : retry_pause;
  }
  for (instant reminder; !stop.stop_requested(); pause(stop, retry_pause)) {
    const auto seen = look();
    if (seen) {
      std::ignore = lease_.empty() ? result<>{} : etcd_.revoke(lease_);
      restart("the hub's lease has run out, and etcd answers");
    }
    note(seen.error().message);
    if (const auto now = std::chrono::steady_clock::now(); now >= reminder) {
      log::warn("NO LEASE: this hub only answers reads and serves boot files, until etcd is back");
      reminder = now + reminder_interval;
    }
  }
}

/// A write that got no answer may still land. Each is made over the revision before it, so none can
/// land after a later one.
result<> leadership::record_heirs(std::vector<std::string> standbys) {
  standbys.insert(standbys.begin(), name_);
  for (; authority::holds(); pause({}, retry_pause)) {
    const auto seen = look();
    if (seen && etcd_
                    .write({{hub_key_, revision_}, {heirs_key_, seen->heirs_revision}},
                           {{heirs_key_, join(standbys, " ")}})
                    .value_or(false))
      return {};
  }
  return fail(error_kind::unavailable, "the hub has lost its lease");
}

void leadership::note(const std::string& fault) {
  const std::scoped_lock lock{mutex_};
  if (fault.empty() != fault_.empty())
    log::warn("{}", fault.empty() ? "etcd answers again" : fault);
  fault_ = fault;
}

std::string leadership::fault() const {
  const std::scoped_lock lock{mutex_};
  return fault_;
}

}  // namespace muster::cluster
