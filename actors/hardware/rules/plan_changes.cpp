#include "actors/hardware/rules/plan_changes.hpp"

#include <algorithm>
#include <set>

#include "actors/hardware/rules/holders.hpp"
#include "actors/hardware/rules/trust.hpp"
#include "messages/nodeset.hpp"
#include "messages/plan_rules.hpp"
#include "messages/power_records.hpp"
#include "messages/xname.hpp"
#include "storage/group_terms.hpp"
#include "storage/node_health.hpp"
#include "storage/selection.hpp"

namespace muster::hardware {
namespace {

using storage::transaction;

/// Gives the xname that a location has after a move; for any other, the same one.
using renaming = std::function<std::string(const std::string&)>;

const std::string& subject_of(const location& place) {
  return place.xname;
}
const std::string& subject_of(const cable& wire) {
  return wire.device;
}
const std::string& subject_of(const network& net) {
  return net.name;
}

/// Names that a location gives up still lead `history` to it.
template <class T>
std::vector<std::string> terms_for(const T& was) {
  std::vector terms{subject_of(was)};
  if constexpr (std::same_as<T, location>) {
    for (const auto& name : was.aliases)
      terms.push_back("name:" + to_lower(name));
    if (!was.name.empty())
      terms.push_back("name:" + to_lower(was.name));
    if (was.nid)
      terms.push_back(fmt::format("nid:{}", *was.nid));
  }
  return terms;
}

template <class T>
value describe(const changes<T>& of) {
  value::array added;
  value::array removed;
  value::array changed;
  for (const auto& record : of.added)
    added.emplace_back(key_of(record));
  for (const auto& record : of.removed)
    removed.emplace_back(key_of(record));
  for (const auto& [was, is] : of.changed)
    changed.emplace_back(
        value::object{{"key", key_of(is)}, {"changes", differences(to_value(was), to_value(is))}});
  value described;
  described.set("added", std::move(added)).set("removed", std::move(removed));
  return std::move(described.set("changed", std::move(changed)));
}

/// As `to_value`, which would take most of the time of adding many locations.
template <class T>
value fields_of(const T& record) {
  value::object members;
  T::fields(record, [&](std::string_view name, const auto& field) {
    if (codec::is_empty(field))
      return;
    if constexpr (std::constructible_from<value, decltype(field)>)
      members.emplace_back(std::string{name}, value(field));
    else
      members.emplace_back(std::string{name}, to_value(field));
  });
  return members;
}

template <class T>
void store(transaction& change, const changes<T>& of) {
  const auto type = [](std::string_view what) { return fmt::format("{}.{}", T::table, what); };
  for (const auto& record : of.removed) {
    change.erase<T>(key_of(record));
    change.emit(type("removed"), subject_of(record), to_value(record), terms_for(record));
  }
  for (const auto added = type("added"); const auto& record : of.added) {
    change.put(key_of(record), record);
    change.emit(added, subject_of(record), fields_of(record));
  }
  for (const auto& [was, is] : of.changed) {
    change.put(key_of(is), is);
    auto terms = terms_for(was);
    const auto kept = terms_for(is);
    std::erase_if(terms, [&](const auto& term) { return std::ranges::count(kept, term) > 0; });
    terms.push_back(subject_of(is));
    change.emit(type("changed"), subject_of(is),
                value::object{{"changes", differences(to_value(was), to_value(is))}}, terms);
  }
}

/// `rename` gives a member's new xname, or nothing to drop it.
void update_groups(transaction& change, const auto& rename) {
  change.whole<group_record>().each<group_record>([&](std::string_view name, const auto& group) {
    std::set<std::string> members;
    for (const auto& member : group.members)
      if (auto xname = rename(member); !xname.empty())
        members.insert(std::move(xname));
    if (members.empty())
      change.erase<group_record>(name);
    else
      change.put(name, group_record{{members.begin(), members.end()}});
  });
}

/// A login for a scope goes along if nothing stays behind there, and the new place has none.
void move_credentials(transaction& change, const plan& wanted, const renaming& rename) {
  change.whole<credential_record>().each<credential_record>(
      [&](std::string_view key, const auto& credential) {
        const std::string scope{key.substr(key.find('/') + 1)};
        const auto moved = std::string{key.substr(0, key.find('/') + 1)} + rename(scope);
        if (moved == key || find_location(wanted, scope) != nullptr ||
            change.has<credential_record>(moved))
          return;
        change.erase<credential_record>(key);
        change.put(moved, credential);
      });
}

/// One that has its node's name or nid follows by that.
void move_lock(transaction& change, const std::string& from, const std::string& to) {
  const auto lock = from == to ? std::nullopt : change.get<lock_record>(from);
  if (!lock || !lock->locked || !lock->name.empty() || lock->nid)
    return;
  change.erase<lock_record>(from);
  change.put(to, *lock);
  change.emit("lock.moved", to, value::object{{"from", from}}, {from, to});
}

void store(transaction& change, const plan_difference& difference, const plan& wanted,
           std::uint64_t revision, const renaming& rename) {
  const auto& places = difference.locations;
  change.put("plan", revision_record{revision});
  change.emit("plan.changed", "s0",
              value::object{{"revision", revision},
                            {"added", places.added.size()},
                            {"removed", places.removed.size()},
                            {"changed", places.changed.size()}});
  const auto cause = change.lead();
  for (const auto& place : places.removed) {
    if (!storage::is_node(place) && !storage::is_controller(place))
      continue;
    vacate(change, place.xname, "it has left the plan");
    change.erase<inventory>(place.xname);
    const auto successor = rename(place.xname);
    const bool moves = successor != place.xname && change.plan()->at(successor) == nullptr;
    retire_controller(change, place.xname, moves ? successor : "");
    change.follow(cause);
    move_lock(change, place.xname, successor);
    if (storage::is_node(place))
      storage::retire_health(change, place.xname, successor != place.xname ? successor : "");
  }
  move_credentials(change, wanted, rename);
  store(change, places);
  store(change, difference.cables);
  store(change, difference.networks);
  update_groups(change, [&](const std::string& member) {
    const auto xname = rename(member);
    return find_location(wanted, xname) != nullptr ? xname : "";
  });
}

result<> check_idle(transaction& change, const std::vector<location>& leaving) {
  std::vector<const location*> busy;
  for (const auto& place : leaving)
    if (storage::is_node(place) && !storage::jobs_on(change, place.xname).empty())
      busy.push_back(&place);
  if (busy.empty())
    return {};
  return fail(error_kind::conflict, "{} {}; nothing was done, and --force goes ahead anyway",
              storage::fold_labels(busy),
              busy.size() > 1 ? "run jobs" : storage::jobs_on(change, busy[0]->xname));
}

result<value> change_to(transaction& change, const api_call& call, const result<plan>& wanted,
                        const renaming& rename = std::identity{}) {
  const auto current = change.plan();
  const auto expected = call.number("revision", current->revision());
  if (!wanted || !expected)
    return wanted ? pass(expected) : pass(wanted);
  if (*expected != current->revision())
    return fail(error_kind::conflict, "somebody has changed the plan meanwhile; nothing was done");
  const auto difference = compare(current->content(), *wanted);
  if (!call.is_true("force"))
    if (const auto idle = check_idle(change, difference.locations.removed); !idle)
      return pass(idle);
  const bool applies = !difference.empty() && !call.is_true("dry_run");
  const auto revision = current->revision() + (applies ? 1 : 0);
  if (applies)
    store(change, difference, *wanted, revision, rename);
  value reply = value::object{{"applied", applies}, {"revision", revision}};
  reply.set("locations", describe(difference.locations)).set("cables", describe(difference.cables));
  return std::move(reply.set("networks", describe(difference.networks)));
}

}  // namespace

result<value> change_plan(transaction& change, const api_call& call, const result<plan>& wanted) {
  return change_to(change, call, wanted);
}

result<> store_plan(transaction& change, const plan& wanted) {
  const auto current = change.plan();
  const auto difference = compare(current->content(), wanted);
  for (const auto& place : difference.locations.removed)
    if (const auto jobs = storage::jobs_on(change, place.xname); !jobs.empty())
      return fail(error_kind::conflict, "{} {}, so nothing was done", place.xname, jobs);
  if (!difference.empty())
    store(change, difference, wanted, current->revision() + 1, std::identity{});
  return {};
}

result<value> remove_from_plan(transaction& change, const api_call& call) {
  const auto chosen = storage::select(change.unchecked(), call["set"]);
  if (!chosen)
    return pass(chosen);
  // `x1000!cn5` selects the cabinet, which has to stay for the sake of cn5.
  std::vector<std::string> xnames;
  for (const auto* place : chosen->places)
    if (std::ranges::all_of(chosen->plan->within(place->xname), [&](const location& inside) {
          return std::ranges::binary_search(chosen->places, &inside);
        }))
      xnames.push_back(place->xname);
  return change_to(change, call, remove_locations(chosen->plan->content(), xnames));
}

result<value> move_in_plan(transaction& change, const api_call& call) {
  const auto current = change.plan();
  const auto* named = current->find(call["from"]);
  const auto from = named != nullptr ? named->xname : normalize_xname(call["from"]);
  const auto to = normalize_xname(call["to"]);
  if (!from)
    return fail(error_kind::not_found, "not in the plan: {}", printable(call["from"]));
  if (!to)
    return pass(to);
  return change_to(change, call, move_location(current->content(), *from, *to),
                   [&](const std::string& xname) {
                     if (type_of(*from) == xname_type::node && xname == parent_of(*from))
                       return std::string{parent_of(*to)};
                     return is_within(xname, *from) ? *to + xname.substr(from->size()) : xname;
                   });
}

result<value> change_group(transaction& change, const api_call& call, bool adds) {
  const auto name = to_lower(call["name"].substr(call["name"].starts_with('@') ? 1 : 0));
  if (!is_host_name(name) || name == "all")
    return fail("'{}' cannot name a group: use letters, digits, '-', '_' and '.', and not 'all'",
                printable(call["name"]));
  change.plan();
  const auto chosen = storage::select(change.unchecked(), call["set"]);
  if (!chosen)
    return pass(chosen);
  const auto before = change.get<group_record>(name).value_or(group_record{}).members;
  std::set members(before.begin(), before.end());
  std::vector<const location*> planned;
  std::vector<std::string> affected;
  for (const auto* node : chosen->nodes()) {
    if (std::ranges::any_of(node->groups,
                            [&](auto& group) { return equal_ignoring_case(group, name); }))
      planned.push_back(node);
    else if (adds ? members.insert(node->xname).second : members.erase(node->xname) > 0)
      affected.push_back(node->xname);
  }
  if (!adds && !planned.empty())
    return fail(error_kind::conflict, "the plan puts {} into {}; change it there",
                storage::fold_labels(planned), name);
  if (!adds && before.empty())
    return fail(error_kind::not_found, "there is no group {}", name);
  if (const auto terms = adds ? change.get<storage::group_terms>(name) : std::nullopt)
    if (const auto allowed = check_exclusion(change, name, *terms, affected); !allowed)
      return pass(allowed);
  value reply = value::object{{"name", name}, {adds ? "added" : "removed", fold(affected)}};
  if (affected.empty() || call.is_true("dry_run"))
    return reply;
  if (members.empty())
    change.erase<group_record>(name);
  else
    change.put(name, group_record{{members.begin(), members.end()}});
  change.emit("group.changed", name, reply, affected);
  return reply;
}

}  // namespace muster::hardware
