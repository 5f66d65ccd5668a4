#include "actors/hardware/rules/operator_changes.hpp"

#include <algorithm>
#include <set>

#include "actors/hardware/rules/part_tracking.hpp"
#include "actors/hardware/rules/visits.hpp"
#include "messages/nodeset.hpp"
#include "messages/placement.hpp"
#include "messages/xname.hpp"
#include "storage/selection.hpp"

namespace muster::hardware {
namespace {

using storage::selection;
using storage::transaction;
using places = std::vector<const location*>;

constexpr std::size_t max_credential_bytes = 256;

result<selection> select_in(transaction& change, const api_call& call) {
  change.plan();
  return storage::select(change.unchecked(), call["set"]);
}

controller_record controller_at(transaction& change, std::string_view xname) {
  return change.get<controller_record>(xname).value_or(controller_record{});
}

value row_of(const location& place) {
  return value::object{{"xname", place.xname},
                       {"name", place.name.empty() ? place.xname : place.name}};
}

/// The keys of the credential records that a call names.
result<std::vector<std::string>> credential_keys(transaction& change, const api_call& call) {
  const auto kind = call["kind"].empty() ? "site" : call["kind"];
  if (kind != "site" && kind != "factory")
    return fail("kind must be site or factory, not '{}'", printable(kind));
  const auto& scope = call["scope"];
  if (!call.parameters.contains("scope") || scope == "default" || scope == "s0")
    return std::vector{kind + "/s0"};
  if (scope.empty())
    return fail("the scope is empty; leave it out for the default");
  const auto plan = change.plan();
  const auto names = nodeset::parse(scope);
  if (!names || names->size() > 100'000)
    return names ? fail("{} names too many scopes", printable(scope)) : pass(names);
  std::set<std::string> keys;
  std::string unknown;
  names->for_each([&](std::string_view name) {
    // A cabinet's credentials may be set before the cabinet is in the plan.
    const auto* place = plan->find(name);
    const auto xname = place != nullptr ? place->xname : normalize_xname(name).value_or("");
    if (xname.empty())
      unknown = name;
    keys.insert(
        fmt::format("{}/{}", kind, type_of(xname) == xname_type::node ? parent_of(xname) : xname));
  });
  if (!unknown.empty())
    return fail(error_kind::not_found, "{} is neither an xname nor a name in the plan",
                printable(unknown));
  return std::vector<std::string>{keys.begin(), keys.end()};
}

}  // namespace

result<operator_reply> approve_changes(transaction& change, const api_call& call) {
  const auto chosen = select_in(change, call);
  if (!chosen)
    return pass(chosen);
  auto holders = chosen->controllers();
  std::ranges::copy(chosen->nodes(), std::back_inserter(holders));
  operator_reply done{.reply = value::array{}, .plan_revision = chosen->plan->revision()};
  std::set<std::string> others;
  for (const auto* holder : holders) {
    const auto wanted = change.get<pending_change>(holder->xname);
    if (!wanted)
      continue;
    done.reply.push(
        row_of(*holder).set("change", name_of(wanted->kind)).set("summary", wanted->summary));
    if (!call.is_true("dry_run"))
      std::ranges::copy(approve(change, holder->xname), std::inserter(others, others.end()));
  }
  done.visit = {others.begin(), others.end()};
  return done;
}

result<operator_reply> trust_controllers(transaction& change, const api_call& call) {
  const auto chosen = select_in(change, call);
  if (!chosen)
    return pass(chosen);
  operator_reply done{.reply = value::array{}, .plan_revision = chosen->plan->revision()};
  for (const auto* controller : chosen->controllers()) {
    const auto pin = untrusted_pin(change, controller->xname);
    if (!pin)
      continue;
    done.reply.push(row_of(*controller).set("pin", *pin));
    if (call.is_true("dry_run"))
      continue;
    trust_key(change, controller->xname, *pin);
    done.visit.push_back(controller->xname);
  }
  return done;
}

result<value> mark_empty(transaction& change, const api_call& call) {
  const auto chosen = select_in(change, call);
  if (!chosen)
    return pass(chosen);
  const auto controllers = chosen->controllers();
  places answering;
  std::ranges::copy_if(controllers, std::back_inserter(answering), [&](const location* place) {
    const auto status = controller_at(change, place->xname).status;
    return status != reach::unreachable && status != reach::absent && status != reach::unseen;
  });
  if (!answering.empty())
    return fail(error_kind::conflict,
                "{} answered when last asked, so nothing was changed; if the hardware has gone "
                "since, run `muster rescan` on it first",
                storage::fold_labels(answering));

  value emptied = value::array{};
  const auto empty = [&](const location& holder) {
    if (!change.get<inventory>(holder.xname).value_or(inventory{}).parts.empty() ||
        change.has<node_record>(holder.xname))
      emptied.push(row_of(holder));
    if (!call.is_true("dry_run"))
      vacate(change, holder.xname, "an operator has said that it is gone");
  };
  for (const auto* controller : controllers) {
    bool has_nodes_left = false;
    for (const auto& place : chosen->plan->within(controller->xname)) {
      change.follow({});
      if (storage::is_node(place) && std::ranges::binary_search(chosen->places, &place))
        empty(place);
      else
        has_nodes_left = has_nodes_left || change.has<node_record>(place.xname);
    }
    if (has_nodes_left)
      continue;
    if (!call.is_true("dry_run"))
      declare_absent(change, controller->xname);
    empty(*controller);
  }
  return emptied;
}

result<value> set_credentials(transaction& change, const api_call& call, const sealer& secrets) {
  const auto keys = credential_keys(change, call);
  if (!keys)
    return pass(keys);
  const auto& user = call["user"];
  const auto& password = call["password"];
  if (user.contains(':') || printable(user) != user || printable(password) != password ||
      std::max(user.size(), password.size()) > max_credential_bytes)
    return fail("a user and a password have up to {} printable characters, and a user has no colon",
                max_credential_bytes);
  for (const auto& key : *keys) {
    change.put(key, credential_record{user, secrets.seal(password)});
    const auto pieces = split(key, '/');
    change.emit("credentials.set", pieces[1], value::object{{"kind", pieces[0]}, {"user", user}});
  }
  return value::object{{"set", *keys}};
}

result<value> remove_credentials(transaction& change, const api_call& call) {
  const auto keys = credential_keys(change, call);
  if (!keys)
    return pass(keys);
  for (const auto& key : *keys) {
    const auto pieces = split(key, '/');
    if (!change.has<credential_record>(key))
      return fail(error_kind::not_found, "there are no {} credentials for {}", pieces[0],
                  pieces[1]);
    change.erase<credential_record>(key);
    change.emit("credentials.removed", pieces[1], value::object{{"kind", pieces[0]}});
  }
  return value::object{{"removed", *keys}};
}

result<value> reveal_credentials(transaction& change, const api_call& call, const sealer& secrets) {
  using enum login_source;
  const auto chosen = select_in(change, call);
  // A controller that has left the plan still has the password that it was given.
  const location retired{.xname = controller_of(normalize_xname(call["set"]).value_or(""))};
  if (!chosen && !change.has<controller_record>(retired.xname))
    return pass(chosen);
  value rows = value::array{};
  for (const auto* controller : chosen ? chosen->controllers() : places{&retired}) {
    const auto record = controller_at(change, controller->xname);
    const auto add = [&](std::string_view kind,
                         const std::optional<credential_record>& credential) {
      if (!credential)
        return;
      const auto password = secrets.open(credential->sealed_password);
      rows.push(row_of(*controller)
                    .set("kind", kind)
                    .set("user", credential->user)
                    .set("password", password ? value{*password} : value{})
                    .set("in_use", kind == name_of(record.login)));
    };
    add("first",
        change.get<placement_record>(controller->xname).value_or(placement_record{}).first_login);
    for (const auto source : {own, next, site, factory})
      add(name_of(source), credential_of(change, controller->xname, record.pin, source));
    change.emit("credentials.shown", controller->xname, {});
  }
  return rows;
}

}  // namespace muster::hardware
