// muster layout. Its words are those of `scontrol show layouts` and `scontrol update layouts`.
#include <algorithm>

#include "config/files.hpp"
#include "config/layout_syntax.hpp"
#include "messages/layouts/text.hpp"
#include "runtime/process/system.hpp"
#include "tools/muster/compression.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

/// The hub has made it printable.
void print_text(const value& reply) {
  std::fwrite(reply["text"].text().data(), 1, reply["text"].text().size(), stdout);
}

/// Moves entity=SET and its like into `parameters`, and returns the other words.
result<row> take_options(const invocation& call, text_map& parameters,
                         std::initializer_list<std::string_view> options) {
  row rest;
  for (const auto& word : call.words) {
    const auto mark = word.find('=');
    auto name = to_lower(word.substr(0, mark));
    name = name == "entities" ? "entity" : name;
    if (mark == std::string::npos || std::ranges::count(options, name) == 0)
      rest.push_back(word);
    else if (trim(word.substr(mark + 1)).empty())
      return fail("{}= is empty", name);
    else if (!parameters.emplace(name, word.substr(mark + 1)).second)
      return fail("{}= is given twice", name);
  }
  return rest;
}

outcome list_layouts(invocation& call) {
  return show(call, call.hub.get("/layouts", call.pick({"at"})), [](const value& all) {
    row names;
    for (const auto& each : all.items())
      names.push_back(each["name"].text());
    print_line(join(names, ","));
  });
}

outcome show_layout(invocation& call) {
  if (call.words.empty() && !call.has("tree"))
    return list_layouts(call);
  auto parameters = call.pick({"at"});
  const auto rest = take_options(call, parameters, {"entity", "type"});
  if (!rest)
    return pass(rest);
  for (const auto& word : *rest) {
    if (const auto lowered = to_lower(word); lowered == "nolayout" || lowered == "ancestors")
      parameters[lowered] = "true";
    else if (word.contains('=') || !parameters.emplace("name", word).second)
      return fail("'{}' is none of entity=SET, type=TYPE, nolayout and ancestors", printable(word));
  }
  parameters["format"] = call.json ? "json" : call.has("tree") ? "tree" : "text";
  return show(call, call.hub.get("/layouts/entities", parameters), [&](const value& reply) {
    print_text(reply);
    if (reply["text"].text().empty())
      print_notice(parameters.contains("entity") ? "no entity matches"
                                                 : "no entity matches; 'entity=*' adds the leaves");
  });
}

std::string value_cell(const value& content) {
  return content.is_null() ? "-" : content.is_text() ? content.text() : to_json(content);
}

void print_values(const value& entities) {
  row heading{"ENTITY"};
  for (const auto& entity : entities.items())
    for (const auto& [key, content] : entity["values"].members())
      if (std::find(heading.begin() + 1, heading.end(), key) == heading.end())
        heading.push_back(key);
  std::vector<row> rows;
  for (const auto& entity : entities.items()) {
    auto& cells = rows.emplace_back(row{entity["name"].text()});
    for (std::size_t column = 1; column < heading.size(); ++column)
      cells.push_back(value_cell(entity["values"][heading[column]]));
  }
  print_table(heading, rows);
}

outcome get(invocation& call) {
  auto parameters = call.pick({"name", "at"});
  const auto keys = take_options(call, parameters, {"entity"});
  if (!keys || !parameters.contains("entity"))
    return keys ? fail("name the entities, as in entity=cn[1-4]") : pass(keys);
  if (call.has("recompute") && call.has("at"))
    return fail("--recompute changes the present, and does not go with --at");
  parameters["keys"] = join(*keys, ",");
  return show(call,
              call.has("recompute") ? call.hub.call("POST", "/layouts/recompute", parameters)
                                    : call.hub.get("/layouts/values", parameters),
              print_values);
}

/// The shell has taken the quotes off Key="two words".
std::string as_assignment(const std::string& word) {
  const auto mark = word.find('=');
  if (mark == std::string::npos || word.find_first_not_of("+-*/") >= mark)
    return word;
  const auto text = word.substr(mark + 1);
  // It stays as it is if the hub will read it as one value, with nothing left over.
  bool is_whole = false;
  layouts::fault_list faults;
  layouts::read_statements(word, faults, [&](const layouts::statement& tokens) {
    is_whole =
        tokens.size() == 1 && (tokens[0].text == text || (tokens[0].quoted && text.ends_with('"')));
  });
  return is_whole && !text.contains('\n')
             ? word
             : word.substr(0, mark + 1) + layouts::quoted_if_needed(text);
}

void print_changes(const value& reply) {
  std::vector<row> rows;
  for (const auto& each : reply["values"].items())
    rows.push_back({each["entity"].text(), each["key"].text(), value_cell(each["from"]),
                    value_cell(each["to"])});
  print_folded({"ENTITIES", "KEY", "FROM", "TO"}, rows);
  print_line(counted(reply["changed"].integer(), "value") + " would change");
}

outcome update(invocation& call) {
  auto parameters = call.pick({"name", "dry_run", "recompute"});
  if (auto& name = parameters["name"]; to_lower(name).starts_with("layouts="))
    name.erase(0, name.find('=') + 1);
  auto words = take_options(call, parameters, {"entity"});
  if (!words || words->empty() || !parameters.contains("entity"))
    return words ? fail("an update needs entity=SET and at least one Key=value") : pass(words);
  if (call.has("no_recompute") && !parameters.emplace("recompute", "false").second)
    return fail("--recompute does not go with --no-recompute");
  std::ranges::transform(*words, words->begin(), as_assignment);
  parameters["values"] = join(*words, " ");
  return show(call, call.hub.call("POST", "/layouts/update", parameters), [&](const value& reply) {
    if (call.has("dry_run"))
      print_changes(reply);
  });
}

