// muster-agent: the part of Muster that runs on nodes.
#include <csignal>
#include <fstream>
#include <thread>

#include <CLI/CLI.hpp>

#include "tools/agent/checks/check_command.hpp"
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
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& cause) {
    return app.exit(cause) == 0 ? 0 : 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  if (checking->parsed())
    return agent::check_command(to_check);
  const auto ended = discover(options);
  if (ended)
    return 0;
  fmt::print(stderr, "muster: {}\n", printable(ended.error().message));
  return ended.error().kind == error_kind::invalid ? 2 : 1;
}
