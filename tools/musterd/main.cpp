// musterd: runs the hub, a standby or a worker until it is told to stop.
#include <CLI/CLI.hpp>

#include "actors/cluster/roles.hpp"
#include "actors/root/hub.hpp"
#include "actors/support/pause.hpp"
#include "config/files.hpp"
#include "runtime/process/log.hpp"
#include "runtime/process/system.hpp"

namespace {

using namespace muster;

constexpr std::size_t max_settings_bytes = 1 << 20;
constexpr unsigned stop_deadline_seconds = 30;

result<settings> settings_from(const std::string& file, const std::string& listen) {
  result<settings> config;
  if (!file.empty()) {
    const auto bytes = read_file(file, max_settings_bytes);
    if (!bytes)
      return pass(bytes);
    const auto text = decode_text(*bytes);
    config = text ? read_settings(*text, file) : fail("{}: {}", file, text.error().message);
  }
  if (config && !listen.empty()) {
    const auto where = parse_endpoint(listen);
    if (!where)
      return fail("--listen: {}", where.error().message);
    config->api_listen = *where;
  }
  return config;
}

result<> run(const settings& config, const std::string& invitation, const std::stop_token& stop) {
  auto held = cluster::find_post(config, invitation, stop);
  if (!held)
    return stop.stop_requested() ? result<>{} : pass(held);
  if (held->role() == cluster::member_role::worker)
    return run_worker(config, *held->self, stop);
  if (held->role() == cluster::member_role::standby)
    return run_standby(config, *held->self, stop);
  const auto running = hub::start(config, std::move(*held));
  if (!running)
    return pass(running);
  log::info("serving {} at {}", config.data_dir, (*running)->client_info()["url"].text());
  notify_service_manager("READY=1");
  while (pause(stop, std::chrono::hours{1}))
    continue;
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  std::string data_dir;
  std::string config_file;
  std::string listen;
  std::string invitation;
  CLI::App app{"The Muster hub: it discovers a cluster's hardware and remembers all of it.",
               "musterd"};
  app.set_version_flag("--version", MUSTER_VERSION);
  app.add_option("--data", data_dir, "Where the store, its key and client.json are kept")
      ->type_name("DIR")
      ->required();
  app.add_option("--config", config_file, "A muster.toml")->type_name("FILE");
  app.add_option("--listen", listen, "The API's address; port 0 picks free ports for all listeners")
      ->type_name("HOST:PORT");
  app.add_option("--join", invitation,
                 "Become a worker or a standby, by a file from muster cluster invite")
      ->type_name("FILE");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& cause) {
    return app.exit(cause) == 0 ? 0 : 2;
  }

  block_stop_signals();
  prepare_for_sockets();
  auto config = settings_from(config_file, listen);
  if (!config) {
    fmt::print(stderr, "musterd: {}\n", config.error().message);
    return 2;
  }
  config->data_dir = data_dir;
  if (config->log_json)
    log::use_json();
  std::stop_source stop;
  std::thread{[stop]() mutable {
    wait_for_stop();
    log::info("stopping");
    notify_service_manager("STOPPING=1");
    // All that was acknowledged is on disk, so a stop that hangs can be cut short.
    ::alarm(stop_deadline_seconds);
    stop.request_stop();
  }}.detach();
  const auto ended = run(*config, invitation, stop.get_token());
  if (!ended)
    fmt::print(stderr, "musterd: {}\n", ended.error().message);
  // The threads of the cluster's links are still running.
  std::quick_exit(ended ? 0 : ended.error().kind == error_kind::invalid ? 2 : 1);
}
