// Processes that should not be there, and what else takes a list of acts.
#include <syslog.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "tools/agent/checks/probe.hpp"

namespace muster::agent {
namespace {

constexpr std::uint32_t usual_last_system_uid = 99;
constexpr int max_ancestors = 1000;

std::optional<std::string_view> setting_in(std::string_view environment, std::string_view name) {
  for (const auto entry : split(environment, '\0'))
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
      return entry.substr(name.size() + 1);
  return std::nullopt;
}

/// Empty for Slurm's own processes, its hooks and ours.
std::string job_of(process& one, const std::vector<job_on_node>& jobs) {
  const auto& status = one.status();
  if (!status.is_alive || status.is_kernel || status.name == "slurmd" ||
      status.name == "slurmstepd")
    return "";
  const auto& environment = one.environment();
  if (environment && (setting_in(*environment, "SLURM_SCRIPT_CONTEXT") ||
                      setting_in(*environment, "MUSTER_CHECK")))
    return "";
  if (!one.cgroup_job().empty())
    return one.cgroup_job();
  if (environment)
    return std::string{setting_in(*environment, "SLURM_JOB_ID").value_or("")};
  // What cannot be read matters only if it is that user's.
  const auto uid = one.uid().value_or(0);
  const auto cause = environment.error().kind;
  if (uid != 0 && std::ranges::count(jobs, uid, &job_on_node::uid) > 0 &&
      (cause == error_kind::unavailable || (cause == error_kind::forbidden && uid != ::geteuid())))
    throw inconclusive{unknown(fmt::format("cannot tell the job of {}", status.name))};
  return "";
}

finding application(const probe& at) {
  const auto& jobs = at.view->request.ended_jobs;
  if (jobs.empty())
    return not_applicable();
  std::vector<std::string> ids;
  std::vector<std::string> names;
  std::vector<std::string> pids;
  for (const auto& one : at.view->processes().users)
    if (auto id = job_of(*one, jobs);
        !id.empty() && std::ranges::count(jobs, id, &job_on_node::id) > 0) {
      ids.push_back(std::move(id));
      names.push_back(one->status().name);
      pids.push_back(std::to_string(one->pid));
    }
  if (ids.empty())
    return judged(true, "no process remains", "none");
  const auto count = ids.size() == 1 ? "1 process" : fmt::format("{} processes", ids.size());
  return {check_verdict::failed, "none", fmt::format("{}: {}", count, some_of(pids)),
          fmt::format("{} of job {} {}: {}", count, some_of(ids),
                      ids.size() == 1 ? "remains" : "remain", some_of(names))};
}

/// Carries out LBNL's acts for one offence, in their order.
class acts {
 public:
  acts(const probe& at, std::size_t first) : name_{at.call.name} {
    for (auto index = first; index < at.call.operands.size(); ++index)
      list_.push_back(at.call.operands[index]);
    if (list_.empty())
      list_ = {"die"};
    list_.erase(std::ranges::find(list_, "ignore"), list_.end());
  }

  void on(std::string offence, process* culprit) {
    for (const auto& act : list_) {
      if (act == "syslog")
        ::syslog(LOG_DAEMON | LOG_WARNING, "%s",
                 printable(fmt::format("{}: {}", name_, offence)).c_str());
      if (act == "kill" && culprit != nullptr && culprit->kill())
        offence += " (killed)";
      if (act == "die")
        break;
    }
    if (!list_.empty())
      offences_.push_back(std::move(offence));
  }

  finding finish(const std::string& if_none, std::string wanted) const {
    auto found = judged(offences_.empty(), offences_.empty() ? if_none : some_of(offences_),
                        std::move(wanted));
    found.only_logs = std::ranges::count(list_, "die") == 0;
    return found;
  }

