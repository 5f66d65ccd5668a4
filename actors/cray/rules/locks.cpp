#include "actors/cray/rules/locks.hpp"

#include "actors/cray/rules/component_filter.hpp"
#include "actors/cray/rules/routes.hpp"
#include "messages/event.hpp"
#include "runtime/crypto/keyring.hpp"

namespace muster::cray {
namespace {

using storage::lock_table;

constexpr std::int64_t max_minutes = 15;
constexpr std::string_view lock_reason = "locked through the HSM API";

/// One component, as far as locks go.
struct target {
  const location* place;
  component facts;
  std::optional<lock_record> lock;
  std::optional<reservation_record> reservation;

  const std::string& xname() const { return place->xname; }
};

struct selected {
  std::vector<target> found;
  texts unknown;
};

std::optional<reservation_record> reservation_at(const snapshot& view, std::string_view xname,
                                                 timestamp now) {
  auto held = view.get<reservation_record>(xname);
  return held && (!held->expires || *held->expires > now) ? held : std::nullopt;
}

/// With neither IDs nor a filter it selects all, unless `needs_selector`.
selected select(const snapshot& view, const lock_table& locks, const call& asked, form& given,
                bool needs_selector) {
  const auto& plan = locks.plan();
  const component_filter filter{given, view, plan, asked.hub.config};
  const auto xnames = given.xnames("ComponentIDs");
  const auto reserved = given.flag("reserved");
  selected chosen;
  if (needs_selector && xnames.empty() && !filter.is_given())
    given.refuse("ComponentIDs", "a list of xnames, unless a filter is given");
  if (!given.check())
    return chosen;
  const auto add = [&](const location& place) {
    target one{&place, read_component(view, place.xname)};
    if (!one.facts.is_listed())
      return false;
    const auto stored = locks.stored().find(place.xname);
    if (storage::is_node(place))
      one.lock = locks.lock_of(place);
    else if (stored != locks.stored().end() && stored->second.locked)
      one.lock = stored->second;
    one.facts.locked = one.lock.has_value();
    one.reservation = reservation_at(view, place.xname, asked.now);
    if (filter.admits(place, one.facts) && reserved != !one.reservation)
      chosen.found.push_back(std::move(one));
    return true;
  };
  if (xnames.empty())
    std::ranges::for_each(plan.content().locations, add);
  for (const auto& xname : xnames)
    if (const auto* place = plan.at(xname); place == nullptr || !add(*place))
      chosen.unknown.push_back(xname);
  return chosen;
}

/// The outcome for each component. A rigid request fails as a whole with its first failure.
class tally {
 public:
  explicit tally(form& given) {
    const auto model = given.take(word_among(name_list("rigid", "flexible"),
                                             given.text("ProcessingModel"), "processing model"));
    is_rigid_ = model != "flexible";
  }

  void succeed(value entry) { successes_.push_back(std::move(entry)); }
  void refuse(const std::string& xname, std::string_view reason) {
    failures_.emplace_back(value::object{{"ID", xname}, {"Reason", reason}});
  }

  /// With `counts`, the successes are xnames.
  reply finish(bool counts) {
    if (is_rigid_ && !failures_.empty())
      return fail("Component is {}: {}", failures_[0]["Reason"].text(), failures_[0]["ID"].text());
    value shown;
    if (counts)
      shown.set("Counts", value::object{{"Total", successes_.size() + failures_.size()},
                                        {"Success", successes_.size()},
                                        {"Failure", failures_.size()}});
    shown.set("Success", counts ? value{value::object{{"ComponentIDs", successes_}}} : successes_);
    return json(shown.set("Failure", failures_));
  }

