#include "actors/health/rules/scratch_desk.hpp"

#include <algorithm>

#include "messages/event.hpp"

namespace muster::health {
namespace {

const scratch_stop job_is_over{std::string{by_the_hub}, "the job has ended during the start"};

bool is_alike(const scratch_wish& one, const scratch_wish& other) {
  return one.job == other.job && one.up == other.up && one.node.empty() == other.node.empty();
}

}  // namespace

void scratch_desk::restore(scratch_restored stored) {
  if (stored.is_from_backup)
    orphans_.spare_the_unknown();
  for (const auto& [node, debt] : stored.debts)
    for (const auto& id : debt.owed)
      orphans_.expect(node, id);
  for (auto& record : stored.records) {
    auto& one = jobs_[record.plan.id.job];
    adopt(one, std::move(record));
  }
}

void scratch_desk::adopt(entry& one, scratch_record record) {
  one.record = std::make_shared<const scratch_record>(std::move(record));
  const auto& job = one.record->plan.id.job;
  one.nodes = unfold(one.record->plan.nodes);
  for (const auto& node : one.nodes)
    jobs_on_[node].push_back(job);
  one.lost = one.record->lost;
  job_changed(job);
  pulse(one);
}

void scratch_desk::take(scratch_wish wish) {
  const auto job = wish.job.id;
  if (!wish.up && (!has(job) || !jobs_[job].record))
    return wish.done(fail(error_kind::not_found, "job {} has no scratch", printable(job)));
  auto& one = jobs_[job];
  if (wish.up && (wish.node.empty() || one.admitted != std::pair{wish.job, *wish.up})) {
    one.queue.push_back({std::move(wish), clock_.awake});
    return admit_next(job);
  }
  const auto state = one.record->state;
  if (!wish.up && wish.node.empty()) {
    const bool discards = wish.discards || (one.stop && one.stop->discards);
    one.stop = {wish.by, wish.by + " has cancelled the start", discards, one.record->order};
    pulse(one);
  } else if (state == scratch_state::kept || (wish.up && state == scratch_state::ready)) {
    return wish.done(*one.record);
  }
  one.waiting.push_back({std::move(wish), clock_.awake});
}

void scratch_desk::admit_next(const std::string& job) {
  auto& one = jobs_[job];
  if (one.is_admitting || one.queue.size() < one.awaited_prologs)
    return;
  if (one.queue.empty()) {
    if (!one.record && !one.is_reading)
      jobs_.erase(job);
    return;
  }
  one.is_admitting = true;
  const auto& first = one.queue.front().wish;
  scratch_application asked{first.job, *first.up, {}, !one.record, clock_.wall};
  for (const auto& [wish, since] : one.queue)
    if (!wish.node.empty() && is_alike(wish, first))
      asked.askers.insert(wish.node);
  const auto verdict = std::make_shared<result<admission>>();
  world_.commit(
      first.by,
      [verdict, asked, &site = terms_.site](storage::transaction& change) {
        *verdict = admit(change, asked, site);
        return result<>{};
      },
      [this, job, verdict, first, had = one.record,
       length = one.queue.size()](const result<>& done) {
        auto& same = jobs_[job];
        same.is_admitting = false;
        // What has ended meanwhile is no ground for a verdict.
        if (!had || same.record)
          conclude(job, first, done ? *verdict : pass(done));
        // As many prologs as nodes, and still too early: they have not all asked for the same.
        if (same.awaited_prologs > 0)
          same.awaited_prologs = std::max(same.awaited_prologs, length + 1);
        admit_next(job);
      });
}

void scratch_desk::conclude(const std::string& job, const scratch_wish& first,
                            const result<admission>& verdict) {
  auto& one = jobs_[job];
  one.awaited_prologs = 0;
  if (verdict && verdict->what == admission::kind::early) {
    one.awaited_prologs = unfold(verdict->record.plan.nodes).size();
    return;
  }
  if (verdict && verdict->what == admission::kind::stale) {
    if (!one.stop)
      one.stop = job_is_over;
    one.awaited_prologs = std::numeric_limits<std::size_t>::max();
    return;
  }
  const bool is_live = verdict && !verdict->record.has_ended();
  if (is_live && !one.record)
    adopt(one, verdict->record);
  if (is_live && !first.node.empty())
    one.admitted = {first.job, *first.up};
  const auto outcome = verdict ? result<scratch_record>{verdict->record} : pass(verdict);
  std::erase_if(one.queue, [&](waiter& queued) {
    if (!is_alike(queued.wish, first))
      return false;
    if (is_live)
      one.waiting.push_back(std::move(queued));
    else
      queued.wish.done(outcome);
    return true;
  });
  if (is_live && one.record->state == scratch_state::ready)
    answer_due(one);
}

void scratch_desk::answer(entry& one, const std::function<bool(const waiter&)>& is_due) {
  const auto due = std::ranges::stable_partition(one.waiting, std::not_fn(is_due));
  if (due.empty())
    return;
  const result<scratch_record> outcome = *one.record;
  for (const auto& waiting : due)
    waiting.wish.done(outcome);
  one.waiting.erase(due.begin(), due.end());
}

void scratch_desk::answer_due(entry& one) {
  const auto state = one.record->state;
  if (state == scratch_state::ready)
    answer(one, [](const waiter& waiting) { return waiting.wish.up.has_value(); });
  else if (state == scratch_state::kept || one.record->has_ended())
    answer(one, [](const waiter&) { return true; });
}

void scratch_desk::take(const scratch_says& said) {
  const auto& id = said.record->plan.id;
  const auto found = jobs_.find(id.job);
  if (found == jobs_.end() || !found->second.record || found->second.record->plan.id != id)
    return;
  auto& one = found->second;
  const bool has_moved = std::exchange(one.record, said.record)->order != said.record->order;
  if (said.order)
    send(said);
  if (has_moved)
    answer_due(one);
  if (one.record->has_ended())
    return end(id.job);
  if (has_moved && one.record->state == scratch_state::kept) {
    one.stop.reset();
    one.admitted.reset();
    one.awaited_prologs = 0;
    admit_next(id.job);
  }
}

void scratch_desk::send(const scratch_says& said) {
  hub_message message{.scratch = said.order};
  auto& order = *message.scratch;
  if (order.phase > scratch_phase::check && order.phase < scratch_phase::stage_in)
    order.secret = terms_.secret_of(order.plan.id);
  for (const auto& node : said.to) {
    const auto& peer = agents_.peer_of(node);
    if (!peer.empty() && unable_.contains(node))
      on_report(node, {order.plan.id, order.number, scratch_outcome::refused,
                       "its agent is too old for scratch"});
    else if (!peer.empty())
      world_.send(node, peer, message);
  }
}

void scratch_desk::end(const std::string& job) {
  auto& one = jobs_[job];
  for (const auto& node : one.nodes)
    if (auto& jobs = jobs_on_[node]; std::erase(jobs, job) > 0 && jobs.empty())
      jobs_on_.erase(node);
  for (const auto& node : unfold(one.record->owing))
    orphans_.expect(node, one.record->plan.id);
  one = {.queue = std::move(one.queue),
         .is_admitting = one.is_admitting,
         .is_reading = one.is_reading};
  unsent_.erase(job);
  world_.end_scratch(job);
  admit_next(job);
}

bool scratch_desk::is_about_to_go(const node_facts& node) const {
  const auto found = jobs_on_.find(node.xname);
  return found != jobs_on_.end() && std::ranges::any_of(found->second, [&](const auto& job) {
           const auto& one = jobs_.at(job);
           return std::ranges::count(node.jobs.unchecked, job, &job_on_node::id) > 0 &&
                  std::ranges::count(node.jobs.running, job, &job_on_node::id) == 0 &&
                  one.record->state != scratch_state::kept && (one.stop || !one.has_shrunk);
         });
}

void scratch_desk::job_changed(const std::string& job) {
  const auto found = jobs_.find(job);
  if (found == jobs_.end() || !found->second.record)
    return;
  auto& one = found->second;
  one.is_stale = one.is_reading;
  if (std::exchange(one.is_reading, true))
    return;
  const auto progress = std::make_shared<job_progress>();
  world_.commit(
      std::string{by_the_hub},
      [progress, record = one.record](storage::transaction& change) {
        *progress = progress_of(change.unchecked(), *record);
        return result<>{};
      },
      [this, job, progress, id = one.record->plan.id](const result<>& done) {
        auto& same = jobs_[job];
        same.is_reading = false;
        if (!same.record)
          return admit_next(job);
        if (done && same.record->plan.id == id)
          same.progress = std::move(*progress);
        if (same.progress.is_over)
          pulse(same);
        // A read that has failed is left to the next pulse.
        if (!done)
          same.is_stale = true;
        else if (same.is_stale)
          job_changed(job);
      });
}

void scratch_desk::job_ending(const std::string& job) {
  const auto found = jobs_.find(job);
  if (found == jobs_.end())
    return;
  auto& one = found->second;
  if (one.record && one.record->state <= scratch_state::starting && !one.record->run.empty())
    one.stop = one.stop.value_or(job_is_over);
}

void scratch_desk::on_link(const std::string& node, bool takes_orders) {
  if (takes_orders) {
    unable_.erase(node);
    orphans_.survey(node);
  } else {
    unable_.insert(node);
  }
  if (const auto found = jobs_on_.find(node); found != jobs_on_.end())
    for (const auto& job : found->second)
      unsent_[job].linked.push_back(node);
}

void scratch_desk::on_report(const std::string& node, scratch_report report) {
  if (report.number == 0)
    return orphans_.on_report(node, report);
  if (const auto found = jobs_.find(report.id.job); found != jobs_.end() && found->second.record)
    unsent_[found->first].reports.emplace_back(node, std::move(report));
}

void scratch_desk::on_holdings(const std::string& node, const scratch_holdings& holdings) {
  std::map<scratch_id, std::string> held;
  for (const auto& [id, dead] : holdings.held)
    held.emplace(id, dead);
  if (const auto found = jobs_on_.find(node); found != jobs_on_.end()) {
    for (const auto& job : found->second) {
      auto& one = jobs_[job];
      const auto own = held.extract(one.record->plan.id);
      if (own && !own.mapped().empty())
        one.lost[node] = own.mapped();
      else if (!own && one.record->state >= scratch_state::ready)
        one.lost[node] = lost_all;
      else
        one.lost.erase(node);
    }
  }
  std::set<scratch_id> others;
  for (const auto& [id, dead] : held)
    others.insert(id);
  orphans_.on_holdings(node, others);
}

void scratch_desk::flush() {
  for (auto& [job, heard] : std::exchange(unsent_, {}))
    world_.tell_scratch(job, std::move(heard));
}

void scratch_desk::pulse(entry& one) {
  scratch_pulse now{one.record->plan.id, clock_.awake, clock_.wall, {}, one.lost};
  for (const auto& node : one.nodes) {
    if (agents_.is_expected(node))
      one.absent_since.erase(node);
    else if (clock_.awake >= one.absent_since.emplace(node, clock_.awake).first->second + grace)
      now.gone.insert(node);
  }
  const auto state = one.record->state;
  const auto& awaited = one.progress.awaited;
  const auto is_gone = [&](const auto& node) { return now.gone.contains(node); };
  if (!one.stop && state <= scratch_state::ready &&
      (one.progress.is_over ||
       (awaited && (state != scratch_state::ready || std::ranges::all_of(*awaited, is_gone)))))
    one.stop = job_is_over;
  now.stop = one.stop;
  world_.tell_scratch(one.record->plan.id.job, std::move(now));
}

void scratch_desk::give_up_on_prologs(entry& one) const {
  if (one.record || one.is_admitting || one.queue.empty() ||
      clock_.awake < one.queue.front().since + terms_.site.start_timeout)
    return;
  const result<scratch_record> outcome =
      fail(error_kind::unavailable,
           "staging needs the prologs of all the job's nodes, and only {} of {} have asked in time",
           one.queue.size(), one.awaited_prologs);
  one.awaited_prologs = 0;
  for (const auto& queued : std::exchange(one.queue, {}))
    queued.wish.done(outcome);
}

void scratch_desk::tick() {
  if (clock_.awake < next_pulse_)
    return;
  next_pulse_ = clock_.awake + pulse_interval;
  orphans_.tick();
  for (auto& [job, one] : jobs_) {
    give_up_on_prologs(one);
    if (!one.record)
      continue;
    if (one.is_stale && !one.is_reading)
      job_changed(job);
    pulse(one);
    // A job that has given back some of its nodes goes on, and so does its scratch.
    const auto is_late = [this](const waiter& waiting) {
      return clock_.awake >= waiting.since + terms_.site.stop_timeout;
    };
    if (one.record->state == scratch_state::ready && !one.stop &&
        std::ranges::any_of(one.waiting, is_late)) {
      one.has_shrunk = true;
      answer(one, is_late);
    }
  }
  std::erase_if(jobs_, [](const auto& job) {
    const auto& one = job.second;
    return !one.record && one.queue.empty() && !one.is_admitting && !one.is_reading;
  });
}

}  // namespace muster::health
