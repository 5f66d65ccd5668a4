#include "tools/sim/fabric/ibsim.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "config/fabric/cursor.hpp"
#include "messages/fabric/views.hpp"
#include "runtime/process/command.hpp"
#include "runtime/process/descriptor.hpp"
#include "runtime/process/system.hpp"

namespace muster::sim {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr unsigned first_priority = 10;
constexpr unsigned start_attempts = 4;
constexpr std::string_view system_path = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
/// A standby takes over within seconds, and not after a minute.
constexpr std::string_view quick_managers =
    "sminfo_polling_timeout 500\npolling_retry_number 3\nsweep_interval 2\n";

std::string text_of(const std::string& path, std::uintmax_t offset = 0) {
  std::ostringstream text;
  std::ifstream file{path};
  file.seekg(static_cast<std::streamoff>(offset));
  text << file.rdbuf();
  return text.str();
}

bool comes_true(std::chrono::seconds patience, const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline)
      return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

bool is_there(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

}  // namespace

std::string simulator_id(const fabric::device& one) {
  return fmt::format("{}-{}", one.is_switch() ? 'S' : 'H', fabric::guid_text(one.id).substr(2));
}

result<std::string> tell_simulator(const std::string& folder, const std::string& commands) {
  const descriptor console{
      ::open((folder + "/console").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)};
  if (!console)
    return fail(error_kind::unavailable, "no fabric is running in {}", folder);
  ::flock(console.get(), LOCK_EX);
  std::error_code ignored;
  const auto offset = fs::file_size(folder + "/log", ignored);
  std::string answer;
  // It reads ahead and then waits for more, so each line goes by itself. Each brings a prompt.
  std::size_t prompts = 0;
  for (const auto line : split(trim(commands), '\n')) {
    const auto text = std::string{line} + "\n";
    ++prompts;
    if (::write(console.get(), text.data(), text.size()) != std::ssize(text) ||
        !comes_true(30s, [&] {
          answer = text_of(folder + "/log", offset);
          return static_cast<std::size_t>(std::ranges::count(answer, '>')) >= prompts &&
                 answer.ends_with("sim> ");
        }))
      return fail(error_kind::unavailable, "ibsim does not answer; see {}/log", folder);
  }
  return answer;
}

result<> set_manager(const std::string& folder, const std::string& host,
                     std::optional<unsigned> priority) {
  const auto wish = fmt::format("{}/managers/{}", folder, host);
  const auto pid_file = fmt::format("{}/{}.pid", folder, host);
  if (is_there(wish) == priority.has_value())
    return fail(error_kind::conflict, "{} {}", host,
                priority ? "runs a manager already" : "runs no manager");
  if (!priority)
    ::unlink(wish.c_str());
  else if (auto written = write_atomically(wish, std::to_string(*priority), 0644); !written)
    return written;
  if (!comes_true(30s, [&] { return is_there(pid_file) == priority.has_value(); }))
    return fail(error_kind::unavailable, "no fabric is running in {}", folder);
  return {};
}

running_fabric::running_fabric(std::string folder, fabric::subnet net, std::string routing)
    : folder_{std::move(folder)}, net_{std::move(net)}, routing_{std::move(routing)} {}

running_fabric::~running_fabric() {
  keeper_ = {};
  ::unlink((folder_ + "/ready.json").c_str());
  ::close(console_);
}

result<std::unique_ptr<running_fabric>> running_fabric::start(const std::string& folder,
                                                              fabric::subnet net,
                                                              const manager_options& options) {
  for (const auto* program : {"ibsim", "ibsim-run", "opensm"})
    if (find_program(program, system_path).empty())
      return fail(error_kind::unavailable, "a fabric needs {}; install ibsim-utils and opensm",
                  program);
  std::unique_ptr<running_fabric> made{
      new running_fabric{fs::absolute(folder), std::move(net), options.routing}};
  if (const auto started = made->start_simulator(); !started)
    return pass(started);
  made->keeper_ = std::jthread{std::bind_front(&running_fabric::keep_managers, made.get())};
  auto managed = made->start_managers(options.count);
  for (unsigned attempt = 1; attempt < start_attempts && managed && !*managed; ++attempt)
    managed = made->start_managers(options.count);
  if (!managed || !*managed)
    return managed ? fail(error_kind::unavailable, "OpenSM hangs; see the logs in {}", folder)
                   : pass(managed);
  const auto published = write_atomically(made->folder_ + "/ready.json", "{}\n", 0644);
  return published ? result<std::unique_ptr<running_fabric>>{std::move(made)} : pass(published);
}

/// A master can hang for good in the sweep that a new standby sets off, so it has to show one more.
result<bool> running_fabric::start_managers(unsigned count) const {
  const auto began = std::chrono::steady_clock::now();
  const auto log_of = [&](const std::string& host) {
    return fmt::format("{}/{}/log", folder_, host);
  };
  std::error_code ignored;
  std::vector<std::string> hosts;
  for (auto next = net_.devices.rbegin(); hosts.size() < count && !next->is_switch(); ++next) {
    const auto log = log_of(next->host);
    fs::remove(log, ignored);
    if (const auto started = set_manager(folder_, next->host, first_priority - hosts.size());
        !started)
      return pass(started);
    if (!comes_true(120s,
                    [&] { return text_of(log).contains(hosts.empty() ? "SUBNET UP" : "STANDBY"); }))
      return fail(error_kind::unavailable, "OpenSM has not come up; see {}", log);
    hosts.push_back(next->host);
  }
  if (!hosts.empty())
    fs::create_symlink(hosts[0] + ".pid", folder_ + "/master.pid", ignored);
  if (hosts.size() < 2)
    return true;
  const auto patience =
      3s + std::chrono::ceil<std::chrono::seconds>(std::chrono::steady_clock::now() - began);
  const auto offset = fs::file_size(log_of(hosts[0]), ignored);
  if (const auto pid = parse_unsigned(trim(text_of(folder_ + "/master.pid"))))
    ::kill(static_cast<pid_t>(*pid), SIGHUP);
  if (comes_true(patience, [&] { return text_of(log_of(hosts[0]), offset).contains("SUBNET UP"); }))
    return true;
  for (const auto& host : hosts)
    if (const auto killed = set_manager(folder_, host, std::nullopt); !killed)
      return pass(killed);
  return false;
}

result<> running_fabric::start_simulator() {
  std::error_code fault;
  if (is_there(folder_ + "/console")) {
    if (descriptor{::open((folder_ + "/console").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)})
      return fail(error_kind::conflict, "another fabric is running in {}", folder_);
    fs::remove_all(folder_, fault);
  }
  fs::create_directories(folder_ + "/managers", fault);
  ::mkfifo((folder_ + "/console").c_str(), 0600);
  // Held open, or ibsim would see the end of its input after the first command.
  console_ = ::open((folder_ + "/console").c_str(), O_RDWR | O_CLOEXEC);
  if (console_ < 0)
    return fail("cannot write in {}", folder_);
  const auto socket = fmt::format("IBSIM_SOCKNAME=muster{}", ::getpid());
  std::size_t ports = 0;
  for (const auto& one : net_.devices)
    ports += one.port_count + 1;
  // Without ibsim, its clients would wait for ever.
  const auto script = fmt::format(
      "#!/bin/sh\ncd \"$(dirname \"$0\")\" || exit\n"
      "[ -e ready.json ] || [ -n \"$SIM_HOST\" ] || {{ echo 'the fabric is not running' >&2; exit "
      "1; }}\n"
      "export {} SIM_HOST=\"${{SIM_HOST:-{}}}\" PATH=\"$PATH:{}\"\n"
      "export ASAN_OPTIONS=verify_asan_link_order=0:replace_intrin=0:detect_leaks=0\n"
      "exec ibsim-run \"$@\"\n",
      socket, simulator_id(net_.devices.back()), system_path);
  for (const auto& written : {write_atomically(folder_ + "/net", dump_of(net_), 0644),
                              write_atomically(folder_ + "/opensm.conf", quick_managers, 0644),
                              write_atomically(folder_ + "/run", script, 0755)})
    if (!written)
      return written;
  const auto room = std::to_string(net_.devices.size() + 1);
  auto started = child::start(
      {{"stdbuf", "-o0", find_program("ibsim", system_path), "-s", "-N", room, "-S",
        std::to_string(std::ranges::count_if(net_.devices, &fabric::device::is_switch) + 1), "-P",
        std::to_string(ports + 1), folder_ + "/net"},
       {socket},
       folder_ + "/console",
       folder_ + "/log",
       folder_ + "/errors"});
  if (!started)
    return pass(started);
  simulator_ = std::move(*started);
  if (!comes_true(
          120s,
          [&] { return text_of(folder_ + "/log").contains("sim> ") || simulator_->wait(0ms); }) ||
      simulator_->wait(0ms))
    return fail(error_kind::unavailable, "ibsim has not started; see {}/errors", folder_);
  return {};
}

void running_fabric::keep_managers(const std::stop_token& stop) {
  constexpr unsigned looks_per_cleaning = 200;
  for (unsigned look = 1; !stop.stop_requested(); ++look, std::this_thread::sleep_for(50ms)) {
    std::error_code ignored;
    for (const auto& wish : fs::directory_iterator{folder_ + "/managers", ignored})
      if (!managers_.contains(wish.path().filename()))
        start_manager(wish.path().filename(), text_of(wish.path()));
    for (auto next = managers_.begin(); next != managers_.end();)
      if (const auto host = (next++)->first; !is_there(folder_ + "/managers/" + host)) {
        managers_.erase(host);
        free_dead_clients();
        ::unlink(fmt::format("{}/{}.pid", folder_, host).c_str());
      }
    if (look % looks_per_cleaning == 0)
      free_dead_clients();
  }
  managers_.clear();
}

void running_fabric::start_manager(const std::string& host, const std::string& priority) {
  const auto on = std::ranges::find(net_.devices, host, &fabric::device::host);
  if (on == net_.devices.end())
    return;
  const auto own = folder_ + "/" + host;
  std::error_code ignored;
  fs::create_directories(own, ignored);
  std::vector<std::string> arguments{folder_ + "/run",
                                     "opensm",
                                     "-F",
                                     folder_ + "/opensm.conf",
                                     "-P",
                                     folder_ + "/partitions.conf",
                                     "-f",
                                     own + "/log",
                                     "--dump_files_dir",
                                     own,
                                     "-d2",
                                     "-p",
                                     priority};
  if (!routing_.empty())
    arguments.insert(arguments.end(), {"-R", routing_});
  // Only a small fabric has its tables written out, for ibdmchk.
  if (constexpr std::size_t few_devices = 64; net_.devices.size() <= few_devices)
    arguments.insert(arguments.end(), {"-D", "0x43"});
  if (auto started = child::start(
          {arguments,
           {"SIM_HOST=" + simulator_id(*on), "OSM_CACHE_DIR=" + own, "OSM_TMP_DIR=" + own}})) {
    // Whoever waits for this file reports its lack.
    std::ignore = write_atomically(own + ".pid", fmt::format("{}\n", (*started)->pid()), 0644);
    managers_[host] = std::move(*started);
  }
}

/// ibsim has ten places for clients, and one that is killed keeps its own.
void running_fabric::free_dead_clients() const {
  fabric::for_lines(tell_simulator(folder_, "Attached").value_or(""),
                    [&](std::string_view line, auto) {
                      fabric::cursor at{line};
                      unsigned place = 0;
                      int pid = 0;
                      if (at.seek("Client") && at.number(place) && at.seek("pid") &&
                          at.number(pid) && !is_there(fmt::format("/proc/{}", pid)))
                        std::ignore = tell_simulator(folder_, fmt::format("X {}", place));
                    });
}

}  // namespace muster::sim
