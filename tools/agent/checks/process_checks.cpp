// Services, load, and processes that take too much.
#include <syslog.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tools/agent/checks/probe.hpp"

namespace muster::agent {
namespace {

using namespace std::chrono_literals;

constexpr auto time_to_end = 500ms;

/// By -m, -f and -u.
std::function<bool(process*)> filter_of(const probe& at, const std::string& otherwise) {
  return [name = at.pattern(at.call.option('m', otherwise)), is_whole = at.call.has('f'),
          owner = at.owner_filter(at.call.option('u'))](process* one) {
    return one->status().is_alive && name(is_whole ? one->command_line() : one->program()) &&
           owner(one->uid());
  };
}

std::string service_command(const probe& at, std::string_view verb) {
  const auto name = shell_quoted(join(at.call.operands, " "));
  return find_program("service", at.variable("PATH")).empty()
             ? fmt::format("systemctl {} {}", verb, name)
             : fmt::format("service {} {}", name, verb);
}

/// Runs the cure. Only -v and -V wait for it, and may let the check pass.
finding cure(const probe& at, finding found, const std::string& command,
             const std::function<bool()>& has_worked) {
  if (!at.call.has('v') && !at.call.has('V')) {
    at.run_in_background(command);
    found.detail += fmt::format("; started {}", command);
    return found;
  }
  const auto ended = at.run({"bash", "-c", R"(eval "$0" &>/dev/null)", command});
  const bool is_cured = ended.status == 0 && (!at.call.has('V') || has_worked());
  found.outcome = is_cured ? check_verdict::passed : check_verdict::failed;
  found.detail += fmt::format("; {} {}", command, is_cured ? "has cured it" : "has not helped");
  return found;
}

finding unwanted_service(const probe& at, const std::string& what,
                         const std::vector<process*>& running) {
  auto found =
      judged(running.empty(), what + (running.empty() ? " is not running" : " is running"), "none");
  if (running.empty())
    return found;
  const auto are_gone = [&] {
    return std::ranges::all_of(running, [](auto* one) { return one->ends_within(time_to_end); });
  };
  if (!at.call.has('k'))
    return cure(at, found, at.call.has('s') ? service_command(at, "stop") : at.call.option('E'),
                are_gone);
  const bool are_killed = std::ranges::count_if(running, &process::kill) == std::ssize(running);
  found.detail += are_killed ? "; killed" : "; cannot kill it";
  if (are_killed && (at.call.has('V') ? are_gone() : at.call.has('v')))
    found.outcome = check_verdict::passed;
  return found;
}

finding service(const probe& at) {
  const auto& call = at.call;
  const auto daemon = call.option('d', join(call.operands, " "));
  const auto what = daemon + (call.option('u').empty() ? "" : " of " + call.option('u'));
  const auto is_it = filter_of(at, "*" + daemon);
  // OpenSSH and others rewrite their command line into "sshd: ...".
  const auto is_retitled = filter_of(at, daemon + ":");
  const auto& all = at.view->processes().all;
  if (call.has('s') || call.has('k') || !call.option('E').empty()) {
    std::vector<process*> running;
    std::ranges::copy_if(all, std::back_inserter(running), is_it);
    return unwanted_service(at, what, running);
  }
  const bool runs =
      std::ranges::any_of(all, [&](auto* one) { return is_it(one) || is_retitled(one); });
  auto found = judged(runs, what + (runs ? " is running" : " is not running"), "a process");
  if (runs)
    return found;
  const auto command =
      call.has('S')   ? service_command(at, "start")
      : call.has('r') ? service_command(at, "restart")
      : call.has('c') ? service_command(at, "stop") + "; sleep 2; " + service_command(at, "start")
                      : call.option('e');
  if (command.empty())
    return found;
  return cure(at, found, command,
              [&] { return at.run({"bash", "-c", service_command(at, "status")}).status == 0; });
}

finding daemon(const probe& at) {
  const std::string text{trim(at.call.operand(0) + " " + at.call.operand(2))};
  const auto name = at.pattern("*" + text + "*");
  const auto owner = at.owner_filter(at.call.operand(1));
  const bool runs = std::ranges::any_of(at.view->processes().all, [&](auto* one) {
    return one->status().is_alive && name(one->command_line()) && owner(one->uid());
  });
  const bool is_wanted = at.call.name == "check_ps_daemon";
  return judged(runs == is_wanted, text + (runs ? " is running" : " is not running"),
                is_wanted ? "a process" : "none");
}

finding launcher(const probe& at) {
  const auto name = at.call.operand(0).empty() ? "slurmd" : at.call.operand(0);
  std::string_view state = "is not running";
  for (const auto& one : at.view->processes().users) {
    // The kernel keeps 15 letters of a name.
    if (!one->status().is_alive || one->status().name != name.substr(0, 15))
      continue;
    if (one->status().state != 'T')
      return judged(true, name + " is running", "a process");
    state = "is stopped";
  }
  return judged(false, fmt::format("{} {}", name, state), "it running");
}

finding loadavg(const probe& at) {
  constexpr std::array<std::string_view, 3> spans{"1 minute", "5 minutes", "15 minutes"};
  auto loads = arguments_in(must(at.view->file("/proc/loadavg")));
  loads.resize(spans.size());
  for (std::size_t index = 0; index < spans.size(); ++index) {
    const auto load = parse_number(loads[index]);
    const auto limit = parse_number(at.call.operand(index));
    if (!load)
      return unknown("/proc/loadavg holds no load");
    if (limit && *load >= *limit)
      return judged(
          false,
          fmt::format("load {} over {}", std::floor(*limit) == *limit ? std::floor(*load) : *load,
                      spans[index]),
          "under " + at.call.operand(index));
  }
  return judged(true, "load " + join(loads, " "), "under " + join(at.call.operands, " "));
}

struct resource {
  double limit;
  std::function<double(const process_status&)> use;
  std::function<std::string(double)> text;
};

resource resource_of(const probe& at) {
  const auto limit = at.call.operand(0);
  const auto percent_of = [](std::string_view what) {
    return [what](double share) { return fmt::format("{}% of {}", std::floor(share), what); };
  };
  if (at.call.name == "check_ps_time")
    return {*parse_cpu_time(limit), &process_status::cpu_seconds,
            [](double time) { return fmt::format("{} s of CPU time", std::floor(time)); }};
  if (at.call.name == "check_ps_cpu")
    return {parse_percent(limit).value_or(parse_number(limit).value_or(0)),
            [uptime = at.view->number("/proc/uptime")](const process_status& one) {
              // The ticks of a process that has just started say nothing yet.
              return one.cpu_seconds * 100 / std::max(uptime - one.start_seconds, 1.0);
            },
            percent_of("a CPU")};
  if (const auto percent = parse_percent(limit))
    return {*percent,
            [total = at.view->memory_kb("MemTotal")](const process_status& one) {
              return one.resident_kb * 100 / total;
            },
            percent_of("RAM")};
  return {
      *parse_size(limit),
      at.call.name == "check_ps_mem" ? &process_status::virtual_kb : &process_status::resident_kb,
      size_text};
}

/// Returns what was done.
std::string punish(const probe& at, process& one) {
  std::string done;
  auto* parent = at.call.has('K') ? at.view->processes().find(one.status().parent) : nullptr;
  const bool may_kill_parent = parent != nullptr && one.uid() && parent->uid() == one.uid();
  if (const auto action = at.call.option('e'); !action.empty())
    at.run_in_background(action);
  if (at.call.has('k'))
    done += one.kill() ? " (killed)" : " (not killed)";
  else if (const auto increment = parse_integer(at.call.option('r')))
    done += one.renice(static_cast<int>(std::clamp<std::int64_t>(*increment, -40, 40)))
                ? " (reniced)"
                : " (not reniced)";
  if (at.call.has('K'))
    done += may_kill_parent && parent->kill() ? " (parent killed)" : " (parent not killed)";
  return done;
}

finding hogs(const probe& at) {
  const auto [limit, use, text] = resource_of(at);
  const auto is_meant = filter_of(at, "*");
  std::vector<std::string> offenders;
  for (auto* one : at.view->processes().all) {
    if (use(one->status()) < limit || !is_meant(one) || !one->uid())
      continue;
    offenders.push_back(fmt::format("{} of {} uses {}", one->program(),
                                    at.view->user_name(*one->uid()), text(use(one->status()))));
    offenders.back() += punish(at, *one);
    if (at.call.has('s'))
      ::syslog(
          LOG_DAEMON | LOG_WARNING, "%s",
          printable(fmt::format("{}: process {}: {}", at.call.name, one->pid, offenders.back()))
              .c_str());
    if (!at.call.has('a'))
      break;
  }
  return judged(offenders.empty(),
                offenders.empty() ? "no process reaches the limit" : some_of(offenders),
                "under " + text(limit));
}

constexpr auto table = std::to_array<native_check>({
    {"Alps", launcher},
    {"check_ps_service", service},
    {"check_ps_daemon", daemon},
    {"check_ps_blacklist", daemon},
    {"check_ps_loadavg", loadavg},
    {"check_ps_cpu", hogs},
    {"check_ps_mem", hogs},
    {"check_ps_physmem", hogs},
    {"check_ps_time", hogs},
});

}  // namespace

native_checks process_checks() {
  return table;
}

}  // namespace muster::agent
