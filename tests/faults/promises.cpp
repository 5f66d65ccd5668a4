#include "tests/faults/promises.hpp"

#include "messages/hardware.hpp"
#include "storage/node_health.hpp"

namespace muster::faults {
namespace {

std::multiset<std::string> serials_of(const std::vector<part>& parts) {
  std::multiset<std::string> serials;
  for (const auto& one : parts)
    serials.insert(one.serial);
  return serials;
}

}  // namespace

void promises::after_commit(const changes& news) const {
  const auto view = journal_.latest();
  const auto touches = [&](std::string_view table) {
    return std::ranges::count(news, table, &storage::record_change::table) > 0;
  };
  if (touches(health_record::table))
    for (const int node : holds)
      require(view.get<health_record>(xname_of(node))
                      .value_or(health_record{})
                      .hold_of(operator_name) != nullptr,
              "a person's hold on n{} has gone", node);
  if (!touches(repair_request::table))
    return;
  std::set<std::string> in_repair;
  view.each<node_queue>([&](std::string_view node, const node_queue& queue) {
    for (const auto number : queue.requests)
      if (const auto request = view.get<repair_request>(storage::number_key(number)).value();
          request.is_automatic() && !request.plan.empty())
        in_repair.emplace(node);
  });
  require(in_repair.size() <= repair_budget, "the hub repairs {} nodes, on a budget of {}",
          in_repair.size(), repair_budget);
}

void promises::before_signal(std::uint64_t operation, int node, power_signal signal) {
  const auto view = journal_.latest();
  const auto key = storage::task_key(operation, xname_of(node));
  require(view.get<power_task>(key).value_or(power_task{}).signal == signal,
          "n{} gets {} with no stored intent", node, name_of(signal));
  // A signal whose intent was stored before the lock is on its way already.
  require(!locks.contains(node) || view.find(power_task::table, key).version < locks[node],
          "n{} gets {} while it is locked", node, name_of(signal));
  require(signals_.emplace(operation, node, signal).second, "n{} gets {} twice in operation {}",
          node, name_of(signal), operation);
  if (signal != power_signal::restart && signal != power_signal::on)
    return;
  view.each<batch_record>([&](auto, const batch_record& batch) {
    if (batch.operation != operation)
      return;
    const auto place = std::ranges::find(batch.nodes, xname_of(node)) - batch.nodes.begin();
    const auto number = batch.requests.at(place);
    const auto request = view.get<repair_request>(storage::number_key(number)).value();
    require(++boots_by_request_[number] <= std::ranges::count_if(request.plan, boots),
            "n{} is booted twice for request {}", node, number);
  });
}

void promises::before_command(std::uint64_t batch) {
  require(commands_.insert(batch).second, "the command of batch {} runs twice", batch);
}

std::string promises::unrest_of(const storage::snapshot& view, int number) const {
  const auto& real = room_.node(number);
  const auto xname = xname_of(number);
  const auto health = view.get<health_record>(xname).value_or(health_record{});
  if (real.phase != paper_node::life::running)
    return "is down";
  if (const auto shown = storage::state_of(view, xname); shown != state::ready)
    return fmt::format("runs, and is shown as {}", name_of(shown));
  if (const auto agent = view.get<agent_record>(xname).value_or(agent_record{});
      agent.boot_id != std::to_string(real.boots) || agent.unchecked)
    return "has a boot that is not known or not checked";
  if (serials_of(view.get<inventory>(xname).value_or(inventory{}).parts) != serials_of(real.parts))
    return "has other parts than the store shows";
  if (!real.scratch.empty())
    return "still has scratch of job " + real.scratch.begin()->job;
  if (!real.hooks.empty())
    return "has a hook with no answer";
  // Only admindown waits for a person.
  for (const auto& hold : health.holds)
    if (hold.health != health_state::admindown)
      return fmt::format("is {} for {}: {}", name_of(hold.health), hold.owner, hold.reason);
  if (health.holds.empty() && std::ranges::any_of(real.failures, [](const check_result& failed) {
        return failed.action != check_action::log;
      }))
    return "is sick, and in service";
  return "";
}

std::string promises::unrest() const {
  const auto view = journal_.latest();
  if (!storage::ledger_in(view).open.empty())
    return "a power operation is open";
  for (const auto table : {power_claim::table, node_queue::table, node_jobs::table,
                           scratch_record::table, scratch_debt::table}) {
    std::string left;
    view.scan(table, "", [&](const storage::stored_version& found) {
      left = fmt::format("the record {} {} is left", table, found.key);
      return false;
    });
    if (!left.empty())
      return left;
  }
  for (int number = 1; number <= node_count; ++number)
    if (const auto trouble = unrest_of(view, number); !trouble.empty())
      return fmt::format("n{} {}", number, trouble);
  return "";
}

}  // namespace muster::faults
