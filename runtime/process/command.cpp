#include "runtime/process/command.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <mutex>
#include <system_error>

#include "messages/authority.hpp"
#include "messages/text.hpp"
#include "runtime/process/descriptor.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr auto time_to_clean_up = 100ms;
constexpr auto time_to_die = 1000ms;
/// For kernels before 5.3, which have no descriptor that tells of a process's end.
constexpr auto polling_interval = 5ms;
constexpr int dialogue_descriptor = 3;
constexpr std::size_t max_unanswered_bytes = std::size_t{16} << 20U;
/// No pipe holds more, so what comes beyond it is from a process that was left running.
constexpr std::size_t max_bytes_after_end = std::size_t{1} << 20U;
constexpr std::string_view usual_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// Reaps those that have ended since they were left behind, and adds `pid` unless it is 0.
void tend_stuck_processes(int pid) {
  static std::mutex guard;
  static auto& stuck = *new std::vector<int>;  // A detached thread may outlast the destructors.
  const std::lock_guard lock{guard};
  std::erase_if(stuck, [](int old) { return ::waitpid(old, nullptr, WNOHANG) != 0; });
  if (pid != 0)
    stuck.push_back(pid);
}

/// Null-terminated, as `exec` wants it.
std::vector<char*> list_of(const std::vector<std::string>& texts) {
  std::vector<char*> list(texts.size() + 1);
  std::ranges::transform(texts, list.begin(),
                         [](const auto& text) { return const_cast<char*>(text.c_str()); });
  return list;
}

std::vector<char*> environment_of(const command_options& options) {
  auto list = list_of(options.environment);
  list.pop_back();
  for (char** own = environ; *own != nullptr; ++own) {
    const std::string_view name{*own, std::string_view{*own}.find('=') + 1};
    if (std::ranges::none_of(options.environment,
                             [&](const auto& added) { return added.starts_with(name); }))
      list.push_back(*own);
  }
  list.push_back(nullptr);
  return list;
}

std::string_view path_in(const std::vector<char*>& environment) {
  for (const char* entry : environment)
    if (entry != nullptr && std::string_view{entry}.starts_with("PATH="))
      return entry + 5;
  return usual_path;
}

/// Above the numbers that the program gets, so that handing over one cannot overwrite another.
descriptor out_of_the_way(int number) {
  descriptor low{number};
  if (!low || number > dialogue_descriptor)
    return low;
  return descriptor{::fcntl(number, F_DUPFD_CLOEXEC, dialogue_descriptor + 1)};
}

descriptor input_of(const std::string& text) {
  if (text.empty())
    return out_of_the_way(::open("/dev/null", O_RDONLY | O_CLOEXEC));
  auto file = out_of_the_way(::memfd_create("input", MFD_CLOEXEC));
  const bool is_whole = ::pwrite(file.get(), text.data(), text.size(), 0) == std::ssize(text);
  return is_whole ? std::move(file) : descriptor{};
}

class running_command {
 public:
  explicit running_command(const command_options& options) : options_{options} {}

