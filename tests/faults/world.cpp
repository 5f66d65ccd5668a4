#include "tests/faults/world.hpp"

#include <utility>

namespace muster::faults {

world::world(std::uint64_t seed) : dice_{seed} {
  constexpr std::array choices{0.0, 0.3, 1.0, 1.0, 3.0};
  for (auto& weight : weights_)
    weight = choices.at(dice_() % choices.size());
}

duration world::between(duration least, duration most) {
  return least + duration{dice_() % ((most - least).count() + 1)};
}

bool world::strikes(fault kind, double share) {
  return is_stormy && chance(share * weights_.at(static_cast<std::size_t>(kind)));
}

duration world::latency() {
  return strikes(fault::delay, 0.01) ? between(200ms, 25s) : between(1ms, 20ms);
}

timestamp world::wall() const {
  return std::chrono::sys_days{std::chrono::year{2026} / 3 / 1} + skew_ +
         duration_cast<duration>(now_.time_since_epoch());
}

void world::at(instant when, task work) {
  timeline_.emplace(when, entry{false, std::move(work)});
}

void world::post(const std::string& actor, task work) {
  const auto wait = strikes(fault::delay, 0.001) ? between(100ms, 8s) : between(0ms, 3ms);
  auto& turn = busy_until_[actor];
  turn = std::max(turn, now_ + wait);
  timeline_.emplace(turn, entry{true, std::move(work)});
}

void world::post_later(duration pause, task work) {
  timeline_.emplace(now_ + pause, entry{true, std::move(work)});
}

void world::send_datagram(const task& arrive) {
  if (strikes(fault::loss, 0.05))
    return;
  for (int copies = strikes(fault::doubling, 0.05) ? 2 : 1; copies > 0; --copies)
    post_later(latency(), arrive);
}

void world::effect() {
  if (strikes(fault::crash, 0.001))
    throw crash{};
}

void world::forget_hub() {
  std::erase_if(timeline_, [](const auto& one) { return one.second.is_hubs; });
  busy_until_.clear();
}

void world::run_next() {
  const auto next = timeline_.extract(timeline_.begin());
  now_ = next.key();
  ++tally["steps"];
  next.mapped().work();
}

void world::note(std::string_view text) const {
  if (is_traced)
    fmt::print("{:9.3f} {}\n", std::chrono::duration<double>{now_.time_since_epoch() - 1h}.count(),
               text);
}

}  // namespace muster::faults
