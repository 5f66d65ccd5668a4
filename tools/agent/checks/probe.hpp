// What a native check has to work with, and the tables that name the checks.
#pragma once

#include "config/checks/builtins.hpp"
#include "config/checks/match_string.hpp"
#include "config/checks/shell_words.hpp"
#include "runtime/process/command.hpp"
#include "tools/agent/checks/host_view.hpp"

namespace muster::agent {

struct probe {
  const std::shared_ptr<host_view>& view;
  const shell_variables& variables;
  moment deadline;
  check_call call;

  std::string variable(std::string_view name, std::string_view otherwise = "") const;
  /// Also knows the site's own delimiters. It must not outlive this probe.
  match_string pattern(const std::string& text) const;
  /// For a user's name or number; everyone if `text` is empty.
  std::function<bool(std::optional<std::uint32_t>)> owner_filter(const std::string& text) const;

  /// As bash would, so a missing program gives 127. Running out of time throws `inconclusive`.
  command_outcome run(const std::vector<std::string>& arguments,
                      command_options options = {}) const;
  /// Leaves a command of the shell running.
  void run_in_background(const std::string& command) const;
  /// With the exported variables and the time that is left.
  command_options options_for_commands(command_options options) const;
};

/// LBNL's rule for files and output: each plain pattern matches some line, and no line breaks a
/// negated one.
class line_matcher {
 public:
  line_matcher(const probe& at, const std::vector<std::string>& patterns);
  /// Returns whether more text could still matter.
  bool feed(std::string_view piece);
  finding finish(std::string_view subject);

 private:
  struct wish {
    std::string text;
    match_string pattern;
    bool is_met;
  };
  void take_line();

  std::vector<wish> wishes_;
  std::string line_;
  std::string offender_;
};

/// The text of a variable as words.
std::vector<std::string> arguments_in(std::string_view text);
/// "exit status 3: " and the last line of the output.
std::string failure_text(const command_outcome& ended);

struct native_check {
  std::string_view name;
  finding (*run)(const probe&);
};
using native_checks = std::span<const native_check>;

native_checks hardware_checks();
native_checks device_checks();
native_checks filesystem_checks();
native_checks mount_checks();
native_checks file_checks();
native_checks process_checks();
native_checks job_checks();
native_checks command_checks();
native_checks socket_checks();

const native_check* find_native(std::string_view name);
/// `words` starts with the name of a built-in check.
finding run_native(const std::shared_ptr<host_view>& view, const shell_variables& variables,
                   moment deadline, const std::vector<std::string>& words);

}  // namespace muster::agent
