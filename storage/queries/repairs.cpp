// The remediation queue and its dumps, as they stand in one snapshot.
#include <algorithm>

#include "storage/failures.hpp"
#include "storage/lock_table.hpp"
#include "storage/queries/repair_views.hpp"
#include "storage/repair_queue.hpp"

namespace muster::storage {
namespace {

constexpr std::uint64_t usual_past_count = 1000;

class request_rows {
 public:
  explicit request_rows(const snapshot& view) : view_{view} {}

  value of(std::uint64_t number, const repair_request& request) const {
    value steps = value::array{};
    for (const auto& step : request.steps) {
      const bool is_pending = &step == &request.steps.back() && request.is_open() &&
                              request.phase != request_phase::queued;
      steps.push(
          value::object{{"action", step.action},
                        {"outcome", is_pending || !step.outcome ? value{} : name_of(*step.outcome)},
                        {"detail", or_null(step.detail)},
                        {"batch", step.batch == 0 ? value{} : step.batch}});
    }
    return value::object{
        {"id", number},
        {"node", locks_.plan().label_of(request.node)},
        {"xname", request.node},
        {"actions", request.actions},
        {"status", name_of(request.status)},
        {"detail", or_null(request.is_open() ? progress_of(number, request) : request.reason)},
        {"job", or_null(request.job)},
        {"requester", request.requester},
        {"partition", or_null(request.partition)},
        {"fault", or_null(request.fault)},
        {"filed", to_string(request.filed)},
        {"steps", std::move(steps)}};
  }

 private:
  std::string progress_of(std::uint64_t number, const repair_request& request) const {
    if (request.phase == request_phase::acting)
      return request.steps.back().action + " is running";
    if (request.phase == request_phase::booting)
      return "waits for the node to boot and pass its checks";
    const auto& node = request.node;
    if (view_.get<node_queue>(node).value_or(node_queue{{number}}).requests.front() != number)
      return "waits for the node's earlier request";
    if (is_paused_)
      return "the queue is paused";
    const auto* place = locks_.plan().at(node);
    const auto obstacle =
        obstacle_to(request, place == nullptr ? std::nullopt : locks_.barrier_to(*place),
                    view_.get<node_jobs>(node).value_or(node_jobs{}),
                    view_.get<health_record>(node).value_or(health_record{}),
                    view_.get<power_claim>(node).has_value());
    if (!obstacle.empty())
      return "waits for " + obstacle;
    if (const auto incident = suspending_incident(view_, node);
        incident != 0 && request.is_automatic())
      return "waits for " + incident_obstacle(incident);
    if (request.plan.empty() && request.is_automatic())
      return is_tripped_ ? "the breaker has tripped" : "waits for the budget";
    return request.steps.size() < request.plan.size()
               ? "waits for its turn at " + request.plan[request.steps.size()]
               : "";
  }

  const snapshot& view_;
  const own_host unknown_;
  const lock_table locks_{view_, unknown_};
  const bool is_paused_ = view_.get<pause_record>(pause_record::key).has_value();
  const bool is_tripped_ =
      !view_.get<breaker_record>(breaker_record::key).value_or(breaker_record{}).tripped.empty();
};

bool is_chosen(const selection& chosen, const api_call& call, const std::string& node) {
  return call["set"].empty() || std::ranges::binary_search(chosen.places, chosen.plan->at(node));
}

}  // namespace

reply list_requests(const snapshot& view, const api_call& call) {
  const auto limit = call.number("limit", usual_past_count);
  const auto chosen = select(view, call["set"]);
  if (!limit || !chosen)
    return limit ? pass(chosen) : pass(limit);
  std::map<std::uint64_t, repair_request> found;
  view.each<node_queue>([&](std::string_view node, const node_queue& queue) {
    if (is_chosen(*chosen, call, std::string{node}))
      for (const auto number : queue.requests)
        found[number] = view.get<repair_request>(number_key(number)).value();
  });
  if (const auto most = found.size() + *limit; call.is_true("all") && *limit > 0)
    view.scan(repair_request::table, "", [&](const stored_version& one) {
      if (auto request = decode_stored<repair_request>(one.bytes);
          is_chosen(*chosen, call, request.node))
        found.emplace(number_of_key(one.key), std::move(request));
      return found.size() < most;
    });
  const request_rows describe{view};
  json_rows rows;
  for (const auto& [number, request] : found)
    rows.add(describe.of(number, request));
  return rows.finish();
}

reply show_request(const snapshot& view, const api_call& call) {
  const auto number = call.number("id", 0);
  const auto request = number ? view.get<repair_request>(number_key(*number)) : std::nullopt;
  if (!request)
    return number ? fail(error_kind::not_found, "there is no request {}", *number) : pass(number);
  auto row = request_rows{view}.of(*number, *request);
  auto steps = row["steps"].items();
  for (auto& step : steps) {
    const auto batch =
        view.get<batch_record>(number_key(step["batch"].integer())).value_or(batch_record{});
    step.set("nodes", batch.nodes.size()).set("command", or_null(batch.command));
    step.set("exit_status", batch.status).set("output", batch.output);
  }
  return to_json(row.set("steps", std::move(steps)));
}

reply show_guards(const snapshot& view, const api_call& /*call*/) {
  const auto breaker = view.get<breaker_record>(breaker_record::key).value_or(breaker_record{});
  return to_json(value::object{
      {"paused_by", or_null(view.get<pause_record>(pause_record::key).value_or(pause_record{}).by)},
      {"tripped", or_null(breaker.tripped)},
      {"dump_bytes", dump_bytes(view)}});
}

reply list_dumps(const snapshot& view, const api_call& call) {
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  json_rows rows;
  view.each<dump_record>([&](std::string_view key, const dump_record& dump) {
    if (is_chosen(*chosen, call, dump.node))
      rows.add(value::object{{"id", number_of_key(key)},
                             {"node", chosen->plan->label_of(dump.node)},
                             {"xname", dump.node},
                             {"time", to_string(dump.time)},
                             {"size", dump.size},
                             {"sha256", dump.sha256},
                             {"request", dump.request},
                             {"job", or_null(dump.job)}});
  });
  return rows.finish();
}

}  // namespace muster::storage
