// Stands in for the one bash in which LBNL NHC runs a file: it holds the variables from line to
// line, and decides what needs a real bash. Whatever could block is left to the crew, until a
// deadline.
#pragma once

#include "config/checks/check_lines.hpp"
#include "tools/agent/checks/bash_line.hpp"

namespace muster::agent {

class lbnl_shell {
 public:
  /// Starts with this process's environment and the variables that LBNL NHC provides.
  lbnl_shell(std::shared_ptr<host_view> view, const std::optional<shell_variables>& own_variables);
  /// Reads /etc/default/nhc, /etc/sysconfig/nhc and the folder of scripts.
  void load_site(moment deadline);

  std::shared_ptr<const shell_variables> variables() const { return state_.variables; }
  void assign(const shell_variables& changed);
  result<check_terms> terms() const;

  /// It does not apply if the target is for other hosts.
  finding matches_host(const std::string& target, moment deadline);
  /// Nothing if the line needs bash.
  std::optional<simple_command> read(const check_line& line, moment deadline);
  /// Such a line can change nothing for later ones.
  bool is_program(const check_line& line, moment deadline);

  crew::ticket start(const bash_job& job) const;
  /// Waits, and takes over what the line has set.
  crew::report run(const bash_job& job);

 private:
  template <class Work>
  auto ask(std::string key, moment deadline, Work work) -> std::optional<decltype(work())>;
  void add_hardware(moment deadline);

  std::shared_ptr<host_view> view_;
  const std::optional<shell_variables>& own_variables_;
  shell_state state_;
  bool knows_hardware_ = false;
};

}  // namespace muster::agent
