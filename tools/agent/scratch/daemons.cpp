#include "tools/agent/scratch/daemons.hpp"

#include <netdb.h>
#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <thread>

#include "runtime/process/descriptor.hpp"
#include "tools/agent/scratch/notes.hpp"

namespace muster::agent {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

/// The shell records the process before it ends, so an agent that dies meanwhile loses none. It
/// also takes back the agent's own protection from the kernel's search for memory.
constexpr const char* launcher = R"(
base=$1; shift
read -r boot </proc/sys/kernel/random/boot_id
echo 0 >/proc/self/oom_score_adj
cd / || exit
"$@" >>"$base.log" 2>&1 </dev/null &
read -r state </proc/$!/stat
printf '%s\n%s\n' "$boot" "$state" >"$base.pid" || { kill -9 $!; exit 1; }
)";
constexpr std::size_t connections_at_once = 256;
constexpr std::streamoff log_tail_bytes = 16 << 10;

/// From a line of /proc/PID/stat. Empty for a process that has ended.
std::string start_time_in(std::string_view line) {
  constexpr std::size_t threads_at = 17;
  constexpr std::size_t start_time_at = 19;
  const auto fields = split(line.substr(std::min(line.rfind(')') + 2, line.size())), ' ');
  if (fields.size() <= start_time_at || (fields[0] == "Z" && fields[threads_at] == "1"))
    return "";
  return std::string{fields[start_time_at]};
}

descriptor begin_connection(const scratch::server& server) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (::getaddrinfo(server.address.c_str(), std::to_string(server.port).c_str(), &hints, &found) !=
      0)
    return {};
  descriptor socket{::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  const bool is_under_way =
      ::connect(socket.get(), found->ai_addr, found->ai_addrlen) == 0 || errno == EINPROGRESS;
  ::freeaddrinfo(found);
  return is_under_way ? std::move(socket) : descriptor{};
}

}  // namespace

result<> daemon_set::start(const node_scratch_settings& settings, const std::string& name,
                           const scratch::words& command) const {
  const auto base = directory_ + "/" + name;
  if (was_started(name))
    return {};
  scratch::words whole{"/bin/sh", "-c", launcher, "sh", base};
  whole.insert(whole.end(), command.begin(), command.end());
  const auto ran = run_tool(settings, whole);
  return ran ? result<>{} : pass(ran);
}

int daemon_set::pid_of(const std::string& name) const {
  static const auto this_boot = first_line("/proc/sys/kernel/random/boot_id");
  std::ifstream record{directory_ + "/" + name + ".pid"};
  std::string boot;
  std::string state;
  std::getline(std::getline(record, boot), state);
  const auto pid = parse_unsigned(state.substr(0, state.find(' '))).value_or(0);
  const auto started = start_time_in(state);
  const bool is_same = boot == this_boot && pid > 1 && !started.empty() &&
                       started == start_time_in(first_line(fmt::format("/proc/{}/stat", pid)));
  return is_same ? static_cast<int>(pid) : 0;
}

bool daemon_set::was_started(const std::string& name) const {
  return ::access((directory_ + "/" + name + ".pid").c_str(), F_OK) == 0;
}

bool daemon_set::is_running(const std::string& name) const {
  return pid_of(name) != 0;
}

std::set<std::string> daemon_set::connections(const std::string& name) const {
  constexpr std::size_t state_at = 3;
  constexpr std::size_t inode_at = 9;
  const std::filesystem::path process = fmt::format("/proc/{}", pid_of(name));
  std::set<std::string> own;
  std::error_code fault;
  std::error_code closed;
  for (std::filesystem::directory_iterator next{process / "fd", fault}, end; !fault && next != end;
       next.increment(fault))
    own.insert(std::filesystem::read_symlink(next->path(), closed));
  std::set<std::string> found;
  for (const char* table : {"net/tcp", "net/tcp6"}) {
    std::ifstream rows{process / table};
    for (std::string row; std::getline(rows, row);) {
      auto fields = split(row, ' ');
      std::erase(fields, "");
      if (fields.size() > inode_at && fields[state_at] == "01" &&
          own.contains(fmt::format("socket:[{}]", fields[inode_at])))
        found.emplace(fields[inode_at]);
    }
  }
  return found;
}