 private:
  bool is_rigid_ = true;
  value::array successes_;
  value::array failures_;
};

struct step {
  transaction& change;
  const call& asked;
  const lock_table& locks;
  const target& on;
};

/// What goes among the successes, or HSM's word for why not.
using step_result = std::expected<value, std::string_view>;

reply for_selected(transaction& change, const call& asked, form& given, bool counts,
                   const std::function<step_result(const step&)>& act) {
  const auto host = asked.hub.own_host();
  const auto locks = lock_table::guarding(change, host);
  tally outcomes{given};
  const auto chosen = select(change.whole<component_record>(), locks, asked, given, true);
  if (!given.check())
    return pass(given.check());
  if (chosen.found.empty() && chosen.unknown.empty())
    return fail("no component fits the request");
  for (const auto& xname : chosen.unknown)
    outcomes.refuse(xname, "NotFound");
  for (const auto& one : chosen.found) {
    auto done = act({change, asked, locks, one});
    done ? outcomes.succeed(std::move(*done)) : outcomes.refuse(one.xname(), done.error());
  }
  return outcomes.finish(counts);
}

template <step_result (*Act)(const step&)>
reply counting(transaction& change, const call& asked) {
  form given{asked.body};
  return for_selected(change, asked, given, true, Act);
}

std::string_view objection_to(const target& one) {
  return one.facts.details().refuses_reservations ? "Disabled" : one.reservation ? "Reserved" : "";
}

step_result lock(const step& now) {
  if (const auto why = objection_to(now.on); !why.empty())
    return std::unexpected{why};
  // Sites lock their management nodes, which the hub has done before them.
  if (now.on.lock && now.on.lock->by != by_the_hub)
    return std::unexpected{"Locked"};
  lock_location(now.change, now.asked, *now.on.place);
  return now.on.xname();
}

step_result unlock(const step& now) {
  if (const auto why = objection_to(now.on); !why.empty() || !now.on.lock)
    return std::unexpected{why.empty() ? "Unlocked" : why};
  const auto& place = *now.on.place;
  if (const auto due = storage::is_node(place) ? now.locks.due_to(place) : std::nullopt)
    now.change.put(place.xname, lock_record{false, due->reason, now.asked.who, now.asked.now,
                                            place.name, place.nid});
  else
    now.change.erase<lock_record>(place.xname);
  now.change.emit("node.unlocked", place.xname, value::object{{"reason", now.on.lock->reason}});
  return place.xname;
}

void end_reservation(transaction& change, std::string_view xname, std::string_view reason) {
  change.erase<reservation_record>(xname);
  change.emit("reservation.ended", xname, value::object{{"reason", reason}});
}

step_result remove(const step& now) {
  if (!now.on.reservation)
    return std::unexpected{"NotFound"};
  end_reservation(now.change, now.on.xname(), "removed");
  return now.on.xname();
}

template <bool Refuses>
step_result set_refusal(const step& now) {
  auto details = now.on.facts.details();
  details.refuses_reservations = Refuses;
  if (details != now.on.facts.details())
    store_component(now.change, now.on.xname(), now.on.facts, now.on.facts.now(), details);
  if (Refuses && now.on.reservation)
    end_reservation(now.change, now.on.xname(), "disabled");
  return now.on.xname();
}

timestamp expiry_in(form& given, timestamp now) {
  const auto minutes = given.number("ReservationDuration").value_or(0);
  if (minutes < 1 || minutes > max_minutes)
    given.refuse("ReservationDuration", fmt::format("from 1 to {} minutes", max_minutes));
  return now + std::chrono::minutes{std::clamp<std::int64_t>(minutes, 0, max_minutes)};
}

void store(transaction& change, std::string_view type, const std::string& xname,
           const reservation_record& held) {
  change.put(xname, held);
  change.emit(type, xname,
              value::object{{"expires", held.expires ? value{to_string(*held.expires)} : value{}}});
}

/// A service reserves what is unlocked, for a while. An administrator reserves what is locked.
template <bool ForService>
reply reserve(transaction& change, const call& asked) {
  form given{asked.body};
  const auto expires = ForService ? std::optional{expiry_in(given, asked.now)} : std::nullopt;
  return for_selected(change, asked, given, false, [&](const step& now) -> step_result {
    if (const auto why = objection_to(now.on); !why.empty())
      return std::unexpected{why};
    if (now.on.lock.has_value() == ForService)
      return std::unexpected{ForService ? "Locked" : "Unlocked"};
    const auto& xname = now.on.xname();
    const auto key = xname + ":rk:" + random_uuid();
    const auto deputy = xname + ":dk:" + random_uuid();
    store(change, "reservation.made", xname,
          {crypto::digest(key), crypto::digest(deputy), asked.who, asked.now, expires});
    value made = value::object{{"ID", xname}, {"DeputyKey", deputy}, {"ReservationKey", key}};
    return expires ? made.set("ExpirationTime", in_seconds(*expires)) : made;
  });
}

/// Calls `act(xname, key, reservation)` for each key in the list that fits.
void for_keys(const snapshot& view, const call& asked, form& given, std::string_view list,
              tally& outcomes, const auto& act) {
  if (given.list(list).empty())
    given.refuse(list, "a list of IDs with their Keys");
  for (const auto& entry : given.list(list)) {
    form one{entry};
    const auto xname = one.xname("ID");
    const auto& key = one.text("Key");
    if (!one.check())
      given.take(result<bool>{pass(one.check())});
    const auto held = reservation_at(view, xname, asked.now);
    if (held && crypto::digest(key) == (list == "DeputyKeys" ? held->deputy : held->key))
      outcomes.succeed(act(xname, key, *held));
    else
      outcomes.refuse(xname, "NotFound");
  }
}

template <bool Renews>
reply use_keys(transaction& change, const call& asked) {
  form given{asked.body};
  tally outcomes{given};
  const auto expires = Renews ? expiry_in(given, asked.now) : timestamp{};
  for_keys(change.whole<reservation_record>(), asked, given, "ReservationKeys", outcomes,
           [&](const std::string& xname, const auto&, reservation_record held) {
             held.expires = held.expires ? std::optional{expires} : std::nullopt;
             Renews ? store(change, "reservation.renewed", xname, held)
                    : end_reservation(change, xname, "released");
             return xname;
           });
  return given.check() ? outcomes.finish(true) : pass(given.check());
}

reply check_keys(const snapshot& view, const call& asked) {
  const value flexible = value::object{{"ProcessingModel", "flexible"}};
  form model{flexible};
  tally outcomes{model};
  form given{asked.body};
  for_keys(view, asked, given, "DeputyKeys", outcomes,
           [](const auto& xname, const auto& key, const reservation_record& held) {
             value shown = value::object{{"ID", xname}, {"DeputyKey", key}};
             return held.expires ? shown.set("ExpirationTime", in_seconds(*held.expires)) : shown;
           });
  return given.check() ? outcomes.finish(false) : pass(given.check());
}

reply status(const snapshot& view, const call& asked) {
  form given{asked.body.is_null() ? asked.query : asked.body};
  const auto host = asked.hub.own_host();
  const lock_table locks{view, host};
  const auto chosen = select(view, locks, asked, given, false);
  if (!given.check())
    return pass(given.check());
  value listed = value::array{};
  for (const auto& one : chosen.found) {
    value row = value::object{{"ID", one.xname()},
                              {"Locked", one.lock.has_value()},
                              {"Reserved", one.reservation.has_value()}};
    if (one.reservation)
      row.set("CreationTime", in_seconds(one.reservation->since));
    if (one.reservation && one.reservation->expires)
      row.set("ExpirationTime", in_seconds(*one.reservation->expires));
    listed.push(
        std::move(row.set("ReservationDisabled", one.facts.details().refuses_reservations)));
  }
  value shown;
  shown.set("Components", std::move(listed));
  return json(chosen.unknown.empty() ? shown : shown.set("NotFound", chosen.unknown));
}

}  // namespace

void lock_location(transaction& change, const call& asked, const location& place) {
  const auto was = change.get<lock_record>(place.xname);
  if (was && was->locked && was->by != by_the_hub)
    return;
  change.put(place.xname, lock_record{true, std::string{lock_reason}, asked.who, asked.now,
                                      place.name, place.nid});
  change.emit("node.locked", place.xname, value::object{{"reason", lock_reason}});
}

std::optional<timestamp> expire_reservations(transaction& change, timestamp now) {
  std::optional<timestamp> next;
  change.whole<reservation_record>().each<reservation_record>(
      [&](std::string_view xname, const reservation_record& held) {
        if (held.expires && *held.expires <= now)
          end_reservation(change, xname, "expired");
        else if (held.expires)
          next = std::min(next.value_or(*held.expires), *held.expires);
      });
  return next;
}

route_list lock_routes() {
  using enum role;
  return {{"GET", "locks/status", viewer, status},
          {"POST", "locks/status", viewer, status},
          {"POST", "locks/lock", operator_, counting<lock>},
          {"POST", "locks/unlock", operator_, counting<unlock>},
          {"POST", "locks/disable", operator_, counting<set_refusal<true>>},
          {"POST", "locks/repair", operator_, counting<set_refusal<false>>},
          {"POST", "locks/reservations", operator_, reserve<false>},
          {"POST", "locks/reservations/release", operator_, use_keys<false>},
          {"POST", "locks/reservations/remove", operator_, counting<remove>},
          {"POST", "locks/service/reservations", operator_, reserve<true>},
          {"POST", "locks/service/reservations/renew", operator_, use_keys<true>},
          {"POST", "locks/service/reservations/release", operator_, use_keys<false>},
          {"POST", "locks/service/reservations/check", viewer, check_keys}};
}

}  // namespace muster::cray
