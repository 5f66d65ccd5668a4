// The command line of muster-sim.
#include <filesystem>
#include <fstream>

#include <CLI/CLI.hpp>

#include "messages/text.hpp"
#include "tools/sim/fabric/faults.hpp"
#include "tools/sim/node_agents.hpp"
#include "tools/sim/serve.hpp"

namespace muster::sim {
namespace {

struct command_line {
  std::string directory;
  serve_arguments serving;
  std::string logins = "both";
  double stagger_seconds = 0;
  unsigned max_age_seconds = 1800;
  order given;
  std::string urls_file;
};

void add_design(CLI::App& app, serve_arguments& into) {
  app.add_option("--hosts", into.fabric.hosts, "The hosts on each switch that takes some")
      ->check(CLI::Range(1, 253));
  app.add_option("--cables", into.fabric.cables, "The cables between two switches that are joined")
      ->check(CLI::Range(1, 253));
  app.add_option("--rate", into.fabric.rate, "Of all links; ibsim knows up to HDR")
      ->capture_default_str();
}

void add_managers(CLI::App& app, serve_arguments& into) {
  app.add_option("--managers", into.managers.count, "How many OpenSMs run, on the last hosts")
      ->check(CLI::Range(0, 4))
      ->capture_default_str();
  app.add_option("--routing", into.managers.routing, "OpenSM's routing engine");
}

void add_words(CLI::App& command, std::string_view names, command_line& into) {
  for (const auto argument : split(names, ' '))
    command
        .add_option_function<std::string>(
            std::string{argument},
            [&into](const std::string& text) { into.given.arguments.push_back(text); })
        ->required();
}

void add_fabric(CLI::App& app, command_line& into) {
  auto* group = app.add_subcommand("fabric", "An InfiniBand fabric on ibsim, with OpenSM");
  group->require_subcommand(1)->footer("A LINK is a host, or SWITCH:PORT.");
  auto* serve = group->add_subcommand("serve", "Run a fabric, without a room, until stopped");
  add_managers(*serve, into.serving);
  for (auto* command :
       {serve,
        group->add_subcommand("generate", "Print a fabric for ibsim, in the form of a dump")}) {
    command->add_option("SHAPE", into.serving.fabric.shape, std::string{shape_forms})->required();
    command->add_option("--plan", into.serving.plan_file, "The plan whose nodes are the hosts")
        ->type_name("FILE");
    add_design(*command, into.serving);
  }
  for (const auto& each : fabric_orders())
    add_words(*group->add_subcommand(std::string{each.name}, std::string{each.help}),
              each.arguments, into);
}

result<> run_fabric(const std::string& name, command_line line) {
  for (const auto& each : fabric_orders())
    if (each.name == name)
      return each.run(line.directory + "/fabric", line.given.arguments);
  return serve_fabric(name == "serve" ? line.directory : "", std::move(line.serving));
}

void add_serve(CLI::App& app, command_line& into) {
  auto* serve = app.add_subcommand("serve", "Serve a machine room on loopback until stopped");
  auto& options = into.serving.options;
  serve->add_option("--plan", into.serving.plan_file, "The plan whose controllers to serve")
      ->type_name("FILE");
  serve->add_option("--recording", into.serving.recordings, "Serve a recorded machine")
      ->type_name("[XNAME=]FILE");
  serve->add_option("--announce", options.announce_to, "Where to send SSDP announcements")
      ->type_name("HOST:PORT");
  serve->add_option("--traps", options.switches.traps_to, "Where switches send link traps")
      ->type_name("HOST:PORT");
  serve->add_option("--snmp-user", options.switches.user.user, "The switches' SNMPv3 user")
      ->capture_default_str();
  serve->add_option("--snmp-password", options.switches.user.password, "That user's password")
      ->capture_default_str();
  serve
      ->add_option("--boot", options.servers.boot_url,
                   "The boot service, which makes cabled controllers those of ordinary servers")
      ->type_name("URL");
  serve->add_option("--hub-key", options.servers.hub_pin, "The pin in the servers' discovery image")
      ->type_name("PIN");
  serve->add_option("--leases", options.servers.lease_file, "Where to write the servers' leases")
      ->type_name("FILE");
  serve->add_option("--fabric", into.serving.fabric.shape, "Put the nodes on an InfiniBand fabric")
      ->type_name("SHAPE");
  add_design(*serve, into.serving);
  add_managers(*serve, into.serving);
  serve->add_option("--port", options.port, "The HTTPS port of all controllers");
  serve->add_option("--user", options.redfish.factory.user, "The factory user")
      ->capture_default_str();
  serve->add_option("--password", options.redfish.factory.password, "The factory password")
      ->capture_default_str();
  serve->add_option("--parts", into.serving.parts,
                    "What a node holds, such as cpus=2,gpus=0,dimms=8");
  serve->add_option("--stagger", into.stagger_seconds, "Start the controllers over so many seconds")
      ->check(CLI::Range(0, 86400));
  serve
      ->add_option("--max-age", into.max_age_seconds,
                   "The seconds that an announcement is good for")
      ->check(CLI::Range(1, 86400));
  serve->add_option("--logins", into.logins, "How controllers take logins")
      ->check(CLI::IsMember({"basic", "session", "both"}));
  serve
      ->add_option("--page-size", options.redfish.page_size,
                   "The members in a page of a collection")
      ->check(CLI::Range(1, 100000));
}

void add_orders(CLI::App& app, command_line& into) {
  std::vector<command> known{all_commands().begin(), all_commands().end()};
  std::ranges::copy(node_agents::commands(), std::back_inserter(known));
  for (const auto& each : known) {
    auto* command = app.add_subcommand(std::string{each.name}, std::string{each.help});
    add_words(*command, each.arguments, into);
    if (!each.flag.empty())
      command->add_flag(std::string{each.flag}, into.given.flag);
  }
  app.add_subcommand("list", "Print each controller's xname and URL as JSON");
  app.add_subcommand("console", "Print what the nodes of servers have shown, as JSON")
      ->add_option("LOCATION", into.given.arguments)
      ->expected(1)
      ->required();
  auto* stats = app.add_subcommand("stats", "Print counts of connections and requests as JSON");
  stats->add_option("--urls", into.urls_file, "Write every request as METHOD URL")
      ->type_name("FILE");
  stats->add_flag("--reset", into.given.flag, "Then forget the connections and requests");
}

result<> run_serve(command_line line) {
  auto& options = line.serving.options;
  options.redfish.basic = line.logins != "session";
  options.redfish.sessions = line.logins != "basic";
  options.stagger = std::chrono::milliseconds{std::llround(line.stagger_seconds * 1000)};
  options.max_age = std::chrono::seconds{line.max_age_seconds};
  return serve(line.directory, std::move(line.serving));
}

result<> run_order(command_line line) {
  const auto url = control_url_in(line.directory);
  if (!url)
    return pass(url);
  if (!line.urls_file.empty())
    line.given.arguments = {"urls"};
  if (line.given.name == "agents")
    line.given.arguments[0] = std::filesystem::absolute(line.given.arguments[0]);
  auto answer = run_remotely(*url, line.given);
  if (!answer)
    return pass(answer);
  if (!line.urls_file.empty() &&
      !(std::ofstream{line.urls_file} << (*answer)["urls"].text() << std::flush))
    return fail(error_kind::unavailable, "cannot write {}", line.urls_file);
  answer->erase("urls");
  if (!answer->is_null())
    fmt::print("{}\n", to_json(*answer, true));
  return {};
}

int run(int count, char** arguments) {
  CLI::App app{"A machine room that speaks Redfish, SSDP and SNMP, with faults on demand",
               "muster-sim"};
  command_line line;
  app.require_subcommand(1)->fallthrough()->set_version_flag("--version", MUSTER_VERSION);
  app.add_option("--dir", line.directory, "Where a running simulator keeps sim.json")
      ->type_name("DIR")
      ->envname("MUSTER_SIM");
  add_serve(app, line);
  add_orders(app, line);
  add_fabric(app, line);
  try {
    app.parse(count, arguments);
    if (line.directory.empty() && !app.get_subcommand("fabric")->got_subcommand("generate"))
      throw CLI::RequiredError{"--dir"};
  } catch (const CLI::ParseError& fault) {
    return app.exit(fault) == 0 ? 0 : 2;
  }
  line.given.name = app.get_subcommands().front()->get_name();
  const auto inner = app.get_subcommand("fabric")->get_subcommands();
  const auto done = !inner.empty()               ? run_fabric(inner[0]->get_name(), std::move(line))
                    : line.given.name == "serve" ? run_serve(std::move(line))
                                                 : run_order(std::move(line));
  if (done)
    return 0;
  fmt::print(stderr, "muster-sim: {}\n", done.error().message);
  return done.error().kind == error_kind::invalid ? 2 : 1;
}

}  // namespace
}  // namespace muster::sim

int main(int count, char** arguments) {
  return muster::sim::run(count, arguments);
}
