#include "actors/cabling/cabling.hpp"

namespace muster::cabling {
namespace {

struct cabling_subsystem final : subsystem {
  result<> start() override { return {}; }
  void stop() override {}
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& /*hub*/) {
  return std::make_unique<cabling_subsystem>();
}

}  // namespace muster::cabling
