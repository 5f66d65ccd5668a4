// Reads a simple command as bash does with globbing off: words, quotes, comments, assignments,
// $NAME, ${NAME} with :- - :+ and +, and $((...)). Anything else is left to bash, never guessed at.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace muster {

struct shell_variable {
  std::string text;
  bool is_exported = false;
};
using shell_variables = std::map<std::string, shell_variable, std::less<>>;

/// Empty if it is not set.
std::string text_of(const shell_variables& variables, std::string_view name);

struct simple_command {
  /// What needs bash, such as "a pipe". If it is set, only `is_broken` means anything.
  std::string beyond_us;
  /// Bash cannot read it either.
  bool is_broken = false;
  /// A command has assignments or words, never both.
  shell_variables assignments;
  std::vector<std::string> words;
  bool uses_variables = false;
  /// It read a variable that is not set.
  bool misses_variable = false;
};

/// Without variables it reads for any values, and only the words without any are the real ones.
simple_command read_command(std::string_view text, const shell_variables* variables);

/// One word for bash.
std::string shell_quoted(std::string_view text);
/// The length of the variable's name that starts `text`.
std::size_t name_length(std::string_view text);

}  // namespace muster
