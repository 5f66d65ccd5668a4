#include "actors/remediation/rules/supervision.hpp"

#include <algorithm>

#include "messages/hardware.hpp"
#include "messages/incidents.hpp"

namespace muster::remediation {
namespace {

using kind = standing::kind;

constexpr std::chrono::seconds pause_after_failed_commit{2};

bool is_about_a_node(std::string_view table) {
  return table == agent_record::table || table == health_record::table ||
         table == node_jobs::table || table == lock_record::table || table == power_claim::table ||
         table == failure_record::table || table == reservation_record::table;
}

bool is_about_all(std::string_view table) {
  return table == pause_record::table || table == revision_record::table ||
         table == breaker_record::table || table == open_incident::table;
}

}  // namespace

records_changed news_among(const std::vector<storage::record_change>& changes) {
  records_changed news;
  for (const auto& one : changes)
    if (const auto& table = one.table;
        is_about_a_node(table) || is_about_all(table) || table == node_queue::table ||
        table == repair_request::table || table == power_operation::table ||
        table == dump_record::table)
      news.changes.push_back(one);
  return news;
}

struct supervision::pass {
  bool reviews_all = false;
  std::set<std::string> nodes;
  std::set<std::string> admitted;
  std::set<std::string> overdue;
  std::map<std::uint64_t, batch_result> ended;
  std::vector<batch_plan> plans;

  std::vector<stored_batch> begun;
  /// Those that were running when the hub started.
  std::map<std::uint64_t, batch_record> found;
  std::vector<standing> standings;
  std::size_t all_nodes = 0;

