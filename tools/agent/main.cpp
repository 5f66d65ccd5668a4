// muster-agent: the part of Muster that runs on nodes.
#include <csignal>
#include <fstream>
#include <thread>

#include <CLI/CLI.hpp>

#include "tools/agent/checks/check_command.hpp"
#include "tools/agent/daemon/daemon.hpp"
#include "tools/agent/first_boot.hpp"
#include "tools/agent/host_inventory.hpp"

namespace {

using namespace muster;

struct discover_options {
  std::string key_file = "/etc/muster/hub.pin";
  std::string command_line = "/proc/cmdline";
  std::string device = "/dev/ipmi0";
};

result<std::string> first_line_of(const std::string& path) {
  std::string line;
  if (std::ifstream file{path}; !std::getline(file, line))
    return fail("cannot read {}", path);
  return std::string{trim(line)};
}

void say(const std::string& line) {
  fmt::print("muster: {}\n", line);
  std::fflush(stdout);
}

result<> discover(const discover_options& options) {
  const auto line = first_line_of(options.command_line);
  const auto boot = line ? agent::read_parameters(*line) : pass(line);
  const auto pin = first_line_of(options.key_file);
  if (!boot || !pin)
    return boot ? pass(pin) : pass(boot);
  say(fmt::format("reporting as {} to {}", printable(boot->mac), boot->hub));
  return agent::discover(*boot, *pin,
                         {.controller = agent::ipmi_device(options.device),
                          .found = agent::read_host("/sys"),
                          .say = say,
                          .pause = [](std::chrono::seconds time) {
                            std::this_thread::sleep_for(time);
                            return true;
                          }});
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

CLI::App* add_run(CLI::App& app, agent::daemon_options& options) {
  auto* command = app.add_subcommand("run", "Stay in touch with the hub, and do what it asks");
  const auto add = [&](const char* name, auto& into, const char* type, const char* help) {
    return command->add_option(name, into, help)->type_name(type)->allow_extra_args(false);
  };
  add("--identity", options.identity.file, "FILE",
      "From `muster agent enroll`; fetched at boot if it is missing")
      ->required();
  add("--state", options.work.state_dir, "DIR", "The agent's own directory")->required();
  add("--config", options.settings_file, "FILE", "The settings")
      ->default_str(agent::usual_settings_file);
  add("--checks", options.work.check_files, "FILE",
      "Checks to run beside the hub's; may be repeated");
  command->add_flag("--allow-exec", options.work.allow_exec, "Run the commands of `muster exec`");
  add("--hostname", options.work.hostname, "NAME", "The name that targets are matched against");
  add("--key", options.identity.key_file, "FILE", "The pin of the hub's key, for a fetch")
      ->capture_default_str();
  add("--cmdline", options.identity.command_line, "FILE", "The parameters from the boot service")
      ->capture_default_str();
  add("--boot-id", options.boot_id_file, "FILE", "What tells one boot from another")
      ->capture_default_str();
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
  discover_options options;
  auto* discovering = app.add_subcommand(
      "discover",
      "In the discovery image: report this machine, set up its controller, and power off");
  discovering->add_option("--key", options.key_file, "The pin of the hub's key")
      ->type_name("FILE")
      ->capture_default_str();
  discovering->add_option("--cmdline", options.command_line, "The parameters from the boot service")
      ->type_name("FILE")
      ->capture_default_str();
  discovering->add_option("--device", options.device, "The IPMI device")
      ->type_name("FILE")
      ->capture_default_str();
  agent::check_options to_check;
  const auto* checking = add_check(app, to_check);
  agent::daemon_options to_run{.version = MUSTER_VERSION};
  const auto* running = add_run(app, to_run);
  hook_options to_hook;
  const auto* hooking = add_hook(app, to_hook);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& cause) {
    return app.exit(cause) == 0 ? 0 : 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  if (checking->parsed())
    return agent::check_command(to_check);
  const auto ended = running->parsed()   ? agent::run_daemon(to_run)
                     : hooking->parsed() ? hook(to_hook)
                                         : discover(options);
  if (ended)
    return 0;
  for (const auto line : split(ended.error().message, '\n'))
    fmt::print(stderr, "muster: {}\n", printable(line));
  return ended.error().kind == error_kind::invalid ? 2 : 1;
}
