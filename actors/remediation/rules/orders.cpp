#include "actors/remediation/rules/orders.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "actors/remediation/rules/lanes.hpp"
#include "messages/agent_link.hpp"
#include "messages/nodeset.hpp"
#include "messages/restoration.hpp"
#include "storage/node_health.hpp"
#include "storage/selection.hpp"

namespace muster::remediation {
namespace {

using storage::number_key;
using storage::transaction;

constexpr std::size_t max_partition_bytes = 64;
constexpr std::chrono::minutes assumed_batch_time{1};
constexpr std::size_t max_requests_of_a_node = 32;

result<repair_request> request_in(const api_call& call, const repair_rules& rules, timestamp now) {
  repair_request request{
      .job = call["job"], .requester = call.who, .partition = call["partition"], .filed = now};
  for (const auto action : split(call["actions"], ','))
    request.actions.push_back(to_lower(trim(action)));
  if (const auto steps = steps_of(rules.actions, request.actions); !steps)
    return pass(steps);
  if (const auto reason = call.reason(); !reason)
    return pass(reason);
  if (!request.job.empty() && !is_job_id(request.job))
    return fail("'{}' is not the id of a job", printable(request.job));
  if (request.partition.size() > max_partition_bytes ||
      printable(request.partition) != request.partition)
    return fail("a partition is one line of up to {} bytes", max_partition_bytes);
  return request;
}

/// Runs the queue forward in a transaction that is then thrown away.
value foresee(transaction& trial, const std::vector<std::string>& nodes, repair_rules rules,
              timestamp now) {
  rules.begin_power = [](auto&, const auto&) { return storage::stored_operation{}; };
  reviewer queue{trial, rules, now};
  lanes ready{rules.actions};
  instant time;
  const auto look = [&](const std::vector<std::string>& some) {
    std::vector<standing> standings;
    for (const auto& node : some) {
      auto stands = queue.review(node, true);
      if (stands.what == standing::kind::booting) {
        const auto agent = trial.get<agent_record>(node).value_or(agent_record{});
        trial.put(node, agent_record{state::ready,
                                     fmt::format("after {}{}", stands.request, agent.boot_id)});
        trial.erase<health_record>(node);
        stands = queue.review(node, true);
      }
      standings.push_back(std::move(stands));
    }
    std::ranges::sort(standings, {}, &standing::request);
    for (const auto& stands : standings)
      if (stands.what == standing::kind::ready)
        ready.add(stands, time);
  };
  look(nodes);
  value batches = value::array{};
  for (std::deque<std::pair<stored_batch, instant>> running;;) {
    for (const auto& plan : ready.take_due(time)) {
      const auto& batch =
          running.emplace_back(begin_batch(queue, plan).value(), time + assumed_batch_time).first;
      std::vector<const location*> places;
      places.reserve(batch.record.nodes.size());
      for (const auto& node : batch.record.nodes)
        places.push_back(trial.plan()->at(node));
      batches.push(value::object{
          {"action", plan.action},
          {"partition", plan.partition},
          {"nodes", storage::fold_labels(places)},
          {"count", places.size()},
          {"command", batch.record.command.empty() ? value{} : batch.record.command}});
    }
    const auto ripe = ready.next_ripe(time);
    if (running.empty() && !ripe)
      return batches;
    time = std::min(ripe.value_or(instant::max()),
                    running.empty() ? instant::max() : running.front().second);
    for (; !running.empty() && running.front().second <= time; running.pop_front()) {
      const auto& [number, record] = running.front().first;
      end_batch(queue, number, {});
      ready.end_turn(record.action);
      look(record.nodes);
    }
  }
}

result<value> file_all(transaction& change, const storage::selection& chosen,
                       repair_request request, const repair_rules& rules,
                       const std::string& reason) {
  const auto host = rules.own_host();
  const storage::lock_table locks{change.unchecked(), host};
  value rows = value::array{};
  for (const auto* node : chosen.places) {
    if (change.get<node_queue>(node->xname).value_or(node_queue{}).requests.size() >=
        max_requests_of_a_node)
      return fail(error_kind::conflict, "{} has {} requests already", node->xname,
                  max_requests_of_a_node);
    request.node = node->xname;
    const auto [number, joined] = storage::file_request(change, request, reason);
    const auto obstacle = storage::obstacle_to(
        request, locks.barrier_to(*node), change.get<node_jobs>(node->xname).value_or(node_jobs{}),
        {}, change.has<power_claim>(node->xname));
    rows.push(value::object{{"id", number},
                            {"node", chosen.plan->label_of(node->xname)},
                            {"xname", node->xname},
                            {"result", joined ? "joined" : "queued"},
                            {"waits_for", obstacle.empty() ? value{} : obstacle}});
  }
  return rows;
}

}  // namespace

result<value> request_actions(transaction& change, const api_call& call, const repair_rules& rules,
                              timestamp now) {
  const auto request = request_in(call, rules, now);
  change.plan();
  const auto chosen =
      request ? storage::select_nodes(change.unchecked(), call["set"]) : pass(request);
  if (!chosen)
    return pass(chosen);
  const auto& view = change.unchecked();
  transaction trial{view.earlier(view.seq()), call.who};
  auto rows =
      file_all(call.is_true("dry_run") ? trial : change, *chosen, *request, rules, call["reason"]);
  if (!rows)
    return rows;
  value reply = value::object{{"requests", std::move(*rows)},
                              {"paused", change.has<pause_record>(pause_record::key)}};
  if (!call.is_true("dry_run"))
    return reply;
  std::set<std::string> nodes;
  for (const auto* node : chosen->places)
    nodes.insert(node->xname);
  view.each<node_queue>([&](std::string_view node, const auto&) { nodes.emplace(node); });
  trial.erase<pause_record>(pause_record::key);
  return std::move(reply.set("batches", foresee(trial, {nodes.begin(), nodes.end()}, rules, now)));
}

result<value> cancel_requests(transaction& change, const api_call& call) {
  const auto only = call.number("id", 0);
  if (!only || call["set"].empty() == (*only == 0))
    return only ? fail("name either the nodes or the id of a request") : pass(only);
  const auto named = change.get<repair_request>(number_key(*only));
  if (*only != 0 && (!named || !named->is_open()))
    return fail(error_kind::not_found, "there is no open request {}", *only);
  const auto chosen = storage::select_nodes(change.unchecked(), named ? named->node : call["set"]);
  if (!chosen)
    return pass(chosen);
  value rows = value::array{};
  for (const auto* node : chosen->places) {
    for (const auto number : change.get<node_queue>(node->xname).value_or(node_queue{}).requests) {
      if (named && number != *only)
        continue;
      rows.push(
          value::object{{"id", number},
                        {"node", chosen->plan->label_of(node->xname)},
                        {"actions", change.get<repair_request>(number_key(number))->actions}});
      if (call.is_true("dry_run"))
        continue;
      storage::close_request(change, number, request_status::cancelled, "by " + call.who);
    }
  }
  return rows;
}

result<value> pause_queue(transaction& change, const api_call& call, bool pauses) {
  if (change.has<pause_record>(pause_record::key) != pauses) {
    pauses ? change.put(pause_record::key, pause_record{call.who})
           : change.erase<pause_record>(pause_record::key);
    if (!pauses && change.has<restoration_record>(restoration_record::key))
      change.erase<restoration_record>(restoration_record::key);
    change.emit(pauses ? "queue.paused" : "queue.resumed", "s0", {});
  }
  return value::object{{"paused", pauses}};
}

result<value> reset_breaker(transaction& change, const api_call& call) {
  if (change.get<breaker_record>(breaker_record::key).value_or(breaker_record{}).tripped.empty())
    return fail(error_kind::conflict, "the breaker has not tripped");
  std::vector<const location*> places;
  const auto plan = change.plan();
  change.whole<health_record>().each<health_record>(
      [&](std::string_view node, const health_record& health) {
        if (health.is_failing() && plan->at(node) != nullptr)
          places.push_back(plan->at(node));
      });
  value reply = value::object{{"rechecked", storage::fold_labels(places)}};
  if (call.is_true("dry_run"))
    return reply;
  change.erase<breaker_record>(breaker_record::key);
  change.emit("breaker.reset", "s0", reply);
  change.lead();
  for (const auto* place : places) {
    const auto& node = place->xname;
    storage::drop_requests(change, node, "the breaker was reset",
                           [](const repair_request& request) {
                             return request.is_automatic() && request.plan.empty();
                           });
    auto agent = change.get<agent_record>(node);
    if (!agent || change.has<node_queue>(node))
      continue;
    agent->unchecked = true;
    change.put(node, *agent);
  }
  return reply;
}

}  // namespace muster::remediation
