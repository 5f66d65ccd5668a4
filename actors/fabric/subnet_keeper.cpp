#include "actors/fabric/subnet_keeper.hpp"

#include <algorithm>
#include <utility>

#include "actors/fabric/programs.hpp"
#include "actors/fabric/rules/commits.hpp"
#include "messages/event.hpp"
#include "messages/fabric/checks.hpp"
#include "messages/health.hpp"
#include "messages/host_adapters.hpp"
#include "messages/nodeset.hpp"
#include "storage/queries/fabric_views.hpp"

namespace muster::fabric {
namespace {

using clock = std::chrono::steady_clock;
using forgetting = sweep_wish::forgetting;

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

/// One that is removed counts while OpenSM's file still has it. Those of another store do not.
bool has_partitions(const subnet_settings& where, const storage::snapshot& view) {
  if (!storage::read_partitions(view).empty())
    return true;
  if (where.reload.empty() && where.pid_file.empty())
    return false;
  const auto file = load_partition_file(where);
  return file && std::ranges::any_of(file->ours, [&](const std::string& name) {
           return view.find(partition::table, name).version != 0;
         });
}

void warn_once(std::string& last, const std::string& fault) {
  if (std::exchange(last, fault) != fault && !fault.empty())
    log::warn("fabric: {}", fault);
}

}  // namespace

subnet_keeper::subnet_keeper(hub_context& hub, subnet_settings where)
    : hub_{hub},
      config_{hub.config.fabric},
      where_{std::move(where)},
      managers_{spelled_out(config_.managers)},
      settling_{std::min(config_.interval, settling_time)} {}

void subnet_keeper::start() {
  thread_ = std::jthread{std::bind_front(&subnet_keeper::run, this)};
}

void subnet_keeper::stop() {
  thread_ = {};
  const std::scoped_lock lock{mutex_};
  is_stopped_ = true;
  if (request_)
    std::exchange(request_, {})
        ->promise.set_value(fail(error_kind::unavailable, "the hub is stopping"));
}

std::shared_future<swept_subnet> subnet_keeper::sweep(sweep_wish wish) {
  const std::scoped_lock lock{mutex_};
  if (is_stopped_) {
    request refused;
    refused.promise.set_value(fail(error_kind::unavailable, "the hub is stopping"));
    return refused.answer;
  }
  if (!request_)
    request_.emplace(request{});
  request_->wish = {std::max(request_->wish.forgets, wish.forgets),
                    request_->wish.keeps_partitions || wish.keeps_partitions};
  asked_.notify_all();
  return request_->answer;
}

void subnet_keeper::hear(const std::vector<storage::record_change>& changes) {
  for (const auto& [table, key, version] : changes)
    if (table == location::table || table == inventory::table || table == host_adapters::table)
      are_ties_stale_ = true;
    else if (misses_links_ && (table == node_record::table || table == agent_record::table))
      has_node_news_ = true;
}

value subnet_keeper::status() const {
  const std::scoped_lock lock{mutex_};
  return value::object{{"name", where_.name},
                       {"available", has_adapter_.load()},
                       {"partial", is_partial_.load()},
                       {"last_light_seconds", light_seconds_},
                       {"last_heavy_seconds", heavy_seconds_},
                       {"sweeps", sweeps_},
                       {"failed_sweeps", failures_},
                       {"swept", last_good_ ? muster::to_string(*last_good_) : value{}},
                       {"fault", storage::or_null(fault_)}};
}

void subnet_keeper::run(const std::stop_token& stop) {
  switches_ = std::make_unique<switch_actors>(hub_.actors, config_);
  for (auto due = clock::now(); !stop.stop_requested();) {
    std::unique_lock lock{mutex_};
    asked_.wait_until(lock, stop, due, [&] { return request_.has_value(); });
    if (stop.stop_requested())
      break;
    auto asked = std::exchange(request_, {});
    lock.unlock();
    if (asked || lookouts_.empty() || are_ties_stale_ || has_node_news_ ||
        clock::now() >= heavy_due_ || has_changed(stop)) {
      const auto began = clock::now();
      const auto swept =
          storage::guarded([&] { return sweep_heavily(asked ? asked->wish : sweep_wish{}, stop); });
      if (!stop.stop_requested())
        note_sweep(heavy_seconds_, began, swept ? "" : swept.error().message);
      if (asked)
        asked->promise.set_value(swept);
    }
    due = clock::now() + config_.interval;
    due = lookouts_.empty() ? due : std::min(due, heavy_due_);
  }
  switches_.reset();
}

bool subnet_keeper::has_changed(const std::stop_token& stop) {
  const auto began = clock::now();
  const auto report =
      run_sweep(where_, {where_.device, where_.port, lookouts_}, config_.timeout, stop);
  if (!stop.stop_requested())
    note_sweep(light_seconds_, began, report.fault);
  if (!report.fault.empty())
    lookouts_.clear();
  return report.has_changed;
}

swept_subnet subnet_keeper::sweep_heavily(sweep_wish wish, const std::stop_token& stop) {
  lookouts_.clear();
  has_node_news_ = false;
  const bool keeps_partitions = wish.keeps_partitions || !partitions_fault_.empty() ||
                                has_partitions(where_, hub_.store.latest());
  auto report =
      run_sweep(where_, {where_.device, where_.port, {}, keeps_partitions}, config_.timeout, stop);
  has_adapter_ = !report.has_no_adapter || known_.has_value();
  if (!report.fault.empty())
    return fail(error_kind::unavailable, "{}", report.fault);
  const bool renews_ties = are_ties_stale_.exchange(false);
  const auto view = hub_.store.latest();
  if (renews_ties)
    owners_ = guid_owners{view};
  const auto net = std::make_shared<const subnet>(absorb(std::move(report.found), wish, view));
  const auto found = judge(*net, view);
  auto stored = without_readings(*net);
  const auto changed =
      hub_.journal.update_and_wait<bool>(std::string{by_the_hub}, [&](auto& change) {
        return record_sweep(change, {*known_, stored, found, config_.holds, storage::wall_clock()});
      });
  if (!changed)
    return pass(changed);
  // The manager answers a change with new routes, which no light sweep sees.
  const bool is_unrouted = std::ranges::any_of(found, [](const finding& one) {
    return one.kind == problem::unreachable || one.kind == problem::partial ||
           one.kind == problem::partition;
  });
  heavy_due_ =
      clock::now() + (*changed || settling_.is_waiting() ? std::min(config_.interval, settling_time)
                      : is_unrouted ? std::min(config_.interval, config_.heavy_interval)
                                    : config_.heavy_interval);
  misses_links_ = std::ranges::count(found, problem::missing, &finding::kind) > 0 ||
                  std::ranges::any_of(stored.devices, [](const device& one) {
                    return std::ranges::any_of(one.ports, &port::missing);
                  });
  known_ = std::move(stored);
  lookouts_ = std::move(report.lookouts);
  is_partial_ = net->head.is_partial();
  const auto kept = keeps_partitions ? keep_partitions(*net, view, stop) : result<>{};
  warn_once(partitions_fault_, kept ? "" : kept.error().message);
  return kept || !wish.keeps_partitions ? swept_subnet{net} : pass(kept);
}

subnet subnet_keeper::absorb(subnet scan, sweep_wish wish, const storage::snapshot& view) {
  if (!known_) {
    inherited_ = storage::read_findings(view);
    std::erase_if(inherited_,
                  [&](auto& one) { return one.subnet != where_.name || !rests_on_counters(one); });
    known_ = storage::read_subnet(view, where_.name);
  }
  if (wish.forgets == forgetting::all) {
    inherited_.clear();
    switches_ = std::make_unique<switch_actors>(hub_.actors, config_);
  }
  auto net =
      merge_scan(wish.forgets == forgetting::all ? subnet{where_.name} : *known_, std::move(scan));
  if (wish.forgets != forgetting::nothing)
    forget_missing(net);
  if (!config_.node_name_map.empty()) {
    const auto text = read_capture(config_.node_name_map);
    auto names = text ? read_name_map(*text, config_.node_name_map) : pass(text);
    warn_once(names_fault_, names ? "" : names.error().message + "; the names stay as they were");
    names_ = std::move(names).value_or(names_);
  }
  name_devices(net, names_);
  owners_.tie(net, *view.plan());
  mark_roots(net, config_.roots);
  follow_master(net, managers_, storage::wall_clock(), config_.window);
  return net;
}

findings subnet_keeper::judge(const subnet& net, const storage::snapshot& view) {
  const graph whole{net};
  const auto now = clock::now();
  const expectations wanted{
      view.get<cable_plan>(where_.name).value_or(cable_plan{}).cables, managers_,
      storage::read_partitions(view),
      [&](const std::string& node) { return storage::is_switched_off(view, node); },
      [plan = view.plan()](const std::string& host) -> std::string {
        const auto* place = node_named(*plan, host);
        return place == nullptr ? "" : place->xname;
      }};
  auto found = check_subnet(whole, wanted);
  for (const auto& verdict : switches_->judge(readings_of(whole, wanted.is_off), now)) {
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
  return found;
}

/// At every heavy sweep, so that a replaced adapter takes the place of the old one.
result<> subnet_keeper::keep_partitions(const subnet& net, const storage::snapshot& view,
                                        const std::stop_token& stop) {
  const auto is_new = save_partitions(where_, storage::read_partitions(view), net);
  if (!is_new)
    return pass(is_new);
  owes_reload_ |= *is_new;
  auto reloaded = owes_reload_ ? reload_manager(where_, stop) : result<>{};
  owes_reload_ = !reloaded;
  return reloaded;
}

void subnet_keeper::note_sweep(std::optional<double>& seconds, instant began,
                               const std::string& fault) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(fault_, fault) != fault) {
    if (!has_adapter_)
      log::info("{}, so no fabric is watched", fault);
    else if (fault.empty())
      log::info("the subnet {} is swept again", where_.name);
    else
      log::warn("cannot sweep the subnet {}: {}", where_.name, fault);
  }
  sweeps_ += has_adapter_ ? 1 : 0;
  failures_ += has_adapter_ && !fault.empty() ? 1 : 0;
  if (fault.empty()) {
    seconds = std::chrono::duration<double>{clock::now() - began}.count();
    last_good_ = storage::wall_clock();
  }
}

}  // namespace muster::fabric
