// muster-agent-net: those commands of muster-agent that talk to the hub.
#include <sys/prctl.h>

#include <csignal>
#include <fstream>
#include <thread>

#include <CLI/CLI.hpp>

#include "config/files.hpp"
#include "config/settings.hpp"
#include "messages/codec.hpp"
#include "tools/agent/daemon/daemon.hpp"
#include "tools/agent/exit_status.hpp"
#include "tools/agent/first_boot.hpp"
#include "tools/agent/host_inventory.hpp"
#include "tools/agent/send_dump.hpp"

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

bool sleep_for(std::chrono::seconds time) {
  std::this_thread::sleep_for(time);
  return true;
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
                          .pause = sleep_for});
}

void add_discover(CLI::App& app, discover_options& options) {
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
  add("--config", options.settings_file, "FILE", "The settings")->default_str(usual_agent_settings);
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

struct dump_options {
  std::string identity_file;
  std::vector<std::string> reader{"makedumpfile", "-F", "-c", "-d", "31", "/proc/vmcore"};
};

CLI::App* add_dump(CLI::App& app, dump_options& options) {
  auto* command =
      app.add_subcommand("dump", "In the kdump kernel: send the core once the hub asks for it");
  command
      ->add_option("--identity", options.identity_file,
                   "The node's; only `node` and `dumps` are read")
      ->type_name("FILE")
      ->required();
  command->add_option("COMMAND", options.reader, "After --: what prints the core")
      ->capture_default_str();
  return command;
}

result<> dump(const dump_options& options) {
  const auto text = read_file(options.identity_file, 1 << 20);
  if (!text)
    return pass(text);
  const auto identity = from_value<agent_identity>(parse_json(*text).value_or(value{}));
  if (!identity)
    return fail("{} is not an identity from `muster agent enroll`", options.identity_file);
  return agent::send_dump({identity->node, identity->dumps,
                           [&] { return agent::output_of(options.reader); }, say, sleep_for});
}

}  // namespace

int main(int argc, char** argv) {
  ::prctl(PR_SET_NAME, "muster-agent");
  CLI::App app{"The commands of muster-agent that talk to the hub.", "muster-agent"};
  app.require_subcommand(1);
  discover_options to_discover;
  add_discover(app, to_discover);
  agent::daemon_options to_run{.version = MUSTER_VERSION};
  const auto* running = add_run(app, to_run);
  dump_options to_dump;
  const auto* dumping = add_dump(app, to_dump);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& cause) {
    return app.exit(cause) == 0 ? 0 : 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  return agent::exit_status_of(running->parsed()   ? agent::run_daemon(to_run)
                               : dumping->parsed() ? dump(to_dump)
                                                   : discover(to_discover));
}
