// Reads a plan from a spreadsheet: finds the header, and makes a block of each row below it.
#include <algorithm>
#include <functional>
#include <set>

#include "config/csv.hpp"
#include "config/csv_columns.hpp"
#include "config/plan_formats.hpp"
#include "config/rack_places.hpp"
#include "messages/plan_rules.hpp"

namespace muster {
namespace {

using texts = std::vector<std::string>;
using column_list = std::vector<csv_column>;

constexpr auto npos = std::string_view::npos;
constexpr std::string_view separators = ",;\t|";
/// How far down the header may be, below titles and notes.
constexpr std::size_t max_title_rows = 100;
constexpr std::string_view no_location =
    "no location column: a plan needs 'xname', or 'rack' and 'u'";

bool has(const column_list& columns, plan_field field) {
  return std::ranges::any_of(columns, [&](const auto& column) { return column.field == field; });
}

bool locates(const column_list& columns) {
  return has(columns, plan_field::xname) ||
         (has(columns, plan_field::rack) && has(columns, plan_field::u));
}

column_list columns_of(const texts& headings) {
  column_list columns;
  for (const auto& heading : headings)
    columns.push_back(column_of(heading));
  return columns;
}

struct header {
  csv_row row;
  /// Positioned below it.
  csv_reader rest;
  /// Whether it has a location, and how many fields.
  std::pair<bool, std::ptrdiff_t> merit;
};

/// The row and the separator that give the most known headings.
std::optional<header> find_header(std::string_view text) {
  const bool declared = text.size() > 5 && equal_ignoring_case(text.substr(0, 4), "sep=") &&
                        text[4] != '\n' && text[4] != '"';
  std::optional<header> best;
  for (const char separator : declared ? text.substr(4, 1) : separators) {
    csv_reader reader{text, separator};
    for (std::size_t count = 0; count < max_title_rows; ++count) {
      auto row = reader.next();
      if (!row)
        break;
      const auto columns = columns_of(row->cells);
      const std::pair merit{locates(columns),
                            std::ranges::count_if(columns, [](const auto& column) {
                              return column.field.has_value();
                            })};
      if (!best || merit > best->merit)
        best = header{std::move(*row), reader, merit};
    }
  }
  return best;
}

/// What people write for "none".
bool is_placeholder(plan_field field, std::string_view cell) {
  const auto among = [&](const auto& words) {
    return std::ranges::any_of(words, [&](auto word) { return equal_ignoring_case(cell, word); });
  };
  const bool takes_words = field == plan_field::name || field == plan_field::groups ||
                           field == plan_field::aliases || field == plan_field::rack;
  return among(name_list("-", "--", "–", "—", "?", "n/a", "#n/a", "\\n")) ||
         (!takes_words && among(name_list("na", "nan", "none", "null", "tbd")));
}

/// Splits at blanks, commas and semicolons outside brackets.
texts items_of(std::string_view cell) {
  texts items(1);
  bool inside = false;
  for (const char letter : cell) {
    inside = letter == '[' || (inside && letter != ']');
    if (inside || !std::string_view{" ,;\n"}.contains(letter))
      items.back() += letter;
    else
      items.emplace_back();
  }
  std::erase(items, "");
  return items;
}

class sheet_reader {
 public:
  explicit sheet_reader(plan_draft& draft) : draft_{draft} {}

  bool read_header(const texts& headings, std::size_t line) {
    columns_ = columns_of(headings);
    if (!locates(columns_)) {
      draft_.refuse(line, std::string{no_location});
      return false;
    }
    for (auto& column : columns_)
      if (column.field && !column.exact && std::ranges::any_of(columns_, [&](const auto& other) {
            return other.exact && other.field == column.field;
          }))
        column.field.reset();
    std::set<std::string> seen;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      auto& column = columns_[index];
      if (column.field && !seen.emplace(name_of(*column.field)).second)
        draft_.refuse(line, fmt::format("'{}' is a second column for '{}'; rename one of them",
                                        printable(headings[index]), name_of(*column.field)));
      if (column.label.empty() || (!column.field && !seen.insert("label:" + column.label).second))
        column.label =
            fmt::format("{}_{}", column.label.empty() ? "column" : column.label, index + 1);
    }
    header_line_ = line;
    used_labels_.resize(columns_.size());
    return true;
  }

  void read_cells(const texts& cells, std::size_t line) {
    if (cells.size() > columns_.size() &&
        !std::all_of(cells.begin() + std::ssize(columns_), cells.end(),
                     std::mem_fn(&std::string::empty)))
      return draft_.refuse(line, fmt::format("the row has {} cells and the header {}; put quotes "
                                             "around a cell that holds the separator",
                                             cells.size(), columns_.size()));
    plan_block block{.line = line};
    std::map<plan_field, std::string> place;
    for (std::size_t index = 0; index < std::min(cells.size(), columns_.size()); ++index) {
      const auto field = columns_[index].field;
      const auto& cell = cells[index];
      if (cell.empty() || (field && is_placeholder(*field, cell)))
        continue;
      if (!field) {
        block.labels.emplace(columns_[index].label, cell);
        used_labels_[index] = true;
      } else if (field == plan_field::xname || field == plan_field::rack ||
                 field == plan_field::u) {
        place[*field] = cell;
      } else {
        add_cell(block, *field, cell);
      }
    }
    locate(std::move(block), place);
  }

