// muster-agent: the part of Muster that runs on nodes. `check` and `hook` start often, and loading
// the libraries for TLS and ZeroMQ would cost several times their work. So the commands that need
// those are in muster-agent-net, which takes this program's place.
#include <csignal>
#include <cstring>
#include <filesystem>

#include <CLI/CLI.hpp>

#include "tools/agent/checks/check_command.hpp"
#include "tools/agent/daemon/hook_socket.hpp"
#include "tools/agent/exit_status.hpp"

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
  std::string state_dir = "/var/lib/muster-agent";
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
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& cause) {
    return app.exit(cause) == 0 ? 0 : 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  if (checking->parsed())
    return agent::check_command(to_check);
  return agent::exit_status_of(to_hook.kind.empty() ? fail("the command must come first")
                                                    : hook(to_hook));
}
