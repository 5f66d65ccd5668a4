#include "actors/power/power.hpp"

namespace muster::power {
namespace {

struct power_subsystem final : subsystem {
  result<> start() override { return {}; }
  void stop() override {}
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& /*hub*/) {
  return std::make_unique<power_subsystem>();
}

}  // namespace muster::power
