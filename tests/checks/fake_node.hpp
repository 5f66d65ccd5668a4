// A checker on a root of its own. Its processes are made up, or are children that the test adopts.
#pragma once

#include <functional>

#include "runtime/process/child.hpp"
#include "tests/support/scratch_dir.hpp"
#include "tools/agent/checks/checker.hpp"

namespace muster::test {

struct fake_process {
  int pid = 0;
  /// The name is the last part of its first word.
  std::string command;
  int uid = 0;
  int parent = 1;
  /// Separated by blanks.
  std::string environment;
  std::string cgroup = "/";
  char state = 'S';
  int cpu_seconds = 0;
  int resident_mb = 0;
  bool is_kernel = false;
};

struct fake_node {
  fake_node();

  std::string put(const std::string& path, std::string_view content) const;
  std::string get(const std::string& path) const;
  void remove(const std::string& path) const;
  void add(const fake_process& made_up) const;
  /// Starts `sleep` under this name, and shows it under the root.
  std::unique_ptr<child> adopt(const std::string& name,
                               std::vector<std::string> environment = {}) const;
  /// A script that `say` finds before any real program.
  void install(const std::string& name, const std::string& body) const;

  /// As the file "f".
  std::vector<check_result> run(const std::string& text);
  /// "OUTCOME: DETAIL" of one LBNL line, with "log " before it for that action, or "none". The line
  /// finds the root in $ROOT.
  std::string say(const std::string& line);
  bool passes(const std::string& line) { return say(line).contains("passed: "); }

  scratch_dir root;
  agent::checker checks{"n7.example", root.path(), root.path()};
  check_request request;
};

/// "ID OUTCOME" of each, separated by commas.
std::string outline(const std::vector<check_result>& results);
bool soon(const std::function<bool()>& holds);

}  // namespace muster::test
