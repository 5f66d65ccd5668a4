#include "actors/boot/rules/entry_changes.hpp"

#include <algorithm>

#include "actors/boot/rules/boot_text.hpp"
#include "storage/boot_table.hpp"
#include "storage/queries/boot_views.hpp"

namespace muster::boot {
namespace {

using storage::transaction;
using key_list = std::vector<std::string>;

result<key_list> node_keys(const transaction& change, const std::string& set) {
  const auto chosen = storage::select(change.unchecked(), set);
  if (!chosen)
    return pass(chosen);
  key_list keys;
  for (const auto* node : chosen->nodes())
    keys.push_back(boot_key(boot_level::node, node->xname));
  if (keys.empty())
    return fail(error_kind::not_found, "{} has no node", printable(set));
  return keys;
}

/// An entry for a misspelt name would never be booted, and nobody would notice.
bool has_members(transaction& change, boot_level level, std::string_view name) {
  const auto is_named = [&](const std::string& other) { return equal_ignoring_case(other, name); };
  return (level == boot_level::group && change.has<group_record>(to_lower(name))) ||
         std::ranges::any_of(change.plan()->content().locations, [&](const location& place) {
           return level == boot_level::role ? is_named(place.role)
                                            : std::ranges::any_of(place.groups, is_named);
         });
}

result<key_list> keys_in(transaction& change, const api_call& call) {
  const std::array given{!call["set"].empty(), !call["group"].empty(), !call["role"].empty(),
                         call.is_true("default"), call.is_true("discovery")};
  if (std::ranges::count(given, true) != 1)
    return fail("name exactly one of: a set of nodes, a group, a role, the default, discovery");
  const auto level = static_cast<boot_level>(std::ranges::find(given, true) - given.begin());
  change.plan();
  if (level == boot_level::node)
    return node_keys(change, call["set"]);
  if (level != boot_level::group && level != boot_level::role)
    return key_list{boot_key(level)};
  std::string_view name = call[name_of(level)];
  name.remove_prefix(name.starts_with('@') ? 1 : 0);
  const auto key = boot_key(level, name);
  if (name.empty() || printable(name) != name ||
      (!change.has<boot_entry>(key) && !has_members(change, level, name)))
    return fail(error_kind::not_found, "there is no {} {}", name_of(level), printable(name));
  return key_list{key};
}

result<std::string> checked_reference(transaction& change, const std::string& text) {
  if (text.empty())
    return text;
  if (is_url(text)) {
    const auto checked = check_url(text);
    return checked ? result<std::string>{text} : pass(checked);
  }
  const auto digest = parse_digest(text);
  if (const auto named = check_image_name(text); !digest && !named)
    return text.starts_with(digest_prefix) ? pass(digest) : pass(named);
  auto reference = digest ? std::string{digest_prefix} + *digest : text;
  if (storage::boot_table{change.whole<image_record>()}.image(reference) == nullptr)
    return fail(error_kind::not_found, "there is no image {}; `muster image add` stores one", text);
  return reference;
}

result<boot_entry> fields_in(transaction& change, const api_call& call) {
  if (std::ranges::none_of(std::array{"kernel", "initrd", "params"},
                           [&](const char* name) { return call.parameters.contains(name); }))
    return fail("there is nothing to set: give a kernel, an initrd or parameters");
  return checked_entry(change, {call["kernel"], call["initrd"], call["params"]});
}

std::string subject_of(std::string_view key) {
  return std::string{target_in(key).empty() ? name_of(level_in(key)) : target_in(key)};
}

/// A group that is named like a location stays out of that location's history.
void announce(transaction& change, std::string_view type, const std::string& key,
              const value& data) {
  change.emit(type, subject_of(key), data,
              {level_in(key) == boot_level::node ? subject_of(key) : "boot:" + key});
}

value row_of(const storage::plan_index& plan, const std::string& key, const boot_entry& entry) {
  return storage::boot_entry_row(key, entry)
      .set("name",
           level_in(key) == boot_level::node ? plan.label_of(target_in(key)) : subject_of(key));
}

/// The node that took over this one's name or nid in the very commit in which it left the plan.
const location* successor_of(const storage::snapshot& view, const storage::plan_index& plan,
                             std::string_view xname) {
  const auto left = view.find(location::table, xname).version;
  const auto before = view.earlier(left == 0 ? 0 : left - 1);
  const auto was = before.get<location>(xname);
  if (!was || (was->name.empty() && !was->nid))
    return nullptr;
  const auto* heir = plan.find(was->name.empty() ? fmt::format("nid{}", *was->nid) : was->name);
  const bool has_moved = heir != nullptr && storage::is_node(*heir) &&
                         !before.get<location>(heir->xname) &&
                         view.earlier(left).get<location>(heir->xname);
  return has_moved ? heir : nullptr;
}

}  // namespace

result<boot_entry> checked_entry(transaction& change, const boot_entry& given) {
  const auto params = checked_params(given.params);
  if (!params)
    return pass(params);
  const auto kernel = checked_reference(change, given.kernel);
  const auto initrd = checked_reference(change, given.initrd);
  if (!kernel || !initrd)
    return pass(kernel ? initrd : kernel);
  return boot_entry{*kernel, *initrd, *params};
}

void store_entry(transaction& change, const std::string& key,
                 const std::optional<boot_entry>& entry) {
  if (change.get<boot_entry>(key) == entry)
    return;
  entry ? change.put(key, *entry) : change.erase<boot_entry>(key);
  announce(change, entry ? "boot.set" : "boot.unset", key,
           (entry ? to_value(*entry) : value{}).set("level", name_of(level_in(key))));
}

result<value> set_entries(transaction& change, const api_call& call) {
  const auto keys = keys_in(change, call);
  const auto given = keys ? fields_in(change, call) : pass(keys);
  if (!given)
    return pass(given);
  const auto plan = change.plan();
  value rows = value::array{};
  key_list without_kernel;
  for (const auto& key : *keys) {
    const auto before = change.get<boot_entry>(key).value_or(boot_entry{});
    const boot_entry after{(call.parameters.contains("kernel") ? *given : before).kernel,
                           (call.parameters.contains("initrd") ? *given : before).initrd,
                           (call.parameters.contains("params") ? *given : before).params};
    if (after.kernel.empty())
      without_kernel.push_back(key);
    if (after == before)
      continue;
    rows.push(row_of(*plan, key, after));
    if (!call.is_true("dry_run"))
      store_entry(change, key, after);
  }
  if (!without_kernel.empty())
    return fail("{} would have no kernel: an entry takes nothing from another level, so give one",
                storage::describe_entries(*plan, without_kernel));
  return rows;
}

result<value> unset_entries(transaction& change, const api_call& call) {
  const auto keys = keys_in(change, call);
  if (!keys)
    return pass(keys);
  const auto plan = change.plan();
  value rows = value::array{};
  for (const auto& key : *keys) {
    const auto before = change.get<boot_entry>(key);
    if (!before)
      continue;
    rows.push(row_of(*plan, key, *before));
    if (!call.is_true("dry_run"))
      store_entry(change, key, std::nullopt);
  }
  return rows;
}

void follow_plan(transaction& change) {
  const auto plan = change.plan();
  const auto& view = change.whole<boot_entry>();
  const auto level = name_of(boot_level::node);
  const auto tidy = [&](std::string_view key, const boot_entry& entry) {
    const auto xname = target_in(key);
    if (plan->at(xname) != nullptr)
      return;
    const auto* heir = successor_of(view, *plan, xname);
    change.erase<boot_entry>(key);
    change.follow({view.find(location::table, xname).version});
    change.emit("boot.unset", xname,
                value::object{{"level", level}, {"reason", "it has left the plan"}});
    if (heir == nullptr || change.has<boot_entry>(boot_key(boot_level::node, heir->xname)))
      return;
    change.put(boot_key(boot_level::node, heir->xname), entry);
    change.emit("boot.set", heir->xname, to_value(entry).set("level", level).set("from", xname));
  };
  view.each<boot_entry>(tidy, boot_key(boot_level::node));
}

}  // namespace muster::boot
