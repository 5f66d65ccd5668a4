#include "actors/root/hub.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <ranges>

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>

#include "actors/api/api.hpp"
#include "actors/boot/boot.hpp"
#include "actors/cabling/cabling.hpp"
#include "actors/cabling/rules/hosted_switch.hpp"
#include "actors/care/care.hpp"
#include "actors/care/rules/data_folder.hpp"
#include "actors/care/rules/findings.hpp"
#include "actors/cluster/cluster.hpp"
#include "actors/cray/cray.hpp"
#include "actors/discovery/discovery.hpp"
#include "actors/fabric/fabric.hpp"
#include "actors/hardware/hardware.hpp"
#include "actors/hardware/rules/hosted_controller.hpp"
#include "actors/health/health.hpp"
#include "actors/incidents/incidents.hpp"
#include "actors/layouts/layouts.hpp"
#include "actors/monitoring/monitoring.hpp"
#include "actors/power/power.hpp"
#include "actors/remediation/remediation.hpp"
#include "actors/support/lent_rules.hpp"
#include "runtime/http/tls.hpp"
#include "runtime/process/system.hpp"
#include "storage/disk_reserve.hpp"

namespace muster {
namespace {

/// In the order in which they start. The API serves the routes of those before it.
constexpr std::array subsystem_makers{
    layouts::make,     hardware::make, discovery::make, health::make, power::make,
    remediation::make, cabling::make,  boot::make,      fabric::make, incidents::make,
    monitoring::make,  care::make,     cray::make,      api::make};

struct scheduler_config : caf::actor_system_config {
  scheduler_config() {
    // The default policy polls for work, and lets an actor keep its thread while it has mail.
    set("scheduler.policy", caf::atom("sharing"));
    set("scheduler.max-throughput", 64);
    set("scheduler.max-threads", std::clamp(std::thread::hardware_concurrency(), 2U, 8U));
    set("logger.inline-output", true);
  }
};

class running_hub final : public hub {
 public:
  running_hub(descriptor folder, settings config, std::unique_ptr<storage::store> store,
              const crypto::keyring& keys)
      : folder_{std::move(folder)},
        client_file_{config.data_dir + "/client.json"},
        config_{std::move(config)},
        store_{std::move(store)},
        keys_{keys} {}

  ~running_hub() override {
    ::unlink(client_file_.c_str());
    for (const auto& running : std::views::reverse(subsystems_))
      running->stop();
    actors_.await_all_actors_done();
    journal_.stop();
  }

  result<> start(cluster::post held, std::shared_ptr<storage::disk_reserve> reserve) {
    journal_.draw_on(std::move(reserve));
    ::unlink(client_file_.c_str());
    context_.lent = std::make_shared<lent_rules>();
    if (auto started = subsystems_.emplace_back(cluster::make(context_, std::move(held)))->start();
        !started)
      return started;
    for (const auto make : subsystem_makers)
      if (auto started = subsystems_.emplace_back(make(context_))->start(); !started)
        return started;
    context_.client_info.set("pid", ::getpid());
    for (const auto& running : subsystems_)
      if (auto begun = running->begin(); !begun)
        return begun;
    return write_atomically(client_file_, to_json(context_.client_info, true) + "\n", 0600);
  }

  const value& client_info() const override { return context_.client_info; }
  const std::vector<route>& routes() const override { return context_.routes; }

 private:
  descriptor folder_;
  std::string client_file_;
  settings config_;
  std::unique_ptr<storage::store> store_;
  crypto::keyring keys_;
  scheduler_config scheduler_;
  caf::actor_system actors_{scheduler_};
  storage::journal journal_{*store_};
  hub_context context_{actors_, config_, *store_, journal_, keys_};
  std::vector<std::unique_ptr<subsystem>> subsystems_;
};

}  // namespace

result<std::unique_ptr<hub>> hub::start(const std::string& data_dir, settings config) {
  config.data_dir = data_dir;
  return start(std::move(config), {});
}

result<std::unique_ptr<hub>> hub::start(settings config, cluster::post held) {
  const auto data_dir = config.data_dir;
  if (!config.ca_file.empty())
    if (const auto readable = http::authority::load(config.ca_file); !readable)
      return pass(readable);
  std::error_code ignored;
  if (std::filesystem::create_directories(data_dir, ignored))
    ::chmod(data_dir.c_str(), 0700);
  auto folder = care::occupy(data_dir, care::occupant::hub);
  if (const auto fit = folder ? care::check_fit_for_hub(data_dir) : pass(folder); !fit)
    return pass(fit);
  auto reserve = std::make_shared<storage::disk_reserve>(data_dir, config.store.reserve);
  auto store = storage::store::open(data_dir, storage::store::access::write);
  if (!store)
    return pass(store);
  const auto key_file = key_file_of(config);
  const auto has_key =
      storage::guarded([&] { return care::check_key_is_there((*store)->latest(), key_file); });
  const auto keys = has_key ? crypto::keyring::open(key_file) : pass(has_key);
  if (!keys)
    return pass(keys);
  auto running = std::make_unique<running_hub>(std::move(*folder), std::move(config),
                                               std::move(*store), *keys);
  if (const auto started = running->start(std::move(held), std::move(reserve)); !started)
    return pass(started);
  return running;
}

hosted_kinds actors_for_workers() {
  return {{std::string{hardware::hosted_kind}, hardware::host_controller},
          {std::string{cabling::hosted_kind}, cabling::host_switch}};
}

}  // namespace muster
