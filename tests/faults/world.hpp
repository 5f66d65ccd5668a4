// The fault simulator's clock, dice and order of events. All that happens in a run follows from its
// seed: there is no thread, and no other clock.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <stdexcept>

#include "messages/time.hpp"

namespace muster::faults {

using namespace std::chrono_literals;
using duration = std::chrono::milliseconds;
using task = std::function<void()>;

/// Thrown through the hub's rules, which then lose all that they have not stored.
struct crash {};

/// A promise of the product is broken.
struct violation : std::runtime_error {
  using runtime_error::runtime_error;
};

template <class... Args>
void require(bool holds, fmt::format_string<Args...> text, Args&&... args) {
  if (!holds)
    throw violation{fmt::format(text, std::forward<Args>(args)...)};
}

/// Each seed leaves some kinds out and makes others common, which reaches more than one mixture.
enum class fault { crash, loss, delay, doubling, clock, disk, hardware, people, count };

class world {
 public:
  explicit world(std::uint64_t seed);

  int between(int least, int most) {
    return least + static_cast<int>(dice_() % (most - least + 1));
  }
  duration between(duration least, duration most);
  bool chance(double share) { return static_cast<double>(dice_() % 1'000'000) < share * 1e6; }
  /// Never, once the storm is over.
  bool strikes(fault kind, double share);
  /// Of a message: short as a rule.
  duration latency();

  instant now() const { return now_; }
  timestamp wall() const;
  void step_clock(duration by) { skew_ += by; }

  /// In the room, which a crash of the hub does not stop.
  void at(instant when, task work);
  void after(duration pause, task work) { at(now_ + pause, std::move(work)); }
  /// In the hub. Each actor takes its mail in order.
  void post(const std::string& actor, task work);
  void post_later(duration pause, task work);
  /// To the hub, if it is not lost, and perhaps twice.
  void send_datagram(const task& arrive);
  /// The hub is about to do something, and may crash first.
  void effect();
  void forget_hub();

  void run_next();
  void note(std::string_view text) const;

  bool is_stormy = true;
  bool is_traced = false;
  /// How often each thing has happened, so that a test can tell that it has.
  std::map<std::string, std::uint64_t, std::less<>> tally;

 private:
  struct entry {
    bool is_hubs;
    task work;
  };

  std::mt19937_64 dice_;
  std::array<double, static_cast<std::size_t>(fault::count)> weights_{};
  instant now_{1h};
  duration skew_{};
  /// Those of one instant keep their order.
  std::multimap<instant, entry> timeline_;
  std::map<std::string, instant> busy_until_;
};

}  // namespace muster::faults
