// The planned cables as CSV.
#include <cmath>

#include "config/csv.hpp"
#include "config/fabric/cursor.hpp"
#include "config/fabric/files.hpp"
#include "messages/fabric/checks.hpp"

namespace muster::fabric {
namespace {

enum class column {
  from,
  from_port,
  to,
  to_port,
  rate,
  medium,
  length,
  from_guid,
  to_guid,
  subnet
};
constexpr auto names_of(column /*tag*/) {
  return name_list("from", "from_port", "to", "to_port", "rate", "medium", "length", "from_guid",
                   "to_guid", "subnet");
}

constexpr double longest_metres = 100'000;

struct columns : std::map<column, std::size_t> {
  /// Of lengths that name none, as in "Length (ft)".
  std::string unit;
};

/// Empty unless the row is the header. Other columns are the site's own.
columns columns_in(const csv_row& row) {
  columns found;
  for (std::size_t place = 0; place < row.cells.size(); ++place) {
    auto name = to_lower(row.cells[place]);
    if (const auto open = name.find('('); open != name.npos && name.starts_with("length"))
      found.unit = trim(name.substr(open + 1, name.find(')') - open - 1));
    name = trim(name.substr(0, name.find('(')));
    std::ranges::replace_if(name, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
    name = name == "speed" ? "rate" : name == "length_m" ? "length" : name;
    if (const auto known = parse_enum<column>(name))
      found.emplace(*known, place);
  }
  return found.contains(column::from_port) && found.contains(column::to_port) ? found : columns{};
}

result<planned_end> end_from(const std::string& name, const std::string& id,
                             const std::string& port) {
  planned_end end{name};
  const bool is_named_by_guid = id.empty() && to_lower(name).starts_with("0x");
  const auto parsed = is_named_by_guid ? parse_guid(name) : id.empty() ? 0 : parse_guid(id);
  // A spreadsheet may have made 3 into 3.0.
  const auto number = parse_unsigned(port.ends_with(".0") ? port.substr(0, port.size() - 2) : port);
  if (!parsed)
    return fail("'{}' is not a GUID", is_named_by_guid ? name : id);
  if (name.empty() && id.empty())
    return fail("an end needs a name or a GUID");
  if (!number || *number == 0 || *number >= no_route)
    return fail("'{}' is not a port from 1 to 254", port);
  end.id = *parsed;
  end.number = static_cast<std::uint8_t>(*number);
  return end;
}

result<medium> medium_from(const std::string& text) {
  constexpr std::pair<std::string_view, medium> words[] = {
      {"  ", medium::unknown},
      {" copper dac passive ", medium::copper},
      {" fibre fiber optical aoc multi-mode multimode mmf ", medium::fibre},
      {" single-mode singlemode smf ", medium::single_mode}};
  for (const auto& [all, kind] : words)
    if (all.contains(" " + to_lower(text) + " "))
      return kind;
  return fail("'{}' is not a medium; there are copper, fibre and single-mode", text);
}

result<std::uint32_t> centimetres_from(const std::string& given, const std::string& usual_unit) {
  auto text = given;
  std::ranges::replace(text, ',', '.');
  char* end = nullptr;
  const auto amount = std::strtod(text.c_str(), &end);
  const auto unit = trim(end).empty() ? usual_unit : to_lower(trim(end));
  if (const auto point = text.find('.'); point != text.npos && end == text.c_str() + point + 4)
    return fail("'{}' may have thousands or decimals; write it with at most two decimals", given);
  const auto metres = amount * (unit == "cm"   ? 0.01
                                : unit == "km" ? 1000
                                : unit == "ft" ? 0.3048
                                               : 1);
  const bool is_in_range = metres > 0 && metres <= longest_metres;
  if (!text.empty() &&
      (!is_in_range || !std::string_view{"  m cm km ft "}.contains(" " + unit + " ")))
    return fail("'{}' is not a length such as 3 or 2.5 m, in m, cm, km or ft", given);
  return static_cast<std::uint32_t>(std::lround(metres * 100));
}

result<planned_cable> cable_from(const csv_row& row, const columns& known) {
  const auto cell = [&](column which) {
    const auto found = known.find(which);
    return found != known.end() && found->second < row.cells.size() ? row.cells[found->second] : "";
  };
  if (!row.fault.empty())
    return fail("{}", row.fault);
  const auto a = end_from(cell(column::from), cell(column::from_guid), cell(column::from_port));
  const auto b = end_from(cell(column::to), cell(column::to_guid), cell(column::to_port));
  if (!a || !b)
    return pass(a ? b : a);
  const auto text = cell(column::rate);
  const auto wanted =
      text.empty() ? rate{} : parse_rate(parse_enum<speed>(text) ? "4x" + text : text);
  if (!wanted)
    return fail("'{}' is not a rate such as 4xHDR, or a speed from SDR to XDR", text);
  const auto kind = medium_from(cell(column::medium));
  const auto length = centimetres_from(cell(column::length), known.unit);
  if (!kind || !length)
    return kind ? pass(length) : pass(kind);
  return planned_cable{*a, *b, *wanted, *kind, *length, cell(column::subnet)};
}

result<std::vector<planned_cable>> read_rows(csv_reader& rows, const columns& known,
                                             const std::string& file) {
  std::vector<planned_cable> cables;
  std::map<std::string, std::size_t> switch_ports;
  fault_list faults{file};
  while (const auto row = rows.next()) {
    if (row->cells[0].starts_with('#') || !columns_in(*row).empty())
      continue;
    auto cable = cable_from(*row, known);
    if (!cable) {
      faults.add(row->line, cable.error().message);
      continue;
    }
    // Only the first end: a host's name at the second stands for each of its adapters.
    const auto port = fmt::format(
        "{} port {}", cable->a.id != 0 ? guid_text(cable->a.id) : to_lower(cable->a.name),
        cable->a.number);
    if (const auto [first, is_new] = switch_ports.emplace(port, row->line); !is_new)
      faults.add(row->line, fmt::format("{} has a cable in line {} already", port, first->second));
    cables.push_back(std::move(*cable));
  }
  if (const auto outcome = faults.outcome(); !outcome)
    return pass(outcome);
  if (cables.empty())
    return fail("{}: it has no cable", printable(file));
  return cables;
}

}  // namespace

result<std::vector<planned_cable>> read_cables(std::string_view text, const std::string& file) {
  constexpr int max_rows_before_header = 20;
  for (const char separator : {',', ';', '\t', '|'}) {
    csv_reader rows{text, separator};
    for (int count = 0; count < max_rows_before_header; ++count)
      if (const auto known = columns_in(rows.next().value_or(csv_row{})); !known.empty())
        return read_rows(rows, known, file);
  }
  const auto net = read_dump(text, file);
  if (!net)
    return fail("{}: it is neither a dump nor CSV with the columns from, from_port, to and to_port",
                printable(file));
  fault_list faults{file};
  for (const auto& fault : net->faults)
    faults.add(fault.line, fault.text);
  const auto outcome = faults.outcome();
  return outcome ? result<std::vector<planned_cable>>{plan_from(graph{*net}, {})} : pass(outcome);
}

std::string write_cables(const value& rows) {
  const auto header = names_of(column{});
  std::string text;
  append_csv_row(text, {header.begin(), header.end()});
  for (const auto& row : rows.items()) {
    std::vector<std::string> cells;
    cells.reserve(header.size());
    for (const auto key : header)
      cells.push_back(row[key].is_number() ? fmt::format("{:g}", row[key].real())
                                           : printable(row[key].text()));
    append_csv_row(text, cells);
  }
  return text;
}

void assign_subnets(std::vector<planned_cable>& cables, const std::vector<subnet>& subnets) {
  const std::vector<graph> graphs(subnets.begin(), subnets.end());
  for (auto& cable : cables) {
    if (subnets.empty() || std::ranges::count(subnets, cable.subnet, &subnet::name) > 0)
      continue;
    cable.subnet = subnets.front().name;
    for (const auto* end : {&cable.b, &cable.a})
      for (const auto& one : graphs)
        if (one.find(end->id) != nowhere || !one.named(end->name).empty())
          cable.subnet = one.net.name;
  }
}

}  // namespace muster::fabric
