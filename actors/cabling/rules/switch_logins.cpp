#include "actors/cabling/rules/switch_logins.hpp"

#include <set>

#include "messages/cabling.hpp"
#include "messages/nodeset.hpp"
#include "messages/plan_rules.hpp"
#include "messages/xname.hpp"
#include "storage/plan_index.hpp"

namespace muster::cabling {
namespace {

using storage::transaction;

constexpr std::size_t max_scopes = 100'000;

result<std::set<std::string>> scopes_in(transaction& change, const api_call& call) {
  if (!call.parameters.contains("scope") || call["scope"] == "default")
    return std::set<std::string>{"s0"};
  const auto names = nodeset::parse(call["scope"]);
  if (!names)
    return pass(names);
  if (names->empty() || names->size() > max_scopes)
    return fail("name 1 to {} scopes, or leave the scope out for the default", max_scopes);
  const auto plan = change.plan();
  result<std::set<std::string>> scopes;
  names->for_each([&](std::string_view name) {
    const auto* place = plan->find(name);
    const auto xname = place != nullptr ? place->xname : normalize_xname(name).value_or("");
    if (xname.empty())
      scopes = fail(error_kind::not_found, "{} is neither an xname nor a name in the plan",
                    printable(name));
    else if (scopes)
      scopes->insert(xname);
  });
  return scopes;
}

result<snmp::target> opened(const snmp_login_record& login, const sealer& secrets) {
  const auto password = secrets.open(login.sealed_password);
  if (!password)
    return pass(password);
  if (login.user.empty())
    return snmp::target{.community = *password};
  const auto privacy_password = secrets.open(login.sealed_privacy_password);
  if (!privacy_password)
    return pass(privacy_password);
  const auto auth = snmp::auth_named(login.auth);
  const auto privacy = snmp::privacy_named(login.privacy);
  if (!auth || !privacy)
    return auth ? pass(privacy) : pass(auth);
  return snmp::target{
      .v3 = snmp::user{login.user, *auth, *password, *privacy, *privacy_password, login.context}};
}

}  // namespace

result<endpoint> snmp_address_of(const location& place) {
  const auto& address = address_of(place);
  if (address.empty())
    return fail(error_kind::not_found, "the plan gives it no address");
  auto where = endpoint_of(address);
  // The port of a URL is that of the switch's web pages.
  const bool has_port = where && !address.contains("://") && address == to_string(*where);
  if (where && !has_port)
    where->port = snmp::usual_port;
  return where;
}

result<snmp::target> target_for(transaction& change, const sealer& secrets,
                                const std::string& xname) {
  const auto address = snmp_address_of(change.get<location>(xname).value_or(location{}));
  if (!address)
    return pass(address);
  for (std::string_view scope = xname; !scope.empty(); scope = parent_of(scope)) {
    if (const auto login = change.get<snmp_login_record>(scope)) {
      auto target = opened(*login, secrets);
      if (target)
        target->address = *address;
      return target;
    }
  }
  return fail(error_kind::unauthorized,
              "no SNMP credentials apply to it; see `muster credentials snmp`");
}

result<value> set_snmp_login(transaction& change, const api_call& call, const sealer& secrets) {
  const auto scopes = scopes_in(change, call);
  if (!scopes)
    return pass(scopes);
  const auto given = [&](std::string_view name, const std::string& otherwise) {
    return call[name].empty() ? otherwise : call[name];
  };
  snmp_login_record login{.user = call["user"], .sealed_password = secrets.seal(call["password"])};
  if (!login.user.empty()) {
    login.auth = given("auth", "SHA");
    login.privacy = given("priv", "AES");
    login.context = call["context"];
    login.sealed_privacy_password = secrets.seal(given("priv_password", call["password"]));
  } else if (!(call["auth"] + call["priv"] + call["context"] + call["priv_password"]).empty()) {
    return fail("auth, priv and context are for SNMPv3, and need a user");
  }
  auto target = opened(login, secrets);
  if (!target)
    return pass(target);
  target->address = {"127.0.0.1", snmp::usual_port};
  if (const auto sound = snmp::check(*target); !sound)
    return pass(sound);
  for (const auto& scope : *scopes) {
    change.put(scope, login);
    change.emit("credentials.set", scope, value::object{{"kind", "snmp"}, {"user", login.user}});
  }
  return value::object{{"set", std::vector(scopes->begin(), scopes->end())}};
}

result<value> remove_snmp_login(transaction& change, const api_call& call) {
  const auto scopes = scopes_in(change, call);
  if (!scopes)
    return pass(scopes);
  for (const auto& scope : *scopes) {
    if (!change.has<snmp_login_record>(scope))
      return fail(error_kind::not_found, "there are no SNMP credentials for {}",
                  scope == "s0" ? "the default scope" : scope);
    change.erase<snmp_login_record>(scope);
    change.emit("credentials.removed", scope, value::object{{"kind", "snmp"}});
  }
  return value::object{{"removed", std::vector(scopes->begin(), scopes->end())}};
}

}  // namespace muster::cabling
