#include "tools/agent/daemon/job_hook.hpp"

#include <sys/stat.h>
#include <sys/wait.h>
#include <syslog.h>

#include <algorithm>
#include <filesystem>

#include "messages/nodeset.hpp"
#include "tools/agent/daemon/hook_socket.hpp"
#include "tools/agent/exit_status.hpp"
#include "tools/agent/scratch/phases.hpp"
#include "tools/agent/scratch/stage.hpp"

namespace muster::agent {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Set for the site's scripts, among which this very program may be.
constexpr const char* nesting_mark = "MUSTER_IN_HOOK";
constexpr std::size_t max_reason_bytes = 200;
constexpr unsigned seconds_to_tell_user = 10;

struct fault {
  int status = 1;
  std::string reason;
  bool hub_drains = false;
};

std::optional<std::uint32_t> number_in(const char* name) {
  return parse_unsigned(variable(name));
}

/// What editors and package managers leave beside a script.
bool is_leftover(const std::string& name) {
  const auto ends_with = [&](const char* end) { return name.ends_with(end); };
  return name.starts_with('.') || name.contains(".dpkg-") ||
         std::ranges::any_of(std::array{"~", ".bak", ".rpmsave", ".rpmnew", ".disabled"},
                             ends_with);
}

class job_hook {
 public:
  explicit job_hook(const job_hook_options& options) : options_{options} {}

  int run() {
    if (auto read = options_.job.empty() ? read_slurm() : read_options(); !read)
      return exit_status_of(read);
    // The epilog's scripts still find the file system there.
    auto first = starts_ ? call_hub() : run_scripts();
    auto second = !starts_ ? call_hub() : first ? std::nullopt : run_scripts();
    for (const auto& found : {first, second})
      if (found)
        say(found->reason);
    const auto& worst = first ? first : second;
    if (!worst)
      return is_refused_ ? options_.refusal_status : 0;
    if (!worst->hub_drains)
      drain(worst->reason);
    return worst->status;
  }

 private:
  result<> read_slurm() {
    auto call = hook_from_environment(options_.what);
    if (!call)
      return pass(call);
    call_ = std::move(*call);
    is_implied_ = variable("SPANK_MUSTER_SCRATCH_IMPLIED") == "1";
    const auto spec = options_.spec.value_or(variable("SPANK_MUSTER_SCRATCH"));
    const auto nodes = variable("SLURM_JOB_NODELIST");
    if (options_.spec || !spec.empty())
      request_ = {spec, nodes.empty() ? variable("SLURM_NODELIST") : nodes,
                  number_in("SLURM_JOB_GID"), number_in("SLURM_JOB_RESTART_COUNT").value_or(0)};
    return {};
  }

  result<> read_options() {
    if (!is_job_id(options_.job) || !options_.uid)
      return fail("--job needs an id of letters, digits, '-', '_', '.' and '+', and --uid");
    call_ = {.what = options_.what,
             .job = {options_.job, *options_.uid},
             .user = printable(options_.user).substr(0, 64),
             .failed = options_.failed};
    const auto nodes = nodeset::parse(options_.nodes);
    if (options_.spec && starts_ && (!nodes || nodes->empty()))
      return fail("--spec needs the job's nodes as a nodeset in --nodes");
    if (options_.spec)
      request_ = {*options_.spec, nodes.value_or(nodeset{}).to_string(), options_.gid};
    return {};
  }

  /// The hub has deadlines of its own, so these are only for one that is stalled.
  std::chrono::seconds patience(const scratch_spec& spec) const {
    if (options_.seconds != 0)
      return std::chrono::seconds{options_.seconds};
    if (starts_ && !request_)
      return 10s;
    return 300s + ((starts_ ? spec.in : spec.out).empty() ? 0h : 1h);
  }

  std::optional<fault> call_hub() {
    const auto spec = parse_scratch_spec(request_ ? request_->spec : "");
    if (starts_ && request_ && spec) {
      call_.scratch = request_;
      call_.hub_wait_ms = is_implied_ ? 0 : 1000 * std::uint64_t{options_.hub_seconds};
    }
    if (is_scratch_job(call_.job.id) && !note().starts_with('/'))
      remove_note(options_.state_dir, call_.job.id);
    const auto reply =
        call_agent(options_.state_dir, call_, patience(spec.value_or(scratch_spec{})));
    const auto trouble = reply ? reply->trouble : reply.error().message;
    const auto answer = reply ? reply->scratch : std::nullopt;
    if (answer && answer->is_at_fault)
      return fault{1, "scratch: " + answer->trouble, answer->hub_drains};
    if (!starts_ && answer && !answer->trouble.empty())
      tell_user(answer->trouble);
    if (!starts_ || !request_) {
      for (const auto& text : {answer ? answer->trouble : "", trouble})
        if (!text.empty())
          say(text);
      return std::nullopt;
    }
    if (answer && !answer->mount.empty()) {
      fmt::print("MUSTER_SCRATCH={}\n", answer->mount);
      return std::nullopt;
    }
    if (spec && !reply && reply.error().kind == error_kind::not_found && !is_implied_)
      return fault{1, "scratch: " + trouble};
    refuse(!spec             ? spec.error().message
           : answer          ? answer->trouble
           : trouble.empty() ? "the agent or the hub is too old for it"
                             : trouble);
    return std::nullopt;
  }

