#include "tests/remediation/virtual_queue.hpp"

#include "actors/power/rules/operations.hpp"
#include "actors/remediation/rules/dumps.hpp"
#include "actors/remediation/rules/orders.hpp"
#include "config/action_file.hpp"
#include "messages/nodeset.hpp"

namespace muster::test {

using namespace remediation;
using namespace std::chrono_literals;
using storage::transaction;

namespace {

int number_of(const std::string& xname) {
  return std::stoi(xname.substr(xname.find('s') + 1));
}

}  // namespace

virtual_queue::virtual_queue(int nodes, const std::string& action_file) : virtual_cluster{nodes} {
  rules = {.actions = read_actions(action_file, "dumpd.conf").value(),
           .own_host = [] { return storage::own_host{}; },
           .begin_power =
               [](transaction& decided, const power_operation& head) {
                 auto planned = power::plan_operation(decided, head, {});
                 power::begin_operation(decided, *planned).value();
                 return planned;
               },
           .cancel_power =
               [](auto& decided, auto number, auto& why) {
                 std::ignore = power::cancel_operation(decided, number, why);
               }};
  virtual_queue::restart();
}

void virtual_queue::restart(instant::duration downtime) {
  children_.clear();
  queue_.emplace(static_cast<remediation::surroundings&>(*this), rules);
  virtual_cluster::restart(downtime);
}

void virtual_queue::tell(repair_input input) {
  post([this, input = std::move(input)] { queue_->handle(input, now, wall()); });
}

void virtual_queue::on_changes(const std::vector<storage::record_change>& changes) {
  if (queue_)
    tell(news_among(changes));
}

void virtual_queue::commit_pass(std::function<result<>(transaction&)> decide,
                                std::function<void(const result<>&)> then) {
  post([=, this] {
    const auto before = syncs;
    const auto outcome = change(decide, "muster");
    if (syncs > before && ++commits == crash_after)
      restart();
    else
      tell(resumption{[=] { then(outcome); }});
  });
}

void virtual_queue::start_child(stored_batch batch) {
  const auto& action = batch.record.action;
  if (!batch.record.command.empty()) {
    ++runs[batch.number];
    for (const auto& node : batch.record.nodes)
      if (!results.contains(action))
        affect(action, node);
  }
  children_[batch.number] = {batch, now};
}

void virtual_queue::affect(const std::string& action, const std::string& node) {
  const int number = number_of(node);
  if (takes_down(action))
    agent(number).is_running = false;
  if (!boots(action))
    return;
  ++resets[number];
  if (!dead.contains(number))
    boots_.emplace(now + 30s, number);
}

void virtual_queue::carry_out_power() {
  for (const auto number : storage::ledger_in(store->latest()).open) {
    const auto operation = storage::load_operation(store->latest(), number).value();
    storage::task_map ended;
    for (const auto& chunk : operation.schedule.chunks) {
      for (const auto& node : chunk) {
        const bool refuses = refusing.contains(number_of(node));
        ended[node] = {.outcome = refuses ? power_outcome::failed : power_outcome::done,
                       .detail = refuses ? "no way" : ""};
        const auto action = operation.head.order.action;
        if (!refuses)
          affect(action == power_action::nmi || action == power_action::off ? "halt" : "reboot",
                 node);
      }
    }
    change([&](transaction& decided) {
      power::record_outcomes(decided, number, ended, wall());
      power::record_end(decided, number);
      return true;
    });
  }
}

void virtual_queue::on_tick() {
  carry_out_power();
  while (!boots_.empty() && boots_.begin()->first <= now) {
    const int number = boots_.extract(boots_.begin()).mapped();
    if (!incurable.contains(number))
      agent(number).failures.clear();
    boot(number);
  }
  std::erase_if(children_, [this](const auto& child) {
    const auto& [batch, began] = child.second;
    const auto& record = batch.record;
    if (now < began + (times.contains(record.action) ? times[record.action] : 2s))
      return false;
    if (record.action == "dump" && record.command.empty() && !results.contains("dump"))
      change([&](auto& decided) {
        return record_dump(decided, record.nodes[0], record.requests[0],
                           dump_record{record.nodes[0], 0, "", "", 1000, wall()});
      });
    const auto outcome = record.command.empty()
                             ? look_at(store->latest(), batch,
                                       now > began + std::chrono::milliseconds{record.timeout_ms})
                             : batch_result{results.contains(record.action) ? results[record.action]
                                                                            : step_result{}};
    if (outcome)
      tell(batch_ended{batch.number, *outcome});
    return outcome.has_value();
  });
  tell(tick{});
}

result<value> virtual_queue::request(const std::string& actions, const std::string& set,
                                     text_map more) {
  more.insert({{"actions", actions}, {"set", set}});
  auto filed = change(
      [&](auto& decided) { return request_actions(decided, {more, "", "alice"}, rules, wall()); });
  settle();
  return filed;
}

void virtual_queue::finish(instant::duration most) {
  const auto deadline = now + most;
  do {
    pass(5s);
  } while (!queue().empty() && now < deadline);
}

std::vector<std::string> virtual_queue::batches() const {
  std::vector<std::string> lines;
  store->latest().each<batch_record>([&](auto, const batch_record& batch) {
    std::vector<std::string> names;
    names.reserve(batch.nodes.size());
    for (const auto& node : batch.nodes)
      names.push_back(fmt::format("n{}", number_of(node)));
    lines.insert(lines.begin(), batch.action + " " + fold(names));
  });
  return lines;
}

std::string virtual_queue::outcomes() const {
  std::map<std::string, std::string> latest;
  store->latest().each<repair_request>([&](auto, const repair_request& one) {
    latest.emplace(one.node, std::string{name_of(one.status)} +
                                 (one.reason.empty() ? "" : " (" + one.reason + ")"));
  });
  return grouped([&](const std::string& node) { return latest[node]; });
}

}  // namespace muster::test
