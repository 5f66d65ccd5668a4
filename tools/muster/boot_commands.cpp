// What nodes boot: boot set, unset and show.
#include "tools/muster/boot_commands.hpp"

#include <algorithm>

#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

/// "group blue", or only the level where the target says nothing new.
std::string source_of(const value& entry) {
  const bool is_named = entry["level"] == "group" || entry["level"] == "role";
  return cell(entry["level"]) + (is_named ? " " + entry["target"].text() : "");
}

row cells_of(std::string who, const value& entry) {
  return {std::move(who), cell(entry["kernel"]), cell(entry["initrd"]), cell(entry["params"])};
}

void print_changes(const value& entries) {
  if (entries.items().empty())
    return print_line("there is nothing to change");
  if (const auto& first = entries.items()[0]; first["level"] != "node")
    return print_table({"ENTRY", "KERNEL", "INITRD", "PARAMS"},
                       {cells_of(source_of(first), first)});
  print_folded({"NODES", "KERNEL", "INITRD", "PARAMS"},
               rows_of(entries, {"name", "kernel", "initrd", "params"}));
}

outcome change(invocation& call, std::string_view method, text_map parameters,
               std::string_view question) {
  parameters.merge(call.pick({"set", "group", "role", "default", "discovery"}));
  const bool asks = will_ask(call);
  if (call.has("dry_run") || asks) {
    auto trial = parameters;
    trial["dry_run"] = "true";
    const auto entries = call.hub.call(method, "/boot", trial);
    if (auto shown = show(call, entries, print_changes);
        !shown || call.has("dry_run") || entries->items().empty())
      return shown;
    if (const auto agreed = confirm(call, question, false); !agreed)
      return pass(agreed);
  }
  return show(call, call.hub.call(method, "/boot", parameters),
              [&](const value& entries) { asks ? print_line("done") : print_changes(entries); });
}

outcome set(invocation& call) {
  auto parameters = call.pick({"kernel", "initrd", "params"});
  for (const std::string field : {"initrd", "params"})
    if (call.has("no_" + field) && !parameters.emplace(field, "").second)
      return fail("--{0} and --no-{0} exclude each other", field);
  return change(call, "PUT", parameters, "Boot this from now on?");
}

outcome unset(invocation& call) {
  return change(call, "DELETE", {}, "Remove this?");
}

void print_scripts(const value& nodes) {
  for (const auto& node : nodes.items()) {
    if (nodes.items().size() > 1)
      print_line("==> " + label_of(node));
    for (const auto line : split(trim(node["script"].text()), '\n'))
      print_line(line);
  }
}

void print_choices(const value& nodes) {
  std::vector<row> rows;
  for (const auto& node : nodes.items()) {
    auto& cells = rows.emplace_back(cells_of(label_of(node), node));
    cells.insert(cells.begin() + 1, source_of(node));
  }
  print_folded({"NODES", "FROM", "KERNEL", "INITRD", "PARAMS"}, rows);
  if (rows.empty())
    print_notice("there is no node; `muster boot show --entries` lists what is set");
}

void print_entries(const value& entries) {
  std::vector<row> nodes;
  std::vector<row> others;
  for (const auto& entry : entries.items()) {
    if (entry["level"] == "node")
      nodes.push_back(cells_of(entry["target"].text(), entry));
    else
      others.push_back(cells_of(source_of(entry), entry));
  }
  print_table({"ENTRY", "KERNEL", "INITRD", "PARAMS"}, others);
  if (!nodes.empty() && !others.empty())
    print_line("");
  print_folded({"NODES", "KERNEL", "INITRD", "PARAMS"}, nodes);
  if (entries.items().empty())
    print_notice("nothing is set; see `muster boot set`");
}

outcome show_boot(invocation& call) {
  if (call.has("entries") && (call.has("set") || call.has("script")))
    return fail("--entries lists all entries, and takes neither a set nor --script");
  if (call.has("entries"))
    return show(call, call.hub.get("/boot/entries", call.pick({"at"})), print_entries);
  if (!call.has("script"))
    return show(call, call.hub.get("/boot", call.pick({"set", "at"})), print_choices);
  if (!call.has("set"))
    return fail("--script needs a node");
  return show(call, call.hub.get("/boot/scripts", call.pick({"set", "at"})), print_scripts);
}

}  // namespace

commands boot_commands() {
  const std::vector<argument> whom{any_set,
                                   {"--group GROUP", "The members of a group, present and future"},
                                   {"--role ROLE", "The nodes of a role"},
                                   {"--default", "The nodes that have no other entry"},
                                   {"--discovery", "Unknown machines, on networks with discovery"},
                                   dry_run_flag};
  auto what = whom;
  what.insert(what.end(), {{"--kernel IMAGE", "An image's name or digest, or an http(s) URL"},
                           {"--initrd IMAGE", "Likewise"},
                           {"--params TEXT", "The kernel's parameters"},
                           {"--no-initrd", "Drop the entry's initrd"},
                           {"--no-params", "Drop the entry's parameters"}});
  commands all{
      {"boot", "Say what nodes boot"},
      {"boot set", "Make or change a boot entry; what is left out stays as it is", what, set},
      {"boot unset", "Remove a boot entry, so that the next level counts", whom, unset},
      {"boot show",
       "Show what each node would boot, and from which entry",
       {any_set,
        {"--script", "Print the iPXE script"},
        {"--entries", "List the entries themselves"},
        at_option},
       show_boot}};
  for (const auto part : {image_commands, dhcp_commands})
    std::ranges::move(part(), std::back_inserter(all));
  return all;
}

}  // namespace muster::cli