 private:
  std::string_view name_;
  std::vector<std::string> list_;
  std::vector<std::string> offences_;
};

std::uint64_t last_system_uid(const probe& at) {
  if (const auto given = parse_unsigned(at.variable("MAX_SYS_UID")))
    return *given;
  if (const auto& text = at.view->file("/etc/login.defs"))
    for (const auto line : split(*text, '\n'))
      if (const auto words = words_of(line);
          words.size() > 1 && words[0] == "UID_MIN" && parse_unsigned(words[1]) > 0U)
        return *parse_unsigned(words[1]) - 1;
  return usual_last_system_uid;
}

/// The agent copies a job's scratch as the job's user, after the job.
bool is_staging(process& one, const process_table& table) {
  constexpr std::string_view agent = "muster-agent";
  if (one.status().name != agent)
    return false;
  // The table leaves out this process.
  auto* parent = table.find(one.status().parent);
  return parent == nullptr ? one.status().parent == ::getpid()
                           : parent->uid() == 0U && parent->status().name == agent;
}

/// The processes of ordinary users that are not exempt.
std::vector<process*> user_processes(const probe& at) {
  const auto last_system = last_system_uid(at);
  const auto is_listed = [&](char letter, const std::string& word) {
    return std::ranges::count(arguments_in(join(at.call.all(letter), " ")), word) > 0;
  };
  auto trusted = at.variable("NHC_AUTH_USERS", "root nobody");
  std::ranges::replace(trusted, ',', ' ');
  std::vector<process*> found;
  for (const auto& one : at.view->processes().users) {
    const auto uid = one->uid().value_or(0);
    if (uid <= last_system || !one->status().is_alive || is_staging(*one, at.view->processes()))
      continue;
    const auto& user = at.view->user_name(uid);
    if (std::ranges::count(words_of(trusted), user) == 0 && !is_listed('n', user) &&
        !is_listed('u', std::to_string(uid)) && !is_listed('p', std::to_string(one->pid)) &&
        !is_listed('c', one->program()))
      found.push_back(one.get());
  }
  return found;
}

std::function<bool(process*)> job_filter(const probe& at) {
  const auto daemon = at.pattern(
      at.variable("RM_DAEMON_MATCH", R"(/\b(slurmstepd|pbs_mom|sge_execd|sge_shepherd)\b/)"));
  return [daemon, &table = at.view->processes()](process* one) {
    if (!one->cgroup_job().empty())
      return true;
    for (int steps = 0; one != nullptr && steps < max_ancestors;
         ++steps, one = table.find(one->status().parent))
      if (daemon(steps == 0 ? one->program() : one->command_line()))
        return true;
    return false;
  };
}

finding strays(const probe& at) {
  auto suspects = user_processes(at);
  const auto is_in_job = job_filter(at);
  const bool by_user = at.call.name == "check_ps_unauth_users";
  if (by_user) {
    // The node's own view also covers a job that has started since the hub has asked.
    std::set<std::uint32_t> welcome;
    for (const auto& job : at.view->request.running_jobs)
      welcome.insert(job.uid);
    for (auto* one : suspects)
      if (!welcome.contains(*one->uid()) && is_in_job(one))
        welcome.insert(*one->uid());
    std::erase_if(suspects, [&](auto* one) { return welcome.contains(*one->uid()); });
  } else {
    std::erase_if(suspects, is_in_job);
  }
  acts deal{at, 0};
  for (auto* one : suspects)
    deal.on(fmt::format("{} runs {}", at.view->user_name(*one->uid()), one->program()), one);
  return deal.finish("no stray process",
                     by_user ? "only users with a job" : "only processes of jobs");
}

finding kswapd(const probe& at) {
  std::vector<double> times;
  for (auto* one : at.view->processes().all)
    if (one->status().is_kernel && one->status().name.starts_with("kswapd"))
      times.push_back(one->status().cpu_seconds);
  acts deal{at, 2};
  if (times.size() > 1) {
    const auto [least, most] = std::ranges::minmax(times);
    const auto limit = *parse_number(at.call.operand(0));
    const auto ratio = *parse_number(at.call.operand(1));
    if (most > limit || (least < 1 ? most > limit / 2 : std::floor(most / least) > ratio))
      deal.on(fmt::format("kswapd has used {:.0f} to {:.0f} s", least, most), nullptr);
  }
  return deal.finish("kswapd is balanced", fmt::format("at most {} s and a ratio of {}",
                                                       at.call.operand(0), at.call.operand(1)));
}

constexpr auto table = std::to_array<native_check>({
    {"Application", application},
    {"check_ps_unauth_users", strays},
    {"check_ps_userproc_lineage", strays},
    {"check_ps_kswapd", kswapd},
});

}  // namespace

native_checks job_checks() {
  return table;
}

}  // namespace muster::agent
