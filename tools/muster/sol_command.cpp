// muster sol: one thread fetches the console's output from the hub, and the main one sends input.
#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <future>

#include "messages/hex.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/power_commands.hpp"

namespace muster::cli {
namespace {

/// Ctrl-], as in telnet. The tilde of ipmitool would be taken by an ssh on the way.
constexpr char escape_key = 0x1d;
constexpr int look_interval_ms = 50;

struct open_file {
  int number = -1;
  ~open_file() {
    if (number >= 0)
      ::close(number);
  }
};

/// Has every key reach the node, Ctrl-C included, for as long as it lives.
class raw_terminal {
 public:
  raw_terminal() : is_there_{::tcgetattr(STDIN_FILENO, &before_) == 0} {
    auto raw = before_;
    ::cfmakeraw(&raw);
    if (is_there_)
      ::tcsetattr(STDIN_FILENO, TCSANOW, &raw);
  }
  raw_terminal(const raw_terminal&) = delete;
  ~raw_terminal() {
    if (!is_there_)
      return;
    ::tcsetattr(STDIN_FILENO, TCSANOW, &before_);
    fmt::print(stderr, "\n");
  }

  bool is_there() const { return is_there_; }

 private:
  termios before_{};
  bool is_there_;
};

/// What was typed and is still to be sent.
struct typing {
  std::string bytes;
  bool sends_break = false;
  bool leaves = false;
  bool is_escaped = false;

  void take(char key) {
    const bool was_escaped = std::exchange(is_escaped, false);
    if (was_escaped && (key == '.' || key == 'q'))
      leaves = true;
    else if (was_escaped && key == 'b')
      sends_break = true;
    else if (!was_escaped && key == escape_key)
      is_escaped = true;
    else if (!leaves)
      bytes += key;
  }
};

bool write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = ::write(file, bytes.data(), bytes.size());
    if (written < 0)
      return false;
    bytes.remove_prefix(written);
  }
  return true;
}

struct console {
  hub_link& hub;
  std::string session;
  int log;
  std::atomic<bool> is_leaving = false;

  result<> fetch_output(std::string from) {
    while (!is_leaving) {
      const auto got = hub.call("POST", "/sol/read", {{"session", session}, {"from", from}});
      if (!got)
        return is_leaving ? result<>{} : pass(got);
      auto bytes = from_hex((*got)["data"].text()).value_or("");
      if (const auto lost = (*got)["lost"].integer(); lost > 0)
        bytes.insert(0, fmt::format("\r\n[muster: {} lost]\r\n", counted(lost, "byte")));
      if ((log >= 0 && !write_all(log, bytes)) || !write_all(STDOUT_FILENO, bytes))
        return fail(error_kind::unavailable, "cannot write the output: {}", std::strerror(errno));
      if ((*got)["ended"].is_text() && !is_leaving)
        return fail(error_kind::unavailable, "the console has ended: {}", (*got)["ended"].text());
      from = cell((*got)["next"]);
    }
    return {};
  }

  result<> send(typing& typed) {
    if (typed.bytes.empty() && !typed.sends_break)
      return {};
    const auto sent =
        hub.call("POST", "/sol/write",
                 {{"session", session},
                  {"data", to_hex(typed.bytes)},
                  {"break", std::exchange(typed.sends_break, false) ? "true" : "false"}});
    if (!sent)
      return pass(sent);
    typed.bytes.erase(0, (*sent)["taken"].integer());
    return {};
  }

  /// The end of input that is no terminal ends nothing, so that a console can be logged.
  result<> pass_input(int signals, bool has_escape, const std::future<result<>>& output) {
    constexpr std::size_t piece = 1024;
    typing typed;
    bool has_input = true;
    while (!typed.leaves && output.wait_for(std::chrono::seconds{0}) != std::future_status::ready) {
      const bool has_room = has_input && typed.bytes.size() < piece;
      std::array<pollfd, 2> watched{{{signals, POLLIN}, {has_room ? STDIN_FILENO : -1, POLLIN}}};
      ::poll(watched.data(), watched.size(), look_interval_ms);
      if (watched[0].revents != 0)
        break;
      if (watched[1].revents != 0) {
        std::array<char, piece> keys{};
        const auto size = ::read(STDIN_FILENO, keys.data(), keys.size());
        has_input = size > 0;
        typed.leaves = has_escape && !has_input;
        for (ssize_t index = 0; index < size; ++index)
          has_escape ? typed.take(keys[index]) : typed.bytes.push_back(keys[index]);
      }
      if (auto sent = send(typed); !sent)
        return sent;
    }
    return {};
  }
};

/// From here on they arrive through the file that this returns, in every thread that starts later.
int catch_stop_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP})
    ::sigaddset(&signals, number);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  return ::signalfd(-1, &signals, SFD_CLOEXEC);
}

outcome sol(invocation& call) {
  open_file log;
  if (call.has("log")) {
    log.number = ::open(call["log"].c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (log.number < 0)
      return fail("cannot write {}: {}", printable(call["log"]), std::strerror(errno));
  }
  const auto opened = call.hub.call("POST", "/sol", call.pick({"node"}));
  if (!opened)
    return pass(opened);
  const open_file signals{catch_stop_signals()};
  print_notice(
      fmt::format("the console of {} is open{}", call["node"],
                  ::isatty(STDIN_FILENO) == 1 ? "; Ctrl-] . leaves, Ctrl-] b sends a break" : ""));
  const raw_terminal terminal;
  console line{call.hub, (*opened)["session"].text(), log.number};
  auto output =
      std::async(std::launch::async, &console::fetch_output, &line, cell((*opened)["from"]));
  const auto typed = line.pass_input(signals.number, terminal.is_there(), output);
  line.is_leaving = true;
  // This also ends the read that waits. If it fails, the hub has closed the session or soon will.
  std::ignore = call.hub.call("DELETE", "/sol", {{"session", line.session}});
  const auto fetched = output.get();
  return fetched && typed ? outcome{done} : pass(fetched ? typed : fetched);
}

}  // namespace

command sol_command() {
  return {"sol",
          "Open a node's serial console, through the hub",
          {{"NODE", "An xname, host name or nid"},
           {"--log FILE", "Append the console's output to a file"}},
          sol};
}

}  // namespace muster::cli
