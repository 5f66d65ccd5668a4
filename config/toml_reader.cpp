// Reads a plan in TOML: lists of tables, each of which is a block of locations, cables or a
// network.
#include <toml++/toml.h>

#include <algorithm>

#include "config/plan_block.hpp"
#include "config/plan_formats.hpp"
#include "config/plan_sections.hpp"

namespace muster {
namespace {

using texts = std::vector<std::string>;

constexpr auto location_keys = name_list(
    "xname", "name", "nid", "role", "subrole", "class", "groups", "aliases", "cname", "ip", "mac",
    "address", "controller", "switch", "port", "controller_base", "mac_prefix", "labels", "sls");
constexpr auto cable_keys = name_list("switch", "port", "device", "connector", "sls");
constexpr auto network_keys = name_list("name", "ranges", "management", "vlan", "mtu", "sls");
constexpr auto top_keys = name_list("cabinets", "chassis", "nodes", "controllers", "switches",
                                    "locations", "cables", "networks");

std::size_t line_of(const toml::node& node) {
  return node.source().begin.line;
}

std::optional<std::string> scalar_text(const toml::node& node) {
  if (const auto* text = node.as_string())
    return text->get();
  if (const auto* number = node.as_integer())
    return std::to_string(number->get());
  if (const auto* number = node.as_floating_point())
    return fmt::format("{}", number->get());
  return std::nullopt;
}

/// One table of the file. A value that is at fault reads as missing.
class table_reader {
 public:
  table_reader(const toml::table& table, std::span<const std::string_view> keys, plan_draft& draft)
      : table_{table}, draft_{draft} {
    for (const auto& [key, node] : table)
      if (std::ranges::find(keys, key.str()) == keys.end())
        draft.refuse(
            key.source().begin.line,
            fmt::format("unknown key '{}'{}", printable(key.str()), suggestion(key.str(), keys)));
  }

  std::size_t line(std::string_view key) const {
    const auto* node = table_.get(key);
    return line_of(node != nullptr ? *node : table_);
  }

  /// A list, or one value in its place.
  texts list(std::string_view key) const {
    texts items;
    const auto add = [&](const toml::node& node) {
      const auto text = scalar_text(node);
      if (!text)
        draft_.refuse(line_of(node), fmt::format("'{}' takes text in quotes or a number", key));
      else if (!trim(*text).empty())
        items.emplace_back(trim(*text));
    };
    if (const auto* array = table_[key].as_array())
      std::for_each(array->begin(), array->end(), add);
    else if (const auto* node = table_.get(key))
      add(*node);
    return items;
  }

  std::string text(std::string_view key) const { return join(list(key), ","); }

  std::string required(std::string_view key) const {
    auto given = text(key);
    if (given.empty())
      draft_.refuse(line(key), fmt::format("'{}' is missing", key));
    return given;
  }

  std::optional<std::uint32_t> number(std::string_view key) const {
    const auto given = text(key);
    const auto parsed = parse_whole_number(given, key);
    return !given.empty() && draft_.check(line(key), parsed) ? std::optional{*parsed}
                                                             : std::nullopt;
  }

  bool flag(std::string_view key) const {
    if (table_.contains(key) && !table_[key].is_boolean())
      draft_.refuse(line(key), fmt::format("'{}' takes true or false, without quotes", key));
    return table_[key].value_or(false);
  }

  std::map<std::string, std::string> labels() const {
    std::map<std::string, std::string> found;
    const auto* table = table_["labels"].as_table();
    bool good = table != nullptr || !table_.contains("labels");
    if (table != nullptr) {
      for (const auto& [key, node] : *table) {
        const auto text = scalar_text(node);
        good = good && text;
        found.emplace(key.str(), text.value_or(""));
      }
    }
    if (!good)
      draft_.refuse(line("labels"),
                    "'labels' takes a table of texts, such as { owner = \"physics\" }");
    return found;
  }

  value extra() const {
    if (!table_.contains("sls"))
      return {};
    auto parsed = parse_json(text("sls"));
    if (parsed && parsed->is_object())
      return std::move(*parsed);
    draft_.refuse(line("sls"), "'sls' takes a JSON object in quotes");
    return {};
  }

