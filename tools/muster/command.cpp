#include "tools/muster/command.hpp"

#include <algorithm>

#include "messages/nodeset.hpp"

namespace muster::cli {

constexpr std::size_t max_former_names = 10'000;
constexpr std::size_t parts_per_page = 20'000;

text_map invocation::pick(std::initializer_list<std::string_view> names) const {
  text_map picked;
  for (const auto name : names)
    if (const auto found = given.find(name); found != given.end())
      picked.insert(*found);
  return picked;
}

result<std::vector<std::string>> names_in(invocation& call) {
  const auto name = call["name"];
  if (name.find_first_of("[,@!&^") == std::string::npos)
    return std::vector{name};
  const auto nodes = call.hub.get("/nodes", {{"set", name}, {"at", call["at"]}});
  std::vector<std::string> xnames;
  if (!nodes) {
    // Names that have left the plan still have a history.
    const auto names = nodeset::parse(name);
    if (!names || names->size() > max_former_names)
      return pass(nodes);
    names->for_each([&](std::string_view one) { xnames.emplace_back(one); });
    return xnames;
  }
  for (const auto& node : nodes->items())
    xnames.push_back(node["xname"].text());
  return xnames;
}

result<> each_page_of_parts(invocation& call, const std::function<void(const value&)>& visit) {
  const auto seq = call.hub.sequence_at(call["at"]);
  if (!seq)
    return pass(seq);
  auto parameters = call.pick({"set", "serial", "kind"});
  parameters["at"] = fmt::format("seq:{}", *seq);
  parameters["limit"] = std::to_string(parts_per_page);
  for (;;) {
    const auto page = call.hub.get("/parts", parameters);
    if (!page)
      return pass(page);
    visit(*page);
    if (page->items().size() < parts_per_page)
      return {};
    parameters["after"] = page->items().back()["holder"].text();
  }
}

commands all_commands() {
  commands all;
  for (const auto group :
       {status_commands,   explain_commands, inventory_commands, history_commands, plan_commands,
        hardware_commands, cabling_commands, boot_commands,      power_commands,   layout_commands,
        fabric_commands,   health_commands,  agent_commands,     queue_commands,   scratch_commands,
        dump_commands,     export_commands,  import_commands,    webhook_commands, cluster_commands,
        store_commands,    doctor_commands,  token_commands,     nodeset_commands, probe_commands,
        reference_commands})
    std::ranges::move(group(), std::back_inserter(all));
  return all;
}

}  // namespace muster::cli
