#include <algorithm>

#include "messages/nodeset.hpp"
#include "storage/queries/scratch_views.hpp"

namespace muster::storage {
namespace {

constexpr std::uint64_t usual_count = 1000;

}  // namespace

value scratch_row(const plan_index& names, const scratch_record& record) {
  const auto& plan = record.plan;
  const auto labels = [&](const std::string& nodes) { return or_null(labels_of(names, nodes)); };
  const auto by_label = [&](const std::map<std::string, std::string>& texts) {
    value members = value::object{};
    for (const auto& [node, text] : texts)
      members.set(names.label_of(node), text);
    return members;
  };
  const bool is_kept = record.state == scratch_state::kept;
  const bool is_resting = is_kept || record.state == scratch_state::ready || record.has_ended();
  return value::object{{"job", plan.id.job},
                       {"state", name_of(record.state)},
                       {"nodes", labels_of(names, plan.nodes)},
                       {"mount", or_null(plan.mount)},
                       {"backend", name_of(plan.backend)},
                       {"spec", plan.spec},
                       {"reason", or_null(record.reason)},
                       {"phase", is_resting ? value{} : value{name_of(record.phase)}},
                       {"uid", plan.uid},
                       {"management", labels(plan.management)},
                       {"metadata", labels(plan.metadata)},
                       {"storage", labels(plan.storage)},
                       {"port", plan.port},
                       {"since", to_string(record.since)},
                       {"kept_until", is_kept ? value{to_string(*record.kept_until)} : value{}},
                       {"faults", by_label(record.faults)},
                       {"lost", by_label(record.lost)},
                       {"owing", labels(record.owing)}};
}

reply list_scratch(const snapshot& view, const api_call& call) {
  const auto limit = call.number("limit", usual_count);
  if (!limit)
    return pass(limit);
  const auto names = view.plan();
  const auto& job = call["job"];
  const auto is_wanted = [&](std::string_view id) { return job.empty() || job == id; };
  std::vector<scratch_record> live;
  view.each<scratch_record>([&](std::string_view id, scratch_record record) {
    if (is_wanted(id))
      live.push_back(std::move(record));
  });
  std::ranges::stable_sort(live, std::greater{}, &scratch_record::since);
  json_rows rows;
  for (const auto& record : live)
    rows.add(scratch_row(*names, record));

  std::map<scratch_id, std::vector<std::string>> debtors;
  view.each<scratch_debt>([&](std::string_view node, const scratch_debt& debt) {
    for (const auto& id : debt.owed)
      if (is_wanted(id.job))
        debtors[id].emplace_back(node);
  });
  for (const auto& [id, nodes] : debtors) {
    auto record = view.get<past_scratch>(id.job).value_or(past_scratch{});
    record.plan.id = id;
    record.state = scratch_state::gone;
    record.plan.nodes = record.owing = fold(nodes);
    record.reason = "these nodes are held until they have cleaned up";
    rows.add(scratch_row(*names, record).set("state", "owed"));
  }

  std::multimap<timestamp, scratch_record, std::greater<>> past;
  if (call.is_true("all"))
    view.each<past_scratch>(
        [&](std::string_view id, past_scratch record) {
          if (!is_wanted(id) || debtors.contains(record.plan.id))
            return;
          record.owing.clear();
          const auto since = record.since;
          past.emplace(since, std::move(record));
          if (past.size() > *limit)
            past.erase(std::prev(past.end()));
        },
        job);
  for (const auto& [since, record] : past)
    rows.add(scratch_row(*names, record));
  return rows.finish();
}

}  // namespace muster::storage