  /// The plugin fails the job with this reason, unless the job has not asked by itself.
  void refuse(const std::string& reason) {
    say("no scratch: " + reason);
    is_refused_ = !is_implied_;
    if (!is_refused_ || !is_scratch_job(call_.job.id))
      return;
    if (const auto left = leave_note(options_.state_dir, call_.job.id,
                                     fmt::format("{}{}", refusal_mark, printable(reason)));
        !left)
      say(left.error().message);
  }

  /// The job's output is closed by now, so this goes beside it, written by the first node as the
  /// user.
  void tell_user(const std::string& text) const {
    const auto directory = variable("SLURM_JOB_WORK_DIR");
    const auto gid = number_in("SLURM_JOB_GID");
    const auto child = directory.empty() || !gid ? -1 : ::fork();
    if (child == 0) {
      ::alarm(seconds_to_tell_user);
      ::umask(022);
      if (const auto path = fmt::format("{}/scratch-{}.kept", directory, call_.job.id);
          become_user(call_.job.uid, *gid))
        if (auto* file = std::fopen(path.c_str(), "wx"))
          ::_exit(std::fputs((text + "\n").c_str(), file) < 0 || std::fclose(file) != 0 ? 1 : 0);
      ::_exit(1);
    }
    if (child > 0)
      ::waitpid(child, nullptr, 0);
  }

  std::string note() const { return read_note(options_.state_dir, call_.job.id); }

  std::optional<fault> run_scripts() const {
    std::vector<fs::path> scripts;
    std::error_code trouble;
    if (options_.scripts.empty() || !fs::exists(options_.scripts, trouble))
      return std::nullopt;
    for (fs::directory_iterator next{options_.scripts, trouble}, end; !trouble && next != end;
         next.increment(trouble))
      if (!is_leftover(next->path().filename()) && !find_program(next->path(), "").empty())
        scripts.push_back(next->path());
    if (trouble)
      return fault{1, fmt::format("cannot list {}: {}", options_.scripts, trouble.message())};
    std::ranges::sort(scripts);
    command_options terms{.environment = {fmt::format("{}=1", nesting_mark)},
                          .timeout = std::chrono::seconds{options_.script_seconds}};
    if (const auto mount = note(); mount.starts_with('/'))
      terms.environment.push_back("MUSTER_SCRATCH=" + mount);
    if (variable("PATH").empty())
      terms.environment.push_back("PATH=" + scratch_path({}));
    for (const auto& script : scripts) {
      const auto name = script.filename().string();
      const auto ran = run_command({script}, terms);
      if (!ran)
        return fault{1, ran.error().message};
      fmt::print("{}", ran->output);
      if (ran->timed_out)
        return fault{1, fmt::format("{} has not ended in {} s", name, options_.script_seconds)};
      if (const auto said = last_line(ran->output); ran->status != 0)
        return fault{ran->status, fmt::format("{} has ended with status {}{}{}", name, ran->status,
                                              said.empty() ? "" : ": ", said)};
    }
    return std::nullopt;
  }

  void say(const std::string& text) const {
    const auto line =
        fmt::format("{} of job {}: {}", name_of(options_.what), call_.job.id, printable(text));
    fmt::print(stderr, "muster: {}\n", line);
    ::syslog(LOG_DAEMON | LOG_WARNING, "%s", line.c_str());
  }

  /// Slurm's own reason would be no more than "Prolog error".
  void drain(const std::string& reason) const {
    const auto node = variable("SLURMD_NODENAME");
    auto text = fmt::format("{} of job {}: {}", name_of(options_.what), call_.job.id, reason)
                    .substr(0, max_reason_bytes);
    std::ranges::replace_if(
        text, [](unsigned char letter) { return letter < ' ' || letter > '~' || letter == '"'; },
        '?');
    if (node.empty() || !options_.job.empty())
      return;
    const auto told =
        run_command({"scontrol", "update", "NodeName=" + node, "State=DRAIN", "Reason=" + text},
                    {.timeout = 10s});
    if (!told || told->status != 0)
      say("cannot give Slurm the reason: " +
          (told ? last_line(told->output) : told.error().message));
  }

  const job_hook_options& options_;
  bool starts_ = options_.what == hook_kind::prolog;
  hook_call call_;
  std::optional<scratch_request> request_;
  /// The site gives scratch to every job that does not decline.
  bool is_implied_ = false;
  bool is_refused_ = false;
};

}  // namespace

int run_job_hook(const job_hook_options& options) {
  return variable(nesting_mark).empty() ? job_hook{options}.run() : 0;
}

}  // namespace muster::agent
