#include "actors/cray/couriers.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "actors/support/pause.hpp"
#include "messages/event.hpp"
#include "messages/metrics/metrics.hpp"
#include "runtime/http/fetch.hpp"
#include "runtime/process/system.hpp"

namespace muster::cray {
namespace {

using namespace std::chrono_literals;

constexpr auto delivery_timeout = 10s;
constexpr std::chrono::milliseconds first_pause = 250ms;
constexpr std::chrono::milliseconds longest_pause = 30s;
/// A stream of commits is read in rounds, and not one by one.
constexpr auto gathering_time = 10ms;
constexpr sequence remembered_every = 100'000;
/// The file with the position reaches neither a standby nor a backup, so the journal gets it too.
constexpr auto commit_interval = 1min;

const metrics::counter failed_deliveries{"muster_hsm_failed_notifications_total",
                                         "Attempts to notify a subscriber that will be repeated."};

}  // namespace

void couriers::align() {
  const auto view = hub_.store.latest();
  for (auto& [id, one] : running_)
    if (!view.get<subscription_record>(id))
      one.thread.request_stop();
  std::erase_if(running_, [](const auto& one) { return one.second.has_ended.load(); });
  view.each<subscription_record>([&](std::string_view id, const auto&) {
    const auto [entry, fresh] = running_.try_emplace(std::string{id});
    has_any_ = true;
    if (fresh)
      entry->second.thread = std::jthread{[this, &named = *entry](const std::stop_token& stop) {
        run(stop, named.first);
        named.second.has_ended = true;
      }};
  });
  has_any_ = !running_.empty();
}

void couriers::stop() {
  for (auto& [id, one] : running_)
    one.thread.request_stop();
  running_.clear();
}

void couriers::wake() {
  if (!has_any_)
    return;
  const std::scoped_lock lock{mutex_};
  grown_.notify_all();
}

result<std::optional<subscription_record>> couriers::subscription(const std::string& id) const {
  return storage::guarded([&]() -> result<std::optional<subscription_record>> {
    return hub_.store.latest().get<subscription_record>(id);
  });
}

void couriers::run(const std::stop_token& stop, const std::string& id) {
  const auto folder = hub_.config.data_dir + "/subscriptions";
  const auto file = fmt::format("{}/{}.position", folder, id);
  std::error_code ignored;
  std::filesystem::create_directory(folder, ignored);
  sequence position = 0;
  std::ifstream{file} >> position;
  // After a restore, its number will be used again.
  if (position > hub_.store.latest().seq()) {
    std::filesystem::remove(file, ignored);
    position = 0;
  }
  auto next_commit = std::chrono::steady_clock::now();
  bool was_kept = true;
  do {
    const auto due = storage::guarded([&]() -> result<notices> {
      const auto view = hub_.store.latest();
      const auto wanted = view.get<subscription_record>(id);
      return wanted ? notices_after(view, std::max(position, wanted->since), *wanted)
                    : notices{.last = view.seq()};
    });
    if (!due) {
      log::warn("subscription {} waits: {}", id, due.error().message);
      pause(stop, longest_pause);
      continue;
    }
    if (!std::ranges::all_of(due->bodies, [&](auto& body) { return deliver(stop, id, body); }))
      break;
    if (!due->bodies.empty() || due->last / remembered_every != position / remembered_every) {
      const auto kept = write_atomically(file, fmt::format("{}\n", due->last), 0600);
      if (std::exchange(was_kept, kept.has_value()) && !kept)
        log::warn("{}", kept.error().message);
    }
    position = due->last;
    if (const auto now = std::chrono::steady_clock::now();
        !due->bodies.empty() && now >= next_commit) {
      next_commit = now + commit_interval;
      commit_position(id, position);
    }
    std::unique_lock lock{mutex_};
    grown_.wait(lock, stop, [&] { return hub_.store.latest().seq() > position; });
  } while (pause(stop, gathering_time));
  if (const auto wanted = subscription(id); wanted && !*wanted)
    std::filesystem::remove(file, ignored);
}

/// If that fails, a standby repeats more.
void couriers::commit_position(const std::string& id, sequence position) const {
  hub_.journal.update<void>(
      std::string{by_the_hub},
      [id, position](transaction& change) {
        note_delivery(change, id, position);
        return result<>{};
      },
      [](const result<>&, sequence) {});
}

bool couriers::deliver(const std::stop_token& stop, const std::string& id,
                       const std::string& body) const {
  for (auto wait = first_pause; !stop.stop_requested(); wait = std::min(2 * wait, longest_pause)) {
    // Its URL may have been put right meanwhile.
    const auto wanted = subscription(id);
    if (wanted && !*wanted)
      break;
    const auto url = wanted ? hub_.keys.secrets().open((*wanted)->sealed_url) : pass(wanted);
    const auto sent = url ? http::fetch({.method = "POST",
                                         .url = *url,
                                         .body = body,
                                         .headers = {"Content-Type: application/json"},
                                         .timeout = delivery_timeout})
                          : pass(url);
    if (sent && sent->status / 100 == 2)
      return true;
    failed_deliveries.add();
    if (wait == first_pause)
      log::warn("subscription {} is tried until it answers: {}", id,
                sent ? fmt::format("status {}", sent->status) : sent.error().message);
    pause(stop, wait);
  }
  return false;
}

}  // namespace muster::cray