  bool is_full() const { return locations_ > max_plan_locations; }

  void finish() {
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const auto& column = columns_[index];
      if (used_labels_[index] && !column.declared && !names_a_secret(column.label))
        draft_.notice(header_line_,
                      fmt::format("the column '{}' is kept as a label{}", printable(column.label),
                                  column_of(column.label).field
                                      ? ""
                                      : suggestion(column.label, names_of(plan_field{}))));
    }
    place_in_racks(rows_, draft_);
    for (const auto& row : rows_)
      add_block(row.block, draft_);
  }

 private:
  static void add_cell(plan_block& block, plan_field field, const std::string& cell) {
    if (field == plan_field::groups || field == plan_field::aliases) {
      for (auto& item : items_of(cell))
        block.cells.push_back({field, std::move(item), block.line});
      return;
    }
    // A spreadsheet turns port 7 into 7.0.
    const auto mark = cell.find_first_not_of("0123456789");
    const bool whole = field == plan_field::port && mark != npos && mark > 0 &&
                       (cell[mark] == '.' || cell[mark] == ',') &&
                       cell.find_first_not_of('0', mark + 1) == npos;
    block.cells.push_back({field, whole ? cell.substr(0, mark) : cell, block.line});
  }

  void locate(plan_block block, std::map<plan_field, std::string>& place) {
    const auto& rack = place[plan_field::rack];
    const auto& unit = place[plan_field::u];
    racked_block row{.block = std::move(block)};
    const auto line = row.block.line;
    if (const auto& xname = place[plan_field::xname]; !xname.empty()) {
      row.block.xnames = read_xnames(xname, line, draft_);
      for (const auto field : {plan_field::rack, plan_field::u})
        if (!place[field].empty())
          row.block.labels.emplace(name_of(field), place[field]);
    } else if (rack.empty() || unit.empty()) {
      draft_.refuse(line, "the row has no location: it needs 'xname', or 'rack' and 'u'");
    } else if (const auto number = parse_unit(unit); draft_.check(line, number)) {
      row.rack = rack;
      row.unit = *number;
    }
    locations_ += std::max<std::size_t>(row.block.xnames.size(), 1);
    rows_.push_back(std::move(row));
  }

  plan_draft& draft_;
  column_list columns_;
  std::size_t header_line_ = 0;
  std::vector<bool> used_labels_;
  std::vector<racked_block> rows_;
  std::size_t locations_ = 0;
};

/// A cell of the site's own may start with # too, as a ticket number does.
bool is_comment(const csv_row& row, const csv_column& first_column) {
  const auto& first = row.cells[0];
  const bool alone = std::ranges::count(row.cells, "") + 1 == std::ssize(row.cells);
  const bool is_value =
      first.size() > 1 && (parse_unsigned(first.substr(1)) || equal_ignoring_case(first, "#n/a"));
  return first.starts_with('#') && (alone || (first_column.field && !is_value));
}

/// The sums below a table, which would otherwise read as a node in a rack named Total.
bool is_total(const csv_row& row) {
  const auto first = to_lower(*std::ranges::find_if_not(row.cells, &std::string::empty));
  const auto word = std::string_view{first}.substr(0, first.find(':'));
  return std::ranges::count(name_list("total", "totals", "subtotal", "grand total", "sum"), word) >
         0;
}

}  // namespace

void read_csv(std::string_view text, plan_draft& draft) {
  auto header = find_header(text);
  if (!header)
    return draft.refuse(1, std::string{no_location});
  sheet_reader sheet{draft};
  if (!sheet.read_header(header->row.cells, header->row.line))
    return;
  const auto first_column = column_of(header->row.cells[0]);
  while (const auto row = header->rest.next()) {
    if (!row->fault.empty())
      draft.refuse(row->line, row->fault);
    else if (is_total(*row))
      draft.notice(row->line, "a row of totals is skipped", "totals");
    else if (row->cells != header->row.cells && !is_comment(*row, first_column))
      sheet.read_cells(row->cells, row->line);
    if (sheet.is_full())
      return draft.refuse(row->line,
                          fmt::format("a plan has at most {} locations", max_plan_locations));
  }
  sheet.finish();
}

void read_row(const std::vector<std::pair<std::string, std::string>>& columns, plan_draft& draft) {
  texts headings;
  texts cells;
  for (const auto& [heading, cell] : columns) {
    headings.push_back(heading);
    cells.emplace_back(trim(cell));
  }
  sheet_reader sheet{draft};
  if (!sheet.read_header(headings, 1))
    return;
  sheet.read_cells(cells, 1);
  sheet.finish();
}

}  // namespace muster
