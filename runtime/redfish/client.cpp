// Queues calls, gives each a conversation when its turn comes, and remembers between calls how each
// controller behaved. All state belongs to the engine's thread.
#include "runtime/redfish/client.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <unordered_map>
#include <utility>

#include "messages/address.hpp"
#include "runtime/redfish/changes.hpp"
#include "runtime/redfish/links.hpp"
#include "runtime/redfish/power.hpp"
#include "runtime/redfish/survey.hpp"
#include "runtime/redfish/turns.hpp"

namespace muster::redfish {
namespace {

using clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// Connections in use count against libcurl's cache too, so it must exceed the calls under way.
constexpr std::size_t connections_per_seat = turns::overbooking + 2;
constexpr std::size_t min_kept_connections = 256;
constexpr auto follow_up_time = 10s;
constexpr auto logout_grace = 3s;
/// Beyond this, all are forgotten, which costs each a few requests.
constexpr std::size_t max_acquaintances = 1 << 18;

struct call {
  enum class purpose { contact, walk, other };
  purpose what = purpose::other;
  target to;
  std::function<void(conversation&)> begin;
  /// The conversation is null if there was none.
  std::function<void(const conversation*, std::optional<failure>)> answer;
  std::shared_ptr<conversation> talk;
};

struct acquaintance {
  login_habit habit;
  /// The hash of the pin that `habit` goes with.
  std::size_t pin = 0;
  clock::time_point followed_until;
  bool was_urgent = false;
  bool was_dead = false;
};

call observing(call::purpose what, target to, callback<observation> done,
               std::function<std::expected<observation, failure>(resources&)> reading) {
  const auto seen = std::make_shared<std::expected<observation, failure>>();
  const auto conclude = [seen](conversation& talk) {
    const bool learned = *seen && !((*seen)->nodes.empty() && (*seen)->slots.empty());
    if (talk.refusal() && !learned)
      return talk.end(talk.refusal());
    talk.end(*seen ? std::nullopt : std::optional{seen->error()});
  };
  return {
      .what = what,
      .to = std::move(to),
      .begin =
          [seen, conclude, reading = std::move(reading)](conversation& talk) {
            talk.read([seen, reading](resources& from) { *seen = reading(from); },
                      [conclude, &talk] { conclude(talk); });
          },
      .answer =
          [seen, done = std::move(done)](const conversation* talk, std::optional<failure> fault) {
            if (fault)
              return done(std::unexpected{std::move(*fault)});
            (*seen)->login = talk->working_login();
            done(std::move(*seen));
          }};
}

call changing(target to, callback<void> done, std::function<void(conversation&)> begin) {
  return {.to = std::move(to),
          .begin = std::move(begin),
          .answer = [done = std::move(done)](const conversation*, std::optional<failure> fault) {
            fault ? done(std::unexpected{std::move(*fault)}) : done({});
          }};
}

}  // namespace

struct client::implementation {
  explicit implementation(options given)
      : settings{std::move(given)},
        queue{std::max<std::size_t>(
            1, http::engine::affordable(settings.controllers_at_once * connections_per_seat) /
                   connections_per_seat)},
        engine{
            std::max(settings.controllers_at_once * connections_per_seat, min_kept_connections)} {
    if (!settings.ca_file.empty())
      authority = http::authority::load(settings.ca_file);
  }

  void submit(call asked) {
    engine.post([this, asked = std::move(asked)]() mutable { enqueue(std::move(asked)); });
  }

  void enqueue(call asked) {
    if (stopping)
      return;
    const auto origin = origin_of(asked.to.origin);
    if (!origin)
      return asked.answer(nullptr, failure{failure_kind::unreachable, origin.error().message});
    asked.to.origin = *origin;
    const bool contact = asked.what == call::purpose::contact;
    if (origin->starts_with("https") && contact && !authority)
      return asked.answer(nullptr, failure{failure_kind::certificate, authority.error().message});
    if (origin->starts_with("https") && !contact && asked.to.pin.empty())
      return asked.answer(nullptr, failure{failure_kind::certificate, "no certificate is pinned"});
    queue.add(++last_ticket, rank_of(asked));
    calls.emplace(last_ticket, std::move(asked));
    start_calls();
  }

  turns::rank rank_of(const call& asked) const {
    using enum turns::rank;
    const auto found = known.find(asked.to.origin);
    if (found != known.end() && asked.what != call::purpose::contact &&
        clock::now() < found->second.followed_until)
      return asked.to.urgent || found->second.was_urgent ? urgent_follow_up : follow_up;
    if (asked.to.urgent)
      return urgent;
    return found != known.end() && found->second.was_dead ? presumed_dead : ordinary;
  }

  void start_calls() {
    while (const auto ticket = stopping ? std::nullopt : queue.next(clock::now()))
      start(*ticket);
    if (stopping || !queue.has_waiting() || std::exchange(ticking, true))
      return;
    engine.after(turns::stall_time, [this] {
      ticking = false;
      queue.release_stalled(clock::now());
      start_calls();
    });
  }

  void start(turns::ticket ticket) {
    auto& asked = calls.at(ticket);
    auto line = std::make_shared<channel>(engine, settings, asked.to.origin, asked.to.pin);
    line->on_first_reply = [this, ticket] { queue.heard(ticket, clock::now()); };
    const auto found = known.find(asked.to.origin);
    const bool same =
        found != known.end() && found->second.pin == std::hash<std::string>{}(asked.to.pin);
    asked.talk = std::make_shared<conversation>(
        std::move(line), asked.to.logins, same ? found->second.habit : login_habit{},
        [this, ticket](std::optional<failure> fault) {
          // From the engine's loop, so that the conversation is not destroyed inside its own call.
          engine.after(0ms, [this, ticket, fault = std::move(fault)] { finish(ticket, fault); });
        });
    asked.begin(*asked.talk);
  }

