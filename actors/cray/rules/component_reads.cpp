// Reading components, and which groups they are in.
#include <algorithm>

#include "actors/cray/rules/component_filter.hpp"
#include "actors/cray/rules/component_table.hpp"
#include "actors/cray/rules/groups.hpp"
#include "actors/cray/rules/routes.hpp"

namespace muster::cray {
namespace {

constexpr std::size_t rows_ahead = 8;
constexpr std::size_t cache_line_bytes = 64;

using row_list = std::vector<const component_table::row*>;

row_list rows_that(const component_table& table, const component_filter& filter) {
  row_list found;
  found.reserve(table.rows().size());
  for (const auto& row : table.rows())
    if (!row.json.empty() && filter.admits(*row.place, row.facts))
      found.push_back(&row);
  return found;
}

answer listing(const row_list& rows, projection shown) {
  answer listed;
  std::size_t bytes = 32;
  for (const auto* row : rows)
    bytes += row->json.size() + 1;
  listed.body.reserve(bytes);
  listed.body = R"({"Components":[)";
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const auto* row = rows[index];
    // The rows of a large machine fit in no cache.
    if (index + 2 * rows_ahead < rows.size()) {
      __builtin_prefetch(&rows[index + 2 * rows_ahead]->json);
      const auto& later = rows[index + rows_ahead]->json;
      for (std::size_t offset = 0; offset < later.size(); offset += cache_line_bytes)
        __builtin_prefetch(&later[offset]);
    }
    if (shown == projection::all)
      listed.body += row->json;
    else
      append_component(listed.body, *row->place, row->facts, shown);
    listed.body += ',';
  }
  if (!rows.empty())
    listed.body.pop_back();
  listed.body += "]}";
  return listed;
}

/// With a type, what is of that type within the roots. Without, the roots alone. s0 is everything.
reply query(const component_table& table, const snapshot& view, const call& asked, form& given,
            const texts& roots) {
  const component_filter filter{given, view, table.plan(), asked.hub.config};
  const auto shown = projection_in(given);
  if (!given.check())
    return pass(given.check());
  if (roots.empty() || std::ranges::count(roots, "s0") > 0)
    return listing(rows_that(table, filter), shown);
  row_list found;
  for (const auto& root : roots) {
    for (const auto& place : table.plan().within(root)) {
      const auto& row = table.row_of(place);
      if ((filter.names_types() || place.xname == root) && !row.json.empty() &&
          filter.admits(place, row.facts))
        found.push_back(&row);
    }
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return listing(found, shown);
}

result<std::string> root_named(std::string_view text) {
  return equal_ignoring_case(text, "all") ? "s0" : normalize_xname(text);
}

reply list(const component_table& table, const snapshot& view, const call& asked) {
  form given{asked.query};
  return query(table, view, asked, given, {});
}

reply query_one(const component_table& table, const snapshot& view, const call& asked) {
  form given{asked.query};
  return query(table, view, asked, given, {given.take(root_named(asked.ids[0]))});
}

reply query_many(const component_table& table, const snapshot& view, const call& asked) {
  form given{asked.body};
  auto roots = given.words("ComponentIDs");
  for (auto& root : roots)
    root = given.take(root_named(root));
  return query(table, view, asked, given, roots);
}

reply query_nids(const component_table& table, const snapshot& view, const call& asked) {
  auto body = asked.body;
  // Its partition is one text, which a client written in Go leaves empty for none.
  for (const auto& [key, content] : asked.body.members())
    if (equal_ignoring_case(key, "partition") && content == "")
      body.erase(key);
  form given{body};
  if (given.words("NIDRanges").empty())
    given.refuse("NIDRanges", R"(a list such as ["0-24", "30"])");
  return query(table, view, asked, given, {});
}

result<const component_table::row*> row_in(const component_table& table, const call& asked) {
  const auto* row = table.find(asked.ids[0]);
  if (row == nullptr)
    row = table.find(normalize_xname(asked.ids[0]).value_or(""));
  if (row == nullptr)
    return fail(error_kind::not_found, "there is no component {}", printable(asked.ids[0]));
  return row;
}

reply show(const component_table& table, const snapshot& /*view*/, const call& asked) {
  const auto row = row_in(table, asked);
  return row ? reply{answer{.body = (*row)->json}} : pass(row);
}

reply show_nid(const component_table& table, const snapshot& /*view*/, const call& asked) {
  const auto nid = parse_unsigned(asked.ids[0]);
  if (!nid)
    return fail("'{}' is no nid", printable(asked.ids[0]));
  const auto* place = table.plan().find(std::to_string(*nid));
  if (place == nullptr || place->nid != nid || table.row_of(*place).json.empty())
    return fail(error_kind::not_found, "no component has the nid {}", *nid);
  return answer{.body = table.row_of(*place).json};
}

value::array memberships_of(const row_list& rows, const snapshot& view,
                            const storage::plan_index& plan) {
  std::unordered_map<std::string, std::pair<texts, std::string>> found;
  for (const auto& [name, group] : groups_in(view, plan, false))
    for (const auto& member : group.members)
      found[member].first.push_back(name);
  for (const auto& [name, partition] : groups_in(view, plan, true))
    for (const auto& member : partition.members)
      found[member].second = name;
  value::array listed;
  listed.reserve(rows.size());
  for (const auto* row : rows) {
    const auto& [labels, partition] = found[row->place->xname];
    listed.emplace_back(value::object{
        {"id", row->place->xname}, {"groupLabels", labels}, {"partitionName", partition}});
  }
  return listed;
}

reply list_memberships(const component_table& table, const snapshot& view, const call& asked) {
  form given{asked.query};
  const component_filter filter{given, view, table.plan(), asked.hub.config};
  if (!given.check())
    return pass(given.check());
  return json(memberships_of(rows_that(table, filter), view, table.plan()));
}

reply show_membership(const component_table& table, const snapshot& view, const call& asked) {
  const auto row = row_in(table, asked);
  return row ? reply{json(memberships_of({*row}, view, table.plan())[0])} : pass(row);
}

}  // namespace

route_list component_reads() {
  using enum role;
  constexpr auto quick = api_route::trait::quick;
  return {{"GET", "State/Components/*", viewer, show, quick},
          {"GET", "State/Components/ByNID/*", viewer, show_nid, quick},
          {"GET", "State/Components", viewer, list},
          {"GET", "State/Components/Query/*", viewer, query_one},
          {"POST", "State/Components/Query", viewer, query_many},
          {"POST", "State/Components/ByNID/Query", viewer, query_nids},
          {"GET", "memberships", viewer, list_memberships},
          {"GET", "memberships/*", viewer, show_membership}};
}

}  // namespace muster::cray
