// musterd: runs the hub until it is told to stop.
#include <CLI/CLI.hpp>

#include "actors/root/hub.hpp"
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

}  // namespace

int main(int argc, char** argv) {
  std::string data_dir;
  std::string config_file;
  std::string listen;
  CLI::App app{"The Muster hub: it discovers a cluster's hardware and remembers all of it.",
               "musterd"};
  app.set_version_flag("--version", MUSTER_VERSION);
  app.add_option("--data", data_dir, "Where the store, its key and client.json are kept")
      ->type_name("DIR")
      ->required();
  app.add_option("--config", config_file, "A muster.toml")->type_name("FILE");
  app.add_option("--listen", listen, "The API's address; port 0 picks free ports for all listeners")
      ->type_name("HOST:PORT");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& cause) {
    return app.exit(cause) == 0 ? 0 : 2;
  }

  block_stop_signals();
  prepare_for_sockets();
  const auto config = settings_from(config_file, listen);
  if (config && config->log_json)
    log::use_json();
  auto running = config ? hub::start(data_dir, *config) : pass(config);
  if (!running) {
    fmt::print(stderr, "musterd: {}\n", running.error().message);
    return !config || running.error().kind == error_kind::invalid ? 2 : 1;
  }
  log::info("serving {} at {}", data_dir, (*running)->client_info()["url"].text());
  wait_for_stop();
  log::info("stopping");
  // All that was acknowledged is on disk, so a stop that hangs can be cut short.
  ::alarm(stop_deadline_seconds);
  return 0;
}
