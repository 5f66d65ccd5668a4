// Chooses cabinets for racks, and controllers and nodes for the rows at one height.
#include "config/rack_places.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "messages/plan_rules.hpp"
#include "messages/xname.hpp"

namespace muster {
namespace {

/// Cray numbers its cabinets from 1000, 3000 and 9000.
constexpr std::uint32_t first_made_up_cabinet = 5000;
constexpr std::uint32_t last_cabinet = 9999;
constexpr std::uint32_t max_unit = 9999;

std::string cell_of(const racked_block& row, plan_field field) {
  const auto found = std::ranges::find(row.block.cells, field, &block_cell::field);
  return found == row.block.cells.end() ? "" : found->text;
}

/// For a rack that is written as a number or as an xname.
std::optional<std::string> stated_cabinet(std::string_view rack) {
  const auto number = parse_whole_number(rack, "rack");
  const auto xname = normalize_xname(number ? fmt::format("x{}", *number) : rack);
  return xname && type_of(*xname) == xname_type::cabinet ? std::optional{*xname} : std::nullopt;
}

class cabinet_finder {
 public:
  cabinet_finder(const std::vector<racked_block>& rows, plan_draft& draft) : draft_{draft} {
    std::map<std::string, const racked_block*, decltype(&natural_less)> named{natural_less};
    for (const auto& row : rows) {
      for (const auto& xname : row.block.xnames)
        note(xname, cell_of(row, plan_field::name));
      if (row.rack.empty() || !racks_seen_.insert(to_lower(row.rack)).second)
        continue;
      if (const auto cabinet = stated_cabinet(row.rack)) {
        note(*cabinet, row.rack);
        numbered_.insert(*cabinet);
      } else {
        named.emplace(to_lower(row.rack), &row);
      }
    }
    for (const auto& place : draft.current().locations)
      note(place.xname, place.name);
    for (const auto& [key, row] : named)
      settle(key, *row);
  }

  /// Empty after a fault.
  const std::string& cabinet_of_rack(std::string_view rack) { return by_name_[to_lower(rack)]; }

 private:
  void note(const std::string& xname, std::string_view name) {
    const auto cabinet = cabinet_of(xname);
    taken_.emplace(cabinet);
    if (cabinet == xname && !name.empty())
      by_name_.try_emplace(to_lower(name), xname);
  }

  void settle(const std::string& key, const racked_block& row) {
    const auto line = row.block.line;
    const auto name = printable(row.rack);
    auto& cabinet = by_name_[key];
    if (numbered_.contains(cabinet))
      return draft_.refuse(line, fmt::format("the rack '{}' is {}, which other rows give by number",
                                             name, std::exchange(cabinet, {})));
    for (; cabinet.empty() && next_ <= last_cabinet; ++next_) {
      if (auto xname = fmt::format("x{}", next_); !taken_.contains(xname)) {
        cabinet = std::move(xname);
        draft_.notice(line, fmt::format("the rack '{}' becomes {}", name, cabinet), "new rack");
      }
    }
    if (cabinet.empty())
      return draft_.refuse(line, fmt::format("no cabinet number is left for the rack '{}'", name));
    draft_.mention({.xname = cabinet, .name = row.rack}, line);
  }

  plan_draft& draft_;
  std::unordered_map<std::string, std::string> by_name_;
  std::unordered_set<std::string> racks_seen_, numbered_, taken_;
  std::uint32_t next_ = first_made_up_cabinet;
};

/// Hands out the numbers of the children of one place: wishes first, then the lowest free ones.
std::vector<std::uint32_t> assign_numbers(std::vector<std::optional<std::uint32_t>> wishes) {
  std::set<std::uint32_t> taken;
  for (auto& wish : wishes)
    if (wish && !taken.insert(*wish).second)
      wish.reset();
  std::vector<std::uint32_t> numbers;
  numbers.reserve(wishes.size());
  std::uint32_t next = 0;
  for (const auto& wish : wishes) {
    while (!wish && taken.contains(next))
      ++next;
    numbers.push_back(wish ? *wish : next++);
  }
  return numbers;
}

using row_list = std::vector<racked_block*>;

class slot_filler {
 public:
  explicit slot_filler(plan_draft& draft) : draft_{draft} {
    for (const auto& place : draft.current().locations) {
      if (type_of(place.xname) == xname_type::node && !place.name.empty())
        nodes_.emplace(to_lower(place.name), place.xname);
      if (type_of(place.xname) == xname_type::node_bmc && !place.address.empty())
        controllers_.emplace(place.address, place.xname);
    }
  }

