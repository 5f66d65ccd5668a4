// muster-agent: the part of Muster that runs on nodes. `check` and `hook` start often, and loading
// the libraries for TLS and ZeroMQ would cost several times their work. So the commands that need
// those are in muster-agent-net, which takes this program's place.
#include <csignal>
#include <cstring>
#include <filesystem>

#include <CLI/CLI.hpp>

#include "tools/agent/checks/check_command.hpp"
#include "tools/agent/daemon/hook_socket.hpp"
#include "tools/agent/daemon/job_hook.hpp"
#include "tools/agent/exit_status.hpp"
#include "tools/agent/scratch/node_setup.hpp"
#include "tools/agent/scratch/stage.hpp"

namespace {

using namespace muster;

constexpr std::pair<std::string_view, const char*> net_commands[] = {
    {"run", "Stay in touch with the hub, and do what it asks"},
    {"discover", "In the discovery image: report this machine, and set up its controller"},
    {"dump", "In the kdump kernel: send the core once the hub asks for it"}};

/// Returns only if it fails.
result<> hand_over(char** arguments) {
  std::error_code ignored;
  const auto other =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "muster-agent-net";
  ::execv(other.c_str(), arguments);
  return fail(error_kind::unavailable, "cannot run {}, which belongs beside muster-agent: {}",
              other.string(), std::strerror(errno));
}

CLI::App* add_check(CLI::App& app, agent::check_options& options) {
  auto* command = app.add_subcommand(
      "check", "Run the health checks here, with no hub: silent and 0, or the reasons and 1");
  const auto add = [&](const char* name, auto& into, const char* type, const char* help) {
    return command->add_option(name, into, help)->type_name(type)->allow_extra_args(false);
  };
  add("-c,--config", options.files, "FILE", "An nhc.conf or nodehealth.conf; may be repeated")
      ->capture_default_str();
  add("--hostname", options.hostname, "NAME", "The name that targets are matched against");
  add("--job", options.jobs, "ID", "A job whose processes must be gone; may be repeated");
  add("--state", options.state_dir, "DIR", "Where to remember Xid errors");
  command->add_flag("--drain", options.drains, "Drain and resume this node in Slurm, as nhc does");
  command->add_flag("-v,--verbose", options.is_verbose, "Also print the checks that pass");
  command->add_option("VARIABLE", options.variables, "Set before an nhc.conf is run")
      ->type_name("NAME=VALUE");
  return command;
}

struct hook_options {
  std::string kind;
  std::string state_dir = agent::usual_state_dir;
  unsigned seconds = 0;
};

CLI::App* add_hook(CLI::App& app, hook_options& options) {
  auto* command =
      app.add_subcommand("hook", "From Slurm: tell the running agent, and wait for the hub");
  command->add_option("KIND", options.kind)
      ->required()
      ->check(CLI::IsMember({"prolog", "epilog", "health"}));
  command->add_option("--state", options.state_dir, "The agent's directory")
      ->type_name("DIR")
      ->capture_default_str();
  command
      ->add_option("--timeout", options.seconds,
                   "Seconds to wait; 10, 300 and 50 for the three kinds")
      ->check(CLI::Range(1, 86400));
  return command;
}

result<> hook(const hook_options& options) {
  const auto kind = *parse_enum<hook_kind>(options.kind);
  const unsigned usual = kind == hook_kind::prolog ? 10 : kind == hook_kind::epilog ? 300 : 50;
  const std::chrono::seconds patience{options.seconds != 0 ? options.seconds : usual};
  const auto call = agent::hook_from_environment(kind);
  const auto reply = call ? agent::call_agent(options.state_dir, *call, patience) : pass(call);
  if (!reply)
    return pass(reply);
  return reply->trouble.empty() ? result<>{} : fail(error_kind::conflict, "{}", reply->trouble);
}

CLI::App* add_job_hook(CLI::App& app, const char* name, const char* about,
                       agent::job_hook_options& options) {
  auto* command = app.add_subcommand(name, about);
  const auto add = [&](const char* option, auto& into, const char* type, const char* help) {
    return command->add_option(option, into, help)->type_name(type);
  };
  const CLI::Range seconds{1, 30 * 86400};
  add("--state", options.state_dir, "DIR", "The agent's directory")->capture_default_str();
  add("--timeout", options.seconds, "SECONDS", "For the hub's answer")->check(seconds);
  add("--hub-wait", options.hub_seconds, "SECONDS", "How long scratch waits for a hub that is down")
      ->capture_default_str();
  add("--scripts", options.scripts, "DIR", "Also run the programs in it, as in prolog.d");
  add("--script-timeout", options.script_seconds, "SECONDS", "For each of them")
      ->check(seconds)
      ->capture_default_str();
  add("--spec", options.spec, "SPEC", "Ask for scratch, in place of the SPANK plugin");
  add("--refusal-status", options.refusal_status, "N", "If scratch fails, and not by this node")
      ->check(CLI::Range(0, 125));
  add("--job", options.job, "ID", "Without Slurm: the job");
  add("--uid", options.uid, "U", "Without Slurm: its user's number");
  add("--gid", options.gid, "G", "Without Slurm: its group's number");
  add("--user", options.user, "NAME", "Without Slurm: its user's name");
  add("--nodes", options.nodes, "SET", "Without Slurm: all its nodes");
  command->add_flag("--failed", options.failed, "Without Slurm: it has not ended well");
  return command;
}

CLI::App* add_prepare(CLI::App& app, agent::prepare_options& options) {
  auto* command = app.add_subcommand(
      "prepare", "At boot: check the scratch device, its mount and the client module");
  command->add_option("--config", options.settings_file, "The settings")
      ->type_name("FILE")
      ->default_str(usual_agent_settings);
  command->add_option("--hostname", options.hostname, "The name to look for in the genders file")
      ->type_name("NAME");
  command->add_flag("--dry-run", options.is_dry_run, "Format and mount nothing");
  return command;
}

CLI::App* add_stage(CLI::App& app, agent::stage_options& options) {
  auto* command = app.add_subcommand("stage", "For the agent: copy a share of a tree as a user");
  command->add_option("--uid", options.uid)->required();
  command->add_option("--gid", options.gid)->required();
  command->add_option("--share", options.share)->type_name("K/N")->capture_default_str();
  command->add_option("FROM", options.from)->required();
  command->add_option("TO", options.to)->required();
  return command;
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app{"The part of Muster that runs on nodes.", "muster-agent"};
  app.set_version_flag("--version", MUSTER_VERSION);
  app.require_subcommand(1);
  for (const auto& [name, help] : net_commands) {
    if (argc > 1 && argv[1] == name)
      return agent::exit_status_of(hand_over(argv));
    app.add_subcommand(std::string{name}, help);
  }
  agent::check_options to_check;
  const auto* checking = add_check(app, to_check);
  hook_options to_hook;
  add_hook(app, to_hook);
  agent::job_hook_options for_job;
  const auto* prolog =
      add_job_hook(app, "prolog", "Before a job: record it, and make its scratch", for_job);
  const auto* epilog =
      add_job_hook(app, "epilog", "After a job: remove its scratch, and check the node", for_job);
  agent::prepare_options to_prepare;
  const auto* preparing = add_prepare(app, to_prepare);
  agent::stage_options to_stage;
  const auto* staging = add_stage(app, to_stage);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& cause) {
    return app.exit(cause) == 0 ? 0 : 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  if (checking->parsed())
    return agent::check_command(to_check);
  for_job.what = prolog->parsed() ? hook_kind::prolog : hook_kind::epilog;
  if (prolog->parsed() || epilog->parsed())
    return agent::run_job_hook(for_job);
  if (preparing->parsed())
    return agent::exit_status_of(agent::prepare_node(to_prepare));
  if (staging->parsed())
    return agent::exit_status_of(agent::stage(to_stage));
  return agent::exit_status_of(to_hook.kind.empty() ? fail("the command must come first")
                                                    : hook(to_hook));
}
