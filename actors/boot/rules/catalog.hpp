// What the boot service and DHCP know, in memory, following the journal on a thread that it is
// lent. Invariant: a task given to `when_current` sees every commit that was acknowledged before.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "actors/boot/rules/mac_index.hpp"
#include "actors/boot/rules/scripts.hpp"
#include "storage/writer.hpp"

namespace muster::boot {

class catalog_effects {
 public:
  using listener = std::function<void(const std::vector<storage::record_change>&)>;

  virtual ~catalog_effects() = default;
  virtual storage::snapshot latest() const = 0;
  /// It is told of each commit before that is acknowledged.
  virtual void listen(listener hear) = 0;
  /// To the catalog's thread.
  virtual void post(std::function<void()> task) = 0;
  virtual result<> commit_and_wait(std::function<void(storage::transaction&)> decide) = 0;
  virtual void warn(const std::string& text) = 0;
};

class catalog {
 public:
  struct contents {
    std::shared_ptr<const storage::boot_table> table;
    mac_index macs;
    discovery_ranges discovery;
  };
  using reader = std::function<void(const contents&)>;

  catalog(catalog_effects& effects, std::vector<std::string> discovery_networks)
      : do_{effects}, discovery_networks_{std::move(discovery_networks)} {}

  /// Inventories are read afterwards, so that a large store does not hold up the hub's start.
  result<> start();

  /// Runs the task at once, or on the catalog's thread after it has caught up. The queue's bound is
  /// that of its callers: a connection has one request outstanding.
  void when_current(reader task);
  void read(const reader& task) const;
  /// Counts the changes to the plan and to MACs. It is 0 until everything has been read once.
  std::uint64_t address_changes() const { return address_changes_; }

 private:
  struct backlog {
    bool everything = false;
    bool plan = false;
    bool table = false;
    std::set<std::string> inventories;
    std::set<std::string> placements;
    std::set<std::string> interfaces;
  };

  void hear(const std::vector<storage::record_change>& changes);
  /// With `backlog_mutex_` held.
  void schedule();
  void catch_up();
  void load(backlog work);
  void load_plan(const storage::snapshot& view);
  void load_table();
  bool load_macs(const storage::snapshot& view, const backlog& work);

  catalog_effects& do_;
  std::vector<std::string> discovery_networks_;

  mutable std::shared_mutex contents_mutex_;
  contents contents_;
  std::atomic<std::uint64_t> address_changes_ = 0;

  std::mutex backlog_mutex_;
  backlog backlog_;
  std::vector<reader> waiting_;
  bool is_scheduled_ = false;
  bool is_loading_ = false;
};

}  // namespace muster::boot
