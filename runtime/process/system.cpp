#include "runtime/process/system.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "runtime/process/descriptor.hpp"

namespace muster {
namespace {

std::atomic<bool> has_had_stop = false;

sigset_t stop_signals(bool with_hangup = false) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  if (with_hangup)
    sigaddset(&signals, SIGHUP);
  return signals;
}

bool write_all(int descriptor, std::string_view content) {
  while (!content.empty()) {
    const auto written = ::write(descriptor, content.data(), content.size());
    if (written < 0)
      return false;
    content.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

bool sync_and_close(int descriptor) {
  return descriptor >= 0 && (::fsync(descriptor) | ::close(descriptor)) == 0;
}

}  // namespace

result<> write_atomically(const std::string& path, std::string_view content, unsigned mode) {
  const auto draft = fmt::format("{}.{}.new", path, ::getpid());
  const auto folder = std::filesystem::absolute(path).parent_path();
  ::unlink(draft.c_str());
  const int file = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  const bool written = file >= 0 && write_all(file, content);
  if (sync_and_close(file) && written && ::rename(draft.c_str(), path.c_str()) == 0 &&
      sync_and_close(::open(folder.c_str(), O_RDONLY | O_CLOEXEC)))
    return {};
  const auto failed =
      fail(error_kind::unavailable, "cannot write {}: {}", path, std::strerror(errno));
  ::unlink(draft.c_str());
  return failed;
}

void prepare_for_sockets() {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    ::setrlimit(RLIMIT_NOFILE, &files);
  }
  std::signal(SIGPIPE, SIG_IGN);
}

void block_stop_signals() {
  const auto signals = stop_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void notify_service_manager(std::string_view state) {
  const char* path = std::getenv("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  const auto length =
      path == nullptr ? 0
                      : std::string_view{path}.copy(address.sun_path, sizeof address.sun_path - 1);
  if (length == 0)
    return;
  if (address.sun_path[0] == '@')
    address.sun_path[0] = '\0';
  const descriptor socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  ::sendto(socket.get(), state.data(), state.size(), MSG_NOSIGNAL,
           reinterpret_cast<const sockaddr*>(&address), offsetof(sockaddr_un, sun_path) + length);
}

void wait_for_stop() {
  const auto signals = stop_signals();
  int received = 0;
  ::sigwait(&signals, &received);
  has_had_stop = true;
}

void block_stop_and_hangup() {
  const auto signals = stop_signals(true);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

bool wait_for_hangup() {
  const auto signals = stop_signals(true);
  int received = 0;
  ::sigwait(&signals, &received);
  if (received != SIGHUP)
    has_had_stop = true;
  return received == SIGHUP;
}

bool is_stopping() {
  return has_had_stop;
}

}  // namespace muster
