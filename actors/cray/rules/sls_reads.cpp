#include <algorithm>

#include "actors/cray/rules/routes.hpp"
#include "actors/cray/rules/sls.hpp"
#include "config/plan_file.hpp"
#include "config/sls_entries.hpp"
#include "messages/hardware.hpp"
#include "messages/xname.hpp"

namespace muster::cray {
namespace {

constexpr std::string_view extra_key = "ExtraProperties";

/// Without the fields that SLS has no place for, which the hub keeps through any change.
value as_shown(value entry, timestamp updated) {
  auto properties = entry[extra_key];
  properties.erase(own_property);
  if (properties.members().empty())
    entry.erase(extra_key);
  else
    entry.set(extra_key, std::move(properties));
  entry.set("LastUpdated",
            std::chrono::floor<std::chrono::seconds>(updated).time_since_epoch().count());
  return std::move(entry.set("LastUpdatedTime", to_string(updated)));
}

sls_state read_state(const snapshot& view, const storage::plan_index& plan) {
  sls_state state{plan.revision()};
  const auto file =
      parse_json(write_plan(plan.content(), plan_format::sls).value_or("")).value_or(value{});
  commit_times times{view};
  for (const auto& [xname, entry] : file["Hardware"].members()) {
    const auto port = fmt::format("{}:{}", parent_of(xname), entry[extra_key]["VendorName"].text());
    state.positions.emplace(xname, state.hardware.size());
    state.hardware.push_back(
        {xname, as_shown(entry, plan.at(xname) != nullptr ? times.of(location::table, xname)
                                                          : times.of(cable::table, port))});
  }
  std::map<std::size_t, texts> children;
  for (const auto& [xname, entry] : state.hardware)
    if (const auto above = state.positions.find(entry["Parent"].text());
        above != state.positions.end())
      children[above->second].push_back(xname);
  for (const auto& [position, xnames] : children)
    state.hardware[position].content.set("Children", xnames);
  for (const auto& net : plan.content().networks)
    if (!is_implied(net))
      state.networks.push_back(
          {net.name, as_shown(to_sls(net), times.of(network::table, net.name))});
  return state;
}

std::string joined(const value::object& entries, bool with_keys, const auto& is_wanted) {
  std::string out{with_keys ? "{" : "["};
  for (const auto& [key, entry] : entries) {
    if (!is_wanted(entry))
      continue;
    out += out.size() > 1 ? "," : "";
    if (with_keys)
      out += to_json(key) + ":";
    append_json(out, entry);
  }
  return out += with_keys ? '}' : ']';
}

bool any_entry(const value& /*entry*/) {
  return true;
}

reply dump(const snapshot& view, const call& asked) {
  const auto state = sls_state_of(view, asked.hub);
  return answer{.body = fmt::format(R"({{"Hardware":{},"Networks":{}}})",
                                    joined(state->hardware, true, any_entry),
                                    joined(state->networks, true, any_entry))};
}

template <value::object sls_state::* List>
reply list(const snapshot& view, const call& asked) {
  return answer{.body = joined((*sls_state_of(view, asked.hub)).*List, false, any_entry)};
}

reply show_hardware(const snapshot& view, const call& asked) {
  const auto xname = normalize_xname(asked.ids[0]);
  if (!xname)
    return pass(xname);
  const auto state = sls_state_of(view, asked.hub);
  const auto* entry = state->entry_at(*xname);
  return entry != nullptr ? reply{json(*entry)}
                          : fail(error_kind::not_found, "{} is not in the plan", *xname);
}

reply show_network(const snapshot& view, const call& asked) {
  const auto state = sls_state_of(view, asked.hub);
  for (const auto& [name, entry] : state->networks)
    if (equal_ignoring_case(name, asked.ids[0]))
      return json(entry);
  return fail(error_kind::not_found, "there is no network {}", printable(asked.ids[0]));
}

/// Whether the value, or an item of it, is one of the texts.
bool holds(const value& content, const texts& wanted) {
  if (content.is_array())
    return std::ranges::any_of(content.items(), [&](auto& item) { return holds(item, wanted); });
  return !content.is_null() &&
         is_among(wanted, content.is_text() ? content.text() : to_json(content));
}

struct criterion {
  /// A member of the entry, or of its properties.
  std::string key;
  bool is_property = false;
  texts wanted;