scratch::words daemon_set::names() const {
  scratch::words found;
  std::error_code fault;
  for (std::filesystem::directory_iterator next{directory_, fault}, end; !fault && next != end;
       next.increment(fault))
    if (next->path().extension() == ".pid")
      found.push_back(next->path().stem());
  std::ranges::sort(found);
  return found;
}

scratch::words daemon_set::dead() const {
  auto found = names();
  std::erase_if(found, [this](const auto& name) { return is_running(name); });
  return found;
}

std::string daemon_set::obituary(const std::string& name) const {
  std::ifstream log{directory_ + "/" + name + ".log", std::ios::ate};
  log.seekg(std::max<std::streamoff>(log.tellg() - log_tail_bytes, 0));
  // GlusterFS marks its errors, and the first is the cause of the others.
  std::string told;
  for (std::string line; std::getline(log, line);) {
    if (line.contains("] E [")) {
      told = line.substr(line.find("] ", line.rfind(".c:") + 1) + 2);
      break;
    }
    told = trim(line).empty() ? told : line;
  }
  return fmt::format("the {} daemon has ended{}{}", name, told.empty() ? "" : ": ",
                     last_line(told));
}

result<> daemon_set::stop(instant deadline, const std::string& only) const {
  auto chosen = only.empty() ? names() : scratch::words{only};
  for (const auto& name : chosen) {
    const int pid = pid_of(name);
    // The descriptor keeps the id from passing to another process after the second look.
    const descriptor process{pid == 0 ? -1 : static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))};
    if (pid == 0 || pid_of(name) != pid)
      continue;
    if (process)
      ::syscall(SYS_pidfd_send_signal, process.get(), SIGKILL, nullptr, 0);
    else
      ::kill(pid, SIGKILL);
  }
  for (const auto& name : chosen)
    for (auto pause = 1ms; is_running(name); pause = std::min(pause + 1ms, 100ms)) {
      if (clock::now() >= deadline)
        return fail(error_kind::unavailable, "the {} daemon, process {}, does not end", name,
                    pid_of(name));
      std::this_thread::sleep_for(pause);
    }
  return {};
}

bool is_port_free(std::uint16_t port) {
  const int yes = 1;
  const auto can_bind = [&](int family, const auto& address) {
    const descriptor socket{::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    return ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 ||
           errno != EADDRINUSE;
  };
  return can_bind(AF_INET, sockaddr_in{.sin_family = AF_INET, .sin_port = htons(port)}) &&
         can_bind(AF_INET6, sockaddr_in6{.sin6_family = AF_INET6, .sin6_port = htons(port)});
}

scratch::words unreachable(const std::vector<scratch::server>& servers,
                           std::chrono::milliseconds patience) {
  scratch::words silent;
  for (std::size_t first = 0; first < servers.size(); first += connections_at_once) {
    std::vector<descriptor> sockets(std::min(connections_at_once, servers.size() - first));
    for (std::size_t index = 0; index < sockets.size(); ++index)
      sockets[index] = begin_connection(servers[first + index]);
    const auto deadline = clock::now() + patience;
    for (std::size_t index = 0; index < sockets.size(); ++index) {
      pollfd wanted{sockets[index].get(), POLLOUT, 0};
      const auto left = std::max<long>((deadline - clock::now()) / 1ms, 0);
      if (!sockets[index] || ::poll(&wanted, 1, static_cast<int>(left)) != 1 ||
          (wanted.revents & (POLLERR | POLLHUP)) != 0)
        silent.push_back(servers[first + index].node);
    }
  }
  return silent;
}

}  // namespace muster::agent
