#include "actors/cray/keeper.hpp"

#include <algorithm>
#include <utility>

#include "actors/cray/rules/locks.hpp"
#include "actors/support/pause.hpp"
#include "messages/event.hpp"
#include "runtime/http/fetch.hpp"

namespace muster::cray {
namespace {

using namespace std::chrono_literals;

constexpr auto gathering_time = 20ms;
constexpr auto pause_after_failure = 2s;
constexpr std::size_t kept_connections = 8;

}  // namespace

void keeper::agenda::add(agenda more) {
  subscriptions |= more.subscriptions;
  reservations |= more.reservations;
  candidates.merge(more.candidates);
  std::ranges::move(more.walked, std::back_inserter(walked));
  std::ranges::move(more.read, std::back_inserter(read));
}

void keeper::start() {
  hub_.journal.listen(std::bind_front(&keeper::hear, this));
  const auto found = storage::guarded([this] {
    hub_.store.latest().each<endpoint_record>([this](std::string_view xname, const auto& one) {
      if (one.adopts || one.is_pending())
        note([&](agenda& due) { due.candidates.emplace(xname); });
    });
    return result<>{};
  });
  if (!found)
    log::warn("discoveries are not resumed: {}", found.error().message);
  note([](agenda& due) { due.subscriptions = due.reservations = true; });
  thread_ = std::jthread{std::bind_front(&keeper::run, this)};
}

void keeper::stop() {
  is_stopping_ = true;
  thread_ = {};
  readers_.stop();
  engine_.reset();
  couriers_.stop();
}

void keeper::note(const std::function<void(agenda&)>& add) {
  const std::scoped_lock lock{mutex_};
  add(due_);
  if (!due_.empty())
    wake_.notify_one();
}

void keeper::hear(const std::vector<storage::record_change>& changes) {
  couriers_.wake();
  note([&](agenda& due) {
    for (const auto& [table, key, version] : changes) {
      due.subscriptions |= table == subscription_record::table;
      due.reservations |= table == reservation_record::table;
      if (table == endpoint_record::table || table == controller_record::table)
        due.candidates.insert(key);
    }
  });
}

void keeper::run(const std::stop_token& stop) {
  agenda due;
  for (std::chrono::milliseconds rest = 0ms; pause(stop, rest);) {
    {
      // What has failed, as on a full disk, must not keep new work waiting.
      std::unique_lock lock{mutex_};
      const auto has_work = [&] { return !due.empty() || !due_.empty(); };
      next_expiry_ ? wake_.wait_for(lock, stop, 1s, has_work) : wake_.wait(lock, stop, has_work);
      due.add(std::exchange(due_, {}));
    }
    due.reservations |= next_expiry_ && *next_expiry_ <= storage::wall_clock();
    const auto done =
        stop.stop_requested() ? result<>{} : storage::guarded([&] { return work(due); });
    if (!done && rest != pause_after_failure)
      log::warn("discoveries and reservations wait: {}", done.error().message);
    rest = done ? gathering_time : pause_after_failure;
  }
}

/// Takes out of `due` what it has done.
result<> keeper::work(agenda& due) {
  if (due.subscriptions)
    couriers_.align();
  due.subscriptions = false;
  if (due.reservations) {
    const auto next = hub_.journal.update_and_wait<std::optional<timestamp>>(
        std::string{by_the_hub},
        [](transaction& change) { return expire_reservations(change, storage::wall_clock()); });
    if (!next)
      return pass(next);
    next_expiry_ = *next;
    due.reservations = false;
  }
  begin_discoveries(due.candidates);
  due.candidates.clear();
  const auto adopted = due.walked.empty() ? result<>{} : adopt(due.walked);
  return adopted && !due.read.empty() ? finish(due.read) : adopted;
}

void keeper::begin_discoveries(const std::set<std::string>& candidates) {
  const auto view = hub_.store.latest();
  const auto revision = view.get<revision_record>("plan").value_or(revision_record{}).number;
  for (const auto& controller : candidates) {
    if (!is_discovery_due(view, controller) || !discovering_.insert(controller).second)
      continue;
    const discovery one{controller, view.get<endpoint_record>(controller)->asked};
    around_.lent.rescan(controller, revision,
                        [this, one] { note([&](agenda& due) { due.walked.push_back(one); }); });
  }
}

result<> keeper::adopt(std::vector<discovery>& walked) {
  const auto view = hub_.store.latest();
  texts answering;
  for (auto& one : walked) {
    const auto seen = view.get<controller_record>(one.controller).value_or(controller_record{});
    one.has_answered = seen.status == reach::reachable;
    if (one.has_answered)
      answering.push_back(one.controller);
  }
  const auto revision = hub_.journal.update_and_wait<std::uint64_t>(
      std::string{by_the_hub},
      [&](transaction& change) { return adopt_nodes(change, around_, answering); });
  if (!revision && revision.error().kind == error_kind::unavailable)
    return pass(revision);
  if (!revision)
    log::warn("discovered nodes cannot enter the plan: {}", revision.error().message);
  for (const auto& one : std::exchange(walked, {})) {
    const auto seen = view.get<controller_record>(one.controller).value_or(controller_record{});
    if (!one.has_answered)
      note([&](agenda& due) { due.read.push_back(one); });
    else if (seen.unplanned.empty())
      read_later(one);
    else
      around_.lent.rescan(one.controller, revision.value_or(0), [this, one] { read_later(one); });
  }
  return {};
}

void keeper::read_later(const discovery& one) {
  hub_.find_access(one.controller, [this, one](result<controller_access> access) {
    readers_.post([this, one = one, access = std::move(access)]() mutable {
      if (access && !is_ipmi(access->origin))
        one.tree = read_tree(std::bind_front(&keeper::get, this, std::cref(*access)));
      note([&](agenda& due) { due.read.push_back(std::move(one)); });
    });
  });
}

/// Under the key and the login with which the controller has just been walked.
value keeper::get(const controller_access& access, const std::string& path) {
  if (is_stopping_)
    return {};
  std::call_once(has_engine_,
                 [this] { engine_ = std::make_unique<http::engine>(kept_connections); });
  using std::chrono::ceil;
  using std::chrono::milliseconds;
  http::outgoing request{.url = access.origin + path,
                         .headers = {"Accept: application/json"},
                         .pin = access.pin,
                         .connect_timeout = ceil<milliseconds>(hub_.config.connect_timeout),
                         .timeout = ceil<milliseconds>(hub_.config.request_timeout)};
  if (!access.logins.empty())
    request.headers.push_back(
        "Authorization: " +
        http::basic_authorization(access.logins[0].user, access.logins[0].password));
  const auto promised = std::make_shared<std::promise<http::outcome>>();
  engine_->post([&, promised] {
    engine_->send(std::move(request),
                  [promised](http::outcome got) { promised->set_value(std::move(got)); });
  });
  const auto got = promised->get_future().get();
  return got && got->reply.status == 200 ? parse_json(got->reply.body).value_or(value{}) : value{};
}

result<> keeper::finish(std::vector<discovery>& read) {
  auto stored =
      hub_.journal.update_and_wait<void>(std::string{by_the_hub}, [&](transaction& change) {
        for (const auto& one : read) {
          change.follow({});
          finish_discovery(change, one, storage::wall_clock());
        }
        return result<>{};
      });
  if (!stored)
    return stored;
  for (const auto& one : std::exchange(read, {}))
    discovering_.erase(one.controller);
  return {};
}

}  // namespace muster::cray