  /// Returns 0 or the number of the error.
  int start(const std::vector<std::string>& arguments) {
    const auto environment = environment_of(options_);
    const auto& name = arguments.front();
    const auto program = name.contains('/') ? name : find_program(name, path_in(environment));
    if (program.empty())
      return ENOENT;
    std::array ends{-1, -1};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0)
      return errno;
    output_ = descriptor{ends[0]};
    const auto their_output = out_of_the_way(ends[1]);
    ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);
    descriptor their_socket;
    if (options_.dialogue) {
      if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        return errno;
      socket_ = descriptor{ends[0]};
      their_socket = out_of_the_way(ends[1]);
      ::fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
    }
    const auto input = input_of(options_.input);
    if (!input || !their_output || !stopped_)
      return errno;

    posix_spawn_file_actions_t files;
    ::posix_spawn_file_actions_init(&files);
    ::posix_spawn_file_actions_adddup2(&files, input.get(), STDIN_FILENO);
    ::posix_spawn_file_actions_adddup2(&files, their_output.get(), STDOUT_FILENO);
    if (options_.drops_errors)
      ::posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    else
      ::posix_spawn_file_actions_adddup2(&files, their_output.get(), STDERR_FILENO);
    if (their_socket)
      ::posix_spawn_file_actions_adddup2(&files, their_socket.get(), dialogue_descriptor);
    ::posix_spawn_file_actions_addclosefrom_np(&files,
                                               dialogue_descriptor + (their_socket ? 1 : 0));
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    ::posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    ::posix_spawnattr_setsigdefault(&attributes, &signals);
    ::posix_spawnattr_setflags(&attributes,
                               POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const int cause = ::posix_spawn(&pid_, program.c_str(), &files, &attributes,
                                    list_of(arguments).data(), environment.data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&files);
    if (cause == 0)
      ended_ = descriptor{static_cast<int>(::syscall(SYS_pidfd_open, pid_, 0))};
    return cause;
  }

  command_outcome finish() {
    const std::stop_callback on_stop{options_.stop, [&] { ::eventfd_write(stopped_.get(), 1); }};
    bool has_ended = attend(began_ + options_.timeout, true);
    if (!has_ended) {
      outcome_.timed_out = !options_.stop.stop_requested();
      // The leader is not reaped before this, so the group's id cannot have passed to another.
      ::kill(-pid_, SIGTERM);
      attend(clock::now() + time_to_clean_up, false);
      ::kill(-pid_, SIGKILL);
      has_ended = attend(clock::now() + time_to_die, false);
    }
    for (std::size_t total = 0, count = 1; count > 0 && total < max_bytes_after_end; total += count)
      count = take_output();
    while (listen()) {
    }
    int status = SIGKILL;
    if (has_ended || options_.waits_when_stuck)
      while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
      }
    else
      tend_stuck_processes(pid_);
    outcome_.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return std::move(outcome_);
  }

 private:
  bool is_over() const {
    siginfo_t info{};
    return ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  }

  /// Returns whether the program has ended.
  bool attend(clock::time_point deadline, bool heeds_stop) {
    while (!is_over()) {
      const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - clock::now());
      if (left <= 0ms || (heeds_stop && options_.stop.stop_requested()))
        return false;
      std::array<pollfd, 4> watched{{{output_.get(), POLLIN, 0},
                                     {socket_.get(), POLLIN, 0},
                                     {ended_.get(), POLLIN, 0},
                                     {heeds_stop ? stopped_.get() : -1, POLLIN, 0}}};
      const auto patience =
          std::min<std::chrono::milliseconds>(left, ended_ ? 1h : polling_interval);
      ::poll(watched.data(), watched.size(), static_cast<int>(patience.count()));
      if (watched[0].revents != 0)
        take_output();
      if (watched[1].revents != 0)
        listen();
    }
    return true;
  }

  /// Closes `from` at its end.
  std::string_view read_from(descriptor& from) {
    const auto count = from ? ::read(from.get(), block_.data(), block_.size()) : 0;
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
      from = {};
    return {block_.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  }

  /// In steps that end at the limit. A string that doubles by itself may come to twice that.
  void reserve_output(std::size_t needed) {
    if (needed <= outcome_.output.capacity())
      return;
    auto step = options_.max_output;
    while (step / 2 >= needed)
      step /= 2;
    outcome_.output.reserve(step);
  }

  std::size_t take_output() {
    const auto piece = read_from(output_);
    if (options_.on_output) {
      options_.on_output(piece);
    } else {
      const auto room = options_.max_output - outcome_.output.size();
      reserve_output(outcome_.output.size() + std::min(piece.size(), room));
      outcome_.output += piece.substr(0, room);
      outcome_.truncated = outcome_.truncated || piece.size() > room;
    }
    return piece.size();
  }

  bool listen() {
    const auto piece = read_from(socket_);
    if (piece.empty())
      return false;
    const auto answer = options_.dialogue(heard_.append(piece));
    if (!answer.empty())
      ::send(socket_.get(), answer.data(), answer.size(), MSG_NOSIGNAL);
    if (heard_.size() > max_unanswered_bytes)
      socket_ = {};
    return true;
  }

  const command_options& options_;
  clock::time_point began_ = clock::now();
  int pid_ = 0;
  descriptor output_;
  descriptor socket_;
  descriptor ended_;
  descriptor stopped_{::eventfd(0, EFD_CLOEXEC)};
  std::string heard_;
  std::array<char, 1 << 14> block_{};
  command_outcome outcome_;
};

}  // namespace

std::string find_program(const std::string& name, std::string_view path) {
  const auto is_program = [](const std::string& file) {
    struct stat found{};
    return ::stat(file.c_str(), &found) == 0 && S_ISREG(found.st_mode) &&
           ::access(file.c_str(), X_OK) == 0;
  };
  if (name.contains('/'))
    return is_program(name) ? name : "";
  for (const auto folder : split(path, ':'))
    if (auto file = fmt::format("{}/{}", folder, name); !folder.empty() && is_program(file))
      return file;
  return "";
}

result<command_outcome> run_command(const std::vector<std::string>& arguments,
                                    const command_options& options) {
  if (arguments.empty())
    return fail("there is no command to run");
  if (!authority::holds())
    return fail(error_kind::unavailable, "this hub has lost its lease, and runs no command");
  tend_stuck_processes(0);
  running_command running{options};
  if (const int cause = running.start(arguments); cause != 0)
    return fail(cause == ENOENT ? error_kind::not_found : error_kind::unavailable,
                "cannot run {}: {}", printable(arguments.front()),
                std::generic_category().message(cause));
  return running.finish();
}

}  // namespace muster