result<std::string> read_layout_file(const std::string& file) {
  auto bytes = read_file(file == "-" ? "/dev/stdin" : file, layouts::max_layout_bytes);
  if (!bytes)
    return bytes;
  auto text = decompress(std::move(*bytes), layouts::max_layout_bytes);
  if (!text)
    return fail("{}: {}", printable(file), text.error().message);
  return text;
}

outcome upload(invocation& call, std::string_view path) {
  auto parameters = call.pick({"name", "file", "from_plan", "dry_run"});
  std::string body;
  for (const std::string part : {"keys", "file"}) {
    const auto bytes = call.has(part) ? read_layout_file(call[part]) : "";
    if (!bytes)
      return pass(bytes);
    body += *bytes;
    if (part == "keys" && call.has(part))
      parameters.insert({{"keys_file", call[part]}, {"keys_bytes", std::to_string(body.size())}});
  }
  return show(call, call.hub.call("PUT", path, parameters, &body), [&](const value& reply) {
    const auto count = reply["count"].integer();
    if (!reply["root"].is_null())
      print_line(fmt::format("{}{} {}: {} {} under {}", call.has("dry_run") ? "would have " : "",
                             reply["replaced"].boolean() ? "replaced" : "loaded",
                             cell(reply["layout"]), count, count == 1 ? "entity" : "entities",
                             cell(reply["root"])));
    else if (call.has("dry_run"))
      print_changes(reply);
    else
      print_line(counted(reply["changed"].integer(), "value") + " changed");
  });
}

outcome load(invocation& call) {
  if (call.has("file") == call.has("from_plan"))
    return fail("a layout is loaded either from a FILE or --from-plan");
  return upload(call, "/layouts");
}

outcome export_state(invocation& call) {
  const auto reply = call.hub.get("/layouts/export", call.pick({"name", "at"}));
  if (!reply || !call.has("file") || call["file"] == "-")
    return show(call, reply, print_text);
  const auto& text = (*reply)["text"].text();
  const auto bytes = to_lower(call["file"]).ends_with(".zst") ? compress(text) : text;
  const auto written = bytes ? write_atomically(call["file"], *bytes, 0644) : pass(bytes);
  if (!written)
    return pass(written);
  return done;
}

outcome remove(invocation& call) {
  if (const auto agreed = confirm(call, "Remove the layout and its values?", true); !agreed)
    return pass(agreed);
  return show(call, call.hub.call("DELETE", "/layouts", call.pick({"name"})), [](const value& did) {
    print_line(did["reset"].boolean() ? cell(did["layout"]) + " follows the plan alone again"
                                      : "removed " + cell(did["layout"]));
  });
}

outcome post(invocation& call, std::string_view path) {
  return show(call, call.hub.call("POST", path, call.pick({"name", "state"})), [](const value&) {});
}

}  // namespace

commands layout_commands() {
  constexpr argument name{"NAME", "The layout, such as power or racking"};
  constexpr argument file{"FILE", "In Slurm's syntax, plain or zstd; - is standard input"};
  return {{"layout", "Racks, power and other views of the machine, with live totals"},
          {"layout show",
           "List the layouts, or show the entities of one or all",
           {{"[WORDS...]", "[NAME] [entity=SET] [type=TYPE] [nolayout] [ancestors]"},
            {"--tree", "Draw the entities with all that they enclose"},
            at_option},
           show_layout},
          {"layout get",
           "Print some keys of some entities",
           {name,
            {"WORDS...", "entity=SET [KEY...]"},
            {"--recompute", "Bring the derived values up to date first"},
            at_option},
           get},
          {"layout update",
           "Change values, all or nothing",
           {name,
            {"WORDS...", "entity=SET Key=v Key+=v Key-=v Key*=v Key/=v ..."},
            {"--recompute", "Update the derived values, even if the layout does not by itself"},
            {"--no-recompute", "Leave the derived values as they are for now"},
            dry_run_flag},
           update},
          {"layout load",
           "Make or replace a layout",
           {name,
            {"[FILE]", file.help},
            {"--from-plan", "Take the rooms, rows, racks and nodes of the plan, and follow it"},
            {"--keys FILE", "Key specs, if they are not built in or in the layout's file"},
            dry_run_flag},
           load},
          {"layout keys",
           "Print a layout's key specs",
           {name, at_option},
           [](invocation& call) {
             return show(call, call.hub.get("/layouts/keys", call.pick({"name", "at"})),
                         print_text);
           }},
          {"layout export",
           "Write a layout's whole state as text",
           {name,
            {"[FILE]", "Compressed if it ends in .zst; the default is standard output"},
            at_option},
           export_state},
          {"layout import",
           "Read a state that was exported, or some values of it",
           {name, file, dry_run_flag},
           [](invocation& call) { return upload(call, "/layouts/import"); }},
          {"layout autoupdate",
           "Switch the automatic update of derived values",
           {name, {"STATE", "on or off"}},
           [](invocation& call) { return post(call, "/layouts/autoupdate"); }},
          {"layout recompute",
           "Bring the derived values up to date",
           {name},
           [](invocation& call) { return post(call, "/layouts/recompute"); }},
          {"layout remove", "Remove a layout", {name}, remove}};
}

}  // namespace muster::cli
