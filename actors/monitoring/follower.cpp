#include "actors/monitoring/follower.hpp"

#include <algorithm>

#include "actors/support/pause.hpp"
#include "messages/event.hpp"

namespace muster::monitoring {
namespace {

constexpr std::chrono::milliseconds idle_pause{250};
constexpr std::chrono::milliseconds first_pause{500};
constexpr sequence max_read = 10'000;
constexpr std::size_t max_batch_bytes = 1 << 20;

struct event_number {
  sequence seq = 0;

  static void fields(auto& self, auto&& field) { field("seq", self.seq); }
};

}  // namespace

bool has_topic(const std::vector<std::string>& topics, std::string_view packed_event) {
  const auto own = topic_of(packed_event);
  return std::ranges::any_of(topics, [&](const std::string& topic) {
    return topic == "*" ||
           (own.starts_with(topic) && (topic.ends_with('.') || own[topic.size()] == '.'));
  });
}

follower::follower(const storage::store& store, orders given)
    : store_{store}, orders_{std::move(given)} {}

follower::progress follower::now() const {
  const std::scoped_lock lock{mutex_};
  return progress_;
}

result<sequence> follower::advance(sequence from) const {
  value::array events;
  std::size_t bytes = 0;
  auto last = from;
  store_.latest().events_after(from, [&](std::string_view packed) {
    if (has_topic(orders_.topics, packed)) {
      events.push_back(storage::decode_stored<value>(packed));
      bytes += packed.size();
    }
    // Retention leaves gaps.
    last = storage::decode_stored<event_number>(packed).seq;
    return last < from + max_read && events.size() < max_batch && bytes < max_batch_bytes;
  });
  if (const auto delivered = events.empty() ? result<>{} : orders_.deliver(events); !delivered)
    return pass(delivered);
  if (orders_.remember && (!events.empty() || last / max_read != from / max_read))
    orders_.remember(last);
  return last;
}

void follower::run(const std::stop_token& stop) {
  auto back_off = first_pause;
  for (auto position = orders_.since; !stop.stop_requested();) {
    const auto reached = storage::guarded([&] { return advance(position); });
    const bool has_moved = reached && *reached != position;
    position = reached.value_or(position);
    {
      const std::scoped_lock lock{mutex_};
      progress_ = {position, reached ? "" : reached.error().message};
    }
    if (!has_moved)
      pause(stop, reached ? idle_pause : back_off);
    back_off =
        reached ? first_pause : std::min<std::chrono::milliseconds>(2 * back_off, longest_pause);
  }
}

}  // namespace muster::monitoring
