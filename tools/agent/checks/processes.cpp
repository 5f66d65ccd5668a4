#include "tools/agent/checks/processes.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <set>
#include <thread>

#include "runtime/process/descriptor.hpp"

namespace muster::agent {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t kernel_thread_flag = 0x00200000;
constexpr int parent_of_kernel_threads = 2;
constexpr auto patience_with_blocked_process = 200ms;

process_status status_in(const std::string& folder) {
  const auto text = read_whole(folder + "/stat");
  if (!text && text.error().kind == error_kind::unavailable)
    must(text);
  const auto open = text ? text->find('(') : std::string::npos;
  const auto close = text ? text->rfind(')') : std::string::npos;
  if (open >= close || close == std::string::npos)
    return {};
  const auto fields = words_of(std::string_view{*text}.substr(close + 1));
  // By the numbers of proc(5).
  const auto field = [&](std::size_t number) {
    return number - 3 < fields.size() ? parse_unsigned(fields[number - 3]).value_or(0) : 0;
  };
  static const auto ticks = static_cast<double>(::sysconf(_SC_CLK_TCK));
  const char state = fields.empty() ? 'X' : fields[0][0];
  return {.name = text->substr(open + 1, close - open - 1),
          .state = state,
          .parent = static_cast<int>(field(4)),
          // The first thread may be dead while others go on.
          .is_alive = state != 'X' && (state != 'Z' || field(20) > 1),
          .is_kernel = (field(9) & kernel_thread_flag) != 0,
          .cpu_seconds = static_cast<double>(field(14) + field(15)) / ticks,
          .start_seconds = static_cast<double>(field(22)) / ticks,
          .virtual_kb = static_cast<double>(field(23)) / 1024,
          .resident_kb = static_cast<double>(field(24)) * ::getpagesize() / 1024};
}

}  // namespace

const process_status& process::status() {
  return status_.get([&] { return status_in(folder_); });
}

/// Such a read waits for a lock that a process in state D may hold for good.
result<std::string> process::read_its_memory(std::string_view name) {
  auto path = fmt::format("{}/{}", folder_, name);
  if (status().state != 'D')
    return read_whole(path);
  const auto text = std::make_shared<result<std::string>>();
  const auto reading = helpers_.start(path, now() + patience_with_blocked_process, [=] {
    *text = read_whole(path);
    return finding{};
  });
  if (!helpers_.wait(reading).is_done)
    return fail(error_kind::unavailable, "{} is stuck in the kernel", status().name);
  return *text;
}

const std::string& process::command_line() {
  return command_line_.get([&] {
    auto text = status().is_kernel ? "" : read_its_memory("cmdline").value_or("");
    std::ranges::replace(text, '\0', ' ');
    return trim(text).empty() ? "[" + status().name + "]" : std::string{trim(text)};
  });
}

std::string process::program() {
  return command_line().substr(0, command_line().find(' '));
}

std::optional<std::uint32_t> process::uid() {
  return uid_.get([&]() -> std::optional<std::uint32_t> {
    const auto text = read_whole(folder_ + "/status").value_or("");
    const auto start = std::min(text.find("\nUid:"), text.size());
    const auto ids = words_of(std::string_view{text}.substr(start, 64));
    return ids.size() > 2 ? parse_unsigned(ids[2]) : std::nullopt;
  });
}

const result<std::string>& process::environment() {
  return environment_.get([&]() -> result<std::string> {
    const auto all = read_its_memory("environ");
    if (!all)
      return pass(all);
    std::string kept;
    for (const auto entry : split(*all, '\0'))
      if (entry.starts_with("SLURM_") || entry.starts_with("MUSTER_"))
        kept.append(entry).push_back('\0');
    return kept;
  });
}

const std::string& process::cgroup_job() {
  return cgroup_job_.get([&] {
    const auto text = read_whole(folder_ + "/cgroup").value_or("");
    for (const auto line : split(text, '\n'))
      if (const auto at = line.find("/job_", line.find("slurm")); at != line.npos)
        return std::string{line.substr(at + 5, line.find('/', at + 1) - at - 5)};
    return std::string{};
  });
}

bool process::is_still_there() {
  const auto fresh = status_in(folder_);
  return fresh.is_alive && fresh.start_seconds == status().start_seconds;
}

bool process::signal(int number) {
  const descriptor handle{::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
  return pid > 1 && handle && is_still_there() &&
         ::syscall(SYS_pidfd_send_signal, handle.get(), number, nullptr, 0) == 0;
}

bool process::renice(int increment) {
  return signal(0) &&
         ::setpriority(PRIO_PROCESS, pid, ::getpriority(PRIO_PROCESS, pid) + increment) == 0;
}

bool process::ends_within(std::chrono::milliseconds patience) {
  for (const auto limit = now() + patience; is_still_there(); std::this_thread::sleep_for(5ms))
    if (now() >= limit)
      return false;
  return true;
}

result<process_table> process_table::read(const std::string& proc, int twin, crew& helpers) {
  const auto names = list_folder(proc);
  if (!names)
    return pass(names);
  if (names->empty())
    return fail("{} is not mounted", proc);
  // A large node has thousands of kernel threads, and this one read tells them from the rest.
  const auto first = fmt::format("{}/{}", proc, parent_of_kernel_threads);
  const auto children =
      status_in(first).is_kernel ? read_whole(first + "/task/2/children").value_or("") : "";
  const auto listed = words_of(children);
  const std::set<std::string_view> threads{listed.begin(), listed.end()};
  process_table table;
  for (const auto& name : *names)
    if (const auto pid = parse_unsigned(name);
        pid && std::cmp_not_equal(*pid, ::getpid()) && std::cmp_not_equal(*pid, twin))
      (threads.contains(name) ? table.kernel : table.users)
          .push_back(std::make_unique<process>(*pid, fmt::format("{}/{}", proc, name), helpers));
  for (const auto* group : {&table.users, &table.kernel})
    std::ranges::transform(*group, std::back_inserter(table.all),
                           [](const auto& one) { return one.get(); });
  return table;
}

process* process_table::find(int pid) const {
  const auto found = std::ranges::lower_bound(users, pid, {}, &process::pid);
  return found != users.end() && (*found)->pid == pid ? found->get() : nullptr;
}

}  // namespace muster::agent
