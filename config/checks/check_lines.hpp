// Files of checks as lines, whichever their dialect. Every line that is not blank or a comment has
// an entry. Nothing here does I/O or depends on a host.
#pragma once

#include "config/checks/shell_words.hpp"
#include "messages/checks.hpp"
#include "messages/error.hpp"

namespace muster {

enum class dialect { cray, lbnl };
constexpr auto names_of(dialect /*tag*/) {
  return name_list("cray", "lbnl");
}

enum class line_kind { setting, assignment, native, bash, ignored };
constexpr auto names_of(line_kind /*tag*/) {
  return name_list("setting", "assignment", "native", "bash", "ignored");
}

struct check_terms {
  check_action action = check_action::admindown;
  std::chrono::seconds warning{15};
  std::chrono::seconds timeout{30};
  std::chrono::seconds retry{30};
};

struct check_line {
  /// Of its first row, if backslashes join several.
  std::size_t number = 0;
  line_kind kind = line_kind::ignored;
  /// A match string for the host's name.
  std::string target = "*";
  /// For a shell: the check's name and its arguments.
  std::string text;
  std::string name;
  /// Why bash runs it.
  std::string cause;
  /// In LBNL's dialect, as far as they can be told without a host.
  check_terms terms;
  /// It is there for what it does to later lines, and so runs whenever one of them does.
  bool prepares = false;
  std::vector<std::string> warnings;
  std::string fault;
};

struct check_script {
  std::string file;
  dialect written_in = dialect::cray;
  std::vector<check_line> lines;

  std::string id_of(const check_line& line) const;
};

struct check_plan {
  std::vector<check_script> scripts;
  health_policy policy;

  /// Lists them all, as FILE:LINE: CAUSE.
  result<> faults() const;
};

/// The lines in bash have so many timeouts together: one may hang without costing the others
/// theirs.
inline constexpr int timeouts_for_bash = 2;

check_plan read_checks(const std::vector<check_file>& files);

/// What LBNL's variables and ours say of the lines that follow.
result<check_terms> terms_in(const shell_variables& variables);

}  // namespace muster
