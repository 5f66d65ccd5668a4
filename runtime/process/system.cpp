#include "runtime/process/system.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>

namespace muster {
namespace {

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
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

void wait_for_stop() {
  const auto signals = stop_signals();
  int received = 0;
  ::sigwait(&signals, &received);
}

}  // namespace muster
