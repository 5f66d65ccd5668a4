// Runs a program to its end, in a process group of its own, with default signals and none of our
// descriptors. Any number of threads may do so at once.
#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "messages/error.hpp"

namespace muster {

struct command_options {
  /// NAME=VALUE, on top of this process's own environment. A PATH here also finds the program.
  std::vector<std::string> environment;
  std::chrono::milliseconds timeout = std::chrono::minutes{1};
  /// What comes after so many bytes is read and dropped.
  std::size_t max_output = std::size_t{1} << 20U;
  std::stop_token stop;
  std::string input;
  bool drops_errors = false;
  /// A process that is stuck in the kernel outlives SIGKILL. As a rule it is left behind, and a
  /// later call reaps it; with this, the call lasts as long as the process.
  bool waits_when_stuck = false;
  /// Gets the output as it comes, which is then not kept.
  std::function<void(std::string_view)> on_output;
  /// If set, the program has a socket as descriptor 3. This is called with all that has come from
  /// it, removes what it has understood, and returns a short answer or none.
  std::function<std::string(std::string& heard)> dialogue;
};

struct command_outcome {
  /// The exit status, or 128 plus the signal that ended it.
  int status = 0;
  bool timed_out = false;
  bool truncated = false;
  /// Standard output and standard error together.
  std::string output;
};

/// Fails if the program cannot be started. The timeout and a stop request end the whole process
/// group. What a program leaves running when it ends by itself is neither ended nor waited for.
result<command_outcome> run_command(const std::vector<std::string>& arguments,
                                    const command_options& options);

/// The file that `name` stands for under this PATH, or nothing.
std::string find_program(const std::string& name, std::string_view path);

}  // namespace muster
