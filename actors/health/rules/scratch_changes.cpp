#include "actors/health/rules/scratch_changes.hpp"

#include <algorithm>

#include "actors/health/rules/scratch_roles.hpp"
#include "messages/nodeset.hpp"
#include "storage/plan_index.hpp"

namespace muster::health {
namespace {

using storage::transaction;

bool has_node(const std::string& folded, const std::string& node) {
  return nodeset::parse(folded).value_or(nodeset{}).contains(node);
}

/// A record's version is the first event of its commit.
template <class T>
void follow_version(transaction& change, const std::string& key) {
  change.follow({change.unchecked().find(T::table, key).version});
}

void emit(transaction& change, std::string_view type, const scratch_record& record, value data,
          std::vector<std::string> about = {}) {
  const auto& job = record.plan.id.job;
  about.push_back("job:" + job);
  data.set("job", job).set("nodes", record.plan.nodes);
  if (!record.reason.empty() && data["reason"].is_null())
    data.set("reason", record.reason);
  change.emit(type, job, data, std::move(about));
  change.lead();
}

/// A fault stays until a person has seen to it, so a debt does not take its place.
void hold(transaction& change, const std::string& node, health_state health, std::string reason,
          timestamp now) {
  auto record = storage::health_of(change, node);
  const auto* earlier = record.hold_of(scratch_owner);
  if (!change.has<identity_record>(node) || (earlier != nullptr && earlier->health > health))
    return;
  record.place({std::string{scratch_owner}, health, std::move(reason), now});
  storage::store_health(change, node, record);
}

void owe(transaction& change, const std::string& node, const scratch_id& id,
         const std::string& reason, timestamp now) {
  auto debt = change.get<scratch_debt>(node).value_or(scratch_debt{});
  if (!change.has<identity_record>(node) || std::ranges::count(debt.owed, id) > 0)
    return;
  debt.owed.push_back(id);
  change.put(node, debt);
  change.emit("scratch.owed", node, value::object{{"job", id.job}, {"reason", reason}},
              {node, "job:" + id.job});
  change.lead();
  hold(change, node, health_state::unavail,
       fmt::format("owes the clean-up of job {}'s scratch: {}", id.job, reason), now);
}

void emit_losses(transaction& change, const scratch_record& before, const scratch_record& next) {
  const auto& plan = next.plan;
  const auto tell = [&](std::string_view type, const std::string& node, const std::string& what) {
    if (what == lost_agent)
      follow_version<agent_record>(change, node);
    else
      follow_version<scratch_record>(change, plan.id.job);
    change.emit(type, node,
                value::object{{"job", plan.id.job},
                              {"lost", what},
                              {"mirrored", parse_scratch_spec(plan.spec)->mirror == true}},
                {node, "job:" + plan.id.job});
  };
  for (const auto& [node, what] : next.lost) {
    if (const auto was = before.lost.find(node); was != before.lost.end() && was->second == what)
      continue;
    const bool serves = has_node(plan.storage, node) || has_node(plan.metadata, node);
    const bool is_server = serves && (what == lost_all || what.contains("storage") ||
                                      what.contains("metadata") || what.contains("management"));
    tell(what == lost_agent ? "scratch.server_silent"
         : is_server        ? "scratch.server_lost"
                            : "scratch.client_lost",
         node, what);
  }
  for (const auto& [node, what] : before.lost)
    if (!next.lost.contains(node))
      tell("scratch.server_back", node, what);
}

void emit_state(transaction& change, const scratch_record& next) {
  using enum scratch_state;
  const auto& plan = next.plan;
  const value phase = value::object{{"phase", name_of(next.phase)}};
  if (next.state == roles)
    emit(change, "scratch.roles", next,
         value::object{{"uid", plan.uid},
                       {"backend", name_of(plan.backend)},
                       {"spec", plan.spec},
                       {"management", plan.management},
                       {"metadata", plan.metadata},
                       {"storage", plan.storage},
                       {"port", plan.port}},
         unfold(plan.nodes));
  else if (next.state == starting || next.state == stopping)
    emit(change, next.state == starting ? "scratch.start" : "scratch.stop", next, phase);
  else if (next.state == ready)
    emit(change, "scratch.ready", next, value::object{{"mount", plan.mount}});
  else if (next.state == kept)
    emit(change, "scratch.kept", next,
         value::object{{"mount", plan.mount}, {"until", to_string(*next.kept_until)}});
  else if (next.state == cleaning)
    emit(change, "scratch.clean", next, phase);
  else
    emit(change, "scratch.gone", next,
         value::object{{"failed", next.failed}, {"owing", next.owing}}, unfold(plan.nodes));
}

bool is_same_run(const scratch_record& record, const scratch_record& wanted) {
  return record.plan.uid == wanted.plan.uid &&
         (record.run.empty() || wanted.run.empty() ||
          (record.run == wanted.run && record.attempt == wanted.attempt));
}

result<admission> meet(const scratch_record& live, const scratch_record& wanted,
                       const result<scratch_plan>& plan) {
  const auto& job = live.plan.id.job;
  const bool is_hook = !wanted.run.empty();
  if (live.state == scratch_state::kept)
    return fail(error_kind::conflict, "job {} still has a scratch: {}", job, live.reason);
  if (is_hook && !live.run.empty())
    return admission{is_same_run(live, wanted) ? admission::kind::joined : admission::kind::stale,
                     live};
  if (!plan)
    return pass(plan);
  if (live.state > scratch_state::ready)
    return fail(error_kind::conflict, "the scratch of job {} is being removed", job);
  if (!is_same_run(live, wanted) || live.plan.nodes != plan->nodes ||
      live.plan.spec != plan->spec || live.plan.backend != plan->backend)
    return fail(error_kind::conflict,
                "job {} has a scratch already, with other nodes, another user or another SPEC",
                job);
  return admission{admission::kind::joined, live};
}

}  // namespace

std::optional<scratch_record> find_scratch(const storage::snapshot& view, const std::string& job) {
  if (auto live = view.get<scratch_record>(job))
    return live;
  return view.get<past_scratch>(job);
}

std::string trouble_of(const scratch_record& record) {
  return record.reason.empty() ? "it has been removed already" : record.reason;
}

result<admission> admit(transaction& change, const scratch_application& asked,
                        const scratch_policy& site) {
  const auto& job = asked.job.id;
  const bool is_hook = !asked.askers.empty();
  const auto past = change.get<past_scratch>(job);
  scratch_record wanted{.plan = {.id = {job}, .uid = asked.job.uid},
                        .order = 1,
                        .attempt = asked.request.attempt,
                        .since = asked.now};
  if (is_hook)
    wanted.run = change.unchecked().get<latest_run>(job).value_or(latest_run{}).key;
  auto plan = plan_scratch(change.whole<scratch_record>(), asked.job, asked.request, site);
  if (const auto live = change.get<scratch_record>(job))
    return meet(*live, wanted, plan);
  if (is_hook && past && !past->run.empty() && is_same_run(*past, wanted))
    return admission{admission::kind::joined, *past};
  if (!asked.may_create)
    return admission{admission::kind::stale, wanted};
  if (!plan && !is_hook)
    return pass(plan);

  if (is_hook)
    follow_version<job_record>(change, wanted.run);
  if (!plan) {
    wanted.state = scratch_state::failed;
    wanted.failed = true;
    wanted.reason = plan.error().message;
    wanted.plan.spec = printable(asked.request.spec).substr(0, max_spec_bytes);
    wanted.plan.backend = site.backend;
    wanted.plan.nodes = fold({asked.askers.begin(), asked.askers.end()});
    change.put(job, past_scratch{wanted});
    emit(change, "scratch.refused", wanted, value::object{{"spec", wanted.plan.spec}});
    return admission{admission::kind::joined, wanted};
  }
  wanted.plan = std::move(*plan);
  if (is_hook) {
    const auto nodes = unfold(wanted.plan.nodes);
    const auto asking = static_cast<std::size_t>(
        std::ranges::count_if(nodes, [&](auto& node) { return asked.askers.contains(node); }));
    if (asking == 0)
      return fail(error_kind::forbidden, "this node is not among the job's");
    // Staging reads and writes as any user, which one node's word must not bring about on others.
    const auto spec = parse_scratch_spec(wanted.plan.spec);
    if (asking < nodes.size() && !site.trust_one_hook && !(spec->in.empty() && spec->out.empty()))
      return admission{admission::kind::early, wanted};
  }
  wanted.plan.id.generation = std::max<std::uint64_t>(asked.now.time_since_epoch().count(),
                                                      past ? past->plan.id.generation + 1 : 0);
  change.put(job, wanted);
  emit_state(change, wanted);
  return admission{admission::kind::joined, wanted};
}

void store_scratch(transaction& change, const scratch_record& next, timestamp now) {
  const auto& id = next.plan.id;
  const auto before = change.get<scratch_record>(id.job).value_or(scratch_record{});
  if (next.order == before.order) {
    emit_losses(change, before, next);
    return change.put(id.job, next);
  }
  follow_version<scratch_record>(change, id.job);
  if (next.failed && !before.failed) {
    std::vector<std::string> faulty;
    faulty.reserve(next.faults.size());
    for (const auto& [node, reason] : next.faults)
      faulty.push_back(node);
    emit(change, "scratch.failed", next,
         value::object{{"phase", name_of(before.phase)}, {"faulty", fold(faulty)}}, faulty);
    for (const auto& [node, reason] : next.faults)
      hold(change, node, health_state::admindown,
           fmt::format("scratch of job {}: {}", id.job, reason), now);
  }
  emit_state(change, next);
  if (!next.has_ended())
    return change.put(id.job, next);
  change.erase<scratch_record>(id.job);
  change.put(id.job, past_scratch{next});
  const auto gone = change.lead();
  for (const auto& node : unfold(next.owing)) {
    const auto fault = next.faults.find(node);
    change.follow(gone);
    owe(change, node, id, fault == next.faults.end() ? "its agent has not answered" : fault->second,
        now);
  }
}

void note_debt(transaction& change, const std::string& node, const scratch_id& id,
               const std::string& reason, timestamp now) {
  follow_version<past_scratch>(change, id.job);
  owe(change, node, id, reason, now);
}

void settle_debt(transaction& change, const std::string& node, const scratch_id& id) {
  auto debt = change.get<scratch_debt>(node).value_or(scratch_debt{});
  const bool was_owed = std::erase(debt.owed, id) > 0;
  follow_version<past_scratch>(change, id.job);
  change.emit("scratch.collected", node, value::object{{"job", id.job}, {"owed", was_owed}},
              {node, "job:" + id.job});
  change.lead();
  if (!debt.owed.empty())
    return change.put(node, debt);
  change.erase<scratch_debt>(node);
  auto record = storage::health_of(change, node);
  if (const auto* held = record.hold_of(scratch_owner);
      held != nullptr && held->health == health_state::unavail) {
    record.release(scratch_owner);
    storage::store_health(change, node, record);
  }
}

job_progress progress_of(const storage::snapshot& view, const scratch_record& record) {
  const auto key = record.run.empty()
                       ? view.get<latest_run>(record.plan.id.job).value_or(latest_run{}).key
                       : record.run;
  const auto job = view.get<job_record>(key);
  // One that was made by hand does not end with an earlier job of the same id.
  if (!job || job->ended)
    return {job && (!record.run.empty() || *job->ended >= record.since)};
  const auto own = nodeset::parse(record.plan.nodes).value_or(nodeset{});
  const auto among_own = [&](const std::string& nodes) {
    return own.combine(set_operator::intersect, nodeset::parse(nodes).value_or(nodeset{}))
        .value_or(nodeset{});
  };
  const auto running = among_own(job->running);
  if (running.size() == among_own(job->nodes).size())
    return {};
  return {running.empty(), unfold(running.to_string())};
}

}  // namespace muster::health
