#include "tools/agent/checks/check_command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <functional>
#include <thread>

#include "config/checks/check_files.hpp"
#include "runtime/process/descriptor.hpp"
#include "runtime/process/system.hpp"
#include "tools/agent/checks/checker.hpp"
#include "tools/agent/checks/self_drain.hpp"

namespace muster::agent {
namespace {

enum exit_status : char { healthy = 0, unhealthy = 1, bad_input = 2 };

constexpr int time_to_exit_ms = 200;
constexpr int status_descriptor = 3;

/// A full disk or a closed pipe must not change the exit status.
void say(std::FILE* stream, const std::string& line) {
  std::fputs((line + "\n").c_str(), stream);
}

void complain(std::string_view text) {
  for (const auto line : split(text, '\n'))
    say(stderr, "muster: " + printable(line));
}

result<> prepare(checker& checks, const check_options& options) {
  shell_variables variables;
  for (const auto& text : options.variables) {
    const auto length = name_length(text);
    if (length == 0 || !text.substr(length).starts_with('='))
      return fail("'{}' is not NAME=VALUE; a file is given with --config", text);
    variables[text.substr(0, length)] = {text.substr(length + 1), true};
  }
  checks.stand_alone(std::move(variables), ::getpid());
  std::vector<check_file> files;
  for (const auto& path : options.files) {
    auto file = load_check_file(path);
    if (!file)
      return pass(file);
    files.push_back(std::move(*file));
  }
  return checks.configure(files);
}

/// Returns the first reason, or nothing for a healthy node.
std::string report(const std::vector<check_result>& results, bool is_verbose) {
  std::string first;
  for (const auto& one : results) {
    const auto text = fmt::format("{}: {}: {}", printable(one.id), one.check, one.detail);
    if (one.outcome == check_verdict::passed) {
      if (is_verbose)
        say(stdout, fmt::format("ok: {}{}", text, one.slow ? " (slow)" : ""));
    } else if (one.action == check_action::log) {
      say(stderr, "WARNING: " + text);
    } else {
      say(stdout, "ERROR: " + text);
      first = first.empty() ? fmt::format("{}: {}", one.check, one.detail) : first;
    }
  }
  return first;
}

exit_status run_and_report(checker& checks, const check_options& options,
                           const std::string& hostname) {
  static std::atomic<bool> is_stopped;
  std::thread{[&checks] {
    wait_for_stop();
    is_stopped = true;
    checks.stop();
  }}.detach();
  check_request request;
  for (const auto& id : options.jobs)
    request.ended_jobs.push_back({id});
  const auto results = checks.run(request);
  if (is_stopped)
    return unhealthy;
  const auto failure = report(results, options.is_verbose);
  if (options.drains) {
    // Slurm tells its programs what it calls the node.
    const char* given = options.hostname.empty() ? std::getenv("SLURMD_NODENAME") : nullptr;
    const auto told =
        tell_slurm(given != nullptr ? given : hostname.substr(0, hostname.find('.')), failure);
    if (!told)
      complain(told.error().message);
  }
  return failure.empty() ? healthy : unhealthy;
}

/// A process cannot end while one of its threads is stuck in the kernel. So the checks run in a
/// child, which gives its status through a pipe and lets go of the caller's descriptors.
[[noreturn]] void be_the_child(int pipe, const std::function<exit_status()>& work) {
  block_stop_signals();
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);
  ::dup2(pipe, status_descriptor);
  ::closefrom(status_descriptor + 1);
  const auto status = work();
  std::fflush(nullptr);
  for (int own = 0; own < status_descriptor; ++own)
    ::close(own);
  ::_exit(::write(status_descriptor, &status, 1) == 1 ? 0 : 1);
}

}  // namespace

int check_command(const check_options& options) {
  utsname system{};
  ::uname(&system);
  const std::string hostname = options.hostname.empty() ? system.nodename : options.hostname;
  checker checks{hostname, options.state_dir};
  if (const auto ready = prepare(checks, options); !ready) {
    complain(ready.error().message);
    return bad_input;
  }
  // The caller may have left it ignored, which would lose the status of every command.
  std::signal(SIGCHLD, SIG_DFL);
  std::array ends{-1, -1};
  const int child = ::pipe2(ends.data(), O_CLOEXEC) == 0 ? ::fork() : -1;
  if (child == 0)
    be_the_child(ends[1], [&] { return run_and_report(checks, options, hostname); });
  ::close(ends[1]);
  auto status = unhealthy;
  if (child < 0 || ::read(descriptor{ends[0]}.get(), &status, 1) != 1) {
    say(stdout, "ERROR: the checks could not be run to their end");
    return unhealthy;
  }
  const descriptor handle{static_cast<int>(::syscall(SYS_pidfd_open, child, 0))};
  pollfd ended{handle.get(), POLLIN, 0};
  ::poll(&ended, 1, time_to_exit_ms);
  ::waitpid(child, nullptr, WNOHANG);
  return status;
}

}  // namespace muster::agent
