// Events: all of them in order, or those of one location or one serial.
#include <algorithm>

#include "messages/xname.hpp"
#include "storage/queries/views.hpp"

namespace muster::storage {
namespace {

constexpr std::uint64_t default_events = 1000;
constexpr std::uint64_t max_events = 100'000;

using events = std::map<sequence, value>;

/// A name that has left the plan is found through the event that took it away.
std::string xname_named(const snapshot& view, const plan_index& plan, std::string_view name) {
  if (const auto* place = plan.find(name))
    return place->xname;
  if (auto xname = normalize_xname(name))
    return *xname;
  const auto former = view.events_about("name:" + to_lower(name));
  return former.empty() ? "" : view.event(former.back())["subject"].text();
}

void add_about(events& found, const snapshot& view, std::string_view term, const auto& wanted) {
  for (const auto seq : view.events_about(term))
    if (auto event = view.event(seq); wanted(event))
      found.emplace(seq, std::move(event));
}

void add_location(events& found, const snapshot& view, const plan_index& plan,
                  const std::string& xname) {
  const auto any = [](const value&) { return true; };
  add_about(found, view, xname, any);
  for (const auto& place : plan.within(xname))
    if (place.xname != xname)
      add_about(found, view, place.xname, any);
  if (type_of(xname) == xname_type::node) {
    add_about(found, view, parent_of(xname),
              [](const value& event) { return event["type"].text().starts_with("controller."); });
  } else if (const auto holder = holder_of(xname); holder != xname) {
    add_about(found, view, holder, [&](const value& event) {
      return event["type"].text().starts_with("part.") &&
             (is_within(event["subject"].text(), xname) ||
              is_within(event["data"]["from"].text(), xname));
    });
  }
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
  const auto xname = xname_named(view, *plan, call["name"]);
  events found;
  if (xname == "s0")
    return fail("the history of the whole system is `muster events`");
  if (!xname.empty())
    add_location(found, view, *plan, xname);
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
