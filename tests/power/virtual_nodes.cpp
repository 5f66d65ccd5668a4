#include "tests/power/virtual_nodes.hpp"

#include <boost/test/unit_test.hpp>

#include "messages/hardware.hpp"
#include "messages/nodeset.hpp"
#include "storage/queries/power_views.hpp"

namespace muster::test {

using namespace power;
using namespace std::chrono_literals;
using storage::transaction;

virtual_nodes::virtual_nodes()
    : store{storage::store::open(dir.path(), storage::store::access::write).value()},
      writer_{*store} {
  for (int number = 1; number <= 8; ++number)
    replan(location{.xname = xname(number), .name = fmt::format("cn{}", number)});
}

timestamp virtual_nodes::wall() const {
  return std::chrono::sys_days{std::chrono::year{2026} / 3 / 1} +
         duration_cast<std::chrono::microseconds>(now.time_since_epoch());
}

void virtual_nodes::write(transaction& change) {
  if (!change.changes_anything())
    return;
  writer_.begin({wall(), duration_cast<std::chrono::microseconds>(now.time_since_epoch())});
  writer_.add(change);
  BOOST_REQUIRE(writer_.finish());
}

void virtual_nodes::replan(const std::optional<location>& place, const std::string& from) {
  commit([&](transaction& change) {
    if (!from.empty())
      change.erase<location>(from);
    if (place) {
      change.put(place->xname, *place);
      change.put(place->xname, node_record{state::on});
    }
    change.put("plan", revision_record{change.plan()->revision() + 1});
    change.emit("plan.changed", "s0", {});
    return true;
  });
}

void virtual_nodes::settle() {
  commit([&](transaction& change) {
    settle_locks(change, host, wall());
    return true;
  });
}

result<value> virtual_nodes::lock(const std::string& set) {
  return commit([&](auto& change) { return lock_nodes(change, {{{"set", set}}}, host, wall()); });
}

result<value> virtual_nodes::unlock(const std::string& set) {
  return commit([&](auto& change) { return unlock_nodes(change, {{{"set", set}}}, host, wall()); });
}

std::string virtual_nodes::locked() const {
  const auto view = store->latest();
  const lock_table locks{view, host};
  std::vector<std::string> names;
  for (const auto& place : locks.plan().content().locations)
    if (locks.lock_of(place))
      names.push_back(place.name);
  return fold(names);
}

result<stored_operation> virtual_nodes::begin(const std::string& set, power_order order) {
  order.chunk = order.chunk == 0 ? 4 : order.chunk;
  order.grace_ms = order.grace_ms == 0 ? 60'000 : order.grace_ms;
  auto planned = commit([&](transaction& change) {
    auto made = plan_operation(change, {order, set, "alice", wall()}, host);
    if (made)
      begin_operation(change, *made).value();
    return made;
  });
  if (planned) {
    number_ = planned->number;
    restart();
  }
  return planned;
}

void virtual_nodes::cancel() {
  commit([&](auto& change) { return cancel_operation(change, number_, "by alice"); }).value();
  tell(was_cancelled{"by alice"});
}

void virtual_nodes::restart() {
  effects_.clear();
  timeouts_.clear();
  machine_.emplace(load_operation(store->latest(), number_).value(), now);
  tell(time_passed{});
}

void virtual_nodes::tell(const operation_input& input) {
  std::ranges::move(machine_->take(input, now), std::back_inserter(effects_));
}

bool virtual_nodes::step() {
  if (!effects_.empty()) {
    const auto effect = std::move(effects_.front());
    effects_.pop_front();
    std::visit([this](const auto& asked) { perform(asked); }, effect);
    return true;
  }
  if (machine_->has_ended())
    return false;
  now += 50ms;
  if (now.time_since_epoch() > 100h)
    BOOST_FAIL("the operation does not end");
  while (!timeouts_.empty() && timeouts_.begin()->first <= now)
    tell(power_read{timeouts_.extract(timeouts_.begin()).mapped(),
                    std::unexpected{failure{failure_kind::unreachable, "no answer"}}});
  tell(time_passed{});
  return true;
}

void virtual_nodes::run_until(const std::function<bool()>& condition) {
  while (!condition())
    if (!step())
      BOOST_FAIL("the operation has finished first");
}

std::string virtual_nodes::finish() {
  while (step()) {
  }
  const auto view = store->latest();
  const auto shown = describe(load_operation(view, number_).value(), *view.plan(), false);
  BOOST_TEST(shown["finished"].boolean());
  std::map<std::string, std::vector<std::string>> alike;
  for (const auto& one : shown["nodes"].items())
    alike[one["outcome"].text() +
          (one["detail"].is_null() ? "" : " (" + one["detail"].text() + ")")]
        .push_back(one["name"].text());
  std::vector<std::string> lines;
  lines.reserve(alike.size());
  for (const auto& [outcome, names] : alike)
    lines.push_back(fold(names) + " " + outcome);
  return join(lines, "; ");
}

std::vector<value> virtual_nodes::events(std::string_view type) const {
  std::vector<value> found;
  store->latest().events_after(0, [&](std::string_view packed) {
    if (auto event = decode<value>(packed).value(); event["type"].text() == type)
      found.push_back(std::move(event));
    return true;
  });
  return found;
}

void virtual_nodes::perform(const read_power& asked) {
  auto& one = nodes_[asked.node];
  if (one.off_at && now >= *one.off_at) {
    one.shows.power = state::off;
    one.off_at.reset();
  }
  if (one.is_silent)
    timeouts_.emplace(now + 30s, asked.node);
  else
    tell(power_read{asked.node, one.shows});
}

void virtual_nodes::perform(const carry_out& asked) {
  using enum power_signal;
  const auto intent = store->latest().get<power_task>(fmt::format("{}/{}", number_, asked.node));
  BOOST_REQUIRE_MESSAGE(intent && intent->signal == asked.signal, "the intent is durable first");
  auto& one = nodes_[asked.node];
  one.got += fmt::format("{}{}", one.got.empty() ? "" : " ",
                         asked.signal ? name_of(*asked.signal) : name_of(*asked.device));
  const auto signal = one.answers.what == receipt::kind::declined ? std::nullopt : asked.signal;
  if (signal == shut_down && !one.ignores_shutdown)
    one.off_at = now + one.shutdown_time;
  if (signal == force_off)
    one.off_at = now;
  if (signal == on || signal == power_signal::restart) {
    one.shows.power = state::on;
    one.shows.boot_mark += one.shows.boot_mark.empty() ? "" : "+";
    one.started_at = now;
  }
  tell(carried_out{asked.node, one.answers});
}

void virtual_nodes::perform(const store_intents& asked) {
  tell(intents_stored{commit([&](transaction& change) {
    return record_intents(change, number_, asked.tasks, host, wall());
  })});
}

void virtual_nodes::perform(const store_outcomes& asked) {
  tell(commit([&](transaction& change) {
    record_outcomes(change, number_, asked.tasks, wall());
    return outcomes_stored{};
  }));
}

void virtual_nodes::perform(const refresh& asked) {
  refreshed.insert(asked.controllers.begin(), asked.controllers.end());
  tell(power::refreshed{});
}

void virtual_nodes::perform(store_end /*asked*/) {
  commit([&](transaction& change) {
    record_end(change, number_);
    return true;
  });
}

}  // namespace muster::test
