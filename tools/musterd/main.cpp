// musterd: runs the hub, a standby or a worker until it is told to stop.
#include <CLI/CLI.hpp>

#include "actors/care/rules/findings.hpp"
#include "actors/cluster/roles.hpp"
#include "actors/root/hub.hpp"
#include "actors/support/pause.hpp"
#include "runtime/process/anew.hpp"
#include "runtime/process/log.hpp"
#include "runtime/process/system.hpp"
#include "tools/musterd/settings_in_force.hpp"

namespace {

using namespace muster;

constexpr unsigned stop_deadline_seconds = 30;

result<> run(const settings& config, const std::string& invitation, settings_in_force& in_force,
             const std::stop_token& stop) {
  auto held = cluster::find_post(config, invitation, stop);
  if (!held)
    return stop.stop_requested() ? result<>{} : pass(held);
  if (held->role() == cluster::member_role::worker)
    return run_worker(config, *held->self, actors_for_workers(), stop);
  if (held->role() == cluster::member_role::standby)
    return run_standby(config, *held->self, stop);
  const auto running = hub::start(config, std::move(*held));
  if (!running)
    return pass(running);
  if (!stop.stop_requested())
    in_force.confirm();
  log::info("serving {} at {}", config.data_dir, (*running)->client_info()["url"].text());
  notify_service_manager("READY=1");
  while (pause(stop, std::chrono::hours{1}))
    continue;
  return {};
}

[[noreturn]] void follow_signals(settings_in_force& in_force, const std::stop_source& stop) {
  for (;;) {
    const bool reloads = wait_for_hangup();
    if (const auto fit = reloads ? in_force.take_file() : result<>{}; !fit) {
      for (const auto line : split(fit.error().message, '\n'))
        log::warn("the settings stay as they are: {}", line);
      continue;
    }
    log::info("{}", reloads ? "starting anew, with the settings in the file" : "stopping");
    notify_service_manager(reloads ? "RELOADING=1" : "STOPPING=1");
    // All that was acknowledged is on disk, so a stop that hangs can be cut short.
    if (stop.request_stop())
      ::alarm(stop_deadline_seconds);
  }
}

int check(const result<settings>& config) {
  if (!config) {
    fmt::print(stderr, "{}\n", config.error().message);
    return 2;
  }
  auto found = care::examine_set_up(*config);
  if (!config->data_dir.empty() && !care::is_in_use(config->data_dir))
    std::ranges::move(care::examine_ports(*config), std::back_inserter(found));
  const auto rows = care::rows_of(std::move(found));
  fmt::print("{}{}", care::text_of(rows),
             care::has_fault(rows) ? "" : "the settings are fit to use\n");
  return care::has_fault(rows) ? 2 : 0;
}

}  // namespace

int main(int argc, char** argv) {
  std::string data_dir;
  std::string config_file;
  std::string listen;
  std::string invitation;
  bool only_checks = false;
  CLI::App app{"The Muster hub: it discovers a cluster's hardware and remembers all of it.",
               "musterd"};
  app.set_version_flag("--version", MUSTER_VERSION);
  app.add_option("--data", data_dir, "Where the store, its key and client.json are kept; required")
      ->type_name("DIR");
  app.add_option("--config", config_file, "A muster.toml, which SIGHUP reloads")->type_name("FILE");
  app.add_option("--listen", listen, "The API's address; port 0 picks free ports for all listeners")
      ->type_name("HOST:PORT");
  app.add_option("--join", invitation,
                 "Become a worker or a standby, by a file from muster cluster invite")
      ->type_name("FILE");
  app.add_flag("--check-config", only_checks,
               "Say what is wrong with the settings on this machine, and start nothing");
  try {
    app.parse(argc, argv);
    if (data_dir.empty() && !only_checks)
      throw CLI::RequiredError{"--data"};
  } catch (const CLI::ParseError& cause) {
    return app.exit(cause) == 0 ? 0 : 2;
  }

  settings_in_force in_force{data_dir, config_file, listen};
  if (only_checks)
    return check(in_force.in_file());
  block_stop_and_hangup();
  prepare_for_sockets();
  const auto config = in_force.at_start();
  if (!config) {
    fmt::print(stderr, "musterd: {}\n", config.error().message);
    return 2;
  }
  if (config->log_json)
    log::use_json();
  const std::stop_source stop;
  std::thread{follow_signals, std::ref(in_force), stop}.detach();
  const auto ended = run(*config, invitation, in_force, stop.get_token());
  if (!is_stopping() && stop.stop_requested())
    start_anew();
  if (!is_stopping() && !ended && in_force.fall_back()) {
    log::warn("going back to the former settings: {}", ended.error().message);
    start_anew();
  }
  if (!ended)
    fmt::print(stderr, "musterd: {}\n", ended.error().message);
  // The threads of the cluster's links are still running.
  std::quick_exit(ended ? 0 : ended.error().kind == error_kind::invalid ? 2 : 1);
}
