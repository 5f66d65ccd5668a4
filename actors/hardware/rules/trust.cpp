#include "actors/hardware/rules/trust.hpp"

#include <algorithm>

#include "actors/hardware/rules/placements.hpp"
#include "messages/xname.hpp"
#include "storage/plan_index.hpp"

namespace muster::hardware {
namespace {

using storage::transaction;

/// Some makers ship one key in all their controllers, so a pin may have any number of records.
constexpr std::size_t max_records_per_pin = 64;

std::string certificate_key(const std::string& pin, const std::string& controller) {
  return pin + "/" + controller;
}

certificate_record certificate_of(transaction& change, const std::string& pin,
                                  const std::string& controller) {
  return change.get<certificate_record>(certificate_key(pin, controller))
      .value_or(certificate_record{});
}

/// What is known of a key from all the locations that have shown it. A password follows the key
/// only while no two controllers show it at once, since it might then be the other's.
std::optional<certificate_record> knowledge_of(transaction& change, const std::string& pin,
                                               const std::string& controller) {
  std::map<sequence, certificate_record> by_version;
  std::size_t count = 0;
  std::size_t showing_it = 0;
  bool trusted = false;
  change.unchecked().scan(certificate_record::table, pin + "/", [&](const auto& found) {
    const auto& record = by_version[found.version] =
        storage::decode_stored<certificate_record>(found.bytes);
    trusted = trusted || record.trusted;
    const auto there = change.unchecked().get<controller_record>(found.key.substr(pin.size() + 1));
    showing_it += there && there->pin == pin && there->status == reach::reachable ? 1 : 0;
    return ++count < max_records_per_pin;
  });
  if (by_version.empty())
    return std::nullopt;
  auto known =
      showing_it > 1 ? certificate_of(change, pin, controller) : by_version.rbegin()->second;
  known.trusted = trusted;
  return known;
}

/// The credential of the innermost scope that has one.
std::optional<credential_record> shared_credential(transaction& change, std::string_view controller,
                                                   login_source source) {
  for (auto scope = controller; !scope.empty(); scope = parent_of(scope))
    if (auto found = change.get<credential_record>(fmt::format("{}/{}", name_of(source), scope)))
      return found;
  return std::nullopt;
}

std::optional<credential_record> credential_under(transaction& change,
                                                  const std::string& controller,
                                                  const certificate_record& key,
                                                  login_source source) {
  if (source == login_source::own || source == login_source::next)
    return source == login_source::own ? key.own : key.next;
  return shared_credential(change, controller, source);
}

bool is_allowed(transaction& change, const std::string& controller, const std::string& origin) {
  const auto place = change.get<location>(controller);
  if (!place || planned_origin_of(*place) == origin)
    return place.has_value();
  const bool is_placed = change.has<placement_record>(controller);
  if (!is_placed && !place->address.empty())
    return false;
  // A link-local address has its zone after a percent sign.
  const auto zone = origin.find('%');
  const auto peer = endpoint_of(zone == std::string::npos ? origin : origin.substr(0, zone) + "]");
  const auto plan = change.plan();
  return peer && (origin.starts_with("https://") || (is_placed && is_ipmi(origin))) &&
         (plan->predicts(*place, peer->host) || plan->is_management(peer->host) ||
          endpoint_of(place->address).value_or(endpoint{}).host == peer->host);
}

void judge_new_key(access& granted, transaction& change, const trust_policy& policy,
                   const std::string& controller, const controller_record& record,
                   bool signed_by_ca) {
  const auto known = knowledge_of(change, granted.pin, controller);
  // A key that waits for an operator at one location does not become trusted by showing at another.
  const bool first_contact = record.pin.empty() && !policy.has_ca && !known;
  auto& key = granted.new_key.emplace(known.value_or(certificate_record{}));
  key.trusted = key.trusted || signed_by_ca || first_contact;
  // A renewed certificate, or HTTPS after plain HTTP, leaves the controller's password as it was.
  if ((signed_by_ca || (record.pin.empty() && key.trusted)) && !key.own && !key.next) {
    const auto earlier = certificate_of(change, record.pin, controller);
    key = {true, earlier.own, earlier.next};
  }
  granted.basis = signed_by_ca    ? "signed by the site's CA"
                  : first_contact ? "first contact"
                  : key.trusted   ? "known from another place or time"
                                  : "it takes the factory credentials";
}

result<> add_logins(access& granted, transaction& change, const trust_policy& policy,
                    const std::string& controller, const certificate_record& key,
                    login_source preferred) {
  using enum login_source;
  std::vector order{own, next, site, factory};
  std::ranges::stable_partition(order, [&](login_source source) { return source == preferred; });
  bool withheld = false;
  result<> readable;
  for (const auto source : order) {
    const auto credential = credential_under(change, controller, key, source);
    if (!credential)
      continue;
    if (source == site && !key.trusted) {
      withheld = true;
      continue;
    }
    const auto password = policy.secrets.open(credential->sealed_password);
    if (!password) {
      readable = pass(password);
      continue;
    }
    const login offer{credential->user, *password};
    if (std::ranges::count(granted.logins, offer) == 0) {
      granted.logins.push_back(offer);
      granted.sources.push_back(source);
    }
  }
  granted.waits_for_operator = granted.logins.empty() && withheld;
  return granted.logins.empty() ? readable : result<>{};
}

/// Whoever reported the hardware chose its address, so a key that is new here is offered nothing
/// else, and gains no trust by taking a password that the reporter knows.
result<access> with_first_login(access granted, const trust_policy& policy,
                                const credential_record& handed_out, bool signed_by_ca) {
  const auto password = policy.secrets.open(handed_out.sealed_password);
  if (!password)
    return pass(password);
  if (granted.new_key || granted.pin.empty()) {
    granted.logins.clear();
    granted.sources.clear();
  }
  if (granted.new_key) {
    granted.new_key = {.trusted = signed_by_ca};
    granted.trusted = signed_by_ca;
    granted.basis = "it takes the password that was handed out for it";
  }
  granted.logins.insert(granted.logins.begin(), {handed_out.user, *password});
  granted.sources.insert(granted.sources.begin(), login_source::own);
  granted.first_login = handed_out;
  granted.waits_for_operator = false;
  return granted;
}

}  // namespace

result<access> decide_access(transaction& change, const trust_policy& policy,
                             const std::string& controller, const std::string& origin,
                             const std::optional<redfish::certificate>& shown) {
  if (!is_allowed(change, controller, origin))
    return fail(error_kind::forbidden, "{} is outside the plan's management networks", origin);
  const auto record = change.get<controller_record>(controller).value_or(controller_record{});
  const bool plain = !origin.starts_with("https://");
  access granted{.pin = plain ? "" : shown ? shown->pin : record.pin};
  if (!plain && granted.pin.empty())
    return access{.needs_contact = true};
  if (plain && !record.pin.empty())
    granted = {.new_key = certificate_of(change, record.pin, controller),
               .basis = is_ipmi(origin) ? "IPMI has no certificate" : "plain HTTP in the plan"};
  else if (granted.pin != record.pin)
    judge_new_key(granted, change, policy, controller, record, shown->signed_by_ca);

  auto key = granted.new_key ? *granted.new_key : certificate_of(change, granted.pin, controller);
  // Plain HTTP gets this far only where the plan itself asks for it. An IPMI peer proves that it
  // knows a password before we do.
  granted.trusted = key.trusted = key.trusted || plain;
  const auto preferred = granted.new_key ? login_source::none : record.login;
  if (const auto added = add_logins(granted, change, policy, controller, key, preferred); !added)
    return pass(added);
  if (const auto placed = change.get<placement_record>(controller); placed && placed->first_login)
    return with_first_login(std::move(granted), policy, *placed->first_login,
                            shown && shown->signed_by_ca);
  return granted;
}

result<controller_access> known_access(transaction& change, const trust_policy& policy,
                                       const std::string& controller) {
  const auto record = change.get<controller_record>(controller).value_or(controller_record{});
  if (record.origin.empty() || record.status == reach::absent)
    return fail(error_kind::unavailable, "its controller {}",
                record.origin.empty() ? "has not been found yet" : "is absent");
  // More tries with logins that have just failed would lock the account.
  if (record.status == reach::untrusted || record.status == reach::refused)
    return fail(error_kind::unavailable, "its controller {}",
                record.status == reach::refused ? "refuses every login" : "is untrusted");
  auto granted = decide_access(change, policy, controller, record.origin, std::nullopt);
  if (!granted)
    return pass(granted);
  if (granted->needs_contact)
    return fail(error_kind::unavailable, "its controller has never answered");
  return controller_access{record.origin, granted->pin, std::move(granted->logins),
                           record.node_ids};
}

void accept_key(transaction& change, const std::string& controller, controller_record& record,
                const access& used, std::optional<std::size_t> working_login) {
  if (record.pin == used.pin)
    return;
  auto key = *used.new_key;
  if (working_login && used.sources.at(*working_login) >= login_source::site)
    key.own = key.next = std::nullopt;
  change.put(certificate_key(used.pin, controller), key);
  change.emit("controller.certificate", controller,
              value::object{{"pin", used.pin},
                            {"previous_pin", record.pin},
                            {"trusted", used.trusted},
                            {"basis", used.basis}});
  record.pin = used.pin;
  record.offered_pin.clear();
}

void keep_first_login(transaction& change, const std::string& controller, const access& used) {
  auto key = certificate_of(change, used.pin, controller);
  key.own = used.first_login;
  key.next.reset();
  change.put(certificate_key(used.pin, controller), key);
  change.emit("credentials.confirmed", controller, value::object{{"user", key.own->user}});
  if (auto placed = change.get<placement_record>(controller);
      placed && placed->first_login == used.first_login) {
    placed->first_login.reset();
    change.put(controller, *placed);
  }
}

void remember_offered_key(transaction& change, const std::string& controller,
                          const std::string& pin) {
  if (!knowledge_of(change, pin, controller))
    change.put(certificate_key(pin, controller), certificate_record{});
}

void retire_controller(transaction& change, const std::string& controller,
                       const std::string& successor) {
  if (const auto placed = change.get<placement_record>(controller); placed && !successor.empty())
    change.put(successor, *placed);
  change.erase<placement_record>(controller);
  const auto was = change.get<controller_record>(controller);
  if (!was)
    return;
  const controller_record kept{
      .pin = was->pin, .offered_pin = was->offered_pin, .login = was->login};
  change.put(controller, kept);
  if (successor.empty())
    return;
  change.put(successor, kept);
  change.put(certificate_key(was->pin, successor), certificate_of(change, was->pin, controller));
}

std::optional<std::string> untrusted_pin(transaction& change, const std::string& controller) {
  const auto record = change.get<controller_record>(controller).value_or(controller_record{});
  if (!record.offered_pin.empty())
    return record.offered_pin;
  if (record.pin.empty() || certificate_of(change, record.pin, controller).trusted)
    return std::nullopt;
  return record.pin;
}

void trust_key(transaction& change, const std::string& controller, const std::string& pin) {
  auto record = change.get<controller_record>(controller).value_or(controller_record{});
  // After a firmware update the controller has a new key, and still its own password.
  auto key = certificate_of(change, record.pin, controller);
  key.trusted = true;
  change.put(certificate_key(pin, controller), key);
  change.emit("controller.trusted", controller,
              value::object{{"pin", pin}, {"previous_pin", record.pin}});
  record.pin = pin;
  record.offered_pin.clear();
  change.put(controller, record);
}

result<login> begin_rotation(transaction& change, const sealer& secrets,
                             const std::string& controller, const login& fresh) {
  const auto record = change.get<controller_record>(controller).value_or(controller_record{});
  auto key = certificate_of(change, record.pin, controller);
  if (!key.next || key.next->user != fresh.user || !secrets.open(key.next->sealed_password)) {
    key.next = {fresh.user, secrets.seal(fresh.password)};
    change.put(certificate_key(record.pin, controller), key);
    change.emit("credentials.rotating", controller, value::object{{"user", fresh.user}});
  }
  const auto password = secrets.open(key.next->sealed_password);
  if (!password)
    return pass(password);
  return login{fresh.user, *password};
}

void end_rotation(transaction& change, const std::string& controller, controller_record& record) {
  auto key = certificate_of(change, record.pin, controller);
  if (!key.next)
    return;
  key.own = std::exchange(key.next, std::nullopt);
  change.put(certificate_key(record.pin, controller), key);
  change.emit("credentials.rotated", controller, value::object{{"user", key.own->user}});
  record.login = login_source::own;
}

result<> confirm_rotation(transaction& change, const std::string& controller) {
  if (auto record = change.get<controller_record>(controller)) {
    end_rotation(change, controller, *record);
    change.put(controller, *record);
  }
  return {};
}

std::optional<credential_record> credential_of(transaction& change, const std::string& controller,
                                               const std::string& pin, login_source source) {
  return credential_under(change, controller, certificate_of(change, pin, controller), source);
}

}  // namespace muster::hardware
