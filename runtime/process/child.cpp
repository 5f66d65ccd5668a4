#include "runtime/process/child.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

namespace muster {
namespace {

constexpr int cannot_run = 127;

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (auto& text : texts)
    pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& added) {
  auto all = added;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view own{*entry};
    const auto name = own.substr(0, own.find('=') + 1);
    if (std::ranges::none_of(added, [&](const auto& other) { return other.starts_with(name); }))
      all.emplace_back(own);
  }
  return all;
}

bool redirect(int descriptor, const std::string& path, int flags) {
  const int file = ::open(path.c_str(), flags, 0600);
  return file >= 0 && ::dup2(file, descriptor) >= 0;
}

}  // namespace

result<std::unique_ptr<child>> child::start(const launch& what) {
  auto arguments = what.arguments;
  auto environment = environment_with(what.environment);
  const auto argv = pointers_to(arguments);
  const auto envp = pointers_to(environment);
  const int pid = ::fork();
  if (pid < 0)
    return fail(error_kind::unavailable, "cannot start {}: {}", argv[0], std::strerror(errno));
  if (pid > 0)
    return std::unique_ptr<child>{new child{pid}};

  constexpr int appending = O_WRONLY | O_CREAT | O_APPEND;
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (redirect(STDIN_FILENO, what.input, O_RDONLY) &&
      redirect(STDOUT_FILENO, what.output, appending) &&
      redirect(STDERR_FILENO, what.errors, appending)) {
    ::closefrom(STDERR_FILENO + 1);
    ::execvpe(argv[0], argv.data(), envp.data());
  }
  ::_exit(cannot_run);
}

child::~child() {
  signal(SIGKILL);
  if (!status_)
    ::waitpid(pid_, nullptr, 0);
}

void child::signal(int number) const {
  if (!status_)
    ::kill(pid_, number);
}

std::optional<int> child::wait(std::chrono::milliseconds patience) {
  if (status_)
    return status_;
  pollfd ended{.fd = static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0)), .events = POLLIN};
  ::poll(&ended, 1, static_cast<int>(patience.count()));
  ::close(ended.fd);
  if (int status = 0; ::waitpid(pid_, &status, WNOHANG) == pid_)
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return status_;
}

}  // namespace muster
