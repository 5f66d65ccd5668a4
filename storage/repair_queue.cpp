#include "storage/repair_queue.hpp"

#include <algorithm>

namespace muster::storage {
namespace {

constexpr std::uint64_t highest_number = 999'999'999'999;

/// An automatic request may wait long for the budget or the breaker, and so lets people's go first.
void store_queue(transaction& change, const std::string& node, node_queue queue) {
  std::ranges::stable_partition(queue.requests, [&](std::uint64_t number) {
    const auto request = change.get<repair_request>(number_key(number)).value();
    return !request.is_automatic() || !request.plan.empty();
  });
  change.put(node, queue);
}

}  // namespace

std::string number_key(std::uint64_t number) {
  return fmt::format("{:012}", highest_number - number);
}

std::uint64_t number_of_key(std::string_view key) {
  return highest_number - parse_unsigned(key).value_or(highest_number);
}

std::uint64_t next_number(transaction& change, std::string_view table) {
  auto counter = change.get<counter_record>(table).value_or(counter_record{});
  ++counter.last;
  change.put(table, counter);
  return counter.last;
}

filed_request file_request(transaction& change, repair_request request, const std::string& reason) {
  const auto explained = [&](value data) {
    return reason.empty() ? data : data.set("reason", reason);
  };
  auto queue = change.get<node_queue>(request.node).value_or(node_queue{});
  request.boot_id = change.get<agent_record>(request.node).value_or(agent_record{}).boot_id;
  for (const auto number : queue.requests) {
    auto open = change.get<repair_request>(number_key(number)).value();
    if (open.actions != request.actions || open.boot_id != request.boot_id)
      continue;
    // A person's request does not wait for the budget or the breaker, or end with the fault.
    const bool names_job = !request.job.empty() && request.job != open.job;
    if (!request.is_automatic() && (open.is_automatic() || names_job)) {
      open.fault.clear();
      open.requester = request.requester;
      if (names_job)
        open.job = request.job;
      change.put(number_key(number), open);
      store_queue(change, request.node, queue);
      change.emit("request.joined", request.node, explained(value::object{{"request", number}}));
    }
    return {number, true};
  }
  const auto number = queue.requests.emplace_back(next_number(change, repair_request::table));
  change.put(number_key(number), request);
  store_queue(change, request.node, std::move(queue));
  value data = value::object{{"request", number}, {"actions", request.actions}};
  if (!request.job.empty())
    data.set("job", request.job);
  change.emit("request.filed", request.node, explained(data));
  return {number};
}

void close_request(transaction& change, std::uint64_t number, request_status status,
                   const std::string& reason) {
  auto request = change.get<repair_request>(number_key(number)).value();
  request.status = status;
  request.reason = reason;
  change.put(number_key(number), request);
  auto queue = change.get<node_queue>(request.node).value_or(node_queue{});
  std::erase(queue.requests, number);
  queue.requests.empty() ? change.erase<node_queue>(request.node) : change.put(request.node, queue);
  value data = value::object{{"request", number}, {"actions", request.actions}};
  if (!reason.empty())
    data.set("reason", reason);
  change.emit(fmt::format("request.{}", name_of(status)), request.node, data);
}

void drop_requests(transaction& change, const std::string& node, const std::string& reason,
                   const std::function<bool(const repair_request&)>& is_void) {
  for (const auto number : change.get<node_queue>(node).value_or(node_queue{}).requests)
    if (is_void(change.get<repair_request>(number_key(number)).value()))
      close_request(change, number, request_status::cancelled, reason);
}

std::string obstacle_to(const repair_request& request, const std::optional<lock_record>& lock,
                        const node_jobs& jobs, const health_record& health, bool has_power_claim) {
  if (lock)
    return "its lock";
  for (const auto& job : jobs.running)
    if (job.id != request.job)
      return "job " + job.id;
  for (const auto& hold : health.holds)
    if (request.is_automatic() && !hold.is_automatic())
      return "the hold of " + hold.owner;
  return has_power_claim ? "a power operation" : "";
}

std::uint64_t dump_bytes(const snapshot& view) {
  std::uint64_t bytes = 0;
  view.each<dump_record>([&](auto, const dump_record& dump) { bytes += dump.size; });
  return bytes;
}

}  // namespace muster::storage
