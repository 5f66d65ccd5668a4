// One commit for each sweep that has found something new.
#include <algorithm>
#include <set>
#include <utility>

#include "actors/fabric/rules/commits.hpp"
#include "messages/layouts/records.hpp"
#include "storage/node_health.hpp"
#include "storage/queries/fabric_views.hpp"

namespace muster::fabric {
namespace {

using storage::transaction;

constexpr std::size_t max_reason_bytes = 256;

void put_subnet(transaction& change, const subnet& before, const subnet& after) {
  for (const auto& one : before.devices)
    if (after.find(one.id) == nullptr) {
      change.erase<device>(storage::device_key(after.name, one.id));
      change.erase<route_record>(storage::device_key(after.name, one.id));
    }
  for (const auto& one : after.devices) {
    if (const auto* was = before.find(one.id); was != nullptr && *was == one)
      continue;
    auto record = one;
    if (!one.routes.empty())
      change.put(storage::device_key(after.name, one.id),
                 route_record{std::exchange(record.routes, "")});
    change.put(storage::device_key(after.name, one.id), record);
  }
  if (after.devices.empty())
    change.erase<subnet_head>(after.name);
  else
    change.put(after.name, after.head);
}

std::vector<std::string> terms_of(const std::string& subject, std::vector<std::string> nodes) {
  nodes.push_back(subject);
  return nodes;
}

/// Returns the event that leads the others.
transaction::cause announce(transaction& change, const subnet& before, const subnet& after) {
  const bool is_new = before.devices.empty();
  const auto switches = std::ranges::count_if(after.devices, &device::is_switch);
  change.emit(after.devices.empty() ? "fabric.dropped"
              : is_new              ? "fabric.discovered"
                                    : "fabric.swept",
              after.name,
              value::object{{"switches", switches},
                            {"adapters", std::ranges::count_if(after.devices, &device::is_host)},
                            {"partial", after.head.is_partial()}});
  const auto lead = change.lead();
  if (is_new || after.devices.empty())
    return lead;
  std::size_t rerouted = 0;
  for (auto& one : changes_between(before, after)) {
    rerouted += one.type == "routes.changed" ? 1 : 0;
    if (one.type == "routes.changed")
      continue;
    std::ranges::replace(one.type, '.', '_');
    change.emit("fabric." + one.type, one.subject,
                value::object{{"subnet", after.name}, {"text", one.text}},
                terms_of(one.subject, one.nodes));
  }
  if (rerouted > 0)
    change.emit("fabric.rerouted", after.name, value::object{{"switches", rerouted}});
  return lead;
}

std::string reason_for(const finding& one) {
  auto reason = printable(fmt::format("{}: {}", name_of(one.kind), one.text));
  auto end = std::min(reason.size(), max_reason_bytes);
  while (end < reason.size() && utf8_length(std::string_view{reason}.substr(end)) == 0)
    --end;
  reason.resize(end);
  return reason;
}

class finding_book {
 public:
  finding_book(transaction& change, const sweep_outcome& swept, transaction::cause lead)
      : change_{change}, swept_{swept}, lead_{lead} {
    for (auto& one : storage::read_findings(change.whole<finding>()))
      open_.emplace(one.key(), std::move(one));
  }

  void update() {
    std::set<std::string> found;
    for (const auto& one : swept_.found)
      if (found.insert(one.key()).second)
        keep(one);
    std::erase_if(open_, [&](const auto& entry) {
      const bool is_over = entry.second.subnet == swept_.after.name && !found.contains(entry.first);
      if (is_over) {
        change_.erase<finding>(entry.first);
        tell("fabric.cleared", entry.second);
      }
      return is_over;
    });
    settle_holds();
  }

