// Another program, started by this one. It is ended by its id, at the latest when this value or the
// thread that started it goes.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "messages/error.hpp"

namespace muster {

struct launch {
  /// The program is looked up in PATH unless its name has a slash.
  std::vector<std::string> arguments;
  /// NAME=VALUE, on top of this process's own environment.
  std::vector<std::string> environment;
  std::string input = "/dev/null";
  /// Files that are appended to.
  std::string output = "/dev/null";
  std::string errors = "/dev/null";
};

class child {
 public:
  static result<std::unique_ptr<child>> start(const launch& what);
  ~child();
  child(const child&) = delete;

  int pid() const { return pid_; }
  void signal(int number) const;
  /// The exit status, or 128 plus the signal that ended it. Nothing if it is still running.
  std::optional<int> wait(std::chrono::milliseconds patience);

 private:
  explicit child(int pid) : pid_{pid} {}

  int pid_;
  std::optional<int> status_;
};

}  // namespace muster
