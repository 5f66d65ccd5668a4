// Reads and writes CSV.
#include "config/csv.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "messages/names_of.hpp"

namespace muster {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view formula_starts = "=+-@\t\r'";

/// Also the blanks that come along from web pages: no-break and zero-width spaces.
std::string_view trim_cell(std::string_view cell) {
  for (auto size = npos; size != cell.size();) {
    size = cell.size();
    cell = trim(cell);
    for (const auto blank : name_list("\u00a0", "\u200b", "\u202f", "\ufeff")) {
      if (cell.starts_with(blank))
        cell.remove_prefix(blank.size());
      if (cell.ends_with(blank))
        cell.remove_suffix(blank.size());
    }
  }
  return cell;
}

/// Undoes the two ways to keep a cell as text: 'TEXT and ="TEXT".
std::string_view without_guard(std::string_view cell) {
  if (cell.size() > 2 && cell.starts_with("=\"") && cell.find('"', 2) == cell.size() - 1)
    return cell.substr(2, cell.size() - 3);
  return cell.substr(cell.starts_with('\'') ? 1 : 0);
}

}  // namespace

std::string csv_reader::take_cell(csv_row& row) {
  std::string cell;
  const auto start = rest_.find_first_not_of(' ');
  if (start != npos && rest_[start] == '"') {
    rest_.remove_prefix(start);
    for (bool first = true; rest_.starts_with('"'); first = false) {
      const auto close = rest_.find('"', 1);
      if (close == npos) {
        row.fault = "a quote is not closed";
        break;
      }
      cell.append(first ? "" : "\"").append(rest_.substr(1, close - 1));
      rest_.remove_prefix(close + 1);
    }
    line_ += static_cast<std::size_t>(std::ranges::count(cell, '\n'));
  }
  const bool spans_lines = cell.contains('\n');
  const auto* const end = std::ranges::find_if(
      rest_, [&](char letter) { return letter == separator_ || letter == '\n'; });
  const std::string_view plain{rest_.begin(), end};
  if (spans_lines && !trim(plain).empty())  // It ran on to the quote that opens another cell.
    row.fault = "a quote is not closed";
  rest_.remove_prefix(plain.size());
  return std::string{without_guard(trim_cell(cell += plain))};
}

std::optional<csv_row> csv_reader::next() {
  while (!rest_.empty()) {
    csv_row row{.line = line_};
    for (bool more = true; more;) {
      auto cell = take_cell(row);
      if (row.cells.size() < max_csv_columns)
        row.cells.push_back(std::move(cell));
      else if (row.fault.empty())
        row.fault = fmt::format("a row has at most {} cells", max_csv_columns);
      more = rest_.starts_with(separator_);
      rest_.remove_prefix(rest_.empty() ? 0 : 1);
    }
    ++line_;
    if (!row.fault.empty() || !std::ranges::all_of(row.cells, &std::string::empty))
      return row;
  }
  return std::nullopt;
}

void append_csv_row(std::string& out, const std::vector<std::string>& cells) {
  for (const auto& cell : cells) {
    if (&cell != cells.data())
      out += ',';
    const bool quoted = cell.find_first_of(",;|\t\"\r\n") != npos;
    const auto first = trim_cell(cell).substr(0, 1);
    out += quoted ? "\"" : "";
    if (!first.empty() && (formula_starts.contains(first) || formula_starts.contains(cell[0])))
      out += '\'';
    for (const char letter : cell)
      out.append(letter == '"' ? 2 : 1, letter);
    out += quoted ? "\"" : "";
  }
  out += '\n';
}

}  // namespace muster
