#include "actors/boot/dnsmasq.hpp"

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "config/files.hpp"
#include "messages/time.hpp"
#include "runtime/process/child.hpp"
#include "runtime/process/log.hpp"

namespace muster::boot {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using enum dnsmasq_state;

constexpr std::chrono::seconds first_pause = 1s;
constexpr std::chrono::seconds longest_pause = 60s;
constexpr std::chrono::milliseconds stop_patience = 3s;
constexpr std::uintmax_t max_log_bytes = 8 << 20;
constexpr std::uintmax_t log_tail_bytes = 1024;
constexpr std::size_t max_proc_bytes = 64 << 10;
constexpr int cannot_run = 127;

/// 0 if there is none.
int pid_in(const std::string& file) {
  const auto pid = parse_unsigned(trim(read_file(file, 64).value_or(""))).value_or(0);
  return std::in_range<int>(pid) ? static_cast<int>(pid) : 0;
}

std::string about_process(int pid, std::string_view what) {
  return read_file(fmt::format("/proc/{}/{}", pid, what), max_proc_bytes).value_or("");
}

std::uintmax_t size_of(const std::string& path) {
  std::error_code missing;
  const auto size = fs::file_size(path, missing);
  return missing ? 0 : size;
}

class own_dnsmasq final : public dnsmasq {
 public:
  explicit own_dnsmasq(dnsmasq_setup setup) : setup_{std::move(setup)} { end_leftover(); }
  ~own_dnsmasq() override { end(); }

  dnsmasq_status look() override {
    const auto now = std::chrono::steady_clock::now();
    if (const auto ended = process_ ? process_->wait({}) : std::nullopt)
      give_up(reason_for(*ended), now);
    if (!process_ && now >= due_)
      start(now);
    // dnsmasq writes the file once it has taken its configuration and its sockets.
    if (process_ && status_.state != running && pid_in(setup_.dhcp.pid_file) == process_->pid())
      status_ = {running, process_->pid(), "", status_.failures};
    if (status_.state == running && std::exchange(owes_signal_, false))
      process_->signal(SIGHUP);
    trim_log();
    return status_;
  }

  /// The signal waits until dnsmasq runs, since it would end one that is just starting.
  void read_hosts_again() override { owes_signal_ = true; }

  bool interrupt() override {
    end();
    due_ = {};
    return true;
  }

 private:
  std::string config_argument() const { return "--conf-file=" + setup_.config_file(); }

  void start(instant now) {
    ::unlink(setup_.dhcp.pid_file.c_str());
    log_start_ = size_of(setup_.log_file());
    started_ = now;
    owes_signal_ = false;
    auto started = child::start({.arguments = {setup_.dhcp.program, "--keep-in-foreground",
                                               "--log-facility=-", config_argument()},
                                 .errors = setup_.log_file()});
    if (!started)
      return give_up(started.error().message, now);
    process_ = std::move(*started);
    if (status_.state != failed)
      status_ = {starting, 0, "", status_.failures};
  }

  void end() {
    if (!process_)
      return;
    process_->signal(SIGTERM);
    process_->wait(stop_patience);
    process_.reset();
    ::unlink(setup_.dhcp.pid_file.c_str());
  }

  void give_up(std::string reason, instant now) {
    process_.reset();
    pause_ = now - started_ > longest_pause ? first_pause
                                            : std::clamp(pause_ * 2, first_pause, longest_pause);
    due_ = now + pause_;
    log::warn("{}; it is started again in {} s", reason, pause_.count());
    status_ = {failed, 0, std::move(reason), status_.failures + 1};
  }

  std::string reason_for(int status) const {
    if (status == cannot_run)
      return fmt::format("cannot run {}, which Debian has in dnsmasq-base", setup_.dhcp.program);
    if (status > 128)
      return fmt::format("dnsmasq was ended by signal {}", status - 128);
    const auto size = size_of(setup_.log_file());
    std::ifstream file{setup_.log_file()};
    file.seekg(
        static_cast<std::streamoff>(std::max(log_start_, size - std::min(size, log_tail_bytes))));
    std::string last_words;
    for (std::string line; std::getline(file, line);)
      if (!trim(line).empty() && !line.contains("FAILED to start up"))
        last_words = ": " + printable(trim(line));
    return fmt::format("dnsmasq ended with status {}{}", status, last_words);
  }

  /// dnsmasq keeps the file open, so it is copied and emptied.
  void trim_log() {
    if (size_of(setup_.log_file()) <= max_log_bytes)
      return;
    std::error_code ignored;
    fs::copy_file(setup_.log_file(), setup_.log_file() + ".1", fs::copy_options::overwrite_existing,
                  ignored);
    fs::resize_file(setup_.log_file(), 0, ignored);
    log_start_ = 0;
  }

  /// One that has changed its user outlives a hub that is killed. It is known by our own argument.
  void end_leftover() const {
    const int pid = pid_in(setup_.dhcp.pid_file);
    pollfd process{.fd = static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)), .events = POLLIN};
    if (process.fd < 0)
      return;
    if (about_process(pid, "cmdline").contains('\0' + config_argument() + '\0')) {
      log::info("ending the dnsmasq of an earlier run, process {}", pid);
      for (const int signal : {SIGTERM, SIGKILL}) {
        ::syscall(SYS_pidfd_send_signal, process.fd, signal, nullptr, 0);
        ::poll(&process, 1, static_cast<int>(stop_patience.count()));
      }
    }
    ::close(process.fd);
  }

  dnsmasq_setup setup_;
  std::unique_ptr<child> process_;
  dnsmasq_status status_;
  instant started_;
  instant due_;
  std::chrono::seconds pause_{};
  std::uintmax_t log_start_ = 0;
  bool owes_signal_ = false;
};

class site_dnsmasq final : public dnsmasq {
 public:
  explicit site_dnsmasq(dnsmasq_setup setup) : setup_{std::move(setup)} {}

  dnsmasq_status look() override {
    const auto& pid_file = setup_.dhcp.pid_file;
    const int pid = pid_in(pid_file);
    // A stale file may name any process, which a signal would end.
    if (trim(about_process(pid, "comm")) != "dnsmasq")
      return {failed, 0, fmt::format("{} names no running dnsmasq", pid_file)};
    if (owes_signal_ && ::kill(pid, SIGHUP) != 0)
      return {failed, pid, fmt::format("cannot signal dnsmasq: {}", std::strerror(errno))};
    owes_signal_ = false;
    std::error_code ignored;
    if (fs::last_write_time(pid_file, ignored) < fs::last_write_time(setup_.config_file(), ignored))
      return {outdated, pid, fmt::format("{} has changed; restart dnsmasq", setup_.config_file())};
    return {running, pid};
  }

  void read_hosts_again() override { owes_signal_ = true; }
  bool interrupt() override { return false; }

 private:
  dnsmasq_setup setup_;
  /// An earlier run may have ended between writing and signalling.
  bool owes_signal_ = true;
};

}  // namespace

std::unique_ptr<dnsmasq> dnsmasq::make(const dnsmasq_setup& setup) {
  if (setup.dhcp.mode == dhcp_mode::managed)
    return std::make_unique<own_dnsmasq>(setup);
  return std::make_unique<site_dnsmasq>(setup);
}

}  // namespace muster::boot
