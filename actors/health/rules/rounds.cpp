#include "actors/health/rules/rounds.hpp"

#include "messages/event.hpp"
#include "messages/metrics/metrics.hpp"

namespace muster::health {
namespace {

const metrics::timing round_time{
    "muster_round_seconds", "From the start of a round of checks until its last result is stored."};

using namespace std::chrono_literals;
using kind = finding::kind;

constexpr auto shortest_retry = 1s;
constexpr auto pause_after_failed_commit = 5s;
/// Nodes that boot at about the same time share one allowance of dumps.
constexpr auto round_of_boots = 10min;

/// A node that waits for its reboot is tried too, so that one which recovers is spared.
bool is_retried(const health_record& record) {
  const auto* own = record.hold_of(checks_owner);
  return own != nullptr && own->health != health_state::admindown;
}

/// A report to the hub that ran before this one must not pass for one of ours.
std::uint64_t number_after(std::uint64_t& last, const hub_clock& clock) {
  return last = std::max<std::uint64_t>(last + 1, clock.wall.time_since_epoch().count());
}

void add_once(std::vector<job_on_node>& jobs, const job_on_node& job) {
  if (std::ranges::count(jobs, job.id, &job_on_node::id) == 0)
    jobs.push_back(job);
}

}  // namespace

rounds::watch& rounds::watch_of(const std::string& node) {
  const auto [place, is_new] = nodes_.try_emplace(node);
  if (is_new) {
    place->second.number = nodes_.size();
    place->second.facts.xname = node;
  }
  return place->second;
}

void rounds::configure(check_config config) {
  config_ = std::move(config);
}

void rounds::learn(node_facts facts, bool is_current) {
  auto& node = watch_of(facts.xname);
  node.facts = std::move(facts);
  node.is_stale = !is_current;
  advance(node);
}

void rounds::begin(round_order order) {
  const auto count = order.nodes.size();
  const auto begun = std::make_shared<round>(std::move(order));
  begun->name = fmt::format("{}/{}", clock_.wall.time_since_epoch().count(), ++last_number_);
  begun->outcomes->resize(count);
  begun->missing = count;
  begun->began = clock_.awake;
  if (count == 0 && begun->order.done)
    begun->order.done({});
  for (std::size_t index = 0; index < count; ++index) {
    auto& node = watch_of(begun->order.nodes[index]);
    node.waiting.push_back({begun, index});
    advance(node);
  }
}

void rounds::begin_periodic() {
  round_order order;
  for (const auto& [name, node] : nodes_) {
    const auto& facts = node.facts;
    if (!facts.key.empty() && facts.agent && facts.agent->presence != state::halt &&
        facts.power != state::off && !node.running && node.waiting.empty())
      order.nodes.push_back(name);
  }
  begin(std::move(order));
}

void rounds::when_settled(const std::string& name, std::function<void(const health_record&)> then) {
  auto& node = watch_of(name);
  node.settled.push_back(std::move(then));
  advance(node);
}

void rounds::advance(watch& node) {
  if (node.is_stale)
    return;
  const bool owes = node.facts.owes_checks() && clock_.awake >= node.not_before;
  if (!owes)
    for (const auto& then : std::exchange(node.settled, {}))
      then(node.facts.health);
  if (node.running)
    return;
  if ((owes && !holds_resources_(node.facts)) || !node.waiting.empty())
    return start(node, {}, false);
  if (auto due = clock_.awake >= node.not_before ? due_retries(node) : std::nullopt)
    return start(node, std::move(*due), true);
  if (is_retried(node.facts.health) || node.facts.owes_checks())
    timed_.try_emplace(node.number, &node);
  else if (!timed_.empty())
    timed_.erase(node.number);
}

/// Nothing if no check is due, and no ids if all are.
std::optional<std::vector<std::string>> rounds::due_retries(watch& node) const {
  const auto& record = node.facts.health;
  if (!is_retried(record)) {
    node.retries.clear();
    return std::nullopt;
  }
  if (record.revision != config_.revision)
    return std::vector<std::string>{};
  const auto& policy = config_.policy;
  const bool is_last =
      record.suspect_until && is_window_over(*record.suspect_until, clock_.wall, policy);
  if (record.suspect_until && !is_last &&
      clock_.wall < record.hold_of(checks_owner)->since + policy.suspect_delay)
    return std::nullopt;
  const bool is_silent = std::ranges::count(record.failures, agent_check, &check_result::id) > 0;
  if (is_silent && !agents_.peer_of(node.facts.xname).empty())
    return std::vector<std::string>{};
  std::vector<std::string> due;
  for (const auto& one : record.failures) {
    if (one.action == check_action::log || (is_silent && one.id != agent_check))
      continue;
    const auto pause =
        is_silent ? policy.recheck_interval : std::chrono::seconds{one.retry_seconds};
    const auto next =
        node.retries.try_emplace(one.id, clock_.awake + std::max(pause, shortest_retry));
    if (is_last || next.first->second <= clock_.awake)
      due.push_back(one.id);
  }
  if (due.empty())
    return std::nullopt;
  return is_silent ? std::vector<std::string>{} : std::move(due);
}

void rounds::start(watch& node, std::vector<std::string> only, bool is_retry) {
  const auto& facts = node.facts;
  auto& run = node.running.emplace(probe{});
  ++running_;
  run.number = number_after(last_number_, clock_);
  run.seats = std::exchange(node.waiting, {});
  run.request = {facts.health.ended_jobs, {}, facts.sockets, facts.cores, facts.memory_mib, only};
  auto& ended = run.request.ended_jobs;
  for (const auto& job : facts.jobs.unchecked)
    add_once(ended, job);
  for (const auto& [of, index] : run.seats)
    if (of->order.job)
      add_once(ended, *of->order.job);
  // A job that was queued again runs under its old id.
  const auto asked_for = [&](const job_on_node& job) {
    return std::ranges::any_of(run.seats, [&](const seat& one) {
      return one.of->order.job && one.of->order.job->id == job.id;
    });
  };
  run.found.ended_jobs = ended;
  for (const auto& job : facts.jobs.running) {
    if (!asked_for(job))
      std::erase(ended, job);
    run.request.running_jobs.push_back(job);
  }
  run.found.node = facts.xname;
  run.found.only = std::move(only);
  run.found.is_retry = is_retry;
  run.found.asked = clock_.wall;
  if (facts.agent && facts.agent->unchecked)
    run.found.boot_id = facts.agent->boot_id;
  for (const auto& id : run.found.only)
    node.retries.erase(id);
  if (run.found.only.empty())
    node.retries.clear();
  const auto patience = config_.policy.connect_time;
  const bool is_gone = facts.agent && facts.agent->presence != state::ready;
  run.connect_by = clock_.awake + (is_gone ? std::min(patience, last_call) : patience);
  run.answer_by = run.connect_by + config_.policy.longest_run + answer_margin;
  timed_.try_emplace(node.number, &node);
  const bool is_connected = !agents_.peer_of(facts.xname).empty();
  if (facts.key.empty() && !is_retry)
    end(node, kind::skipped, {agent_failure("it is not enrolled")});
  else if (facts.power == state::off && !is_connected && !is_retry)
    end(node, kind::skipped, {agent_failure("the node is off")});
  else
    send(node);
}

void rounds::send(watch& node) {
  auto& run = *node.running;
  run.found.revision = config_.revision;
  const auto& peer = agents_.peer_of(node.facts.xname);
  if (peer.empty())
    return;
  hub_message message{.check = check_order{run.number, {}, run.request}};
  if (std::exchange(node.revision_sent, config_.revision) != config_.revision)
    message.check->files = config_.files;
  world_.send(node.facts.xname, peer, message);
}

void rounds::on_link(const std::string& name) {
  auto& node = watch_of(name);
  node.revision_sent = 0;
  if (!node.running || node.running->has_ended)
    return;
  auto& run = *node.running;
  // The agent may still report on the earlier order, which is no answer to a different one.
  if (!run.request.only.empty() || run.found.revision != config_.revision)
    run.number = number_after(last_number_, clock_);
  // The node may have booted, or the files have changed, and then any check may fail.
  run.request.only.clear();
  run.found.only.clear();
  send(node);
}

void rounds::on_report(const std::string& name, check_report report) {
  auto& node = watch_of(name);
  if (node.running && !node.running->has_ended && node.running->number == report.number)
    end(node, kind::answered, std::move(report.results));
}

void rounds::end(watch& node, kind what, std::vector<check_result> results) {
  auto& run = *node.running;
  --running_;
  run.has_ended = true;
  run.found.what = what;
  for (const auto& one : results) {
    if (one.outcome != check_verdict::passed)
      run.found.failures.push_back(one);
    if (one.slow)
      world_.warn(fmt::format("{}: {} ran past its warning time", node.facts.xname, one.check));
  }
  run.results = std::move(results);
  const auto& record = node.facts.health;
  const bool is_plain = run.found.boot_id.empty() && run.found.ended_jobs.empty();
  const bool is_well =
      run.found.failures.empty() && record.failures.empty() && record.holds.empty();
  if (!run.found.failures.empty())
    run.found.round =
        !node.facts.jobs.unchecked.empty() ? "job " + node.facts.jobs.unchecked.back().id
        : !run.seats.empty()
            ? run.seats.front().of->name
            : fmt::format("boots {}", clock_.wall.time_since_epoch() / round_of_boots);
  if (!node.is_stale && (is_plain || !node.facts.owes_checks()) &&
      (is_well || judge(record, run.found, terms()).record == record))
    return finish(node, {});
  if (unstored_.empty())
    store_by_ = clock_.awake + gathering_time;
  unstored_.push_back(&node);
}

void rounds::finish(watch& node, const result<>& stored) {
  auto run = std::move(*std::exchange(node.running, std::nullopt));
  if (!stored)
    node.not_before = clock_.awake + pause_after_failed_commit;
  for (const auto& [of, index] : run.seats) {
    if (!stored)
      of->outcomes = pass(stored);
    else if (of->outcomes)
      (*of->outcomes)[index] = {node.facts.health.health(), run.results};
    if (--of->missing > 0)
      continue;
    round_time.observe(clock_.awake - of->began);
    if (of->order.done)
      of->order.done(std::move(of->outcomes));
  }
  advance(node);
}

void rounds::store() {
  if (is_storing_ || unstored_.empty() || (running_ > 0 && clock_.awake < store_by_))
    return;
  is_storing_ = true;
  struct batch {
    std::vector<watch*> nodes;
    std::vector<finding> findings;
    std::vector<health_record> records;
  };
  const auto held = std::make_shared<batch>(std::exchange(unstored_, {}));
  for (const auto* node : held->nodes)
    held->findings.push_back(node->running->found);
  world_.commit(
      std::string{by_the_hub},
      [held, terms = terms(), seed = seed_++](storage::transaction& change) {
        record_findings(change, held->findings, terms, seed);
        held->records.clear();
        for (const auto& found : held->findings)
          held->records.push_back(storage::health_of(change, found.node));
        return result<>{};
      },
      [this, held](const result<>& stored) {
        is_storing_ = false;
        for (std::size_t index = 0; index < held->nodes.size(); ++index) {
          auto& node = *held->nodes[index];
          // Otherwise the facts have been read since the commit, and are at least as new.
          if (stored && node.is_stale)
            node.facts.health = std::move(held->records[index]);
          finish(node, stored);
        }
      });
}

void rounds::tick() {
  for (const auto& [number, node] : std::vector(timed_.begin(), timed_.end())) {
    const auto& run = node->running;
    if (!run)
      advance(*node);
    else if (run->has_ended)
      continue;
    else if (clock_.awake >= run->answer_by)
      end(*node, kind::unreachable, {agent_failure("its checks do not end")});
    else if (clock_.awake >= run->connect_by && !agents_.is_expected(node->facts.xname))
      end(*node, kind::unreachable, {agent_failure("it does not answer")});
  }
}

}  // namespace muster::health
