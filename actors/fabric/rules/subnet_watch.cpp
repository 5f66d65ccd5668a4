#include "actors/fabric/rules/subnet_watch.hpp"

#include <algorithm>

#include "actors/fabric/rules/commits.hpp"
#include "messages/fabric/checks.hpp"
#include "messages/hardware.hpp"
#include "messages/health.hpp"
#include "messages/host_adapters.hpp"
#include "messages/nodeset.hpp"
#include "storage/queries/fabric_views.hpp"
#include "storage/store.hpp"

namespace muster::fabric {
namespace {

/// OpenSM's own light sweep comes this often.
constexpr std::chrono::microseconds settling_time = std::chrono::seconds{10};
constexpr std::uint64_t max_managers = 10'000;

/// An entry that is no nodeset is a description, or a GUID.
std::vector<std::string> spelled_out(const std::vector<std::string>& entries) {
  auto names = entries;
  for (const auto& entry : entries)
    if (const auto set = nodeset::parse(entry);
        set && entry.contains('[') && set->size() <= max_managers)
      set->for_each([&](std::string_view name) { names.emplace_back(name); });
  return names;
}

bool rests_on_counters(const finding& one) {
  return one.kind == problem::errors || one.kind == problem::drops || one.kind == problem::flapping;
}

}  // namespace

subnet_watch::subnet_watch(const fabric_settings& config, std::string name, instant now)
    : config_{config},
      name_{std::move(name)},
      managers_{spelled_out(config.managers)},
      started_{now},
      settling_{std::min(config.interval, settling_time)} {}

void subnet_watch::hear(const std::vector<storage::record_change>& changes) {
  for (const auto& [table, key, version] : changes)
    if (table == location::table || table == inventory::table || table == host_adapters::table)
      are_ties_stale_ = true;
    else if (misses_links_ && (table == node_record::table || table == agent_record::table))
      has_node_news_ = true;
}

instant subnet_watch::next_sweep(instant now) const {
  const instant due = now + config_.interval;
  return lookouts_.empty() ? due : std::min(due, heavy_due_);
}

bool subnet_watch::needs_heavy_sweep(instant now) const {
  return lookouts_.empty() || are_ties_stale_ || has_node_news_ || now >= heavy_due_;
}

void subnet_watch::lose_sight() {
  lookouts_.clear();
  has_node_news_ = false;
}

void subnet_watch::renew_ties(const storage::store& store) {
  if (are_ties_stale_.exchange(false))
    owners_ = guid_owners{store.latest()};
}

subnet subnet_watch::absorb(subnet scan, forgetting forgets, const name_map& names,
                            const storage::snapshot& view, timestamp now) {
  if (!known_) {
    inherited_ = storage::read_findings(view);
    std::erase_if(inherited_,
                  [&](auto& one) { return one.subnet != name_ || !rests_on_counters(one); });
    known_ = storage::read_subnet(view, name_);
  }
  if (forgets == forgetting::all)
    inherited_.clear();
  auto net = merge_scan(forgets == forgetting::all ? subnet{name_} : *known_, std::move(scan));
  if (forgets != forgetting::nothing)
    forget_missing(net);
  name_devices(net, names);
  owners_.tie(net, *view.plan());
  mark_roots(net, config_.roots);
  follow_master(net, managers_, now, config_.window);
  return net;
}

judged_subnet subnet_watch::judge(const subnet& net, const storage::snapshot& view,
                                  const link_judge& judge_links, instant now) {
  const graph whole{net};
  const expectations wanted{
      view.get<cable_plan>(name_).value_or(cable_plan{}).cables, managers_,
      storage::read_partitions(view),
      [&](const std::string& node) { return storage::is_switched_off(view, node); },
      [plan = view.plan()](const std::string& host) -> std::string {
        const auto* place = node_named(*plan, host);
        return place == nullptr ? "" : place->xname;
      }};
  auto found = check_subnet(whole, wanted);
  for (const auto& verdict : judge_links(readings_of(whole, wanted.is_off), now)) {
    found.push_back(finding_of(whole, verdict));
    found.back().subnet = net.name;
  }
  if (now - started_ < config_.window)
    found.insert(found.end(), inherited_.begin(), inherited_.end());
  const auto is_ignored = [&](const finding& one) {
    return std::ranges::any_of(config_.ignore,
                               [&](auto& kind) { return parse_enum<problem>(kind) == one.kind; });
  };
  std::erase_if(found, is_ignored);
  settling_.filter(found, storage::read_findings(view), now);
  if (const auto doubt = widespread_fault(net, found); doubt && !is_ignored(*doubt))
    found.push_back(*doubt);
  return {without_readings(net), std::move(found)};
}

bool subnet_watch::record(storage::transaction& change, const judged_subnet& swept,
                          timestamp now) const {
  return record_sweep(change, {*known_, swept.net, swept.found, config_.holds, now});
}

void subnet_watch::remember(judged_subnet swept, bool has_changed, std::vector<lookout> lookouts,
                            instant now) {
  // The manager answers a change with new routes, which no light sweep sees.
  const bool is_unrouted = std::ranges::any_of(swept.found, [](const finding& one) {
    return one.kind == problem::unreachable || one.kind == problem::partial ||
           one.kind == problem::partition;
  });
  heavy_due_ =
      now + (has_changed || settling_.is_waiting() ? std::min(config_.interval, settling_time)
             : is_unrouted ? std::min(config_.interval, config_.heavy_interval)
                           : config_.heavy_interval);
  misses_links_ = std::ranges::count(swept.found, problem::missing, &finding::kind) > 0 ||
                  std::ranges::any_of(swept.net.devices, [](const device& one) {
                    return std::ranges::any_of(one.ports, &port::missing);
                  });
  known_ = std::move(swept.net);
  lookouts_ = std::move(lookouts);
}

}  // namespace muster::fabric