  bool admits(const value& entry) const {
    if (key != "IPRanges")
      return holds(property(is_property ? entry[extra_key] : entry, key), wanted);
    return std::ranges::any_of(entry[key].items(), [&](const value& cidr) {
      const auto range = ip_range::parse(cidr.text());
      return range && std::ranges::any_of(wanted, [&](auto& ip) { return range->contains(ip); });
    });
  }
};

template <value::object sls_state::* List>
reply search(const snapshot& view, const call& asked) {
  static const std::map<std::string, criterion, std::less<>> known{
      {"xname", {"Xname"}},
      {"parent", {"Parent"}},
      {"class", {"Class"}},
      {"type", {"Type"}},
      {"name", {"Name"}},
      {"full_name", {"FullName"}},
      {"ip_address", {"IPRanges"}},
      {"node_nics", {"NodeNics", true}},
      {"networks", {"Networks", true}},
      {"peers", {"Peers", true}},
      {"power_connector", {"PoweredBy", true}}};
  constexpr std::string_view prefix = "extra_properties.";
  form given{asked.query};
  std::vector<criterion> criteria;
  for (const auto& [name, all] : asked.query.members()) {
    if (!known.contains(name) && !name.starts_with(prefix))
      continue;
    auto& one = criteria.emplace_back(
        known.contains(name) ? known.at(name) : criterion{name.substr(prefix.size()), true});
    one.wanted = given.words(name);
    for (auto& word : one.wanted)
      if (name == "xname" || name == "parent")
        word = given.take(normalize_xname(word));
      else if (name == "ip_address" && !normalize_ip(word))
        given.refuse(name, "an IP address");
  }
  if (!given.check() || criteria.empty())
    return given.check() ? fail("give something to search for") : pass(given.check());
  return answer{
      .body = joined((*sls_state_of(view, asked.hub)).*List, false, [&](const value& entry) {
        return std::ranges::all_of(criteria, [&](auto& one) { return one.admits(entry); });
      })};
}

reply version(const snapshot& view, const call& /*asked*/) {
  return json(value::object{
      {"counter", view.get<revision_record>("plan").value_or(revision_record{}).number},
      {"last_updated", to_string(commit_times{view}.of(revision_record::table, "plan"))}});
}

reply health(const snapshot& /*view*/, const call& asked) {
  return json(value::object{
      {"Vault", "Not checked"},
      {"DBConnection", asked.hub.takes_changes() ? "Ready" : "The journal takes no changes"}});
}

}  // namespace

const value* sls_state::entry_at(const std::string& xname) const {
  const auto found = positions.find(xname);
  return found == positions.end() ? nullptr : &hardware[found->second].content;
}

std::shared_ptr<const sls_state> sls_state_of(const snapshot& view, const surroundings& hub) {
  const auto plan = view.plan();
  auto state = hub.sls.load();
  if (!state || state->revision != plan->revision()) {
    state = std::make_shared<const sls_state>(read_state(view, *plan));
    hub.sls = state;
  }
  return state;
}

bool is_implied(const network& net) {
  return net.management && net.extra.is_null() && net.name.starts_with("HMN_") &&
         type_of(net.name.substr(4)) == xname_type::cabinet;
}

route_list sls_reads() {
  using enum role;
  return {{"GET", "dumpstate", viewer, dump},
          {"GET", "hardware", viewer, list<&sls_state::hardware>},
          {"GET", "hardware/*", viewer, show_hardware},
          {"GET", "search/hardware", viewer, search<&sls_state::hardware>},
          {"GET", "networks", viewer, list<&sls_state::networks>},
          {"GET", "networks/*", viewer, show_network},
          {"GET", "search/networks", viewer, search<&sls_state::networks>},
          {"GET", "version", viewer, version},
          {"GET", "health", viewer, health},
          {"GET", "liveness", viewer, is_alive},
          {"GET", "readiness", viewer, is_ready}};
}

}  // namespace muster::cray
