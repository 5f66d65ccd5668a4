// Rows and cells of CSV, as spreadsheets and people write them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace muster {

inline constexpr std::size_t max_csv_columns = 16'384;

struct csv_row {
  /// Where the row starts.
  std::size_t line = 0;
  /// Without quotes, surrounding blanks and the guard against formulas.
  std::vector<std::string> cells;
  /// Why the row cannot be read, if it cannot.
  std::string fault;
};

/// Takes text with line feeds. Skips rows that are blank.
class csv_reader {
 public:
  csv_reader(std::string_view text, char separator) : rest_{text}, separator_{separator} {}
  std::optional<csv_row> next();

 private:
  std::string take_cell(csv_row& row);

  std::string_view rest_;
  char separator_;
  std::size_t line_ = 1;
};

/// A cell that a spreadsheet would run as a formula gets an apostrophe in front.
void append_csv_row(std::string& out, const std::vector<std::string>& cells);

}  // namespace muster
