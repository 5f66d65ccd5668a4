#include "actors/boot/boot.hpp"

namespace muster::boot {
namespace {

struct boot_subsystem final : subsystem {
  result<> start() override { return {}; }
  void stop() override {}
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& /*hub*/) {
  return std::make_unique<boot_subsystem>();
}

}  // namespace muster::boot
