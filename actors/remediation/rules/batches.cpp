#include "actors/remediation/rules/batches.hpp"

#include "messages/event.hpp"
#include "messages/nodeset.hpp"

namespace muster::remediation {
namespace {

using storage::number_key;

/// Jobs and locks were looked at in this very transaction.
std::optional<power_order> order_for(const batch_record& batch, const repair_rules& rules) {
  using enum power_action;
  if (!batch.command.empty() || batch.action == "dump")
    return std::nullopt;
  const auto& name = batch.action;
  return power_order{.action = name == "halt"       ? nmi
                               : name == "shutdown" ? off
                               : name == "reboot"   ? reset
                                                    : cycle,
                     .force = name != "shutdown",
                     .chunk = batch.nodes.size(),
                     .grace_ms = static_cast<std::uint64_t>(rules.grace.count()),
                     .wakes = name == "reboot"};
}

void begin_step(reviewer& queue, const stored_batch& batch, const std::string& node,
                std::uint64_t number) {
  auto& change = queue.change;
  const auto& action = batch.record.action;
  auto request = change.get<repair_request>(number_key(number)).value();
  request.status = request_status::running;
  request.phase = request_phase::acting;
  request.steps.push_back({action, batch.number});
  request.boot_id = change.get<agent_record>(node).value_or(agent_record{}).boot_id;
  change.put(number_key(number), request);
  auto repair = change.get<node_repair>(node).value_or(node_repair{});
  repair.batch = batch.number;
  if (takes_down(action))
    repair.down_since = request.boot_id;
  if (boots(action) && request.is_automatic())
    for (const auto check : split(request.fault, ','))
      repair.attempts[std::string{trim(check)}].push_back(queue.now);
  change.put(node, repair);
}

void end_step(reviewer& queue, const batch_record& batch, std::size_t index,
              const step_result& got) {
  auto& change = queue.change;
  const auto& node = batch.nodes[index];
  const auto key = number_key(batch.requests[index]);
  auto request = change.get<repair_request>(key).value();
  auto repair = change.get<node_repair>(node).value_or(node_repair{});
  const auto agent = change.get<agent_record>(node);
  auto& step = request.steps.back();
  // The step of a dump is ended by the core's arrival.
  if (!step.outcome) {
    step.outcome = got.outcome;
    step.detail = got.detail;
  }
  request.phase = request_phase::queued;
  if (!boots(batch.action)) {
    // A boot during a step is taken for that step's doing.
    request.boot_id = agent ? agent->boot_id : "";
    // No NMI has reached it, so it need not boot to return to service.
    if (batch.action == "halt" && batch.command.empty() && got.outcome == step_outcome::failed &&
        agent && agent->presence == state::ready)
      repair.down_since.reset();
  } else if (agent && (got.outcome == step_outcome::done || got.outcome == step_outcome::unknown)) {
    request.phase = request_phase::booting;
  } else if (got.outcome == step_outcome::done) {
    repair.down_since.reset();
  }
  repair.batch = 0;
  change.put(key, request);
  repair == node_repair{} ? change.erase<node_repair>(node) : change.put(node, repair);
}

step_result result_of(const power_task& task) {
  using enum power_outcome;
  if (task.outcome == done || task.outcome == unchanged)
    return {step_outcome::done, task.detail};
  return {task.outcome == unconfirmed ? step_outcome::unknown : step_outcome::failed, task.detail};
}

std::optional<batch_result> look_at_power(const storage::snapshot& view, const batch_record& batch,
                                          bool is_overdue) {
  const auto head = view.get<power_operation>(std::to_string(batch.operation));
  if (head && !head->finished && !is_overdue)
    return std::nullopt;
  const auto operation =
      storage::load_operation(view, batch.operation).value_or(storage::stored_operation{});
  batch_result found{{step_outcome::timed_out, "its controller has not done it in time"}};
  for (const auto& [node, why] : operation.schedule.refused)
    found.nodes[node] = {step_outcome::failed, why};
  for (const auto& [node, task] : operation.tasks)
    if (task.outcome)
      found.nodes[node] = result_of(task);
  return found;
}

}  // namespace

result<stored_batch> begin_batch(reviewer& queue, const batch_plan& plan) {
  auto& change = queue.change;
  const auto& rule = queue.rules.actions.at(plan.action);
  stored_batch batch{.record = {.action = plan.action,
                                .partition = plan.partition,
                                .command = rule.command,
                                .started = queue.now,
                                .timeout_ms = static_cast<std::uint64_t>(rule.timeout.count())}};
  auto& record = batch.record;
  for (const auto& node : plan.nodes) {
    const auto stands = queue.review(node);
    if (stands.what != standing::kind::ready || stands.action != plan.action ||
        stands.partition != plan.partition)
      continue;
    record.nodes.push_back(node);
    record.requests.push_back(stands.request);
  }
  if (record.nodes.empty())
    return batch;
  batch.number = storage::next_number(change, batch_record::table);
  const auto nodes = fold(record.nodes);
  queue.follow(record.requests.front());
  change.emit("batch.started", "s0",
              value::object{{"batch", batch.number},
                            {"action", plan.action},
                            {"partition", plan.partition},
                            {"nodes", nodes}},
              record.nodes);
  change.lead();
  if (const auto order = order_for(record, queue.rules)) {
    const auto begun =
        queue.rules.begin_power(change, {*order, nodes, std::string{by_the_hub}, queue.now});
    if (!begun)
      return pass(begun);
    record.operation = begun->number;
  }
  for (std::size_t index = 0; index < record.nodes.size(); ++index)
    begin_step(queue, batch, record.nodes[index], record.requests[index]);
  change.put(number_key(batch.number), record);
  return batch;
}

void end_batch(reviewer& queue, std::uint64_t number, const batch_result& outcome) {
  auto& change = queue.change;
  auto batch = change.get<batch_record>(number_key(number)).value();
  if (batch.ended)
    return;
  std::map<std::string_view, std::vector<std::string>> by_outcome;
  for (std::size_t index = 0; index < batch.nodes.size(); ++index) {
    const auto own = outcome.nodes.find(batch.nodes[index]);
    const auto& got = own == outcome.nodes.end() ? outcome.usual : own->second;
    end_step(queue, batch, index, got);
    by_outcome[name_of(got.outcome)].push_back(batch.nodes[index]);
  }
  value data = value::object{{"batch", number}, {"action", batch.action}};
  for (const auto& [name, nodes] : by_outcome)
    data.set(name, fold(nodes));
  if (outcome.status)
    data.set("status", *outcome.status);
  change.follow({change.unchecked().find(batch_record::table, number_key(number)).version});
  change.emit("batch.finished", "s0", data, batch.nodes);
  batch.ended = queue.now;
  batch.status = outcome.status;
  batch.output = outcome.output;
  change.put(number_key(number), batch);
  if (batch.operation != 0)
    queue.rules.cancel_power(change, batch.operation, "its batch is over");
}

std::optional<batch_result> look_at(const storage::snapshot& view, const stored_batch& batch,
                                    bool is_overdue) {
  const auto& record = batch.record;
  if (record.operation != 0)
    return look_at_power(view, record, is_overdue);
  batch_result found{{step_outcome::timed_out, "no core has arrived in time"}};
  for (std::size_t index = 0; index < record.nodes.size(); ++index) {
    const auto request = view.get<repair_request>(number_key(record.requests[index])).value();
    const auto agent = view.get<agent_record>(record.nodes[index]);
    if (const auto& step = request.steps.back(); step.outcome)
      found.nodes[request.node] = {*step.outcome, step.detail};
    else if (!request.is_open())
      found.nodes[request.node] = {step_outcome::skipped, "the request was cancelled"};
    else if (agent && !request.boot_id.empty() && agent->boot_id != request.boot_id)
      found.nodes[request.node] = {step_outcome::failed, "the node has booted, and sent no core"};
  }
  return is_overdue || found.nodes.size() == record.nodes.size() ? std::optional{std::move(found)}
                                                                 : std::nullopt;
}

}  // namespace muster::remediation
