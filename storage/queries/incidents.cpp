// Incidents, as they stand in one snapshot.
#include "messages/nodeset.hpp"
#include "storage/queries/incident_views.hpp"

namespace muster::storage {
namespace {

constexpr std::uint64_t usual_past_count = 200;

value cause_row(const shared_cause& cause) {
  return value::object{{"kind", name_of(cause.kind)},
                       {"layout", or_null(cause.layout)},
                       {"type", or_null(cause.type)},
                       {"name", or_null(cause.name)},
                       {"text", to_string(cause)}};
}

}  // namespace

value incident_row(const snapshot& view, std::uint64_t number, const incident_record& incident) {
  const auto plan = view.plan();
  const auto nodes = nodeset::parse(incident.nodes).value_or(nodeset{});
  nodeset_builder labels;
  std::size_t failing = 0;
  std::map<std::string, std::int64_t> symptoms;
  nodes.for_each([&](std::string_view node) {
    labels.add(plan->label_of(node));
    if (const auto failure = view.get<failure_record>(node);
        failure && failure->incident == number) {
      failing += failure->has_ended ? 0 : 1;
      ++symptoms[std::string{name_of(failure->sign)}];
    }
  });
  value alternatives = value::array{};
  for (const auto& other : incident.alternatives)
    alternatives.push(cause_row(other));
  return value::object{{"id", number},
                       {"status", name_of(incident.status)},
                       {"cause", cause_row(incident.cause)},
                       {"alternatives", std::move(alternatives)},
                       {"nodes", labels.build().to_string()},
                       {"failed", nodes.size()},
                       {"failing", failing},
                       {"members", incident.members},
                       {"symptoms", to_value(symptoms)},
                       {"suspends_reboots", incident.is_open() && incident.suspends_reboots},
                       {"began", to_string(incident.began)},
                       {"ended", incident.ended ? value{to_string(*incident.ended)} : value{}},
                       {"by", or_null(incident.by)},
                       {"note", or_null(incident.note)}};
}

value::array open_incidents(const snapshot& view) {
  value::array rows;
  view.each<open_incident>([&](std::string_view key, const auto&) {
    rows.push_back(incident_row(view, number_of_key(key), view.get<incident_record>(key).value()));
  });
  return rows;
}

reply list_incidents(const snapshot& view, const api_call& call) {
  const auto limit = call.number("limit", usual_past_count);
  const auto wanted = call.number("id", 0);
  if (!limit || !wanted)
    return pass(limit ? wanted : limit);
  if (call.parameters.contains("id")) {
    const auto incident = view.get<incident_record>(number_key(*wanted));
    if (!incident)
      return fail(error_kind::not_found, "there is no incident {}", *wanted);
    return to_json(value::array{incident_row(view, *wanted, *incident)});
  }
  auto rows = open_incidents(view);
  if (const auto most = rows.size() + *limit; call.is_true("all") && *limit > 0)
    view.scan(incident_record::table, "", [&](const stored_version& found) {
      if (const auto incident = decode_stored<incident_record>(found.bytes); !incident.is_open())
        rows.push_back(incident_row(view, number_of_key(found.key), incident));
      return rows.size() < most;
    });
  return to_json(rows);
}

}  // namespace muster::storage
