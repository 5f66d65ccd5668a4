// Health, agents and jobs, as they stand in one snapshot.
#include <set>

#include "messages/nodeset.hpp"
#include "storage/node_health.hpp"
#include "storage/queries/health_views.hpp"

namespace muster::storage {
namespace {

constexpr std::uint64_t usual_job_count = 1000;

value time_or_null(const std::optional<timestamp>& time) {
  return time ? value{to_string(*time)} : value{};
}

reply list(const snapshot& view, const api_call& call,
           const std::function<void(const std::string& xname, value& row)>& fill) {
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  json_rows rows;
  for (const auto* node : chosen->nodes()) {
    value row =
        value::object{{"node", chosen->plan->label_of(node->xname)}, {"xname", node->xname}};
    fill(node->xname, row);
    rows.add(row);
  }
  return rows.finish();
}

}  // namespace

std::string labels_of(const plan_index& plan, const std::string& xnames) {
  nodeset_builder labels;
  nodeset::parse(xnames).value_or(nodeset{}).for_each(
      [&](std::string_view xname) { labels.add(plan.label_of(xname)); });
  return labels.build().to_string();
}

value result_row(const check_result& found) {
  return value::object{{"check", found.check},
                       {"detail", found.detail},
                       {"result", name_of(found.outcome)},
                       {"action", name_of(found.action)},
                       {"expected", or_null(found.expected)},
                       {"observed", or_null(found.observed)},
                       {"line", found.id}};
}

reply list_health(const snapshot& view, const api_call& call) {
  return list(view, call, [&](const std::string& xname, value& row) {
    const auto record = view.get<health_record>(xname).value_or(health_record{});
    value holds = value::array{};
    for (const auto& hold : record.holds)
      holds.push(value::object{{"owner", hold.owner},
                               {"health", name_of(hold.health)},
                               {"reason", hold.reason},
                               {"since", to_string(hold.since)}});
    value failures = value::array{};
    for (const auto& one : record.failures)
      failures.push(result_row(one));
    row.set("health", name_of(record.health())).set("holds", std::move(holds));
    row.set("failures", std::move(failures))
        .set("suspect_until", time_or_null(record.suspect_until));
  });
}

reply show_checks(const snapshot& view, const api_call& /*call*/) {
  const auto record = view.get<checks_record>(checks_record::key).value_or(checks_record{});
  value files = value::array{};
  for (const auto& file : record.files)
    files.push(file.name);
  return to_json(value::object{
      {"revision", record.revision}, {"files", files}, {"refused", or_null(record.refusal)}});
}

reply list_agents(const snapshot& view, const api_call& call) {
  return list(view, call, [&](const std::string& xname, value& row) {
    const auto identity = view.get<identity_record>(xname);
    const auto agent = view.get<agent_record>(xname);
    row.set("identity", !identity                      ? "none"
                        : identity->public_key.empty() ? "revoked"
                        : identity->generation == 0    ? "boot"
                                                       : "file");
    row.set("state", agent ? value{name_of(agent->presence)} : value{});
    row.set("boot_id", agent ? value{agent->boot_id} : value{});
    row.set("version", agent ? or_null(agent->version) : value{});
  });
}

reply list_jobs(const snapshot& view, const api_call& call) {
  const auto limit = call.number("limit", usual_job_count);
  const auto chosen = select(view, call["set"]);
  if (!limit || !chosen)
    return limit ? pass(chosen) : pass(limit);
  nodeset_builder wanted_nodes;
  std::set<std::string> running;
  for (const auto* node : chosen->nodes())
    wanted_nodes.add(node->xname);
  const auto wanted = wanted_nodes.build();
  view.each<node_jobs>([&](auto, const node_jobs& jobs) {
    for (const auto& job : jobs.running)
      running.insert(job.id);
  });
  json_rows rows;
  std::uint64_t past = call.is_true("running") ? *limit : 0;
  view.scan(job_record::table, "", [&](const stored_version& found) {
    const auto record = decode_stored<job_record>(found.bytes);
    if (!record.ended)
      running.erase(record.job.id);
    const auto is_in_set = [&] {
      const auto nodes = nodeset::parse(record.nodes).value_or(nodeset{});
      return !nodes.combine(set_operator::intersect, wanted).value_or(nodeset{}).empty();
    };
    if ((!record.ended || past < *limit) && (call["id"].empty() || call["id"] == record.job.id) &&
        (call["set"].empty() || is_in_set())) {
      past += record.ended ? 1 : 0;
      rows.add(value::object{{"id", record.job.id},
                             {"state", !record.ended   ? "running"
                                       : record.failed ? "failed"
                                                       : "completed"},
                             {"user", or_null(record.user)},
                             {"uid", record.job.uid},
                             {"nodes", labels_of(*chosen->plan, record.nodes)},
                             {"started", to_string(record.started)},
                             {"ended", time_or_null(record.ended)}});
    }
    return past < *limit || !running.empty();
  });
  return rows.finish();
}

}  // namespace muster::storage