  result<> decide(storage::transaction& change, const repair_rules& rules, timestamp now);
};

result<> supervision::pass::decide(storage::transaction& change, const repair_rules& rules,
                                   timestamp now) {
  begun.clear();
  standings.clear();
  if (reviews_all) {
    all_nodes = std::ranges::count_if(change.plan()->content().locations, storage::is_node);
    for (const auto table : {node_queue::table, node_repair::table, health_record::table})
      change.unchecked().scan(table, "", [&](const storage::stored_version& one) {
        nodes.emplace(one.key);
        return true;
      });
  }
  reviewer queue{change, rules, now};
  for (const auto& [number, outcome] : ended)
    end_batch(queue, number, outcome);
  for (const auto& plan : plans) {
    auto batch = begin_batch(queue, plan);
    if (!batch)
      return muster::pass(batch);
    begun.push_back(std::move(*batch));
  }
  for (const auto& node : nodes) {
    const auto& stands =
        standings.emplace_back(queue.review(node, admitted.contains(node), overdue.contains(node)));
    if (reviews_all && stands.what == kind::acting && !found.contains(stands.step))
      found[stands.step] = change.get<batch_record>(storage::number_key(stands.step)).value();
  }
  return {};
}

void supervision::handle(repair_input input, instant steady, timestamp wall) {
  clock_.advance(steady, wall);
  std::visit([this](auto& message) { this->on(std::move(message)); }, input);
  begin_pass();
}

void supervision::on(tick /*passed*/) {
  has_ticked_ = true;
  for (const auto& [node, deadline] : boot_deadlines_)
    if (clock_.awake >= deadline)
      overdue_.insert(node);
  end_turns();
}

void supervision::on(const records_changed& news) {
  bool concerns_children = false;
  for (const auto& [table, key, version] : news.changes) {
    concerns_children |= table == power_operation::table || table == dump_record::table;
    reviews_all_ |=
        is_about_all(table) && (table != breaker_record::table || !nodes_.empty() || is_passing_);
    if (table == node_queue::table || (is_about_a_node(table) && nodes_.contains(key)))
      due_.insert(key);
    else if (is_about_a_node(table) && is_passing_)
      changed_meanwhile_.insert(key);
    else if (table == repair_request::table)
      changed_requests_.insert(storage::number_of_key(key));
  }
  if (concerns_children && !running_.empty())
    world_.poke_children();
}

void supervision::on(const command_lingers& news) {
  const auto& batch = news.batch.record;
  news.has_ended ? lanes_.end_turn(batch.action) : lanes_.take_turn(batch.action);
  for (const auto& node : batch.nodes) {
    if (news.has_ended)
      occupied_.erase(node);
    else
      occupied_.insert(node);
    enqueue(node);
  }
}

void supervision::begin_pass() {
  if (!has_ticked_ || is_passing_ || clock_.awake < not_before_)
    return;
  for (const auto request : std::exchange(changed_requests_, {}))
    if (const auto found = held_back_.find(request); found != held_back_.end())
      due_.insert(found->second);
  const auto next =
      std::make_shared<pass>(std::exchange(reviews_all_, false), std::exchange(due_, {}));
  for (auto wanting = wanting_budget_.begin();
       wanting != wanting_budget_.end() && admitted_ + next->admitted.size() < budget_; ++wanting)
    next->admitted.insert(wanting->second);
  next->overdue = std::exchange(overdue_, {});
  next->ended = std::exchange(ended_, {});
  // The nodes of a batch that ends may fill one that would otherwise begin without them.
  if (next->ended.empty())
    next->plans = lanes_.take_due(clock_.awake);
  auto& nodes = next->nodes;
  nodes.insert(next->admitted.begin(), next->admitted.end());
  nodes.insert(next->overdue.begin(), next->overdue.end());
  for (const auto& [number, outcome] : next->ended)
    nodes.insert(running_.at(number).nodes.begin(), running_.at(number).nodes.end());
  for (const auto& plan : next->plans)
    nodes.insert(plan.nodes.begin(), plan.nodes.end());
  if (nodes.empty() && !next->reviews_all)
    return;
  is_passing_ = true;
  world_.commit_pass([next, &rules = rules_,
                      now = clock_.wall](auto& change) { return next->decide(change, rules, now); },
                     [next, this](const result<>& stored) { end_pass(*next, stored); });
}

void supervision::end_pass(pass& done, const result<>& stored) {
  is_passing_ = false;
  if (!stored) {
    for (const auto& plan : done.plans)
      lanes_.end_turn(plan.action);
    reviews_all_ |= done.reviews_all;
    due_.merge(done.nodes);
    ended_.merge(done.ended);
    not_before_ = clock_.awake + pause_after_failed_commit;
    return;
  }
  if (done.reviews_all)
    budget_ = rules_.limits.budget.of(done.all_nodes);
  for (const auto& [number, outcome] : done.ended) {
    auto batch = std::move(running_.extract(number).mapped());
    const auto rule = rules_.actions.find(batch.action);
    const bool keeps = boots(batch.action) && rule->second.command.empty();
    kept_turns_.push_back({batch.action, std::move(batch.nodes),
                           clock_.awake + (keeps ? rule->second.timeout : instant::duration{})});
  }
  for (auto& batch : done.begun) {
    if (batch.number == 0) {
      lanes_.end_turn(batch.record.action);
      continue;
    }
    running_[batch.number] = {batch.record.action, batch.record.partition, batch.record.nodes};
    world_.start_child(std::move(batch));
  }
  for (auto& [number, record] : done.found) {
    if (done.ended.contains(number) ||
        !running_.try_emplace(number, batch_plan{record.action, record.partition, record.nodes})
             .second)
      continue;
    lanes_.take_turn(record.action);
    if (record.command.empty())
      world_.start_child({number, std::move(record)});
    else
      ended_[number] = {
          {step_outcome::unknown, "the hub stopped while the command ran; it is not repeated"}};
  }
  std::ranges::sort(done.standings, {}, &standing::request);
  std::vector<std::string> undrained;
  for (auto& stands : done.standings)
    take(std::move(stands), undrained);
  for (const auto& node : std::exchange(changed_meanwhile_, {}))
    if (nodes_.contains(node))
      due_.insert(node);
  end_turns();
  if (undrained.empty())
    return;
  world_.await_drains([this, undrained = std::move(undrained)] {
    for (const auto& node : undrained) {
      if (const auto found = nodes_.find(node); found != nodes_.end())
        found->second.is_drained = true;
      enqueue(node);
    }
  });
}

void supervision::take(standing stands, std::vector<std::string>& undrained) {
  const auto node = stands.node;
  auto& known = nodes_[node];
  admitted_ += static_cast<std::size_t>(stands.is_admitted);
  admitted_ -= static_cast<std::size_t>(known.stands.is_admitted);
  if (known.stands.what == kind::wants_budget)
    wanting_budget_.erase(known.stands.request);
  if (stands.what == kind::wants_budget)
    wanting_budget_[stands.request] = node;
  held_back_.erase(known.stands.request);
  if (stands.what == kind::blocked || stands.what == kind::wants_budget)
    held_back_[stands.request] = node;
  if (stands.what == kind::booting)
    boot_deadlines_.try_emplace(node, clock_.awake + rules_.limits.boot_timeout);
  else
    boot_deadlines_.erase(node);
  if (stands.what == kind::ready &&
      std::exchange(known.drained_for, stands.request) != stands.request) {
    known.is_drained = false;
    undrained.push_back(node);
  }
  known.stands = std::move(stands);
  enqueue(node);
  if (known.stands.what == kind::idle && !known.stands.is_held)
    nodes_.erase(node);
}

void supervision::enqueue(const std::string& node) {
  const auto found = nodes_.find(node);
  if (found != nodes_.end() && found->second.stands.what == kind::ready &&
      found->second.is_drained && !occupied_.contains(node))
    lanes_.add(found->second.stands, clock_.awake);
  else
    lanes_.remove(node);
}

void supervision::end_turns() {
  std::erase_if(kept_turns_, [this](const kept_turn& turn) {
    const auto is_awaited = [this](const std::string& node) {
      return boot_deadlines_.contains(node);
    };
    const bool is_over = clock_.awake >= turn.until || std::ranges::none_of(turn.nodes, is_awaited);
    if (is_over)
      lanes_.end_turn(turn.action);
    return is_over;
  });
}

}  // namespace muster::remediation