 private:
  void keep(finding one) {
    auto& known = open_[one.key()];
    one.since = known.since.value_or(swept_.now);
    // Their numbers move with every sweep.
    if (known.since && (one.kind == problem::errors || one.kind == problem::drops ||
                        one.kind == problem::flapping))
      one.text = known.text;
    if (spoils_link(one.kind))
      for (const auto& node : one.nodes)
        causes_.try_emplace(node, lead_);
    if (one == known)
      return;
    for (const auto& node : known.nodes)
      if (spoils_link(known.kind))
        causes_.try_emplace(node, lead_);
    change_.put(one.key(), one);
    tell(known.since ? "fabric.finding_changed" : "fabric.finding", one);
    known = std::move(one);
  }

  void tell(std::string_view type, const finding& one) {
    change_.follow(lead_);
    auto data = row_of(one);
    data.erase("subject");
    change_.emit(type, one.subject, data, terms_of(one.subject, one.nodes));
    const auto event = told_[one.key()] = change_.lead();
    if (spoils_link(one.kind))
      for (const auto& node : one.nodes)
        causes_[node] = event;
  }

  /// The event of a finding that was stored earlier.
  transaction::cause event_of(const finding& one) const {
    if (const auto fresh = told_.find(one.key()); fresh != told_.end())
      return fresh->second;
    const auto events = change_.unchecked().events_about(one.subject);
    for (auto seq = events.rbegin(); seq != events.rend(); ++seq)
      if (const auto event = change_.unchecked().event(*seq);
          event["type"].text() == "fabric.finding" &&
          event["data"]["kind"].text() == name_of(one.kind))
        return {*seq};
    return lead_;
  }

  void settle_holds() {
    std::map<std::string, const finding*> wanted;
    for (const auto& [key, one] : open_)
      for (const auto& node : one.nodes)
        if (swept_.places_holds && spoils_link(one.kind))
          wanted.try_emplace(node, &one);
    const bool is_in_doubt =
        std::ranges::count(swept_.found, problem::widespread, &finding::kind) > 0;
    const auto plan = causes_.empty() ? nullptr : change_.plan();
    for (const auto& [node, cause] : causes_) {
      if (plan->at(node) == nullptr)
        continue;
      const auto before = storage::health_of(change_, node);
      auto record = before;
      const auto bad = wanted.find(node);
      if (bad == wanted.end())
        record.release(hold_owner);
      else if (!is_in_doubt || record.hold_of(hold_owner) != nullptr)
        record.place({std::string{hold_owner}, health_state::admindown, reason_for(*bad->second),
                      swept_.now});
      if (record == before)
        continue;
      change_.follow(bad == wanted.end() ? cause : event_of(*bad->second));
      storage::store_health(change_, node, record);
    }
  }

  transaction& change_;
  const sweep_outcome& swept_;
  transaction::cause lead_;
  /// Of all subnets.
  std::map<std::string, finding> open_;
  std::map<std::string, transaction::cause> told_;
  /// The nodes whose hold may have to change, with the last event about each.
  std::map<std::string, transaction::cause> causes_;
};

}  // namespace

subnet without_readings(subnet net) {
  for (auto& one : net.devices)
    for (auto& own : one.ports) {
      own.counters = {};
      own.keys.reset();
    }
  return net;
}

bool record_sweep(transaction& change, const sweep_outcome& swept) {
  const auto& [before, after, found, places_holds, now] = swept;
  const bool has_changed = before.head != after.head || before.devices != after.devices;
  if (has_changed)
    put_subnet(change, before, after);
  const auto lead = has_changed ? announce(change, before, after) : transaction::cause{};
  finding_book{change, swept, lead}.update();
  change.follow(lead);
  if (has_changed || !change.has<layouts::layout_record>(layout_name)) {
    std::vector<subnet> all{after};
    for (const auto& name : storage::subnet_names(change.whole<subnet_head>()))
      if (name != after.name)
        all.push_back(storage::read_subnet(change.whole<device>(), name));
    std::ranges::sort(all, {}, &subnet::name);
    renew_layout(change, all);
  }
  return has_changed;
}

}  // namespace muster::fabric
