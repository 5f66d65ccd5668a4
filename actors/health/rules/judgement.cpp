#include "actors/health/rules/judgement.hpp"

#include <algorithm>
#include <random>

#include "messages/nodeset.hpp"
#include "storage/plan_index.hpp"
#include "storage/repair_queue.hpp"

namespace muster::health {
namespace {

using storage::transaction;

constexpr std::size_t max_ended_jobs = 64;
constexpr std::size_t max_named_checks = 6;

/// A failure that goes on keeps its first values, so that a reading which drifts writes nothing.
std::vector<check_result> merged(const health_record& record, const finding& found) {
  std::vector<check_result> failures;
  const bool is_same_config = record.revision == found.revision;
  for (const auto& old : record.failures) {
    const bool has_run = found.what == finding::kind::answered &&
                         (found.only.empty() || std::ranges::count(found.only, old.id) > 0);
    const auto again = std::ranges::find(found.failures, old.id, &check_result::id);
    if (again == found.failures.end()
            ? !has_run
            : is_same_config && again->outcome == old.outcome && again->action == old.action)
      failures.push_back(old);
  }
  for (const auto& fresh : found.failures)
    if (std::ranges::count(failures, fresh.id, &check_result::id) == 0)
      failures.push_back(fresh);
  return failures;
}

sentence sentence_for(const std::vector<check_result>& failures) {
  using enum check_action;
  const auto asks = [&](check_action action) {
    return std::ranges::count(failures, action, &check_result::action) > 0;
  };
  if (std::ranges::count(failures, agent_check, &check_result::id) > 0)
    return {};
  return {.dump = asks(dump) || asks(dump_reboot),
          .reboot = (asks(reboot) || asks(dump_reboot)) && !asks(admindown) && !asks(die),
          .die = asks(die)};
}

void note_jobs(health_record& record, const finding& found) {
  for (const auto& job : found.ended_jobs)
    if (std::ranges::count(record.ended_jobs, job) == 0 &&
        record.ended_jobs.size() < max_ended_jobs)
      record.ended_jobs.push_back(job);
}

std::string job_of(const health_record& record) {
  return record.ended_jobs.empty() ? "" : record.ended_jobs.back().id;
}

void emit_results(transaction& change, const finding& found, const judgement& judged,
                  const health_record& before) {
  const auto& record = judged.record;
  value data = value::object{{"mode", before.suspect_until ? "suspect" : "normal"}};
  if (const auto job = job_of(record.ended_jobs.empty() ? before : record); !job.empty())
    data.set("job", job);
  value listed = value::array{};
  for (const auto& one : record.failures)
    listed.push(value::object{
        {"check", one.check}, {"action", name_of(one.action)}, {"detail", one.detail}});
  data.set("failures", std::move(listed));
  // The cause is the end of the job, the boot, or the failure that began the suspect time.
  const auto& view = change.unchecked();
  change.follow({!before.failures.empty()    ? view.find(health_record::table, found.node).version
                 : !found.ended_jobs.empty() ? view.find(node_jobs::table, found.node).version
                 : !found.boot_id.empty()    ? view.find(agent_record::table, found.node).version
                                             : 0});
  change.emit(record.failures.empty() ? "checks.passed" : "checks.failed", found.node, data);
}

/// Returns whether the node owed these checks.
bool settle_debts(transaction& change, const finding& found) {
  bool has_settled = false;
  if (auto agent = found.boot_id.empty() ? std::nullopt : change.get<agent_record>(found.node);
      agent && agent->unchecked && agent->boot_id == found.boot_id) {
    agent->unchecked = false;
    change.put(found.node, *agent);
    has_settled = true;
  }
  if (auto jobs = found.ended_jobs.empty() ? std::nullopt : change.get<node_jobs>(found.node)) {
    has_settled |= std::erase_if(jobs->unchecked, [&](const job_on_node& job) {
                     return std::ranges::count(found.ended_jobs, job) > 0;
                   }) > 0;
    jobs->empty() ? change.erase<node_jobs>(found.node) : change.put(found.node, *jobs);
  }
  return has_settled;
}

bool may_dump(transaction& change, const std::string& round, const health_policy& policy) {
  auto tally = change.get<dump_tally>(round).value_or(dump_tally{});
  if (tally.dumps >= policy.max_dumps)
    return false;
  ++tally.dumps;
  change.put(round, tally);
  return true;
}

/// Counts the nodes that the findings would take out of service. If they are too many, none is.
bool passes_breaker(transaction& change, const std::vector<finding>& findings,
                    const judging_terms& terms) {
  const auto plan = change.plan();
  std::vector<std::string> taken;
  for (const auto& found : findings) {
    if (found.failures.empty() || plan->at(found.node) == nullptr)
      continue;
    const auto before = storage::health_of(change, found.node);
    if (before.hold_of(checks_owner) == nullptr &&
        judge(before, found, terms).record.hold_of(checks_owner) != nullptr)
      taken.push_back(found.node);
  }
  auto breaker = change.get<breaker_record>(breaker_record::key).value_or(breaker_record{});
  if (taken.empty() || !breaker.tripped.empty())
    return breaker.tripped.empty();
  std::erase_if(breaker.recent,
                [&](auto& one) { return one.second + terms.breaker.window < terms.now; });
  for (const auto& node : taken)
    breaker.recent[node] = terms.now;
  const auto limit =
      terms.breaker.limit.of(std::ranges::count_if(plan->content().locations, storage::is_node));
  if (const auto count = breaker.recent.size(); count > limit) {
    breaker = {fmt::format("{} nodes have failed their checks within {} s, and the limit is {}",
                           count, terms.breaker.window / std::chrono::seconds{1}, limit)};
    change.emit("breaker.tripped", "s0",
                value::object{{"reason", breaker.tripped}, {"nodes", fold(taken)}});
  }
  change.put(breaker_record::key, breaker);
  return breaker.tripped.empty();
}

struct sentenced {
  std::string node;
  judgement judged;
  transaction::cause cause;
};

void request_repair(transaction& change, const sentenced& one, const judging_terms& terms) {
  const auto& [record, due] = one.judged;
  std::vector<std::string> actions;
  if (due->dump)
    actions = {"halt", "dump"};
  if (due->reboot)
    actions.emplace_back("reboot");
  change.follow(one.cause);
  if (!terms.policy.remediate && !actions.empty())
    change.emit(
        "request.withheld", one.node,
        value::object{{"actions", std::exchange(actions, {})}, {"reason", "dumpdon is off"}});
  if (due->die && actions.empty())
    actions = {"halt"};
  if (!actions.empty())
    storage::file_request(change, {.node = one.node,
                                   .actions = std::move(actions),
                                   .job = job_of(record),
                                   .requester = std::string{checks_owner},
                                   .filed = terms.now,
                                   .fault = failing_checks(record.failures)});
}

}  // namespace

check_result agent_failure(std::string detail) {
  return {.id = std::string{agent_check},
          .check = std::string{agent_check},
          .outcome = check_verdict::unknown,
          .action = check_action::admindown,
          .expected = "an answer",
          .observed = "none",
          .detail = std::move(detail)};
}

std::string failing_checks(const std::vector<check_result>& failures) {
  std::vector<std::string> names;
  for (const auto& one : failures)
    if (one.action != check_action::log && std::ranges::count(names, one.check) == 0)
      names.push_back(one.check);
  if (names.size() > max_named_checks) {
    names.resize(max_named_checks);
    names.emplace_back("...");
  }
  return join(names, ", ");
}

judgement judge(health_record record, const finding& found, const judging_terms& terms) {
  using enum health_state;
  const auto* own = record.hold_of(checks_owner);
  auto was = own == nullptr ? up : own->health;
  if (found.what == finding::kind::skipped || (found.is_retry && was == up))
    return {std::move(record)};
  // A node that has had its reboot begins anew, with a second chance and another sentence.
  // So does one that was put down for its silence alone, and now tells what is wrong with it.
  const bool was_only_silent =
      own != nullptr && own->reason == agent_check && !record.suspect_until;
  if ((was == unavail && !found.boot_id.empty()) ||
      (was_only_silent && found.what == finding::kind::answered && terms.releases_admindown))
    was = up;
  record.failures = merged(record, found);
  record.revision = record.failures.empty() ? 0 : found.revision;
  if (!record.is_failing()) {
    if (was != admindown || terms.releases_admindown)
      record.release(checks_owner);
    return {std::move(record)};
  }
  note_jobs(record, found);
  // The breaker keeps nodes in service, and must not return one that fails after its reboot.
  if (own == nullptr && !terms.may_hold && record.hold_of(repairs_owner) == nullptr)
    return {std::move(record)};
  if (was == up)
    record.round = found.round;
  if (const auto& policy = terms.policy; was == up && policy.suspect_mode)
    record.suspect_until = terms.now + policy.suspect_delay + policy.suspect_time;
  // Only a run that began after the end closes the window, also if the hub was down meanwhile.
  const bool has_chance =
      record.suspect_until &&
      (was == up || !is_window_over(*record.suspect_until, found.asked, terms.policy));
  auto health = has_chance ? suspect : was;
  std::optional<sentence> due;
  if (!has_chance && was <= suspect) {
    due = sentence_for(record.failures);
    health = due->reboot && terms.policy.remediate ? unavail : admindown;
    record.suspect_until.reset();
  }
  record.place({std::string{checks_owner}, health, failing_checks(record.failures), terms.now});
  return {std::move(record), due};
}

void record_findings(transaction& change, const std::vector<finding>& findings, judging_terms terms,
                     std::uint64_t seed) {
  std::vector<sentenced> due;
  std::vector<std::string> settled;
  const auto plan = change.plan();
  terms.may_hold = passes_breaker(change, findings, terms);
  for (const auto& found : findings) {
    if (plan->at(found.node) == nullptr)
      continue;
    if (settle_debts(change, found))
      settled.push_back(found.node);
    const auto before = storage::health_of(change, found.node);
    auto judged = judge(before, found, terms);
    if (judged.record == before && !judged.due)
      continue;
    emit_results(change, found, judged, before);
    const auto cause = change.lead();
    storage::store_health(change, found.node, judged.record);
    if (before.is_failing() && !judged.record.is_failing())
      storage::drop_requests(change, found.node, "it has recovered", [](const auto& request) {
        return request.is_automatic() && request.phase == request_phase::queued;
      });
    if (judged.due)
      due.push_back({found.node, std::move(judged), cause});
  }
  std::ranges::shuffle(due, std::mt19937_64{seed});
  // Those that are dumped are drawn at random, and the queue is in the order of the names.
  for (auto& one : due)
    one.judged.due->dump =
        one.judged.due->dump && may_dump(change, one.judged.record.round, terms.policy);
  std::ranges::sort(due, natural_less, &sentenced::node);
  for (const auto& one : due)
    request_repair(change, one, terms);
  change.follow({});
  if (!settled.empty())
    change.emit("checks.finished", "s0", value::object{{"nodes", fold(settled)}});
}

}  // namespace muster::health
