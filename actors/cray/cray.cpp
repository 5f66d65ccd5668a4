#include "actors/cray/cray.hpp"

#include "actors/cray/gateway.hpp"
#include "actors/cray/keeper.hpp"
#include "actors/cray/rules/import.hpp"

namespace muster::cray {
namespace {

power_order usual_order(const settings& config) {
  const auto in_ms = [](auto time) -> std::uint64_t {
    return std::chrono::ceil<std::chrono::milliseconds>(time).count();
  };
  return {.chunk = config.power_chunk,
          .stagger_ms = in_ms(config.power_stagger),
          .grace_ms = in_ms(config.power_grace)};
}

/// It only translates requests into commits, so it has threads and no actors.
class cray_subsystem final : public subsystem {
 public:
  explicit cray_subsystem(hub_context& hub) : hub_{hub} {}

  result<> start() override {
    hub_.routes.push_back({"POST",
                           "/import/csm",
                           role::admin,
                           {"dry_run?", "s3"},
                           std::bind_front(&cray_subsystem::import_csm, this),
                           true});
    // Reservations have to expire even if the APIs have been turned off since.
    keeper_.start();
    return hub_.config.cray.enabled ? gateway_.start() : result<>{};
  }

  void stop() override {
    gateway_.stop();
    keeper_.stop();
  }

 private:
  void import_csm(const api_call& native, const api_responder& respond) {
    const auto bundle = parse_json(native.upload);
    auto read = bundle ? read_dumps(*bundle) : pass(bundle);
    if (!read)
      return respond(pass(read));
    const bool applies = !native.is_true("dry_run");
    auto decide = [source = std::make_shared<const dumps>(std::move(*read)), s3 = native["s3"],
                   applies,
                   asked = call{around_, native.who, native.rights, storage::wall_clock()}](
                      transaction& change) -> result<std::string> {
      auto report = import_dumps(change, asked, *source, s3);
      if (!report)
        return pass(report);
      return to_json(report->set("applied", applies).set("changes", change.changes_anything()));
    };
    if (applies)
      return hub_.journal.update<std::string>(
          native.who, std::move(decide),
          [respond](auto report, sequence) { respond(std::move(report)); });
    transaction trial{hub_.store.latest(), native.who};
    respond(storage::guarded([&] { return decide(trial); }));
  }

  hub_context& hub_;
  surroundings around_{*hub_.lent,          hub_.config.cray,
                       hub_.keys.secrets(), usual_order(hub_.config),
                       hub_.own_host,       [this] { return hub_.journal.takes_changes(); }};
  gateway gateway_{hub_, around_};
  keeper keeper_{hub_, around_};
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<cray_subsystem>(hub);
}

}  // namespace muster::cray
