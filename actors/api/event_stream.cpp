#include "actors/api/event_stream.hpp"

#include <algorithm>

namespace muster::api {
namespace {

constexpr std::uint16_t usual_publish_port = 7471;
constexpr std::uint16_t usual_replay_port = 7472;

}  // namespace

curve_keys event_stream::keys_of(std::string_view token_hash) const {
  return curve_keys_of(hub_.keys.derive(fmt::format("subscriber {}", token_hash)));
}

result<> event_stream::start() {
  const auto& store = hub_.store;
  const auto& config = hub_.config;
  options_ = {.keys = curve_keys_of(hub_.keys.derive("publisher")), .epoch = store.epoch()};
  options_.head = [&store] { return store.latest().seq(); };
  options_.read = [&store](sequence since, const auto& visit) {
    return storage::guarded([&] {
      store.latest().events_after(since, visit);
      return result<>{};
    });
  };
  options_.subscribers = [this] {
    std::set<std::string> keys;
    // If the tokens cannot be read, fewer subscribers are let in, never more.
    std::ignore = storage::guarded([&] {
      hub_.store.latest().each<token_record>(
          [&](auto hash, const auto&) { keys.insert(keys_of(hash).public_key); });
      return result<>{};
    });
    return keys;
  };
  auto started =
      listen_at(config, config.events_listen, usual_publish_port, [&](const endpoint& at) {
        options_.publish = at;
        options_.replay = config.replay_listen.value_or(
            endpoint{at.host, at.port == 0 ? std::uint16_t{0} : usual_replay_port});
        return events::publisher::start(options_);
      });
  if (!started)
    return pass(started);
  publisher_ = std::move(*started);
  options_.publish.port = publisher_->publish_port();
  options_.replay.port = publisher_->replay_port();

  hub_.journal.listen([this](const std::vector<storage::record_change>& changes) {
    if (std::ranges::count(changes, token_record::table, &storage::record_change::table) > 0)
      publisher_->subscribers_changed();
    publisher_->wake();
    release_waiters();
  });
  hub_.routes.push_back(
      {"GET", "/events/stream", role::viewer, {}, [this](const auto& call, const auto& respond) {
         respond(storage::guarded([&] { return describe(call); }));
       }});
  hub_.routes.push_back({"GET",
                         "/events/wait",
                         role::viewer,
                         {"since!"},
                         std::bind_front(&event_stream::wait, this)});
  return {};
}

result<std::string> event_stream::describe(const api_call& call) const {
  curve_keys own;
  hub_.store.latest().each<token_record>([&](std::string_view hash, const token_record& token) {
    if (token.name == call.who)
      own = keys_of(hash);
  });
  return to_json(value::object{{"publish", "tcp://" + to_string(options_.publish)},
                               {"replay", "tcp://" + to_string(options_.replay)},
                               {"server_key", options_.keys.public_key},
                               {"public_key", own.public_key},
                               {"secret_key", own.secret_key},
                               {"epoch", options_.epoch}});
}

void event_stream::wait(const api_call& call, api_responder respond) {
  const auto since = call.number("since", 0);
  if (!since)
    return respond(pass(since));
  {
    const std::scoped_lock lock{mutex_};
    waiters_.push_back(
        {*since, std::chrono::steady_clock::now() + longest_wait, std::move(respond)});
  }
  release_waiters();
}

void event_stream::release_waiters() {
  const std::scoped_lock lock{mutex_};
  const auto now = std::chrono::steady_clock::now();
  const auto head = hub_.store.latest().seq();
  waiters_.remove_if([&](const waiter& one) {
    const bool is_due = head != one.since || now >= one.deadline;
    if (is_due)
      one.respond(to_json(value::object{{"epoch", options_.epoch}, {"seq", head}}));
    return is_due;
  });
}

}  // namespace muster::api
