#include "actors/cluster/rules/members.hpp"

#include <algorithm>
#include <set>

#include "messages/nodeset.hpp"
#include "messages/xname.hpp"
#include "storage/selection.hpp"

namespace muster::cluster {
namespace {

using storage::transaction;

constexpr std::size_t max_name_bytes = 64;

void shut_out(transaction& change, const member_record& member) {
  auto cluster = change.get<cluster_record>(cluster_record::key).value();
  cluster.shut_out.push_back(member.issuer);
  change.put(cluster_record::key, cluster);
}

value describe(const std::string& name, const member_record& member) {
  return value::object{{"name", name}, {"role", name_of(member.role)}};
}

result<std::set<std::string>> cabinets_in(const storage::snapshot& view, const std::string& text) {
  const auto chosen = storage::select(view, text);
  if (!chosen)
    return pass(chosen);
  std::map<std::string, std::size_t> counts;
  for (const auto* place : chosen->places)
    ++counts[std::string{cabinet_of(place->xname)}];
  std::set<std::string> cabinets;
  for (const auto& [cabinet, count] : counts) {
    if (cabinet.empty() || count != chosen->plan->within(cabinet).size())
      return fail("a worker takes whole cabinets, and '{}' names a part of one", printable(text));
    cabinets.insert(cabinet);
  }
  return cabinets;
}

}  // namespace

member_map members_in(const storage::snapshot& view) {
  member_map members;
  view.each<member_record>(
      [&](std::string_view name, const auto& one) { members.emplace(name, one); });
  return members;
}

result<> invite(transaction& change, const std::string& name, const member_record& member) {
  if (!is_host_name(name) || name.size() > max_name_bytes)
    return fail("'{}' cannot name a member: use up to {} letters, digits, '-', '_' and '.'",
                printable(name), max_name_bytes);
  if (members_in(change.whole<member_record>()).size() >= max_members)
    return fail(error_kind::conflict, "the cluster has {} members already", max_members);
  if (const auto known = change.get<member_record>(name)) {
    if (!known->token.empty())
      return fail(error_kind::conflict,
                  "{} is a member already; to set it up anew, remove it first", name);
    shut_out(change, *known);
  }
  change.put(name, member);
  change.emit("member.invited", name,
              describe(name, member).set("expires", to_string(member.expires)));
  return {};
}

result<member_role> admit(transaction& change, const member_hello& hello, timestamp now) {
  const auto& name = hello.name;
  if (hello.protocol < oldest_protocol || hello.protocol > protocol_version)
    return fail("{} is release {} with protocol {}, and this hub takes {} to {}; upgrade {}",
                printable(name), printable(hello.version), hello.protocol, oldest_protocol,
                protocol_version, hello.protocol < oldest_protocol ? "it" : "the hub first");
  auto member = is_host_name(name) ? change.get<member_record>(name) : std::nullopt;
  if (!member || (member->token != hello.token && member->invitation != hello.invitation))
    return fail(error_kind::forbidden, "{} is no member of this cluster, or has been removed",
                printable(name));
  const bool is_new = member->token.empty();
  if (!is_new && member->token != hello.token)
    return fail(error_kind::forbidden, "the invitation for {} has been used already", name);
  if (is_new && now >= member->expires)
    return fail(error_kind::forbidden, "the invitation for {} expired at {}", name,
                to_string(member->expires));
  member->token = hello.token;
  member->version = printable(hello.version.substr(0, max_name_bytes));
  change.put(name, *member);
  change.emit(is_new ? "member.joined" : "member.up", name,
              describe(name, *member).set("version", member->version));
  return member->role;
}

void note_addresses(transaction& change, const std::string& name,
                    const member_addresses& addresses) {
  auto member = change.get<member_record>(name);
  if (!member || member->addresses == addresses)
    return;
  member->addresses = addresses;
  change.put(name, *member);
  change.emit("member.changed", name, to_value(addresses));
}

result<value> remove_member(transaction& change, const api_call& call, const std::string& hub) {
  const auto& name = call["name"];
  const auto member = change.get<member_record>(name);
  if (!member)
    return fail(error_kind::not_found, "there is no member {}", printable(name));
  if (name == hub)
    return fail(error_kind::conflict, "{} is the hub; let a standby take over first", name);
  if (!call.is_true("dry_run")) {
    shut_out(change, *member);
    change.erase<member_record>(name);
    change.emit("member.removed", name, describe(name, *member));
  }
  return describe(name, *member);
}

result<value> pin_cabinets(transaction& change, const api_call& call) {
  const auto& name = call["name"];
  const auto cabinets = cabinets_in(change.unchecked(), call["cabinets"]);
  if (!cabinets)
    return pass(cabinets);
  auto members = members_in(change.whole<member_record>());
  if (const auto found = members.find(name);
      !name.empty() && (found == members.end() || found->second.role != member_role::worker))
    return fail(error_kind::not_found, "there is no worker {}", printable(name));
  for (auto& [other, member] : members) {
    std::set pinned(member.cabinets.begin(), member.cabinets.end());
    for (const auto& cabinet : *cabinets) {
      if (other == name)
        pinned.insert(cabinet);
      else
        pinned.erase(cabinet);
    }
    if (std::ranges::equal(pinned, member.cabinets))
      continue;
    member.cabinets.assign(pinned.begin(), pinned.end());
    change.put(other, member);
    change.emit("member.pinned", other, value::object{{"cabinets", fold(member.cabinets)}});
  }
  return value::object{{"name", name.empty() ? value{} : name},
                       {"cabinets", fold({cabinets->begin(), cabinets->end()})}};
}

}  // namespace muster::cluster
