#include "actors/boot/rules/catalog.hpp"

#include <algorithm>

#include "actors/boot/rules/entry_changes.hpp"
#include "messages/hardware.hpp"
#include "messages/interfaces.hpp"
#include "messages/placement.hpp"

namespace muster::boot {

result<> catalog::start() {
  const auto loaded = storage::guarded([this] {
    load_plan(do_.latest());
    load_table();
    return result<>{};
  });
  if (!loaded)
    return pass(loaded);
  do_.listen([this](const auto& changes) { hear(changes); });
  const std::scoped_lock lock{backlog_mutex_};
  backlog_.everything = true;
  schedule();
  return {};
}

void catalog::when_current(reader task) {
  {
    const std::scoped_lock lock{backlog_mutex_};
    if (is_scheduled_ || is_loading_) {
      waiting_.push_back(std::move(task));
      return schedule();
    }
  }
  read(task);
}

void catalog::read(const reader& task) const {
  const std::shared_lock lock{contents_mutex_};
  task(contents_);
}

void catalog::hear(const std::vector<storage::record_change>& changes) {
  const std::scoped_lock lock{backlog_mutex_};
  for (const auto& [table, key, version] : changes) {
    if (table == inventory::table)
      backlog_.inventories.insert(key);
    else if (table == placement_record::table)
      backlog_.placements.insert(key);
    else if (table == interface_record::table)
      backlog_.interfaces.insert(key);
    else if (table == revision_record::table)
      backlog_.plan = true;
    else if (table == boot_entry::table || table == image_record::table ||
             table == group_record::table)
      backlog_.table = true;
    else
      continue;
    schedule();
  }
}

void catalog::schedule() {
  if (!std::exchange(is_scheduled_, true))
    do_.post([this] { catch_up(); });
}

void catalog::catch_up() {
  std::unique_lock lock{backlog_mutex_};
  auto work = std::exchange(backlog_, {});
  const auto waiting = std::exchange(waiting_, {});
  is_scheduled_ = false;
  is_loading_ = true;
  lock.unlock();
  const auto loaded = storage::guarded([&] {
    load(std::move(work));
    return result<>{};
  });
  if (!loaded)
    do_.warn("boot scripts and DHCP may be out of date: " + loaded.error().message);
  lock.lock();
  is_loading_ = false;
  backlog_.everything = backlog_.everything || !loaded;
  lock.unlock();
  for (const auto& task : waiting)
    read(task);
}

void catalog::load(backlog work) {
  const auto view = do_.latest();
  if (work.everything) {
    for (auto [table, keys] : {std::pair{inventory::table, &work.inventories},
                               std::pair{placement_record::table, &work.placements},
                               std::pair{interface_record::table, &work.interfaces}})
      view.scan(table, "", [into = keys](const storage::stored_version& found) {
        into->emplace(found.key);
        return true;
      });
  }
  const bool has_new_plan = work.plan || work.everything;
  if (has_new_plan && view.plan()->revision() != contents_.macs.plan().revision())
    load_plan(view);
  if (has_new_plan || work.table)
    load_table();
  if (load_macs(view, work) || has_new_plan)
    ++address_changes_;
}

void catalog::load_plan(const storage::snapshot& view) {
  auto planned = std::make_shared<const planned_macs>(view.plan());
  discovery_ranges ranges{discovery_networks_, planned->plan->content().networks};
  if (!ranges.unknown_names.empty() && ranges.unknown_names != contents_.discovery.unknown_names)
    do_.warn("[boot] discovery_networks names what the plan lacks: " +
             join(ranges.unknown_names, ", "));
  const std::scoped_lock lock{contents_mutex_};
  contents_.macs.use(std::move(planned));
  contents_.discovery = std::move(ranges);
}

void catalog::load_table() {
  auto table = std::make_shared<const storage::boot_table>(do_.latest());
  const auto is_orphan = [this](const auto& entry) {
    return level_in(entry.first) == boot_level::node &&
           contents_.macs.plan().at(target_in(entry.first)) == nullptr;
  };
  if (std::ranges::any_of(table->entries(), is_orphan)) {
    const auto followed = do_.commit_and_wait(follow_plan);
    if (!followed)
      do_.warn("boot entries could not follow the plan: " + followed.error().message);
    table = std::make_shared<const storage::boot_table>(do_.latest());
  }
  const std::scoped_lock lock{contents_mutex_};
  contents_.table.swap(table);
}

bool catalog::load_macs(const storage::snapshot& view, const backlog& work) {
  bool changed = false;
  for (const auto& xname : work.inventories) {
    const auto found = view.find(inventory::table, xname);
    auto macs = found.bytes.empty() ? std::vector<listed_mac>{}
                                    : macs_in(storage::decode_stored<inventory>(found.bytes));
    const std::scoped_lock lock{contents_mutex_};
    changed |= contents_.macs.set_listed(xname, std::move(macs), found.version);
  }
  for (const auto& xname : work.placements) {
    const auto mac =
        normalize_mac(view.get<placement_record>(xname).value_or(placement_record{}).mac);
    const std::scoped_lock lock{contents_mutex_};
    changed |= contents_.macs.set_placed(xname, mac.value_or(""));
  }
  for (const auto& mac : work.interfaces) {
    const auto stated = view.get<interface_record>(mac).value_or(interface_record{});
    const std::scoped_lock lock{contents_mutex_};
    changed |= contents_.macs.set_stated(mac, stated.owner);
  }
  return changed;
}

}  // namespace muster::boot
