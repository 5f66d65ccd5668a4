#include "tests/health/virtual_cluster.hpp"

#include <boost/test/unit_test.hpp>

#include "messages/hardware.hpp"
#include "messages/nodeset.hpp"
#include "messages/xname.hpp"
#include "storage/repair_queue.hpp"
#include "storage/selection.hpp"

namespace muster::test {

using namespace health;
using namespace std::chrono_literals;
using storage::transaction;

check_result failure_of(const std::string& check, check_action action, std::uint32_t retry) {
  return {"file:" + check, check, check_verdict::failed, action, "", "", "bad", false, retry};
}

virtual_cluster::virtual_cluster(int nodes)
    : store{storage::store::open(dir.path(), storage::store::access::write).value()},
      writer_{*store} {
  change([&](transaction& decided) {
    for (int number = 1; number <= nodes; ++number) {
      decided.put(xname(number),
                  location{.xname = xname(number), .name = fmt::format("n{}", number)});
      decided.put(xname(number), node_record{state::on});
      decided.put(xname(number), identity_record{fmt::format("key{}", number), 1});
      agent(number) = {.is_running = true, .boot_id = "first"};
    }
    decided.put("plan", revision_record{1});
    decided.emit("plan.changed", "s0", {});
    return true;
  });
  virtual_cluster::restart();
}

timestamp virtual_cluster::wall() const {
  return std::chrono::sys_days{std::chrono::year{2026} / 3 / 1} +
         duration_cast<std::chrono::microseconds>(now.time_since_epoch());
}

void virtual_cluster::write(transaction& decided) {
  if (!decided.changes_anything())
    return;
  writer_.begin({wall(), duration_cast<std::chrono::microseconds>(now.time_since_epoch())});
  writer_.add(decided);
  const auto changes = writer_.finish().value();
  ++syncs;
  tell(facts_among(changes));
  on_changes(changes);
}

void virtual_cluster::tell(health_input input) {
  post([this, input = std::move(input)] { hub_->handle(input, now, wall()); });
}

void virtual_cluster::arrive(const std::string& node, link_arrival::kind what,
                             agent_message message) {
  const auto peer = fmt::format("{} {} {}", node, agents_[node].boot_id, restarts_);
  tell(std::make_shared<std::vector<link_arrival>>(
      1, link_arrival{what, node, peer, std::move(message)}));
}

void virtual_cluster::say(int number, agent_message message) {
  arrive(xname(number), link_arrival::kind::message, std::move(message));
  settle();
}

void virtual_cluster::boot(int number) {
  agent(number).is_running = true;
  agent(number).boot_id += "+";
  arrive(xname(number), link_arrival::kind::connected);
}

void virtual_cluster::send(const std::string& node, const std::string& /*peer*/,
                           const hub_message& message) {
  auto& one = agents_[node];
  if (!one.is_running)
    return;
  if (message.introduce)
    arrive(node, link_arrival::kind::message, {.hello = agent_hello{node, one.boot_id}});
  if (message.hook)
    one.replies.push_back(*message.hook);
  if (!message.check)
    return;
  one.orders.push_back(*message.check);
  auto found = one.failures;
  std::erase_if(found, [&only = message.check->request.only](const check_result& result) {
    return !only.empty() && std::ranges::count(only, result.id) == 0;
  });
  if (!one.hangs)
    arrive(node, link_arrival::kind::message, {.checked = report_of(message.check->number, found)});
}

void virtual_cluster::commit(std::string by, decision decide, continuation then) {
  post([=, this] {
    transaction decided{store->latest(), by};
    auto outcome = decide(decided);
    if (disk_is_full && decided.changes_anything())
      outcome = muster::fail(error_kind::unavailable, "the disk is full");
    if (outcome)
      write(decided);
    tell(resumption{[=] { then(outcome); }});
  });
}

void virtual_cluster::tell_job(job_news news, continuation then) {
  const auto decide = [news](transaction& decided) {
    record_job(decided, {news});
    return result<>{};
  };
  commit("muster", decide, std::move(then));
}

void virtual_cluster::await_scheduler(continuation then) {
  if (scheduler_is_slow)
    awaiting.push_back(std::move(then));
  else
    tell(resumption{[then] { then({}); }});
}

void virtual_cluster::configure(const health_policy& policy) {
  config_ = {config_.revision + 1, {{"file", "text"}}, policy};
  tell(config_);
  settle();
}

void virtual_cluster::restart(instant::duration downtime) {
  tasks_.clear();
  now += downtime;
  ++restarts_;
  hub_.emplace(static_cast<surroundings&>(*this), options);
  tell(config_);
  tell(facts_changed{nodes_to_watch(store->latest())});
  for (const auto& [node, one] : agents_)
    if (one.is_running)
      arrive(node, link_arrival::kind::connected);
  settle();
}

void virtual_cluster::settle() {
  while (!tasks_.empty()) {
    const auto task = std::move(tasks_.front());
    tasks_.pop_front();
    task();
  }
}

void virtual_cluster::pass(instant::duration time) {
  for (const auto end = now + time; now < end;) {
    now += hub_clock::longest_step;
    tell(tick{});
    on_tick();
    if (now >= next_beat_) {
      next_beat_ = now + options.heartbeat;
      for (const auto& [node, one] : agents_)
        if (one.is_running)
          arrive(node, link_arrival::kind::message, {.heartbeat = one.boot_id});
    }
    settle();
  }
}

void virtual_cluster::for_each(const std::string& set, const std::function<void(int)>& act) const {
  nodeset::parse(set)->for_each(
      [&](std::string_view name) { act(std::stoi(std::string{name.substr(1)})); });
}

void virtual_cluster::fail(const std::string& set, const check_result& failure) {
  for_each(set, [&](int number) { agent(number).failures.push_back(failure); });
}

std::vector<node_outcome> virtual_cluster::run(const std::string& set, const std::string& job) {
  std::optional<std::vector<node_outcome>> outcomes;
  round_order order{
      .done = [&](const auto& got) { outcomes = got.value_or(std::vector<node_outcome>{}); }};
  for_each(set, [&](int number) { order.nodes.push_back(xname(number)); });
  if (!job.empty())
    order.job = {job};
  tell(order);
  const auto deadline = now + 1h;
  for (settle(); !outcomes; pass(hub_clock::longest_step))
    BOOST_REQUIRE((now < deadline));
  return *outcomes;
}

std::string virtual_cluster::grouped(
    const std::function<std::string(const std::string&)>& text_of) const {
  std::map<std::string, std::vector<std::string>> names;
  const auto plan = store->latest().plan();
  for (const auto& place : plan->content().locations)
    if (const auto text = text_of(place.xname); !text.empty())
      names[text].push_back(place.name);
  std::vector<std::pair<std::string, std::string>> groups;
  groups.reserve(names.size());
  for (const auto& [text, alike] : names)
    groups.emplace_back(alike.front(), fold(alike) + " " + text);
  std::ranges::sort(groups, natural_less,
                    [](auto& group) -> const std::string& { return group.first; });
  std::string all;
  for (const auto& [first, text] : groups)
    all += (all.empty() ? "" : "; ") + text;
  return all;
}

std::string virtual_cluster::healths() const {
  return grouped([view = std::make_shared<storage::snapshot>(store->latest())](auto& node) {
    return std::string{name_of(view->get<health_record>(node).value_or(health_record{}).health())};
  });
}

std::string virtual_cluster::states() const {
  return grouped(
      [&](auto& node) { return std::string{name_of(storage::state_of(store->latest(), node))}; });
}

std::string virtual_cluster::queue() const {
  const auto view = store->latest();
  return grouped([&](const std::string& node) {
    std::vector<std::string> requests;
    for (const auto number : view.get<node_queue>(node).value_or(node_queue{}).requests)
      requests.push_back(join(view.get<repair_request>(storage::number_key(number))->actions, ","));
    return join(requests, " then ");
  });
}

health_record virtual_cluster::record(int number) const {
  return store->latest().get<health_record>(xname(number)).value_or(health_record{});
}

std::size_t virtual_cluster::count_events(std::string_view type) const {
  std::size_t count = 0;
  store->latest().events_after(0, [&](std::string_view packed) {
    count += decode<value>(packed).value()["type"] == type ? 1 : 0;
    return true;
  });
  return count;
}

}  // namespace muster::test
