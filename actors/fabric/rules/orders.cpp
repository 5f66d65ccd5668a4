// What operators change: the planned cables, and partitions.
#include <algorithm>

#include "actors/fabric/rules/commits.hpp"
#include "config/fabric/cursor.hpp"
#include "storage/queries/fabric_views.hpp"

namespace muster::fabric {
namespace {

constexpr std::size_t max_partition_name = 31;

bool is_partition_name(std::string_view name) {
  return is_host_name(name) && name.size() <= max_partition_name && std::isalpha(name[0]) != 0 &&
         !equal_ignoring_case(name, "default");
}

/// `taken` names the holder of each key.
result<std::uint16_t> key_for(const std::string& text,
                              const std::map<std::uint16_t, std::string>& taken) {
  std::uint16_t key = 1;
  while (text.empty() && key < default_key && taken.contains(key))
    ++key;
  if (cursor at{text}; !text.empty() && (!at.number(key) || !at.rest.empty()))
    key = 0;
  key &= default_key;
  if (key == 0 || key == default_key)
    return fail("'{}' is not a key from 0x0001 to 0x7ffe", printable(text));
  if (const auto holder = taken.find(key); holder != taken.end())
    return fail(error_kind::conflict, "the key {:#06x} is that of {}", key, holder->second);
  return key;
}

result<> add_members(partition& one, storage::transaction& change, const api_call& call,
                     std::map<std::uint16_t, std::string> taken) {
  const auto membership = to_lower(call["membership"]);
  if (!membership.empty() && membership != "full" && membership != "limited")
    return fail("'{}' is neither full nor limited", printable(call["membership"]));
  for (const auto& other : storage::read_partitions(change.whole<partition>()))
    if (other.name != one.name)
      taken.emplace(other.key, "the partition " + other.name);
  if (one.key == 0 || !call["key"].empty()) {
    const auto key = key_for(call["key"], taken);
    if (!key)
      return pass(key);
    if (one.key != 0 && one.key != *key)
      return fail(error_kind::conflict, "{} has the key {:#06x}; remove it to give it another",
                  one.name, one.key);
    one.key = *key;
  }
  const auto nodes = storage::select_nodes(change.unchecked(), call["set"]);
  if (!nodes)
    return pass(nodes);
  for (const auto* node : nodes->places)
    one.members[node->xname] = membership != "limited";
  one.ipoib |= call.is_true("ipoib");
  return {};
}

result<> remove_members(partition& one, storage::transaction& change, const api_call& call) {
  if (one.key == 0)
    return fail(error_kind::not_found, "there is no partition {} of Muster's", one.name);
  if (call["set"].empty()) {
    one.members.clear();
    return {};
  }
  const auto nodes = storage::select_nodes(change.unchecked(), call["set"]);
  if (!nodes)
    return pass(nodes);
  for (const auto* node : nodes->places)
    one.members.erase(node->xname);
  return {};
}

}  // namespace

result<value> store_plan(storage::transaction& change, const std::vector<std::string>& subnets,
                         const std::vector<planned_cable>& cables, bool is_dry_run) {
  std::size_t replaced = 0;
  for (const auto& name : subnets) {
    const auto before = change.get<cable_plan>(name).value_or(cable_plan{});
    cable_plan after;
    std::ranges::copy_if(cables, std::back_inserter(after.cables),
                         [&](const planned_cable& one) { return one.subnet == name; });
    replaced += before.cables.size();
    if (is_dry_run || after.cables == before.cables)
      continue;
    after.cables.empty() ? change.erase<cable_plan>(name) : change.put(name, after);
    change.emit("fabric.planned", name, value::object{{"cables", after.cables.size()}});
  }
  return value::object{{"cables", cables.size()}, {"replaced", replaced}, {"dry_run", is_dry_run}};
}

result<partition> edit_partition(storage::transaction& change, const api_call& call, bool adds,
                                 const std::map<std::uint16_t, std::string>& site_keys) {
  const auto& name = call["name"];
  if (!is_partition_name(name))
    return fail(
        "'{}' cannot name a partition: that is a letter and up to 30 letters, digits, '-', "
        "'_' and '.', and not Default",
        printable(name.substr(0, 80)));
  const auto before = change.get<partition>(name).value_or(partition{name});
  auto after = before;
  if (const auto done =
          adds ? add_members(after, change, call, site_keys) : remove_members(after, change, call);
      !done)
    return pass(done);
  if (after == before || call.is_true("dry_run"))
    return after;
  after.members.empty() ? change.erase<partition>(name) : change.put(name, after);
  change.emit(after.members.empty() ? "fabric.partition_removed" : "fabric.partition", name,
              storage::partition_row(after, *change.plan()));
  return after;
}

}  // namespace muster::fabric
