// What differs between two snapshots, whatever happened between them.
#include <algorithm>
#include <set>

#include "messages/health.hpp"
#include "messages/part_rules.hpp"
#include "storage/queries/views.hpp"

namespace muster::storage {
namespace {

struct by_natural_order {
  bool operator()(const std::string& a, const std::string& b) const { return natural_less(a, b); }
};

struct comparison {
  const snapshot& before;
  const snapshot& after;
  /// Missing for everything.
  std::optional<std::set<std::string, std::less<>>> wanted;
  std::shared_ptr<const plan_index> plan = after.plan();
  std::multimap<std::string, value, by_natural_order> rows;

  bool is_wanted(std::string_view holder) const { return !wanted || wanted->contains(holder); }

  /// Calls `visit(key, old, new)` for each record that has another version.
  template <class T>
  void each_changed(const auto& visit) const {
    std::map<std::string, sequence, std::less<>> versions;
    for (const auto* view : {&before, &after}) {
      view->scan(T::table, "", [&](const stored_version& found) {
        const auto [known, is_new] = versions.emplace(found.key, found.version);
        if (!is_new && known->second == found.version)
          versions.erase(known);
        return true;
      });
    }
    for (const auto& [key, version] : versions)
      visit(key, before.get<T>(key), after.get<T>(key));
  }

  value& add(const std::string& location, std::string_view what, std::string_view change) {
    const auto* named = plan->at(location);
    named = named != nullptr ? named : plan->at(holder_of(location));
    const value row = value::object{{"location", location},
                                    {"name", named != nullptr ? or_null(named->name) : value{}},
                                    {"what", what},
                                    {"change", change}};
    return rows.emplace(location, row)->second;
  }

  void add_if_changed(const std::string& location, std::string_view what, const value& from,
                      const value& to) {
    if (from != to && is_wanted(location))
      add(location, what, "changed").set("from", from).set("to", to);
  }

  template <class T>
  void compare_plan(std::string_view what, const auto& location_of) {
    each_changed<T>([&](const std::string&, const auto& was, const auto& is) {
      const auto& place = location_of(is ? *is : *was);
      if (was != is && is_wanted(place))
        add(place, what,
            !was  ? "added"
            : !is ? "removed"
                  : "changed")
            .set("from", was ? to_value(*was) : value{})
            .set("to", is ? to_value(*is) : value{});
    });
  }

  void compare_states() {
    each_changed<node_record>([&](const std::string& xname, const auto& was, const auto& is) {
      const auto from = was.value_or(node_record{});
      const auto to = is.value_or(node_record{});
      add_if_changed(xname, "state", name_of(from.power), name_of(to.power));
      add_if_changed(xname, "flag", name_of(from.health), name_of(to.health));
    });
    each_changed<health_record>([&](const std::string& xname, const auto& was, const auto& is) {
      add_if_changed(xname, "health", name_of(was.value_or(health_record{}).health()),
                     name_of(is.value_or(health_record{}).health()));
    });
    each_changed<controller_record>([&](const std::string& xname, const auto& was, const auto& is) {
      add_if_changed(xname, "controller", name_of(was.value_or(controller_record{}).status),
                     name_of(is.value_or(controller_record{}).status));
    });
  }

  void add_part(const part& found, std::string_view change, const std::string& from = "") {
    if (!is_wanted(holder_of(found.location)) && (from.empty() || !is_wanted(holder_of(from))))
      return;
    auto& row = add(found.location, "part", change);
    row.set("kind", name_of(found.kind)).set("serial", or_null(found.serial));
    if (!from.empty())
      row.set("from", from).set("to", found.location);
  }

  void compare_parts() {
    std::multimap<std::string, part> gone;
    std::vector<part> come;
    each_changed<inventory>([&](const std::string& xname, const auto& was, const auto& is) {
      const auto from = was.value_or(inventory{});
      const auto to = is.value_or(inventory{});
      auto changes = compare_parts_of(from, to);
      for (auto& found : changes.removed)
        gone.emplace(serial_key(found.serial), std::move(found));
      std::ranges::move(changes.added, std::back_inserter(come));
      for (const auto& [component, version] : to.firmware)
        if (const auto old = from.firmware.find(component); old != from.firmware.end())
          add_if_changed(xname, "firmware " + component, old->second, version);
    });
    std::vector<std::pair<const part*, std::string>> arrivals;
    for (const auto& found : come) {
      const auto [first, last] = gone.equal_range(serial_key(found.serial));
      const auto source = found.serial.empty() ? last : std::find_if(first, last, [&](auto& entry) {
        return is_same_part(entry.second, found);
      });
      arrivals.emplace_back(&found, source == last ? "" : source->second.location);
      if (source != last)
        gone.erase(source);
    }
    for (const auto& [serial, found] : gone)
      add_part(found, "removed");
    for (const auto& [found, from] : arrivals)
      add_part(*found, from.empty() ? "added" : "moved", from);
  }
};

}  // namespace

reply show_difference(const snapshot& before, const snapshot& after, const api_call& call) {
  comparison both{.before = before, .after = after};
  if (!call["set"].empty()) {
    const auto earlier = select(before, call["set"]);
    const auto later = select(after, call["set"]);
    if (!earlier && !later)
      return pass(later);
    both.wanted.emplace();
    for (const auto* chosen : {&earlier, &later})
      for (const auto* place : chosen->value_or(selection{}).places)
        both.wanted->insert(place->xname);
  }
  both.compare_plan<location>("plan", [](const auto& place) { return place.xname; });
  both.compare_plan<cable>("cable", [](const auto& wire) { return wire.device; });
  both.compare_plan<network>("network", [](const auto& net) { return net.name; });
  both.compare_states();
  both.compare_parts();
  json_rows rows;
  for (const auto& [location, row] : both.rows)
    rows.add(row);
  return rows.finish();
}

}  // namespace muster::storage