 private:
  const toml::table& table_;
  plan_draft& draft_;
};

texts required_xnames(const table_reader& table, std::string_view key, plan_draft& draft) {
  const auto text = table.required(key);
  return text.empty() ? texts{} : read_xnames(text, table.line(key), draft);
}

void read_locations(const table_reader& table, plan_section section, plan_draft& draft) {
  plan_block block{.line = table.line("xname"),
                   .xnames = required_xnames(table, "xname", draft),
                   .labels = table.labels(),
                   .extra = table.extra()};
  for (const auto& xname : block.xnames) {
    const auto type = *type_of(xname);
    if (section != plan_section::locations && section != section_of(type)) {
      draft.refuse(block.line, fmt::format("{} is a {}, which belongs under [[{}]]", xname,
                                           name_of(type), name_of(section_of(type))));
      block.xnames.clear();
      break;
    }
  }
  for (const auto key : location_keys) {
    const auto field = parse_enum<plan_field>(key);
    if (!field || field == plan_field::xname)
      continue;
    auto items = table.list(key);
    if (field != plan_field::aliases && field != plan_field::groups && !items.empty())
      items = {join(items, ",")};
    for (auto& item : items)
      block.cells.push_back({*field, std::move(item), table.line(key)});
  }
  add_block(block, draft);
}

void read_cables(const table_reader& table, plan_draft& draft) {
  const auto devices = required_xnames(table, "device", draft);
  const auto switches = table.required("switch");
  const auto ports = table.required("port");
  const auto extra = table.extra();
  const auto line = table.line("port");
  if (devices.empty() || switches.empty() || ports.empty() ||
      !draft.afford(line, devices.size() * to_json(extra).size()))
    return;
  auto cables = lay_cables(devices, switches, ports);
  if (!draft.check(line, cables))
    return;
  const auto written = table.text("connector");
  const auto connectors =
      written.empty() ? texts{} : read_xnames(written, table.line("connector"), draft);
  if (!connectors.empty() && connectors.size() != devices.size())
    return draft.refuse(table.line("connector"), fmt::format("'connector' has {} for {}",
                                                             counted(connectors.size(), "value"),
                                                             counted(devices.size(), "device")));
  for (std::size_t index = 0; index < devices.size(); ++index) {
    auto& link = (*cables)[index];
    link.connector = connectors.empty() ? "" : connectors[index];
    link.extra = extra;
    draft.add(std::move(link), line);
  }
}

void read_network(const table_reader& table, plan_draft& draft) {
  network net{.name = table.required("name"),
              .ranges = table.list("ranges"),
              .management = table.flag("management"),
              .vlan = table.number("vlan"),
              .mtu = table.number("mtu"),
              .extra = table.extra()};
  if (!net.name.empty())
    draft.add(std::move(net), table.line("name"));
}

void read_table(std::string_view list, const toml::node& node, plan_draft& draft) {
  const auto* table = node.as_table();
  if (table == nullptr)
    draft.refuse(line_of(node), fmt::format("'{0}' takes tables, each under [[{0}]]", list));
  else if (const auto section = parse_enum<plan_section>(list))
    read_locations({*table, location_keys, draft}, *section, draft);
  else if (list == "cables")
    read_cables({*table, cable_keys, draft}, draft);
  else
    read_network({*table, network_keys, draft}, draft);
}

/// toml++ recurses once for each part of a dotted key, without a limit. No plan needs many.
bool check_key_depth(std::string_view text, plan_draft& draft) {
  constexpr std::ptrdiff_t max_key_parts = 256;
  std::size_t number = 0;
  for (auto line : split(text, '\n')) {
    ++number;
    std::ptrdiff_t parts = 0;
    for (char quote = 0; !line.empty() && (quote != 0 || line[0] != '#'); line.remove_prefix(1)) {
      if (quote == '"' && line[0] == '\\' && line.size() > 1)
        line.remove_prefix(1);
      else if (quote == 0 ? line[0] == '"' || line[0] == '\'' : line[0] == quote)
        quote = quote == 0 ? line[0] : '\0';
      else if (quote == 0)
        parts = line[0] == ',' ? 0 : parts + (line[0] == '.' ? 1 : 0);
      if (parts > max_key_parts) {
        draft.refuse(number, fmt::format("a key has at most {} parts", max_key_parts));
        return false;
      }
    }
  }
  return true;
}

}  // namespace

void read_toml(std::string_view text, plan_draft& draft) {
  if (!check_key_depth(text, draft))
    return;
  toml::table file;
  try {
    file = toml::parse(text);
  } catch (const toml::parse_error& fault) {
    return draft.refuse(fault.source().begin.line,
                        "not valid TOML: " + printable(fault.description()));
  }
  const table_reader checked{file, top_keys, draft};
  for (const auto list : top_keys) {
    if (const auto* array = file[list].as_array()) {
      for (const auto& node : *array)
        read_table(list, node, draft);
    } else if (const auto* node = file.get(list)) {
      read_table(list, *node, draft);
    }
  }
}

}  // namespace muster
