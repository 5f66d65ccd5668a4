// The fabric as a layout, with the nodes under their switches.
#include "actors/fabric/rules/commits.hpp"
#include "messages/fabric/hierarchy.hpp"
#include "messages/layouts/records.hpp"
#include "messages/xname.hpp"
#include "storage/queries/fabric_views.hpp"

namespace muster::fabric {
namespace {

layouts::layout_spec spec_of_fabric() {
  return {.types = {"Fabric", "Switch", "Node"},
          .keys = {{.name = "Guids", .type = layouts::key_type::string, .read_only = true}}};
}

layouts::layout_body body_from(const std::vector<branch>& branches,
                               const storage::plan_index& plan) {
  layouts::sketch made{layouts::key_table::compile(spec_of_fabric()).value()};
  // A switch gives way to the names of nodes, and to those in the plan.
  const auto add_group = [&](std::string name, std::string_view type) {
    while (made.names.find(name) || plan.find(name) != nullptr || type_of(name))
      name += '_';
    return made.add(name, type);
  };
  for (const auto& one : branches)
    for (const auto* host : one.hosts)
      made.add(host->host, "Node");
  const auto root = add_group("Fabric", "Fabric");
  std::vector<layouts::entity_id> ids;
  for (const auto& one : branches) {
    const auto own = ids.emplace_back(add_group(one.name, "Switch"));
    std::vector<std::string> guids;
    guids.reserve(one.switches.size());
    for (const auto id : one.switches)
      guids.push_back(guid_text(id));
    made.columns[0].put(
        own, parse_scalar(layouts::key_type::string, join(guids, ",")).value_or(layouts::scalar{}));
    for (const auto* host : one.hosts)
      made.adopt(own, *made.names.find(host->host));
    for (const auto child : one.children)
      made.adopt(own, ids[child]);
    if (one.is_root)
      made.adopt(root, own);
  }
  return body_of(made.finish(root));
}

}  // namespace

void renew_layout(storage::transaction& change, const std::vector<subnet>& subnets) {
  auto head = change.get<layouts::layout_record>(layout_name);
  const auto branches = hierarchy_of(subnets, storage::known_hosts(subnets));
  if (head ? encode(head->spec) != encode(spec_of_fabric()) : branches.empty())
    return;
  const auto body = body_from(branches, *change.plan());
  if (const auto old = change.get<layouts::layout_body>(layout_name);
      old && encode(*old) == encode(body))
    return;
  const auto edition = change.unchecked().seq() + 1;
  change.put(layout_name, layouts::layout_record{
                              .spec = spec_of_fabric(), .edition = edition, .generation = edition});
  change.put(layout_name, body);
  change.emit("layout.loaded", layout_name,
              value::object{{"source", "fabric"}, {"replaced", head.has_value()}});
}

}  // namespace muster::fabric
