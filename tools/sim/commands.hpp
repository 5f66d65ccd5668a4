// The commands that change a running room, each a line in one table.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tools/sim/room.hpp"

namespace muster::sim {

struct order {
  std::string name;
  std::vector<std::string> arguments;
  /// The command's one flag is given.
  bool flag = false;
};

struct command {
  std::string_view name;
  /// Their names, with blanks between them.
  std::string_view arguments;
  std::string_view flag;
  std::string_view help;
  result<news> (*run)(room& place, const order& given);
};

result<std::vector<std::string>> xnames_in(const room& place, const std::string& expression);

std::span<const command> all_commands();
result<news> carry_out(room& place, const order& given);

}  // namespace muster::sim
