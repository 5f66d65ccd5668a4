#include "actors/incidents/rules/casebook.hpp"

#include <algorithm>

#include "messages/hardware.hpp"
#include "messages/nodeset.hpp"
#include "storage/failures.hpp"
#include "storage/repair_queue.hpp"

namespace muster::incidents {
namespace {

using storage::number_key;
using storage::transaction;

std::vector<std::string> nodes_of(const incident_record& incident) {
  std::vector<std::string> nodes;
  nodeset::parse(incident.nodes).value_or(nodeset{}).for_each([&](std::string_view node) {
    nodes.emplace_back(node);
  });
  return nodes;
}

/// `about` are the nodes in whose history the event shows.
void store(transaction& change, std::uint64_t number, const incident_record& incident,
           std::string_view verb, std::vector<std::string> about) {
  const auto key = number_key(number);
  change.put(key, incident);
  incident.is_open() ? change.put(key, open_incident{incident.suspends_reboots})
                     : change.erase<open_incident>(key);
  about.push_back(fmt::format("incident:{}", number));
  change.emit(fmt::format("incident.{}", verb), std::to_string(number),
              value::object{{"incident", number},
                            {"cause", to_string(incident.cause)},
                            {"nodes", incident.nodes},
                            {"suspends_reboots", incident.is_open() && incident.suspends_reboots},
                            {"note", incident.note}},
              std::move(about));
}

void end(transaction& change, std::uint64_t number, incident_record incident,
         incident_status status, timestamp now) {
  incident.status = status;
  incident.ended = now;
  store(change, number, incident, name_of(status), nodes_of(incident));
}

class reviewer {
 public:
  reviewer(transaction& change, const grouping_terms& terms, timestamp now)
      : change_{change}, terms_{terms}, now_{now} {}

  std::set<std::string> nodes_in(const agenda& due) const {
    std::set<std::string> nodes;
    const auto add = [&](std::string_view xname) {
      for (const auto& place : plan_->within(xname))
        if (storage::is_node(place))
          nodes.insert(place.xname);
    };
    std::ranges::for_each(due.places, add);
    if (!due.everywhere)
      return nodes;
    view_.each<failure_record>([&](std::string_view node, const failure_record& known) {
      if (!known.has_ended)
        nodes.emplace(node);
    });
    view_.each<health_record>([&](std::string_view node, const auto&) { add(node); });
    view_.each<agent_record>([&](std::string_view node, const agent_record& agent) {
      if (agent.presence == state::standby)
        add(node);
    });
    view_.each<controller_record>([&](std::string_view xname, const controller_record& one) {
      if (one.status == reach::unreachable)
        add(xname);
    });
    return nodes;
  }

  /// Returns whether the node has a failure that has begun or changed.
  bool look_at(const std::string& node) {
    const bool is_planned = plan_->at(node) != nullptr;
    const auto found = is_planned ? storage::trouble_of(view_, node) : std::nullopt;
    auto known = change_.get<failure_record>(node).value_or(failure_record{.has_ended = true});
    if (found && (known.has_ended || found->sign > known.sign)) {
      const auto* type = known.has_ended ? "failure.began" : "failure.changed";
      // A controller that has long been silent says nothing about when the node itself fell sick.
      if (known.has_ended ||
          (known.sign == symptom::unreachable && known.since + terms_.window < now_))
        known = {.since = now_};
      known.sign = found->sign;
      known.detail = found->detail;
      change_.put(node, known);
      change_.follow({found->cause});
      change_.emit(type, node,
                   value::object{{"symptom", name_of(known.sign)}, {"detail", known.detail}});
      last_failure_ = change_.lead();
      return true;
    }
    if (!found && !known.has_ended && !(is_planned && is_in_repair(node))) {
      known.has_ended = true;
      change_.put(node, known);
      change_.follow({});
      change_.emit("failure.ended", node, {});
      shrunk_.insert(known.incident);
    }
    return false;
  }

  /// Leaves in `recent` only what may still join an incident.
  void regroup(recent_failures& recent, census& traits) {
    std::map<std::uint64_t, incident_record> growing;
    change_.whole<open_incident>().each<open_incident>([&](std::string_view key, const auto&) {
      if (auto incident = change_.get<incident_record>(key).value();
          incident.last_failure + terms_.window >= now_)
        growing.emplace(storage::number_of_key(key), std::move(incident));
    });
    for (const auto& [number, incident] : growing)
      for (auto& node : nodes_of(incident))
        recent.insert(std::move(node));
    std::vector<failure> pool;
    std::erase_if(recent, [&](const std::string& node) {
      const auto known = change_.get<failure_record>(node);
      const auto* place = plan_->at(node);
      const bool counts =
          known && place != nullptr &&
          (known->incident == 0 ? !known->has_ended && known->since + terms_.window >= now_
                                : growing.contains(known->incident));
      if (counts)
        pool.push_back({id_of(*plan_, *place), known->since, known->sign, known->incident});
      return !counts;
    });
    if (pool.size() < min_failures)
      return;
    std::set<node_id> grouped;
    for (const auto& found : explain(pool, traits.field_for(view_, pool))) {
      const auto earlier = growing.extract(found.incident);
      record(found, earlier ? std::optional{earlier.mapped()} : std::nullopt);
      for (const auto& one : found.failures)
        grouped.insert(one.node);
    }
    for (const auto& [number, incident] : growing)
      end(change_, number, incident, incident_status::merged, now_);
    for (const auto& one : pool)
      if (one.incident != 0 && !grouped.contains(one.node))
        assign(one, 0);
  }

