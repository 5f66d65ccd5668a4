#include "actors/cray/rules/dumps.hpp"

#include "config/json_outline.hpp"
#include "config/sls_entries.hpp"

namespace muster::cray {
namespace {

bool has(const value& object, std::string_view key) {
  return !property(object, key).is_null();
}

/// By the members of an entry, and the key under which its list stands.
std::optional<dump_kind> kind_of(const value& entry, std::string_view key) {
  using enum dump_kind;
  if (equal_ignoring_case(key, "Components"))
    return has(entry, "History") ? history : components;
  if (equal_ignoring_case(key, "RedfishEndpoints"))
    return endpoints;
  if (equal_ignoring_case(key, "Params"))
    return boot;
  if (has(entry, "HWInventoryByLocationType"))
    return hardware;
  if (!key.empty())
    return std::nullopt;
  for (const auto& [member, kind] : {std::pair{"MACAddress", interfaces},
                                     {"label", groups},
                                     {"hosts", boot},
                                     {"macs", boot},
                                     {"nids", boot},
                                     {"kernel", boot},
                                     {"initrd", boot}})
    if (has(entry, member))
      return kind;
  return has(entry, "name") && has(entry, "members") ? std::optional{partitions} : std::nullopt;
}

bool is_plan(const value& file) {
  return property(file, "Hardware").is_object() || property(file, "Networks").is_object() ||
         (!file.items().empty() && has(file.items()[0], "Xname"));
}

/// A node holds its parts in the answer to a query.
void add_entry(dumps& into, dump_kind kind, const value& entry, const std::string& source) {
  into.entries[kind].push_back({&entry, source});
  if (kind == dump_kind::hardware)
    for (const auto& member : entry.members())
      for (const auto& inner : member.content.items())
        if (has(inner, "HWInventoryByLocationType"))
          add_entry(into, kind, inner, source);
}

/// Returns whether the list is of a known kind, or empty where one may stand.
bool add_list(dumps& into, const std::string& name, std::string_view key, const value& list,
              const std::vector<std::size_t>& lines) {
  const auto& items = list.items();
  std::optional<dump_kind> kind;
  for (auto next = items.begin(); !kind && next != items.end(); ++next)
    kind = kind_of(*next, key);
  for (std::size_t index = 0; kind && index < items.size(); ++index)
    add_entry(into, *kind, items[index],
              fmt::format("{}:{}", name, index < lines.size() ? lines[index] : 1));
  // Go writes an empty list as null.
  const bool is_empty = list.is_null() || (list.is_array() && items.empty());
  return kind || (is_empty && (key.empty() || kind_of({}, key)));
}

bool add_file(dumps& into, const std::string& name, const value& file,
              const json_outline& outline) {
  if (!file.is_object()) {
    std::vector<std::size_t> lines;
    lines.reserve(outline.entries.size());
    for (const auto& entry : outline.entries)
      lines.push_back(entry.line);
    return add_list(into, name, "", file, lines);
  }
  if (const auto kind = kind_of(file, "")) {
    add_entry(into, *kind, file, name + ":1");
    return true;
  }
  bool is_known = false;
  for (std::size_t index = 0; index < file.members().size(); ++index) {
    const auto& [key, list] = file.members()[index];
    // BSS's dump repeats some of HSM's components.
    if (!has(file, "Params") || equal_ignoring_case(key, "Params"))
      is_known |= add_list(into, name, key, list, outline.entries[index].child_lines);
  }
  return is_known;
}

}  // namespace

result<dumps> read_dumps(const value& bundle) {
  dumps read;
  if (bundle["files"].items().empty())
    return fail(R"(expected {{"files": [{{"name": ..., "text": ...}}]}})");
  for (const auto& given : bundle["files"].items()) {
    const auto name = printable(given["name"].text());
    const auto& text = given["text"].text();
    const auto outline = outline_json(text);
    if (!outline.fault.empty())
      return fail("{}:{}: not valid JSON: {}", name, outline.fault_line, outline.fault);
    auto parsed = parse_json(text);
    if (!parsed)
      return fail("{}:1: {}", name, parsed.error().message);
    if (has(*parsed, "status") && has(*parsed, "title"))
      return fail("{}:1: it holds an error, and no dump: {}", name,
                  printable((*parsed)["title"].text()));
    if (is_plan(*parsed))
      read.plans.emplace_back(name, text);
    else if (!add_file(read, name, read.files.emplace_back(std::move(*parsed)), outline))
      read.unused.emplace_back(name, has(read.files.back(), "SubscriptionList")
                                         ? "subscribers have to subscribe anew"
                                     : has(read.files.back(), "ComponentEndpoints")
                                         ? "a discovery makes the component endpoints anew"
                                         : "it is none of the dumps that can be imported");
  }
  return read;
}

}  // namespace muster::cray
