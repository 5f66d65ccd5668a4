#include "actors/boot/boot.hpp"

#include "actors/boot/boot_service.hpp"
#include "actors/boot/dhcp_service.hpp"
#include "actors/boot/rules/entry_changes.hpp"
#include "actors/support/lent_rules.hpp"
#include "messages/event.hpp"
#include "messages/worker_pool.hpp"

namespace muster::boot {
namespace {

/// All its work is on files, sockets and processes, so its parts have threads and no actors.
class boot_subsystem final : public subsystem, private catalog_effects {
 public:
  explicit boot_subsystem(hub_context& hub) : hub_{hub} {}

  result<> start() override {
    add_routes();
    hub_.lent->check_boot_entry = checked_entry;
    hub_.lent->store_boot_entry = store_entry;
    auto started = known_.start();
    if (started)
      started = images_.start();
    if (started)
      started = service_.start();
    return started ? dhcp_.start(service_.address()) : started;
  }

  void stop() override {
    service_.stop();
    dhcp_.stop();
    leases_.stop();
    images_.stop();
    catalog_thread_.stop();
  }

 private:
  void add_routes() {
    std::vector<std::string_view> parameters{"set",      "group",      "role",
                                             "default?", "discovery?", "dry_run?"};
    hub_.routes.push_back(
        {"DELETE", "/boot", role::admin, parameters, committing(hub_.journal, unset_entries)});
    parameters.insert(parameters.end(), {"kernel", "initrd", "params"});
    hub_.routes.push_back(
        {"PUT", "/boot", role::admin, parameters, committing(hub_.journal, set_entries)});
  }

  storage::snapshot latest() const override { return hub_.store.latest(); }
  void listen(listener hear) override { hub_.journal.listen(std::move(hear)); }
  void post(std::function<void()> task) override { catalog_thread_.post(std::move(task)); }
  void warn(const std::string& text) override { log::warn("{}", text); }

  result<> commit_and_wait(std::function<void(storage::transaction&)> decide) override {
    return hub_.journal.update_and_wait<void>(std::string{by_the_hub}, [&](auto& change) {
      decide(change);
      return result<>{};
    });
  }

  hub_context& hub_;
  catalog known_{*this, hub_.config.discovery_networks};
  worker_pool catalog_thread_{1};
  image_store images_{hub_};
  lease_watch leases_;
  boot_service service_{hub_, known_, images_, leases_};
  dhcp_service dhcp_{hub_, known_, leases_};
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<boot_subsystem>(hub);
}

}  // namespace muster::boot