  /// Rows with one controller address are its nodes. Other addresses are further controllers.
  void fill(const std::string& slot, const row_list& rows) {
    std::vector<row_list> controllers;
    std::vector<std::optional<std::uint32_t>> wishes;
    std::unordered_map<std::string, std::size_t> positions;
    for (auto* row : rows) {
      const auto address = normalize_address(cell_of(*row, plan_field::controller)).value_or("");
      if (row != rows[0] && (address.empty() || positions.contains(""))) {
        draft_.refuse(row->block.line,
                      fmt::format("duplicate location: rack {}, unit {} (see line {}); rows that "
                                  "share a unit need a controller each, or the same one",
                                  printable(row->rack), row->unit, rows[0]->block.line));
        continue;
      }
      const auto [position, fresh] = positions.try_emplace(address, controllers.size());
      if (fresh) {
        controllers.emplace_back();
        const auto by_address = number_within(controllers_[address], slot);
        wishes.push_back(by_address ? by_address
                                    : number_within(parent_of(known_node(*row)), slot));
      }
      controllers[position->second].push_back(row);
    }
    if (controllers.size() > 1)
      draft_.notice(controllers[1][0]->block.line,
                    fmt::format("rack {}, unit {} holds {} controllers", printable(rows[0]->rack),
                                rows[0]->unit, controllers.size()),
                    "shared unit");
    const auto numbers = assign_numbers(std::move(wishes));
    for (std::size_t index = 0; index < controllers.size(); ++index)
      fill_controller(fmt::format("{}b{}", slot, numbers[index]), controllers[index]);
  }

 private:
  static std::optional<std::uint32_t> number_within(std::string_view xname,
                                                    std::string_view parent) {
    return parent_of(xname) == parent ? std::optional{ordinal_of(xname)} : std::nullopt;
  }

  std::string_view known_node(const racked_block& row) const {
    const auto found = nodes_.find(to_lower(cell_of(row, plan_field::name)));
    return found == nodes_.end() ? std::string_view{} : found->second;
  }

  void fill_controller(const std::string& controller, const row_list& rows) const {
    std::vector<std::optional<std::uint32_t>> wishes;
    for (const auto* row : rows)
      wishes.push_back(number_within(known_node(*row), controller));
    const auto numbers = assign_numbers(std::move(wishes));
    for (std::size_t index = 0; index < rows.size(); ++index)
      rows[index]->block.xnames = {fmt::format("{}n{}", controller, numbers[index])};
  }

  plan_draft& draft_;
  /// The current plan's xnames, by name and by address.
  std::unordered_map<std::string, std::string_view> nodes_, controllers_;
};

}  // namespace

result<std::uint32_t> parse_unit(std::string_view text) {
  const auto lowered = to_lower(text);
  const auto ends = split(lowered, '-');
  std::vector<std::uint32_t> units;
  for (auto end : ends) {
    end = trim(end);
    for (const auto mark : name_list("ru", "u")) {
      if (end.starts_with(mark))
        end.remove_prefix(mark.size());
      else if (end.ends_with(mark))
        end.remove_suffix(mark.size());
    }
    units.push_back(parse_whole_number(end, "unit").value_or(UINT32_MAX));
  }
  if (units.size() > 2 || std::ranges::max(units) > max_unit)
    return fail("'{}' is not a height unit such as 12 or U12", printable(text.substr(0, 80)));
  return std::ranges::min(units);
}

void place_in_racks(std::vector<racked_block>& rows, plan_draft& draft) {
  if (std::ranges::all_of(rows, &std::string::empty, &racked_block::rack))
    return;
  cabinet_finder cabinets{rows, draft};
  std::unordered_set<std::string> switch_names;
  for (const auto& row : rows)
    if (const auto name = cell_of(row, plan_field::switch_name); !name.empty())
      switch_names.insert(to_lower(name));
  std::map<std::string, row_list> slots;
  for (auto& row : rows) {
    const auto cabinet = row.rack.empty() ? "" : cabinets.cabinet_of_rack(row.rack);
    if (cabinet.empty())
      continue;
    if (switch_names.contains(to_lower(cell_of(row, plan_field::name))) ||
        equal_ignoring_case(cell_of(row, plan_field::role), "switch"))
      row.block.xnames =
          read_xnames(fmt::format("{}c0w{}", cabinet, row.unit), row.block.line, draft);
    else
      slots[fmt::format("{}c0s{}", cabinet, row.unit)].push_back(&row);
  }
  slot_filler filler{draft};
  for (const auto& [slot, members] : slots)
    filler.fill(slot, members);
}

}  // namespace muster
