// Line numbers for a JSON file, which a parsed value no longer has.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace muster {

struct json_outline {
  struct entry {
    std::size_t line = 0;
    std::vector<std::size_t> child_lines;
  };
  /// The members or items of the outermost value, in order.
  std::vector<entry> entries;
  /// The first fault in the syntax, if there is one. Otherwise the last line.
  std::string fault;
  std::size_t fault_line = 1;
};

json_outline outline_json(std::string_view text);

}  // namespace muster
