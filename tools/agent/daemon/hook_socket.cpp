#include "tools/agent/daemon/hook_socket.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstring>
#include <filesystem>

#include "messages/codec.hpp"

namespace muster::agent {
namespace {

constexpr const char* socket_name = "agent.sock";
/// A prolog names all the nodes of its job.
constexpr std::size_t max_packet_bytes = 96 << 10;
constexpr std::chrono::milliseconds time_to_speak{500};

descriptor open_directory(const std::string& path) {
  return descriptor{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
}

/// Through the descriptor, since an address holds a path of only 107 bytes.
int reach(int (*act)(int, const sockaddr*, socklen_t), const descriptor& socket,
          const descriptor& directory) {
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(address.sun_path, "/proc/self/fd/{}/{}", directory.get(), socket_name);
  return act(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

std::string receive(const descriptor& socket, std::chrono::milliseconds patience) {
  std::vector<char> packet(max_packet_bytes);
  pollfd wanted{socket.get(), POLLIN, 0};
  if (::poll(&wanted, 1, static_cast<int>(patience.count())) <= 0)
    return {};
  const auto size = ::recv(socket.get(), packet.data(), packet.size(), MSG_DONTWAIT);
  return {packet.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

void send(const descriptor& socket, const std::string& packet) {
  ::send(socket.get(), packet.data(), packet.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

}  // namespace

std::string variable(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? "" : text;
}

result<hook_listener> listen_for_hooks(const std::string& state_dir) {
  std::error_code ignored;
  if (std::filesystem::create_directories(state_dir, ignored))
    ::chmod(state_dir.c_str(), 0700);
  hook_listener made{open_directory(state_dir), descriptor{}};
  const int directory = made.directory.get();
  if (directory < 0)
    return fail("cannot open {}: {}", state_dir, std::strerror(errno));
  if (::flock(directory, LOCK_EX | LOCK_NB) != 0)
    return fail(error_kind::conflict, "another agent is using {}", state_dir);
  ::unlinkat(directory, socket_name, 0);
  made.socket = descriptor{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (reach(::bind, made.socket, made.directory) != 0 ||
      ::fchmodat(directory, socket_name, 0600, 0) != 0 ||
      ::listen(made.socket.get(), SOMAXCONN) != 0)
    return fail("cannot listen in {}: {}", state_dir, std::strerror(errno));
  return made;
}

std::optional<hook_caller> accept_hook(const hook_listener& listener) {
  descriptor caller{::accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC)};
  auto message = read_agent_message(caller.get() < 0 ? "" : receive(caller, time_to_speak));
  if (!message || !message->hook)
    return std::nullopt;
  return hook_caller{std::move(caller), std::move(*message->hook)};
}

void answer_hook(const descriptor& caller, const hook_reply& reply) {
  send(caller, encode(reply));
}

result<hook_reply> call_agent(const std::string& state_dir, const hook_call& call,
                              std::chrono::milliseconds patience) {
  const descriptor socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)};
  if (reach(::connect, socket, open_directory(state_dir)) != 0)
    return fail(error_kind::not_found, "no agent answers in {}: {}", state_dir,
                std::strerror(errno));
  send(socket, encode(agent_message{.hook = call}));
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const auto reply = decode<hook_reply>(receive(socket, patience));
  if (!reply && std::chrono::steady_clock::now() < deadline)
    return fail(error_kind::not_found, "the agent has gone without an answer");
  return reply ? reply : fail(error_kind::unavailable, "the hub has not answered in time");
}

result<hook_call> hook_from_environment(hook_kind what) {
  hook_call call{.what = what};
  if (what == hook_kind::health)
    return call;
  call.job.id = variable("SLURM_JOB_ID");
  const auto uid = parse_unsigned(variable("SLURM_JOB_UID"));
  if (!is_job_id(call.job.id) || !uid)
    return fail("SLURM_JOB_ID and SLURM_JOB_UID do not name a job");
  call.job.uid = static_cast<std::uint32_t>(*uid);
  call.user = printable(variable("SLURM_JOB_USER")).substr(0, 64);
  // A Slurm that does not say how the job ended leaves us to expect the worst.
  const auto status = variable("SLURM_JOB_EXIT_CODE");
  const auto of_steps = variable("SLURM_JOB_DERIVED_EC");
  call.failed =
      what == hook_kind::epilog && (status != "0" || (!of_steps.empty() && of_steps != "0"));
  return call;
}

}  // namespace muster::agent
