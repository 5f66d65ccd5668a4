#include "actors/cray/rules/component.hpp"

#include <algorithm>

#include "actors/cray/rules/node_states.hpp"
#include "config/plan_fields.hpp"
#include "messages/part_rules.hpp"

namespace muster::cray {
namespace {

bool shows_itself(const component& one) {
  return one.has_answered && (!one.own || one.own->basis != one.status);
}

void append_text(std::string& out, std::string_view key, std::string_view text) {
  if (text.empty())
    return;
  out.append(",\"").append(key).append("\":");
  if (std::ranges::all_of(
          text, [](char letter) { return letter >= 'a' || (letter >= '0' && letter <= 'Z'); }) &&
      !text.contains('\x7f'))
    out.append(1, '"').append(text).append(1, '"');
  else
    append_json(out, text);
}

std::string_view spelled(std::span<const std::string_view> known, std::string_view text) {
  const auto found = std::ranges::find_if(known, std::bind_front(equal_ignoring_case, text));
  return found == known.end() ? text : *found;
}

/// What a node's own record can hold of a condition.
condition native_part(const condition& wanted) {
  if (wanted.state == hsm_state::empty || wanted.state == hsm_state::unknown)
    return {};
  return {wanted.state, wanted.flag > hsm_flag::alert ? hsm_flag::ok : wanted.flag};
}

condition native_condition(const component& node) {
  return node.observed.value_or(condition{hsm_state(node.presence)});
}

void store_node(transaction& change, const std::string& xname, const component& was,
                const condition& is) {
  change.emit("node.state", xname, state_news(native_condition(was), is));
  if (is.state == hsm_state::empty) {
    change.erase<node_record>(xname);
    return change.erase<agent_record>(xname);
  }
  auto node = was.observed ? *change.get<node_record>(xname) : node_record{};
  // An Empty node may have parts, and its record has to agree with them.
  if (const auto held = was.observed ? std::nullopt : change.get<inventory>(xname))
    for (const auto& board : held->parts)
      if (board.location == xname)
        node = {.serial = board.serial, .model = board.model};
  node.power = state(is.state);
  node.health = flag(is.flag);
  change.put(xname, node);
}

value public_fields(const component_record& details) {
  return value::object{{"enabled", !details.disabled},
                       {"reservation_disabled", details.refuses_reservations},
                       {"software_status", details.software_status},
                       {"subtype", details.subtype},
                       {"net_type", details.net_type},
                       {"arch", details.arch}};
}

texts words_of(std::span<const std::string_view> known, const texts& configured, const plan& whole,
               std::string location::* field) {
  texts all{known.begin(), known.end()};
  const auto add = [&](const std::string& word) {
    if (!word.empty() && !is_among(all, word))
      all.push_back(word);
  };
  std::ranges::for_each(configured, add);
  std::ranges::for_each(whole.locations, add, field);
  return all;
}

result<std::string> site_word(std::span<const std::string_view> known, std::string_view text,
                              texts& all, const auto& read_all, std::string_view what) {
  if (auto usual = word_among(known, text, what))
    return usual;
  if (all.empty())
    all = read_all();
  auto found = word_among(std::vector<std::string_view>{all.begin(), all.end()}, text, what);
  return found ? found : fail("{}; [cray] {}s adds others", found.error().message, what);
}

}  // namespace

value state_news(const condition& was, const condition& is) {
  value::object data;
  data.reserve(4);
  data.push_back({"state", name_of(is.state)});
  data.push_back({"flag", name_of(is.flag)});
  data.push_back({"previous_state", name_of(was.state)});
  data.push_back({"previous_flag", name_of(was.flag)});
  return data;
}

bool component::is_listed() const {
  return type == xname_type::node || shows_itself(*this) || (own && !own->deleted);
}

bool component::is_known() const {
  return type == xname_type::node ? observed || own : is_listed();
}

const component_record& component::details() const {
  static const component_record none;
  return own ? *own : none;
}

condition component::now() const {
  const auto& said = details();
  if (observed)
    return {observed->state, said.flagged > hsm_flag::alert ? *said.flagged : observed->flag};
  if (presence != state::empty)
    return {hsm_state(presence)};
  if (!shows_itself(*this))
    return {said.stated.value_or(hsm_state::empty), said.flagged.value_or(hsm_flag::ok)};
  if (status == reach::reachable || status == reach::absent)
    return {status == reach::absent ? hsm_state::empty : hsm_state::ready};
  return {hsm_state::populated, hsm_flag::warning};
}

std::optional<component> find_component(transaction& change, std::string_view xname) {
  if (!change.has<location>(xname))
    return std::nullopt;
  auto found = read_component(change, xname);
  return found.is_listed() ? std::optional{std::move(found)} : std::nullopt;
}

void append_component(std::string& out, const location& place, const component& one,
                      projection shown) {
  const bool all = shown == projection::all;
  const auto& details = one.details();
  const auto is = one.now();
  out.append(R"({"ID":")").append(place.xname).append(R"(","Type":")");
  out.append(name_of(one.type)).append(1, '"');
  if (all || shown == projection::state)
    out.append(R"(,"State":")").append(name_of(is.state)).append(1, '"');
  if (all || shown == projection::state || shown == projection::flag)
    out.append(R"(,"Flag":")").append(name_of(is.flag)).append(1, '"');
  if (all) {
    out += details.disabled ? R"(,"Enabled":false)" : R"(,"Enabled":true)";
    append_text(out, "SoftwareStatus", details.software_status);
  }
  if (all || shown == projection::role) {
    append_text(out, "Role", spelled(known_roles, place.role));
    append_text(out, "SubRole", spelled(known_subroles, place.subrole));
  }
  if ((all || shown == projection::nid) && place.nid)
    out.append(R"(,"NID":)").append(std::to_string(*place.nid));
  if (all) {
    append_text(out, "Subtype", details.subtype);
    append_text(out, "NetType", details.net_type);
    append_text(out, "Arch", details.arch);
    append_text(out, "Class", spelled(known_classes, place.hardware_class));
    out += details.refuses_reservations ? R"(,"ReservationDisabled":true)" : "";
    out += one.locked ? R"(,"Locked":true)" : "";
  }
  out += '}';
}

bool may_follow(hsm_state from, const condition& to) {
  using enum hsm_state;
  if (from < off || from > ready || to.state < off || to.state > ready)
    return false;
  if (to.state == standby || to.state == halt)
    return from == to.state || from == ready;
  // A late heartbeat says nothing of a node that is not running.
  if (to.state == ready && to.flag == hsm_flag::warning)
    return from == ready;
  return to.state != on || from != ready;
}

void store_component(transaction& change, const std::string& xname, const component& was,
                     const condition& wanted, component_record details) {
  const bool is_node = was.type == xname_type::node;
  const bool is_new = !was.is_known();
  const auto before = was.now();
  const auto native = native_part(wanted);
  const bool has_own_record = is_node && native.state != hsm_state::empty;
  if (is_new || wanted != before) {
    details.stated = has_own_record ? std::nullopt : std::optional{wanted.state};
    details.flagged =
        has_own_record && native == wanted ? std::nullopt : std::optional{wanted.flag};
    details.basis = is_controller(was.type) ? std::optional{was.status} : std::nullopt;
    details.deleted = false;
  }
  const bool moves_node = is_node && wanted != before && native != native_condition(was);
  const bool moves_more = wanted != before && (!moves_node || native != wanted);
  if (moves_node)
    store_node(change, xname, was, native);
  else if (is_new)
    change.emit("component.added", xname, public_fields(details));
  if (moves_more)
    change.emit("component.state", xname, state_news(before, wanted));
  if (details == was.details())
    return;
  if (is_node && details.flagged > hsm_flag::alert)
    change.put(xname, odd_flag{});
  else if (is_node && was.details().flagged > hsm_flag::alert)
    change.erase<odd_flag>(xname);
  details == component_record{} ? change.erase<component_record>(xname)
                                : change.put(xname, details);
  // A new component's details are no news of their own.
  if (is_new && wanted != before)
    return;
  if (auto changes = differences(public_fields(was.details()), public_fields(details));
      !changes.members().empty())
    change.emit("component.changed", xname, value::object{{"changes", std::move(changes)}});
}

result<hsm_state> state_named(std::string_view text) {
  if (const auto found = parse_enum<hsm_state>(text))
    return *found;
  return pass(word_among(names_of(hsm_state{}), text.empty() ? "(nothing)" : text, "state"));
}

result<hsm_flag> flag_named(std::string_view text) {
  if (const auto found = parse_enum<hsm_flag>(equal_ignoring_case(text, "warn") ? "Warning" : text))
    return *found;
  return pass(word_among(names_of(hsm_flag{}), text.empty() ? "(nothing)" : text, "flag"));
}

result<std::string> word_among(std::span<const std::string_view> known, std::string_view text,
                               std::string_view what) {
  const auto found = std::ranges::find_if(known, std::bind_front(equal_ignoring_case, text));
  if (text.empty() || found != known.end())
    return std::string{text.empty() ? text : *found};
  return fail("'{}' is no {}; there are {}", printable(text.substr(0, 60)), what,
              join({known.begin(), known.end()}, ", "));
}

texts role_words::roles() const {
  return words_of(known_roles, config_.roles, plan_, &location::role);
}

texts role_words::subroles() const {
  return words_of(known_subroles, config_.subroles, plan_, &location::subrole);
}

result<std::string> role_words::role(std::string_view text) {
  return site_word(known_roles, text, roles_, [this] { return roles(); }, "role");
}

result<std::string> role_words::subrole(std::string_view text) {
  return site_word(known_subroles, text, subroles_, [this] { return subroles(); }, "subrole");
}

}  // namespace muster::cray
