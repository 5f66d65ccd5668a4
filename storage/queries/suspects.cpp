// Repeat offenders: parts that failures have followed from place to place, and nodes that are
// repaired again and again.
#include <algorithm>
#include <set>

#include "messages/nodeset.hpp"
#include "storage/queries/incident_views.hpp"

namespace muster::storage {
namespace {

struct episode {
  std::string node;
  /// The commit that began it.
  sequence first = 0;
  failure_record last;
};

/// A failure that a feed, a switch, a job or firmware explains is no part's fault.
std::vector<episode> unexplained_failures(const snapshot& view) {
  std::vector<episode> found;
  view.scan(failure_record::table, "", [&](const stored_version& latest) {
    const std::string node{latest.key};
    view.versions(failure_record::table, node, [&](const stored_version& one) {
      auto record = decode_stored<failure_record>(one.bytes);
      if (found.empty() || found.back().node != node || found.back().last.since != record.since)
        found.push_back({node, 0, std::move(record)});
      found.back().first = one.version;
      return true;
    });
    return true;
  });
  std::erase_if(found, [&](const episode& one) {
    const auto incident = view.get<incident_record>(number_key(one.last.incident));
    return one.last.sign == symptom::unreachable ||
           (incident && incident->cause.kind != cause_kind::part);
  });
  std::ranges::sort(found, {}, &episode::first);
  return found;
}

struct suspect {
  part what;
  std::vector<const episode*> failures;
  std::set<std::string_view> nodes;
};

std::vector<suspect> followed_parts(const snapshot& view, const std::vector<episode>& failures) {
  std::map<std::tuple<part_kind, std::string, std::string>, suspect> parts;
  for (const auto& one : failures) {
    auto held = view.earlier(one.first).get<inventory>(one.node).value_or(inventory{});
    for (auto& found : held.parts) {
      if (found.serial.empty())
        continue;
      auto& entry = parts[{found.kind, serial_key(found.serial), found.part_number}];
      entry.what = std::move(found);
      if (entry.failures.empty() || entry.failures.back() != &one)
        entry.failures.push_back(&one);
      entry.nodes.insert(one.node);
    }
  }
  std::vector<suspect> found;
  // Boards come first. All that has travelled on one would only repeat its line.
  std::set<std::vector<const episode*>> of_boards;
  for (auto& [key, one] : parts) {
    // Parts in two places at once share a serial, and have followed nothing.
    const auto known = view.get<serial_record>(std::get<1>(key)).value_or(serial_record{});
    const auto places = std::ranges::count_if(known.sightings, [&, &what = one.what](auto& seen) {
      return !seen.gone && seen.kind == what.kind && seen.claimed_from.empty();
    });
    if (one.nodes.size() < 2 || known.crowded || places > 1 || of_boards.contains(one.failures))
      continue;
    if (one.what.kind == part_kind::node)
      of_boards.insert(one.failures);
    found.push_back(std::move(one));
  }
  std::ranges::stable_sort(found, std::greater{}, [](const suspect& one) {
    return std::pair{one.nodes.size(), one.failures.size()};
  });
  return found;
}

std::string place_of(const snapshot& view, const part& sought) {
  const auto known = view.get<serial_record>(serial_key(sought.serial)).value_or(serial_record{});
  std::string place;
  for (const auto& seen : known.sightings)
    if (!seen.gone && seen.kind == sought.kind)
      place = seen.location;
  return place;
}

}  // namespace

std::map<std::string, std::size_t> recent_repairs(const snapshot& view) {
  std::map<std::string, std::size_t> counts;
  if (view.seq() == 0)
    return counts;
  const auto since =
      std::get<timestamp>(parse_moment(view.event(view.seq())["time"].text(), {}).value()) -
      repair_memory;
  view.scan(repair_request::table, "", [&](const stored_version& found) {
    const auto request = decode_stored<repair_request>(found.bytes);
    if (request.filed >= since && request.is_automatic() && !request.steps.empty())
      ++counts[request.node];
    return request.filed >= since;
  });
  return counts;
}

reply list_suspects(const snapshot& view, const api_call& call) {
  const auto chosen = select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  const auto& plan = *chosen->plan;
  const auto is_chosen = [&](std::string_view node) {
    return call["set"].empty() || std::ranges::binary_search(chosen->places, plan.at(node));
  };
  const auto failures = unexplained_failures(view);
  json_rows rows;
  for (const auto& [what, own, nodes] : followed_parts(view, failures)) {
    const auto place = place_of(view, what);
    if (!is_chosen(holder_of(place)))
      continue;
    value trail = value::array{};
    for (const auto* one : own)
      trail.push(value::object{{"node", plan.label_of(one->node)},
                               {"time", to_string(one->last.since)},
                               {"detail", one->last.detail}});
    rows.add(value::object{{"suspect", "part"},
                           {"kind", name_of(what.kind)},
                           {"serial", what.serial},
                           {"part_number", or_null(what.part_number)},
                           {"location", or_null(place)},
                           {"name", place.empty() ? value{} : plan.label_of(holder_of(place))},
                           {"failures", own.size()},
                           {"locations", nodes.size()},
                           {"repairs", {}},
                           {"trail", std::move(trail)}});
  }
  std::multimap<std::size_t, std::string, std::greater<>> repeaters;
  for (const auto& [node, count] : recent_repairs(view))
    if (count >= many_repairs && plan.at(node) != nullptr && is_chosen(node))
      repeaters.emplace(count, node);
  std::map<std::string_view, std::size_t> failures_at;
  for (const auto& one : failures)
    ++failures_at[one.node];
  for (const auto& [count, node] : repeaters)
    rows.add(value::object{
        {"suspect", "node"},
        {"kind", "node"},
        {"serial", or_null(view.get<node_record>(node).value_or(node_record{}).serial)},
        {"part_number", {}},
        {"location", node},
        {"name", plan.label_of(node)},
        {"failures", failures_at[node]},
        {"locations", 1},
        {"repairs", count},
        {"trail", value::array{}}});
  return rows.finish();
}

}  // namespace muster::storage
