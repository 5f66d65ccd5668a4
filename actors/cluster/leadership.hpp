// The hub's lease in etcd, and etcd's list of who may take it next.
//
// Invariant: the process's authority ends a fifth of the lease before the lease can, counted from
// when a renewal was sent, and nobody takes the lease who is not on the list.
#pragma once

#include <mutex>
#include <thread>

#include "actors/cluster/membership.hpp"
#include "runtime/cluster/etcd.hpp"

namespace muster::cluster {

struct seat {
  /// Empty while it is vacant.
  std::string holder;
  /// The last hub, and the standbys that have all that it has acknowledged.
  std::vector<std::string> heirs;
  std::int64_t heirs_revision = 0;

  bool is_heir(const membership& self) const;
};

class leadership {
 public:
  leadership(const settings& config, const membership& self);
  /// Gives up the lease, so that a standby need not wait for it to run out.
  ~leadership();

  result<seat> look() const;
  /// For a seat that was seen vacant. Returns false if another was quicker.
  result<bool> take(const seat& seen);
  /// For a hub that starts without etcd: it only reads, and starts anew once etcd is back.
  void wait_for_etcd();

  /// It tries until it has succeeded, or the lease is lost.
  result<> record_heirs(std::vector<std::string> standbys);
  /// Empty while all is well.
  std::string fault() const;

 private:
  result<> renew();
  void keep(const std::stop_token& stop);
  void note(const std::string& fault);

  std::string name_;
  std::string hub_key_;
  std::string heirs_key_;
  std::chrono::milliseconds length_;
  etcd etcd_;
  std::string lease_;
  /// Of the hub's key as we have written it.
  std::int64_t revision_ = 0;
  mutable std::mutex mutex_;
  std::string fault_;
  std::jthread keeper_;
};

}  // namespace muster::cluster
