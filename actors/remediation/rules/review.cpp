#include "actors/remediation/rules/review.hpp"

#include <algorithm>

#include "storage/failures.hpp"
#include "storage/node_health.hpp"

namespace muster::remediation {

using storage::number_key;
using kind = standing::kind;

struct reviewer::subject {
  std::string node;
  node_repair repair;
  std::optional<agent_record> agent;
  std::uint64_t number = 0;
  repair_request request;

  std::string boot_id() const { return agent ? agent->boot_id : ""; }
  standing stands(kind what) const { return {node, what, number, !request.plan.empty()}; }
};

namespace {

std::string describe(const request_step& step) {
  return fmt::format("{}: {}", step.action,
                     step.detail.empty() ? name_of(*step.outcome) : step.detail);
}

/// The automatic reboots so far for any of the request's checks.
std::size_t attempts_at(node_repair& repair, const repair_request& request, timestamp since) {
  for (auto& [check, times] : repair.attempts)
    std::erase_if(times, [&](timestamp time) { return time < since; });
  std::erase_if(repair.attempts, [](const auto& one) { return one.second.empty(); });
  std::size_t most = 0;
  for (const auto check : split(request.fault, ','))
    if (const auto found = repair.attempts.find(std::string{trim(check)});
        found != repair.attempts.end())
      most = std::max(most, found->second.size());
  return most;
}

/// The window runs from when the fault was last seen to outlast a reboot. Otherwise attempts that
/// are slow would leave it one by one, and never reach the cap.
void renew_attempts(node_repair& repair, const repair_request& request, timestamp now) {
  for (const auto check : split(request.fault, ','))
    if (const auto found = repair.attempts.find(std::string{trim(check)});
        found != repair.attempts.end())
      std::ranges::fill(found->second, now);
}

}  // namespace

reviewer::reviewer(storage::transaction& in, const repair_rules& under, timestamp time)
    : change{in},
      rules{under},
      now{time},
      host_{rules.own_host()},
      locks_{storage::lock_table::guarding(change, host_)},
      is_paused_{change.has<pause_record>(pause_record::key)},
      is_tripped_{!change.get<breaker_record>(breaker_record::key)
                       .value_or(breaker_record{})
                       .tripped.empty()} {}

void reviewer::follow(std::uint64_t request) {
  change.follow({change.unchecked().find(repair_request::table, number_key(request)).version});
}

standing reviewer::review(const std::string& node, bool has_budget, bool is_overdue) {
  subject one{node, change.get<node_repair>(node).value_or(node_repair{})};
  if (one.repair.batch != 0)
    return {.node = node, .what = kind::acting, .is_admitted = true, .step = one.repair.batch};
  one.agent = change.get<agent_record>(node);
  const auto before = one.repair;
  std::optional<standing> stands;
  while (!stands) {
    const auto queue = change.get<node_queue>(node);
    if (!queue) {
      conclude(one);
      stands = {.node = node, .is_held = one.repair.is_given_up || one.repair.down_since};
      break;
    }
    one.number = queue->requests.front();
    one.request = change.get<repair_request>(number_key(one.number)).value();
    stands = advance(one, has_budget, std::exchange(is_overdue, false));
  }
  if (one.repair != before)
    one.repair == node_repair{} ? change.erase<node_repair>(node) : change.put(node, one.repair);
  return *stands;
}

std::optional<standing> reviewer::advance(subject& one, bool has_budget, bool is_overdue) {
  auto& request = one.request;
  if (request.phase == request_phase::booting)
    return await_boot(one, is_overdue);
  const bool is_over = !request.plan.empty() && request.steps.size() == request.plan.size();
  if (is_over || (!request.steps.empty() && boots(request.steps.back().action) &&
                  request.steps.back().outcome != step_outcome::done)) {
    finish(one);
    return std::nullopt;
  }
  if (!request.boot_id.empty() && one.agent && request.boot_id != one.boot_id()) {
    close(one, request_status::cancelled, "somebody else has booted the node");
    return std::nullopt;
  }
  if (request.plan.empty())
    return admit(one, has_budget);
  // A node may pass its checks, or boot, while a step runs. One that is down needs its reboot.
  const bool may_be_spared = request.is_automatic() && one.agent && !request.steps.empty() &&
                             one.repair.down_since != one.boot_id() &&
                             std::ranges::none_of(request.steps, boots, &request_step::action);
  if (may_be_spared && !storage::health_of(change, one.node).is_failing()) {
    close(one, request_status::cancelled, "it has recovered");
    return std::nullopt;
  }
  if (is_paused_ || (may_be_spared && one.agent->unchecked) || !obstacle_to(one).empty())
    return one.stands(kind::blocked);
  if (skip_dump(one))
    return std::nullopt;
  auto ready = one.stands(kind::ready);
  ready.step = request.steps.size();
  ready.action = request.plan[ready.step];
  ready.partition = request.partition.empty() ? rules.limits.partition : request.partition;
  if (rules.actions.contains(ready.action))
    return ready;
  close(one, request_status::failed, fmt::format("there is no longer an action {}", ready.action));
  return std::nullopt;
}

std::string reviewer::obstacle_to(const subject& one) {
  const auto* place = locks_.plan().at(one.node);
  const auto health = storage::health_of(change, one.node);
  auto obstacle =
      storage::obstacle_to(one.request, place == nullptr ? std::nullopt : locks_.barrier_to(*place),
                           change.get<node_jobs>(one.node).value_or(node_jobs{}), health,
                           change.has<power_claim>(one.node));
  if (!obstacle.empty() || !one.request.is_automatic())
    return obstacle;
  const auto failure = change.get<failure_record>(one.node);
  if (rules.awaits_grouping && storage::fails_a_check(health) &&
      (!failure || failure->has_ended || failure->sign < symptom::checks))
    return "the grouping of its failure";
  return storage::incident_obstacle(storage::suspending_incident(change, one.node));
}

/// A person's request drains a node that runs a job. An automatic one finds it drained, and takes
/// nothing of the budget until it can act.
std::optional<standing> reviewer::admit(subject& one, bool has_budget) {
  auto& request = one.request;
  const auto obstacle = obstacle_to(one);
  if (is_paused_ ||
      (request.is_automatic() ? is_tripped_ || !obstacle.empty() : obstacle == "its lock"))
    return one.stands(kind::blocked);
  auto actions = request.actions;
  if (request.is_automatic()) {
    auto counted = one.repair;
    // A `pre` or `post` may be the one that boots.
    const auto attempts =
        std::ranges::any_of(steps_of(rules.actions, actions).value_or(actions), boots)
            ? attempts_at(counted, request, now - rules.limits.attempt_window)
            : 0;
    if (one.repair.is_given_up || attempts >= rules.limits.attempts) {
      if (!std::exchange(one.repair.is_given_up, true))
        one.repair.verdict =
            fmt::format("{} has outlasted {}", request.fault, muster::counted(attempts, "reboot"));
      close(one, request_status::failed, one.repair.verdict);
      return std::nullopt;
    }
    if (!one.repair.down_since && storage::state_of(change.unchecked(), one.node) == state::off) {
      close(one, request_status::cancelled, "somebody has switched the node off");
      return std::nullopt;
    }
    if (!has_budget)
      return one.stands(kind::wants_budget);
    one.repair.attempts = std::move(counted.attempts);
    if (attempts > 0)
      std::ranges::replace(actions, std::string{"reboot"}, std::string{"powercycle"});
  }
  const auto steps = steps_of(rules.actions, actions);
  if (!steps) {
    close(one, request_status::failed, steps.error().message);
    return std::nullopt;
  }
  request.plan = *steps;
  one.repair.is_given_up = false;
  one.repair.verdict.clear();
  follow(one.number);
  change.put(number_key(one.number), request);
  change.emit("request.admitted", one.node,
              value::object{{"request", one.number}, {"steps", request.plan}});
  change.lead();
  auto health = storage::health_of(change, one.node);
  health.place({std::string{repairs_owner}, health_state::unavail, join(actions, ","), now});
  storage::store_health(change, one.node, health);
  return std::nullopt;
}

bool reviewer::skip_dump(subject& one) {
  auto& request = one.request;
  if (request.plan[request.steps.size()] != "dump" || !rules.actions.at("dump").command.empty())
    return false;
  const auto has_no_halt = [](const request_step& step) {
    return step.action == "halt" && step.outcome == step_outcome::failed;
  };
  const auto* why = std::ranges::any_of(request.steps, has_no_halt) ? "the node could not be halted"
                    : storage::dump_bytes(change.unchecked()) >= rules.limits.dump_quota
                        ? "the quota for dumps is used up"
                        : nullptr;
  if (why == nullptr)
    return false;
  request.steps.push_back({"dump", 0, step_outcome::skipped, why});
  follow(one.number);
  change.put(number_key(one.number), request);
  change.emit("dump.skipped", one.node, value::object{{"request", one.number}, {"reason", why}});
  return true;
}

/// A node that is suspect after its boot has the same second chance as any other.
std::optional<standing> reviewer::await_boot(subject& one, bool is_overdue) {
  auto& request = one.request;
  const auto health = storage::health_of(change, one.node);
  const bool has_booted = one.agent && one.boot_id() != request.boot_id;
  if (has_booted && (one.agent->unchecked || health.suspect_until))
    return one.stands(kind::recovering);
  if (!has_booted && !is_overdue)
    return one.stands(kind::booting);
  auto& step = request.steps.back();
  const bool is_well = has_booted && !health.is_failing();
  step.outcome = is_well      ? step_outcome::done
                 : has_booted ? step_outcome::failed
                              : step_outcome::timed_out;
  step.detail = is_well      ? ""
                : has_booted ? "the node fails its checks after it"
                             : "the node has not come back";
  request.phase = request_phase::queued;
  if (!is_well)
    renew_attempts(one.repair, request, now);
  follow(one.number);
  change.put(number_key(one.number), request);
  change.emit("request.booted", one.node,
              value::object{{"request", one.number}, {"outcome", name_of(*step.outcome)}});
  if (has_booted) {
    one.repair.down_since.reset();
    for (const auto number : change.get<node_queue>(one.node).value_or(node_queue{}).requests) {
      auto open = change.get<repair_request>(number_key(number)).value();
      // What the checks asked for before this boot is void.
      if (open.is_automatic() && number != one.number)
        continue;
      open.boot_id = one.boot_id();
      change.put(number_key(number), open);
    }
  } else if (request.is_automatic()) {
    finish(one);
    change.lead();
    storage::file_request(change, {one.node,
                                   {"reboot"},
                                   request.job,
                                   request.requester,
                                   request.partition,
                                   now,
                                   request.fault});
  }
  return std::nullopt;
}

void reviewer::finish(subject& one) {
  std::vector<std::string> faults;
  for (const auto& step : one.request.steps)
    if (step.outcome > step_outcome::skipped)
      faults.push_back(describe(step));
  close(one, faults.empty() ? request_status::done : request_status::failed, join(faults, "; "));
}

void reviewer::close(subject& one, request_status status, const std::string& reason) {
  if (one.repair.down_since && !one.repair.is_given_up)
    one.repair.verdict = status == request_status::failed ? reason : "";
  follow(one.number);
  storage::close_request(change, one.number, status, reason);
}

/// With no request left, the node returns to service unless an action has left it down.
void reviewer::conclude(subject& one) {
  auto health = storage::health_of(change, one.node);
  auto& repair = one.repair;
  const auto before = change.get<node_repair>(one.node).value_or(node_repair{});
  const bool is_held = health.hold_of(repairs_owner) != nullptr;
  if (!is_held && before.is_given_up)
    repair = {};
  const bool is_back = one.agent && one.boot_id() != repair.down_since && !one.agent->unchecked;
  if (!repair.is_given_up && (!is_held || !repair.down_since || is_back)) {
    repair.down_since.reset();
    repair.verdict.clear();
    health.release(repairs_owner);
  } else {
    health.place(
        {std::string{repairs_owner}, health_state::admindown,
         repair.verdict.empty() ? "it was taken down, and has not booted since" : repair.verdict,
         now});
  }
  // Nothing will reboot it any more, so it waits for a person, unless it is about to be judged
  // anew.
  if (const auto* own = health.hold_of(checks_owner); own != nullptr &&
                                                      own->health == health_state::unavail &&
                                                      !(one.agent && one.agent->unchecked))
    health.place({own->owner, health_state::admindown, own->reason, now});
  if (repair != before && one.number == 0)
    change.emit("repair.closed", one.node, {});
  storage::store_health(change, one.node, health);
}

}  // namespace muster::remediation