  void end_recovered() {
    change_.follow({});
    for (const auto number : shrunk_) {
      const auto incident = change_.get<incident_record>(number_key(number));
      const auto still_fails = [&](const std::string& node) {
        const auto known = change_.get<failure_record>(node);
        return known && !known->has_ended && known->incident == number;
      };
      if (incident && incident->is_open() && std::ranges::none_of(nodes_of(*incident), still_fails))
        end(change_, number, *incident, incident_status::recovered, now_);
    }
  }

 private:
  /// A failure lasts through its reboots, until the hub lets the node go.
  bool is_in_repair(const std::string& node) const {
    const auto health = view_.get<health_record>(node).value_or(health_record{});
    return std::ranges::any_of(health.holds, &node_hold::is_automatic);
  }

  const std::string& assign(const failure& one, std::uint64_t incident) {
    const auto& node = plan_->content().locations[one.node].xname;
    auto known = change_.get<failure_record>(node).value();
    known.incident = incident;
    change_.put(node, known);
    return node;
  }

  void record(const group& found, const std::optional<incident_record>& before) {
    const auto number =
        before ? found.incident : storage::next_number(change_, incident_record::table);
    auto incident = before.value_or(incident_record{});
    std::vector<std::string> nodes;
    std::vector<std::string> newcomers;
    for (const auto& one : found.failures) {
      nodes.push_back(assign(one, number));
      if (one.incident != number)
        newcomers.push_back(nodes.back());
    }
    const auto [first, last] = std::ranges::minmax(found.failures, {}, &failure::since);
    incident.cause = found.cause;
    incident.alternatives = found.alternatives;
    incident.members = found.members;
    incident.nodes = fold(nodes);
    incident.suspends_reboots = terms_.suspends_reboots && is_infrastructure(found);
    incident.began = first.since;
    incident.last_failure = last.since;
    change_.follow(last_failure_);
    if (incident != before)
      store(change_, number, incident, before ? "changed" : "opened", std::move(newcomers));
    shrunk_.insert(number);
  }

  transaction& change_;
  const grouping_terms& terms_;
  timestamp now_;
  const storage::snapshot& view_ = change_.unchecked();
  std::shared_ptr<const storage::plan_index> plan_ = change_.plan();
  transaction::cause last_failure_;
  /// The incidents that may have no failing node left.
  std::set<std::uint64_t> shrunk_;
};

}  // namespace

void agenda::note(const std::vector<storage::record_change>& changes) {
  for (const auto& [table, key, version] : changes) {
    everywhere |= table == revision_record::table;
    if (table == health_record::table || table == agent_record::table ||
        table == controller_record::table || table == node_record::table ||
        table == node_repair::table || table == power_claim::table)
      places.insert(key);
  }
}

recent_failures review(transaction& change, const agenda& due, recent_failures recent,
                       census& traits, const grouping_terms& terms, timestamp now) {
  reviewer one{change, terms, now};
  bool has_news = false;
  for (const auto& node : one.nodes_in(due)) {
    const bool is_news = one.look_at(node);
    has_news |= is_news;
    if (is_news || due.everywhere)
      recent.insert(node);
  }
  if (has_news)
    one.regroup(recent, traits);
  one.end_recovered();
  return recent;
}

result<std::uint64_t> settle(transaction& change, const api_call& call, incident_status status,
                             timestamp now) {
  const auto number = call.number("id", 0);
  auto incident = number ? change.get<incident_record>(number_key(*number)) : std::nullopt;
  if (!incident)
    return number ? fail(error_kind::not_found, "there is no incident {}", *number) : number;
  const auto note = call.reason();
  if (!note)
    return pass(note);
  if (!incident->is_open())
    return fail(error_kind::conflict, "incident {} is {} already", *number,
                name_of(incident->status));
  if (call.is_true("dry_run"))
    return number;
  incident->status = status;
  incident->by = call.who;
  incident->note = note->empty() ? incident->note : *note;
  if (incident->is_open())
    store(change, *number, *incident, name_of(status), {});
  else
    end(change, *number, *incident, status, now);
  return number;
}

}  // namespace muster::incidents
