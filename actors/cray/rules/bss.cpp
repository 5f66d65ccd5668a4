#include "actors/cray/rules/bss.hpp"

#include <algorithm>

#include "actors/cray/rules/endpoints.hpp"
#include "actors/cray/rules/interfaces.hpp"
#include "actors/cray/rules/routes.hpp"

namespace muster::cray {
namespace {

/// The host Global has cloud-init data and boots nothing.
constexpr std::string_view global_key = "global/";
constexpr std::string_view discovery_host = "Unknown-x86_64";

result<std::string> node_key(const location* place, std::string_view name) {
  if (place == nullptr || !storage::is_node(*place))
    return fail(error_kind::not_found, "no node is known as {}", printable(name.substr(0, 80)));
  return boot_key(boot_level::node, place->xname);
}

result<std::string> key_of_host(const std::string& host, const boot_names& names) {
  if (equal_ignoring_case(host, "Global"))
    return std::string{global_key};
  if (equal_ignoring_case(host, "Default"))
    return boot_key(boot_level::default_);
  if (equal_ignoring_case(host, discovery_host))
    return boot_key(boot_level::discovery);
  if (to_lower(host).starts_with("unknown-"))
    return fail("there is one discovery image, which is {}", discovery_host);
  if (host.starts_with('@') && is_host_name(host.substr(1)))
    return boot_key(boot_level::group, host.substr(1));
  const auto* place = names.place_named(host);
  if (place == nullptr && !host.empty() && role_words{names.config, names.whole}.role(host))
    return boot_key(boot_level::role, host);
  return node_key(place, host);
}

result<boot_targets> targets_of(const snapshot& view, const call& asked, const value& request) {
  const auto plan = view.plan();
  return targets_in(request, {asked.hub.config, plan->content(),
                              [&](std::string_view name) { return plan->find(name); },
                              std::bind_front(owner_of_mac, std::cref(view))});
}

std::string host_of(std::string_view key, const call& asked) {
  const std::string target{target_in(key)};
  const plan none;
  switch (level_in(key)) {
    case boot_level::group:
      return "@" + target;
    case boot_level::role:
      return role_words{asked.hub.config, none}.role(target).value_or(target);
    case boot_level::default_:
      return "Default";
    case boot_level::discovery:
      return std::string{discovery_host};
    default:
      return key == global_key ? "Global" : target;
  }
}

/// Null if there is nothing under the key.
value describe(const snapshot& view, const call& asked, const std::string& key) {
  const auto entry = view.get<boot_entry>(key);
  const auto note = view.get<boot_note>(key).value_or(boot_note{});
  if (!entry && (key != global_key || note.host.empty()))
    return {};
  value shown;
  if (const auto place = note.by_nid ? view.get<location>(target_in(key)) : std::nullopt;
      place && place->nid)
    shown.set("nids", value::array(1, *place->nid));
  if (!note.macs.empty())
    shown.set("macs", note.macs);
  if (!note.host.empty() || shown.is_null())
    shown.set("hosts", texts{note.host.empty() ? host_of(key, asked) : note.host});
  if (entry)
    for (const auto& [name, text] : {std::pair{"params", &entry->params},
                                     {"kernel", &entry->kernel},
                                     {"initrd", &entry->initrd}})
      if (!text->empty())
        shown.set(name, *text);
  // Sites keep keys and password hashes there.
  if (!note.cloud_init.is_null() && asked.rights > role::viewer)
    shown.set("cloud-init", note.cloud_init);
  return shown;
}

value describe_all(const snapshot& view, const call& asked, const texts& keys) {
  value listed = value::array{};
  for (const auto& key : keys)
    if (auto shown = describe(view, asked, key); !shown.is_null())
      listed.push(std::move(shown));
  return listed;
}

texts all_keys(const snapshot& view) {
  texts keys{std::string{global_key}};
  view.scan(boot_entry::table, "",
            [&](const auto& found) { return !keys.emplace_back(found.key).empty(); });
  return keys;
}

reply list(const snapshot& view, const call& asked) {
  const auto targets = targets_of(view, asked, asked.query.is_null() ? asked.body : asked.query);
  if (!targets)
    return pass(targets);
  texts keys;
  for (const auto& [key, note] : *targets)
    keys.push_back(key);
  const auto listed = describe_all(view, asked, keys.empty() ? all_keys(view) : keys);
  if (!keys.empty() && listed.items().empty())
    return fail(error_kind::not_found, "there are no boot parameters for that");
  return json(listed);
}

result<boot_targets> required_targets(transaction& change, const call& asked) {
  change.plan();
  auto targets = targets_of(change.unchecked(), asked, asked.body);
  return targets && targets->empty() ? fail("give hosts, macs or nids") : targets;
}

template <boot_verb Verb>
reply set(transaction& change, const call& asked) {
  const auto targets = required_targets(change, asked);
  if (!targets)
    return Verb == boot_verb::amend ? pass(targets) : fail("{}", targets.error().message);
  const auto stored = store_parameters(change, asked, asked.body, *targets, Verb);
  return stored ? reply{answer{.status = Verb == boot_verb::create ? 201U : 200U}} : pass(stored);
}

void store_note(transaction& change, const std::string& key, const std::optional<boot_note>& note) {
  if (change.get<boot_note>(key) == note)
    return;
  note ? change.put(key, *note) : change.erase<boot_note>(key);
  change.emit("boot.noted", key.ends_with('/') ? key.substr(0, key.size() - 1) : target_in(key),
              value::object{{"cloud_init", note && !note->cloud_init.is_null()}}, {"boot:" + key});
}

bool has_parameters(transaction& change, const std::string& key) {
  return key == global_key ? change.has<boot_note>(key) : change.has<boot_entry>(key);
}

reply remove(transaction& change, const call& asked) {
  const auto targets = required_targets(change, asked);
  if (!targets)
    return pass(targets);
  for (const auto& [key, note] : *targets) {
    if (!has_parameters(change, key))
      return fail(error_kind::not_found, "{} has no boot parameters", host_of(key, asked));
    asked.hub.lent.store_boot_entry(change, key, std::nullopt);
    store_note(change, key, std::nullopt);
  }
  return answer{};
}

/// RFC 7386.
value merged(value target, const value& patch) {
  if (!patch.is_object())
    return patch;
  for (const auto& [key, content] : patch.members())
    content.is_null() ? target.erase(key) : void(target.set(key, merged(target[key], content)));
  return target;
}

value hosts_in(const snapshot& view, const boot_targets& only) {
  const auto plan = view.plan();
  auto macs = macs_by_owner(view);
  value hosts = value::array{};
  for (const auto& place : plan->content().locations) {
    if (!storage::is_node(place) ||
        (!only.empty() && !only.contains(boot_key(boot_level::node, place.xname))))
      continue;
    std::string text;
    append_component(text, place, read_component(view, place.xname));
    const auto above = endpoint_at(view, *plan->at(parent_of(place.xname)));
    hosts.push(parse_json(text)
                   .value_or(value{})
                   .set("FQDN", above ? above->fqdn : "")
                   .set("MAC", macs[place.xname])
                   .set("EndpointEnabled", above && !above->record.disabled));
  }
  return hosts;
}

reply list_hosts(const snapshot& view, const call& asked) {
  const auto only = targets_of(view, asked, asked.query);
  return only ? reply{json(hosts_in(view, *only))} : pass(only);
}

reply dump(const snapshot& view, const call& asked) {
  value state;
  return json(state.set("Components", hosts_in(view, {}))
                  .set("Params", describe_all(view, asked, all_keys(view))));
}

reply list_accesses(const snapshot& view, const call& asked) {
  form given{asked.query};
  const auto plan = view.plan();
  auto names = given.words("name");
  for (auto& name : names)
    if (const auto* place = plan->find(name))
      name = place->xname;
  value listed = value::array{};
  for (const auto& [xname, time] : asked.hub.lent.scripts_sent())
    if (is_among(names, xname) && is_among(given.words("endpoint"), "bootscript"))
      listed.push(value::object{
          {"name", xname},
          {"endpoint", "bootscript"},
          {"last_epoch",
           std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count()}});
  return json(listed);
}

reply status(const snapshot& /*view*/, const call& /*asked*/) {
  return json(value::object{{"bss-status", "running"}});
}

}  // namespace

result<boot_targets> targets_in(const value& request, const boot_names& names) {
  form given{request};
  boot_targets targets;
  const auto all_of = [&](const char* in_body, const char* in_query) {
    auto words = given.words(in_body);
    for (const auto& list : given.words(in_query))
      for (const auto word : split(list, ','))
        words.emplace_back(word);
    return words;
  };
  for (const auto& host : all_of("hosts", "name")) {
    const auto key = given.take(key_of_host(host, names));
    targets[key].host = normalize_xname(host).value_or(host);
  }
  for (const auto& text : all_of("macs", "mac")) {
    const auto mac = given.take(mac_named(text));
    const auto owner = given.check() ? names.owner_of(mac) : "";
    targets[given.take(node_key(owner.empty() ? nullptr : names.place_named(owner), mac))]
        .macs.push_back(mac);
  }
  for (const auto& nid : all_of("nids", "nid")) {
    if (!parse_unsigned(nid))
      given.refuse("nids", "a list of whole numbers");
    targets[given.take(node_key(names.place_named(nid), "nid " + nid))].by_nid = true;
  }
  return given.check() ? result<boot_targets>{std::move(targets)} : pass(given.check());
}

result<> store_parameters(transaction& change, const call& asked, const value& request,
                          const boot_targets& targets, boot_verb verb) {
  form given{request};
  const boot_entry said{given.text("kernel"), given.text("initrd"), given.text("params")};
  const auto checked =
      given.check() ? asked.hub.lent.check_boot_entry(change, said) : pass(given.check());
  if (!checked)
    return fail("{}", checked.error().message);
  const bool amends = verb == boot_verb::amend;
  if (!amends && checked->kernel.empty() &&
      targets.size() > (targets.contains(std::string{global_key}) ? 1 : 0))
    return fail("give a kernel: an entry takes nothing from another one");
  for (auto [key, note] : targets) {
    if (const bool exists = has_parameters(change, key);
        exists ? verb == boot_verb::create : amends)
      return fail(exists ? error_kind::invalid : error_kind::not_found, "{} has {}",
                  host_of(key, asked), exists ? "boot parameters already" : "no boot parameters");
    auto entry = amends ? change.get<boot_entry>(key).value_or(boot_entry{}) : boot_entry{};
    for (const auto field : {&boot_entry::kernel, &boot_entry::initrd, &boot_entry::params})
      if (!((*checked).*field).empty())
        entry.*field = (*checked).*field;
    if (amends)
      note = change.get<boot_note>(key).value_or(boot_note{});
    if (given.has("cloud-init"))
      note.cloud_init = amends ? merged(note.cloud_init, given["cloud-init"]) : given["cloud-init"];
    if (key != global_key)
      asked.hub.lent.store_boot_entry(change, key, entry);
    const bool says_more =
        key == global_key || (note != boot_note{host_of(key, asked)} && note != boot_note{});
    store_note(change, key, says_more ? std::optional{note} : std::nullopt);
  }
  return {};
}

route_list bss_routes() {
  using enum role;
  return {{"GET", "bootscript", viewer, boot_script{}},
          {"GET", "bootparameters", viewer, list},
          {"POST", "bootparameters", admin, set<boot_verb::create>},
          {"PUT", "bootparameters", admin, set<boot_verb::replace>},
          {"PATCH", "bootparameters", admin, set<boot_verb::amend>},
          {"DELETE", "bootparameters", admin, remove},
          {"GET", "hosts", viewer, list_hosts},
          // It asks BSS to read HSM again, and here the two are one.
          {"POST", "hosts", viewer, is_alive},
          {"GET", "dumpstate", viewer, dump},
          {"GET", "endpoint-history", viewer, list_accesses},
          {"GET", "service/status", viewer, status}};
}

}  // namespace muster::cray
