// Events: all of them in order, or those of one location, serial or job.
#include <algorithm>

#include "messages/xname.hpp"
#include "storage/queries/views.hpp"

namespace muster::storage {
namespace {

constexpr std::uint64_t default_events = 1000;
constexpr std::uint64_t max_events = 100'000;

using events = std::map<sequence, value>;

void add_about(events& found, const snapshot& view, std::string_view term, const auto& wanted) {
  for (const auto seq : view.events_about(term))
    if (auto event = view.event(seq); wanted(event))
      found.emplace(seq, std::move(event));
}

void add_location(events& found, const snapshot& view, const std::string& xname) {
  add_about(found, view, xname, [](const value&) { return true; });
  // What is inside goes on with a letter. A digit would make it a neighbour.
  for (char letter = 'a'; letter <= 'z'; ++letter)
    for (const auto seq : view.events_under(xname + letter))
      found.emplace(seq, view.event(seq));
  if (type_of(xname) == xname_type::node) {
    add_about(found, view, parent_of(xname), [](const value& event) {
      const auto kind = split(event["type"].text(), '.')[0];
      return kind == "controller" || kind == "arrival" || kind == "placement" || kind == "port";
    });
  } else if (const auto holder = holder_of(xname); holder != xname) {
    add_about(found, view, holder, [&](const value& event) {
      return event["type"].text().starts_with("part.") &&
             (is_within(event["subject"].text(), xname) ||
              is_within(event["data"]["from"].text(), xname));
    });
  }
}

/// A name leads to each location that gave it up, with that location's history until then.
void add_former_places(events& found, const snapshot& view, const std::string& name) {
  const auto nid = parse_unsigned(name.substr(name.starts_with("nid") ? 3 : 0));
  for (const auto& term : {"name:" + name, nid ? fmt::format("nid:{}", *nid) : "nid:"})
    for (const auto seq : view.events_about(term))
      add_location(found, view.earlier(seq), view.event(seq)["subject"].text());
}

/// Each version of a serial's record names the commit that holds its events.
void add_serial(events& found, const snapshot& view, const std::string& serial) {
  view.versions(serial_record::table, serial, [&](const stored_version& changed) {
    view.events_after(changed.version - 1, [&](std::string_view packed) {
      auto event = decode_stored<value>(packed);
      const bool in_commit = event["commit"] == changed.version;
      if (in_commit && event["type"].text().starts_with("part.") &&
          serial_key(event["data"]["serial"].text()) == serial)
        found.emplace(event["seq"].integer(), event);
      return in_commit;
    });
    return true;
  });
}

}  // namespace

reply show_history(const snapshot& view, const api_call& call) {
  const auto plan = view.plan();
  const auto* planned = plan->find(call["name"]);
  const auto xname =
      planned != nullptr ? planned->xname : normalize_xname(call["name"]).value_or("");
  events found;
  if (xname == "s0")
    return fail("the history of the whole system is `muster events`");
  if (!xname.empty())
    add_location(found, view, xname);
  if (call["name"].starts_with("job:"))
    add_about(found, view, call["name"], [](const value&) { return true; });
  add_former_places(found, view, to_lower(call["name"]));
  add_serial(found, view, serial_key(call["name"]));
  if (found.empty() && plan->at(holder_of(xname)) == nullptr)
    return fail(error_kind::not_found, "no location or serial '{}' is on record",
                printable(call["name"]));
  json_rows rows;
  for (const auto& [seq, event] : found)
    rows.add(event);
  return rows.finish();
}

reply list_events(const snapshot& view, const api_call& call) {
  const auto since = call.number("since", 0);
  const auto limit = call.number("limit", default_events);
  if (!since || !limit)
    return pass(since ? limit : since);
  json_rows rows;
  view.events_after(*since, [&](std::string_view packed) {
    const bool has_room = rows.size() < std::min(*limit, max_events);
    if (has_room)
      rows.add(decode_stored<value>(packed));
    return has_room;
  });
  return rows.finish();
}

}  // namespace muster::storage