  void finish(turns::ticket ticket, const std::optional<failure>& fault) {
    const auto ended = std::move(calls.extract(ticket).mapped());
    queue.finished(ticket);
    if (stopping)
      return report_if_quiet();
    remember(ended, fault);
    ended.answer(ended.talk.get(), fault);
    start_calls();
  }

  void remember(const call& ended, const std::optional<failure>& fault) {
    if (known.size() >= max_acquaintances)
      known.clear();
    auto& entry = known[ended.to.origin];
    entry.was_dead = fault && fault->kind == failure_kind::unreachable;
    entry.was_urgent = ended.to.urgent;
    const bool leads_on = !fault && ended.what != call::purpose::other;
    entry.followed_until = leads_on ? clock::now() + follow_up_time : clock::time_point{};
    if (ended.what == call::purpose::contact)
      return;
    entry.pin = std::hash<std::string>{}(ended.to.pin);
    entry.habit = ended.talk->habit();
  }

  void end_all() {
    std::erase_if(calls, [](const auto& entry) { return !entry.second.talk; });
    for (const auto& [ticket, each] : calls)
      each.talk->end();
    draining = true;
    report_if_quiet();
  }

  void report_if_quiet() {
    if (calls.empty() && std::exchange(draining, false))
      quiet.set_value();
  }

  options settings;
  result<std::shared_ptr<const http::authority>> authority;
  turns queue;
  std::unordered_map<turns::ticket, call> calls;
  std::unordered_map<std::string, acquaintance> known;
  turns::ticket last_ticket = 0;
  bool ticking = false;
  bool draining = false;
  std::atomic<bool> stopping = false;
  std::promise<void> quiet;
  /// Last, so that its thread stops first.
  http::engine engine;
};

client::client(options settings) : self_{std::make_unique<implementation>(std::move(settings))} {}

client::~client() {
  const auto quiet = self_->quiet.get_future();
  self_->stopping = true;
  self_->engine.post([self = self_.get()] { self->end_all(); });
  quiet.wait_for(logout_grace);
}

void client::contact(target to, callback<certificate> done) {
  to.logins.clear();
  self_->submit(
      {.what = call::purpose::contact,
       .to = std::move(to),
       .begin =
           [authority = self_->authority.value_or(nullptr)](conversation& talk) {
             talk.line().trust_anyone(authority);
             talk.line().send(
                 {.path = std::string{root_path}, .tentative = true}, "",
                 [alive = talk.shared_from_this()](std::expected<reply, failure> answer) {
                   if (answer && answer->status == 0)
                     return alive->end(
                         failure{failure_kind::bad_reply, "/redfish/v1: " + answer->fault});
                   alive->end(answer ? std::nullopt : std::optional{answer.error()});
                 });
           },
       .answer =
           [done = std::move(done)](const conversation* talk, std::optional<failure> fault) {
             fault ? done(std::unexpected{std::move(*fault)}) : done(talk->line().shown());
           }});
}

void client::walk(target to, callback<observation> done) {
  self_->submit(observing(call::purpose::walk, std::move(to), std::move(done), survey));
}

void client::poll(target to, std::vector<poll_source> sources, callback<observation> done) {
  self_->submit(
      observing(call::purpose::other, std::move(to), std::move(done),
                [sources = std::move(sources)](resources& from) { return glance(from, sources); }));
}

void client::subscribe(target to, std::string event_service, std::string destination,
                       callback<void> done) {
  self_->submit(changing(std::move(to), std::move(done),
                         [service = std::move(event_service), url = std::move(destination)](
                             conversation& talk) { ensure_subscription(talk, service, url); }));
}

void client::set_password(target to, login wanted, callback<void> done) {
  if (std::ranges::find(to.logins, wanted) == to.logins.end())
    to.logins.push_back(wanted);
  self_->submit(changing(
      std::move(to), std::move(done),
      [wanted = std::move(wanted)](conversation& talk) { change_password(talk, wanted); }));
}

void client::read_power(target to, std::string node, callback<power_reading> done) {
  const auto seen = std::make_shared<power_reading>();
  self_->submit(changing(
      std::move(to),
      [seen, done = std::move(done)](const std::expected<void, failure>& read) {
        read ? done(std::move(*seen)) : done(std::unexpected{read.error()});
      },
      [seen, node = std::move(node)](conversation& talk) { look_at_power(talk, node, *seen); }));
}

void client::reset(target to, std::string node, power_signal signal, callback<receipt> done) {
  const auto sent = std::make_shared<std::optional<receipt>>();
  self_->submit(changing(
      std::move(to),
      [sent, done = std::move(done)](const std::expected<void, failure>& ended) {
        if (!*sent)
          return done(std::unexpected{ended.error()});
        if (!ended)
          (*sent)->reason = ended.error().reason;
        done(std::move(**sent));
      },
      [sent, node = std::move(node), signal](conversation& talk) {
        send_reset(talk, node, signal, *sent);
      }));
}

void client::set_next_boot(target to, std::string node, boot_device device, callback<void> done) {
  self_->submit(changing(
      std::move(to), std::move(done),
      [node = std::move(node), device](conversation& talk) { override_boot(talk, node, device); }));
}

}  // namespace muster::redfish
