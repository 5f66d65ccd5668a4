// muster export: the inventory in the forms that other tools read.
#include <algorithm>
#include <set>

#include "config/csv.hpp"
#include "messages/nodeset.hpp"
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

using nodes = value::array;

/// The form that both Ansible and ClusterShell take for a group.
std::string group_name(std::string_view prefix, std::string_view text) {
  auto name = std::string{prefix} + to_lower(text);
  std::ranges::replace_if(name, [](char letter) { return std::isalnum(letter & 0xff) == 0; }, '_');
  const bool is_taken = name == "all" || name == "ungrouped" || std::isdigit(name[0] & 0xff) != 0;
  return is_taken ? "group_" + name : name;
}

std::map<std::string, std::vector<std::string>> groups_in(const nodes& all) {
  std::map<std::string, std::vector<std::string>> groups;
  for (const auto& node : all) {
    std::set<std::string> own{group_name("cabinet_", node["cabinet"].text()),
                              group_name("health_", node["health"].text())};
    if (node["role"].is_text())
      own.insert(group_name("role_", node["role"].text()));
    for (const auto& group : node["groups"].items())
      own.insert(group_name("", group.text()));
    for (const auto& name : own)
      groups[name].push_back(label_of(node));
  }
  return groups;
}

std::string as_csv(const nodes& all, const row& columns) {
  std::string text;
  append_csv_row(text, columns);
  for (const auto& node : all) {
    row cells;
    for (const auto& column : columns) {
      const auto& content = node[column];
      std::vector<std::string> items;
      for (const auto& item : content.items())
        items.push_back(item.text());
      cells.push_back(
          printable(content.is_number() ? cell(content) : content.text() + join(items, " ")));
    }
    append_csv_row(text, cells);
  }
  return text;
}

/// A JSON string is a YAML one. `!unsafe` keeps Ansible from running a device's text as a template.
std::string as_ansible(const nodes& all) {
  std::string text = "all:\n  hosts:\n";
  for (const auto& node : all) {
    text += fmt::format("    {}:\n", to_json(label_of(node)));
    if (node["ip"].is_text())
      text += fmt::format("      ansible_host: {}\n", to_json(node["ip"]));
    for (const auto* key : {"xname", "nid", "serial", "model", "controller"})
      if (const auto& fact = node[key]; !fact.is_null())
        text +=
            fmt::format("      muster_{}: {}\n", key,
                        fact.is_text() ? "!unsafe " + to_json(printable(fact.text())) : cell(fact));
  }
  text += "  children:\n";
  for (const auto& [name, members] : groups_in(all)) {
    text += fmt::format("    {}:\n      hosts:\n", to_json(name));
    for (const auto& member : members)
      text += fmt::format("        {}:\n", to_json(member));
  }
  return text;
}

std::string as_clustershell(const nodes& all) {
  std::vector<std::string> names;
  std::ranges::transform(all, std::back_inserter(names), label_of);
  auto text = fmt::format("muster:\n  all: {}\n", to_json(fold(names)));
  for (const auto& [name, members] : groups_in(all))
    text += fmt::format("  {}: {}\n", to_json(name), to_json(fold(members)));
  return text;
}

/// The kernel keeps some memory to itself, and Slurm drains a node that has less than it is told.
constexpr std::int64_t usable_memory_percent = 95;

std::string slurm_sizes(const value& node) {
  const auto sockets = node["cpus"].integer();
  const auto cores = node["cores"].integer();
  const auto threads = node["threads"].integer();
  std::string text;
  if (sockets > 0 && cores > 0 && cores % sockets == 0)
    text = fmt::format(" Sockets={} CoresPerSocket={} ThreadsPerCore={}", sockets, cores / sockets,
                       std::max<std::int64_t>(threads / cores, 1));
  if (node["memory_mib"].is_number())
    text +=
        fmt::format(" RealMemory={}", node["memory_mib"].integer() * usable_memory_percent / 100);
  if (node["gpus"].integer() > 0)
    text += fmt::format(" Gres=gpu:{}", node["gpus"].integer());
  return text;
}

/// Slurm's lists have ranges in the last number only, as far as all its versions agree.
std::string host_list(const std::vector<std::string>& names) {
  std::vector<std::string> runs;
  std::vector<std::string> run;
  const auto stem = [](std::string_view name) {
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
  };
  for (const auto& name : names) {
    if (!run.empty() && stem(run.back()) != stem(name))
      runs.push_back(fold(std::exchange(run, {})));
    run.push_back(name);
  }
  runs.push_back(fold(run));
  return join(runs, ",");
}

std::string as_slurm(const nodes& all) {
  std::map<std::string, std::vector<std::string>> alike;
  for (const auto& node : all)
    alike[slurm_sizes(node)].push_back(label_of(node));
  std::vector<std::string> lines;
  for (auto& [sizes, names] : alike) {
    std::ranges::sort(names, natural_less);
    lines.push_back(fmt::format("NodeName={}{}\n", host_list(names), sizes));
    if (sizes.empty())
      print_notice(fmt::format("muster: nothing is known of the sizes of {}", fold(names)));
  }
  std::ranges::sort(lines, natural_less);
  return join(lines, "");
}

outcome export_nodes(invocation& call, const std::function<std::string(const nodes&)>& write) {
  return show(call, call.hub.get("/nodes/facts", call.pick({"set", "at"})),
              [&](const value& all) { fmt::print("{}", write(all.items())); });
}

outcome export_csv(invocation& call) {
  if (!call.has("parts"))
    return export_nodes(call, [](const nodes& all) {
      return as_csv(all, {"xname", "name", "nid", "cabinet", "role", "groups", "state", "health",
                          "serial", "model", "cpus", "cores", "threads", "memory_mib", "gpus", "ip",
                          "macs", "controller"});
    });
  const row columns{"location",    "name",         "kind",  "serial",
                    "part_number", "manufacturer", "model", "slot"};
  const auto heading = as_csv({}, columns);
  if (call.json)
    return fail("for the parts in JSON, use `muster parts --json`");
  bool is_first = true;
  const auto read = each_page_of_parts(call, [&](const value& page) {
    fmt::print("{}", as_csv(page.items(), columns).substr(is_first ? 0 : heading.size()));
    is_first = false;
  });
  return read ? outcome{done} : pass(read);
}

}  // namespace

commands export_commands() {
  const auto exporting = [](auto write) {
    return [write](invocation& call) { return export_nodes(call, write); };
  };
  return {
      {"export", "Write the inventory for another tool"},
      {"export csv",
       "One row for each node",
       {any_set, {"--parts", "One row for each part instead"}, at_option},
       export_csv},
      {"export ansible", "An inventory in YAML", {any_set, at_option}, exporting(as_ansible)},
      {"export clustershell",
       "A group source for groups.d, in YAML",
       {any_set, at_option},
       exporting(as_clustershell)},
      {"export slurm", "NodeName lines for slurm.conf", {any_set, at_option}, exporting(as_slurm)}};
}

}  // namespace muster::cli
