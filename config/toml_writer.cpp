// Writes a plan in TOML. Locations that differ only in their names and addresses share a table.
#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "config/plan_fields.hpp"
#include "config/plan_formats.hpp"
#include "config/plan_sections.hpp"
#include "config/sequences.hpp"
#include "messages/plan_rules.hpp"

namespace muster {
namespace {

using texts = std::vector<std::string>;
using place_list = std::vector<const location*>;

constexpr std::size_t line_width = 80;
constexpr std::array own_fields{plan_field::xname,
                                plan_field::name,
                                plan_field::nid,
                                plan_field::ip,
                                plan_field::mac,
                                plan_field::address,
                                plan_field::controller_base};
constexpr std::array shared_fields{plan_field::role, plan_field::subrole,
                                   plan_field::hardware_class, plan_field::mac_prefix};

/// A string of JSON is one of TOML, except that TOML also wants DEL escaped.
std::string in_quotes(const std::string& text) {
  auto quoted = to_json(text);
  for (auto at = quoted.find('\x7f'); at != std::string::npos; at = quoted.find('\x7f', at))
    quoted.replace(at, 1, "\\u007f");
  return quoted;
}

std::string array_of(texts items) {
  std::ranges::transform(items, items.begin(), in_quotes);
  const auto line = join(items, ", ");
  return line.size() <= line_width ? '[' + line + ']' : "[\n  " + join(items, ",\n  ") + ",\n]";
}

std::string sequence_of(const texts& items) {
  auto patterns = fold_sequence(items);
  const auto line = join(patterns, ",");
  return patterns.size() == 1 || line.size() <= line_width ? in_quotes(line)
                                                           : array_of(std::move(patterns));
}

texts collect(const auto& records, auto text_of) {
  texts items;
  items.reserve(records.size());
  for (const auto& record : records)
    items.push_back(std::invoke(text_of, record));
  return items;
}

void write_key(std::string& out, std::string_view key, std::string_view content) {
  out += fmt::format("{} = {}\n", key, content);
}

void write_extra(std::string& out, const value& extra) {
  if (extra.is_null())
    return;
  const auto json = to_json(extra);
  write_key(
      out, "sls",
      json.find_first_of("'\x7f") == std::string::npos ? '\'' + json + '\'' : in_quotes(json));
}

std::string shared_keys(const location& place) {
  std::string out;
  for (const auto field : shared_fields)
    if (const auto text = field_text(place, field); !text.empty())
      write_key(out, name_of(field), in_quotes(text));
  if (!place.groups.empty())
    write_key(out, "groups", array_of(place.groups));
  texts labels;
  for (const auto& [key, text] : place.labels)
    labels.push_back(in_quotes(key) + " = " + in_quotes(text));
  if (!labels.empty())
    write_key(out, "labels", "{ " + join(labels, ", ") + " }");
  write_extra(out, place.extra);
  return out;
}

/// Equal for the locations that can share a table.
std::string kind_of(const location& place) {
  auto kind = shared_keys(place) +
              fmt::format("{} {} ", place.aliases.size(), name_of(*type_of(place.xname)));
  for (const auto field : own_fields)
    kind += field_text(place, field).empty() ? '-' : '+';
  return kind;
}

void write_aliases(std::string& out, const place_list& places) {
  texts sequences;
  for (std::size_t index = 0; index < places[0]->aliases.size(); ++index)
    sequences.push_back(join(
        fold_sequence(collect(places, [&](auto* place) { return place->aliases[index]; })), ","));
  if (!sequences.empty())
    write_key(out, "aliases", array_of(std::move(sequences)));
}

void write_places(std::string& out, plan_section section, const place_list& places) {
  out += fmt::format("\n[[{}]]\n", name_of(section));
  const auto breaks_count = [](auto* place, auto* next) {
    return std::uint64_t{*place->nid} + 1 != *next->nid;
  };
  for (const auto field : own_fields) {
    const auto first = field_text(*places[0], field);
    if (first.empty())
      continue;
    if (field == plan_field::nid &&
        std::ranges::adjacent_find(places, breaks_count) == places.end())
      write_key(out, "nid", first);
    else
      write_key(
          out, name_of(field),
          sequence_of(collect(places, [&](auto* place) { return field_text(*place, field); })));
  }
  write_aliases(out, places);
  out += shared_keys(*places[0]);
}

void write_locations(std::string& out, const plan& whole) {
  std::unordered_set<std::string_view> implied;
  for (const auto& place : whole.locations)
    if (type_of(place.xname) == xname_type::node)
      implied.insert(parent_of(place.xname));
  std::map<plan_section, std::vector<place_list>> sections;
  std::unordered_map<std::string, std::size_t> tables;
  for (const auto& place : whole.locations) {
    if (is_bare(place) && implied.contains(place.xname))
      continue;
    auto& section = sections[section_of(*type_of(place.xname))];
    const auto [table, fresh] = tables.try_emplace(kind_of(place), section.size());
    if (fresh)
      section.emplace_back();
    section[table->second].push_back(&place);
  }
  for (const auto& [section, lists] : sections)
    for (const auto& places : lists)
      write_places(out, section, places);
}

using cable_run = std::span<const cable>;

bool are_alike(const cable& one, const cable& other) {
  return one.extra == other.extra && one.connector.empty() == other.connector.empty();
}

/// The cables at the front that are alike and on one switch.
cable_run first_run(cable_run cables) {
  return {cables.begin(), std::ranges::find_if(cables, [&](const cable& link) {
            return link.switch_xname != cables[0].switch_xname || !are_alike(link, cables[0]);
          })};
}

/// Neighbouring switches that use the same ports share a table.
void write_cables(std::string& out, cable_run cables) {
  const auto same_port = [](const cable& one, const cable& other) {
    return one.port == other.port && are_alike(one, other);
  };
  while (!cables.empty()) {
    const auto model = first_run(cables);
    texts switches;
    std::size_t count = 0;
    for (; std::ranges::equal(first_run(cables.subspan(count)), model, same_port);
         count += model.size())
      switches.push_back(cables[count].switch_xname);
    const auto table = cables.first(count);
    out += "\n[[cables]]\n";
    write_key(out, "switch", sequence_of(switches));
    write_key(out, "port", sequence_of(collect(model, &cable::port)));
    write_key(out, "device", sequence_of(collect(table, &cable::device)));
    if (!model[0].connector.empty())
      write_key(out, "connector", sequence_of(collect(table, &cable::connector)));
    write_extra(out, model[0].extra);
    cables = cables.subspan(count);
  }
}

void write_network(std::string& out, const network& net) {
  out += "\n[[networks]]\n";
  write_key(out, "name", in_quotes(net.name));
  write_key(out, "ranges", array_of(net.ranges));
  if (net.management)
    write_key(out, "management", "true");
  if (net.vlan)
    write_key(out, "vlan", std::to_string(*net.vlan));
  if (net.mtu)
    write_key(out, "mtu", std::to_string(*net.mtu));
  write_extra(out, net.extra);
}

}  // namespace

std::string write_toml(const plan& whole) {
  std::string out = "# A plan for 'muster plan import'.\n";
  write_locations(out, whole);
  write_cables(out, whole.cables);
  for (const auto& net : whole.networks)
    write_network(out, net);
  return out;
}

}  // namespace muster
