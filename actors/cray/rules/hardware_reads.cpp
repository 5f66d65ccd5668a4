// Hardware by location and by FRU, now and over time.
#include <algorithm>

#include "actors/cray/rules/component_filter.hpp"
#include "actors/cray/rules/groups.hpp"
#include "actors/cray/rules/hardware_history.hpp"
#include "actors/cray/rules/routes.hpp"

namespace muster::cray {
namespace {

class item_filter {
 public:
  explicit item_filter(form& given)
      : id_{given, "id", normalize_xname},
        type_{given, "type", type_named},
        fru_id_{given, "fruid", any_word},
        maker_{given, "manufacturer", any_word},
        number_{given, "partnumber", any_word},
        serial_{given, "serialnumber", any_word} {}

  bool admits(const hardware_item& item) const {
    return id_.admits(item.xname) && type_.admits(name_of(item.type)) &&
           maker_.admits(item.fru["Manufacturer"].text()) &&
           number_.admits(item.fru["PartNumber"].text()) &&
           serial_.admits(item.fru["SerialNumber"].text()) &&
           (!fru_id_.is_given() || fru_id_.admits(item.fru.is_null() ? "" : item.fru_id()));
  }

 private:
  choice id_, type_, fru_id_, maker_, number_, serial_;
};

std::optional<hardware_item> item_at(const snapshot& view, std::string_view xname) {
  auto items = items_within(view, xname);
  return items.empty() || items[0].xname != xname ? std::nullopt
                                                  : std::optional{std::move(items[0])};
}

/// A large machine has millions of parts, so each is written out before the next is described.
answer listing(const auto& items, const auto& describe) {
  answer listed{.body = "["};
  for (const auto& item : items)
    if (const auto shown = describe(item); !shown.is_null())
      append_json(listed.body.append(listed.body.size() > 1 ? "," : ""), shown);
  listed.body += ']';
  return listed;
}

reply list(const snapshot& view, const call& asked) {
  form given{asked.query};
  const item_filter filter{given};
  if (!given.check())
    return pass(given.check());
  const auto ids = given.words("id");
  const auto root = ids.size() == 1 ? normalize_xname(ids[0]).value_or("s0") : "s0";
  return listing(items_within(view, root),
                 [&](const auto& item) { return filter.admits(item) ? item.describe() : value{}; });
}

reply show(const snapshot& view, const call& asked) {
  const auto xname = xname_in(asked);
  if (const auto item = xname ? item_at(view, *xname) : std::nullopt)
    return json(item->describe());
  return fail(error_kind::not_found, "no hardware is on record at {}", printable(asked.ids[0]));
}

std::string plural_of(xname_type type) {
  std::string name{name_of(type)};
  if (type == xname_type::chassis || type == xname_type::memory)
    return name;
  return name.ends_with('y') ? name.substr(0, name.size() - 1) + "ies"
                             : name + (name.ends_with("ch") ? "es" : "s");
}

using lists_by_type = std::map<xname_type, value::array>;

value with_lists(value into, lists_by_type lists) {
  for (auto& [type, items] : lists)
    into.set(plural_of(type), std::move(items));
  return into;
}

value arranged(value head, const std::vector<hardware_item>& items, bool nests) {
  lists_by_type lists;
  for (auto next = items.begin(); next != items.end();) {
    const auto& item = *next++;
    lists_by_type inner;
    for (; nests && item.type == xname_type::node && next != items.end() &&
           is_within(next->xname, item.xname);
         ++next)
      inner[next->type].push_back(next->describe());
    lists[item.type].push_back(with_lists(item.describe(), std::move(inner)));
  }
  return with_lists(std::move(head), std::move(lists));
}

reply query(const snapshot& view, const call& asked) {
  form given{asked.query};
  const auto root =
      given.take(equal_ignoring_case(asked.ids[0], "all") ? "s0" : normalize_xname(asked.ids[0]));
  const choice type{given, "type", type_named};
  const auto format = given.take(
      word_among(name_list("NestNodesOnly", "FullyFlat"), given.text("format"), "format"));
  const bool children = given.flag("children").value_or(true);
  const bool parents = given.flag("parents").value_or(false);
  const auto partitions = given.words("partition");
  if (!given.check())
    return pass(given.check());
  std::set<std::string> members;
  if (!partitions.empty())
    for (auto& [name, partition] : groups_in(view, *view.plan(), true))
      if (is_among(partitions, name))
        members.merge(partition.members);
  std::vector<hardware_item> items;
  for (auto above = parent_of(root); parents && above.size() > 1 && above != "s0";
       above = parent_of(above))
    if (auto item = item_at(view, above))
      items.insert(items.begin(), std::move(*item));
  std::string chosen;
  for (auto& item : items_within(view, root)) {
    if (!partitions.empty() && !members.contains(item.xname) &&
        !members.contains(storage::holder_of(item.xname)))
      continue;
    const bool fits =
        type.is_given() ? type.admits(name_of(item.type)) : children || item.xname == root;
    const bool is_child = children && is_within(item.xname, chosen);
    if (fits && !is_child)
      chosen = item.xname;
    if (fits || is_child)
      items.push_back(std::move(item));
  }
  const bool nests = format != "FullyFlat";
  return json(arranged(value::object{{"XName", root}, {"Format", nests ? "NestNodesOnly" : format}},
                       items, nests));
}

/// One that is in place has its note too.
value describe_fru(const snapshot& view, const hardware_item& seen) {
  const auto note = view.get<hardware_note>(seen.xname);
  const auto found = note ? part_of(seen) : std::nullopt;
  return (found ? *item_of(*found, &*note) : seen).describe_fru();
}

reply list_frus(const snapshot& view, const call& asked) {
  form given{asked.query};
  const item_filter filter{given};
  if (!given.check())
    return pass(given.check());
  return listing(history_of(view).frus, [&](const auto& known) {
    return filter.admits(known.second) ? describe_fru(view, known.second) : value{};
  });
}

reply show_fru(const snapshot& view, const call& asked) {
  const auto found = history_of_fru(view, asked.ids[0]).frus.extract(asked.ids[0]);
  if (!found)
    return fail(error_kind::not_found, "there is no FRU {}", printable(asked.ids[0]));
  return json(describe_fru(view, found.mapped()));
}

template <bool ByFru>
reply show_history(const snapshot& view, const call& asked) {
  form given{asked.query};
  const choice id{given, "id", normalize_xname};
  const choice fru{given, "fruid", any_word};
  const choice event{given, "eventtype",
                     [](auto text) { return word_among(history_events, text, "event type"); }};
  const auto start = given.time("starttime").value_or(timestamp::min());
  const auto end = given.time("endtime").value_or(timestamp::max());
  const auto only = asked.ids.empty() ? ""
                    : ByFru           ? asked.ids[0]
                                      : given.take(normalize_xname(asked.ids[0]));
  if (!given.check())
    return pass(given.check());
  const auto past = ByFru && !only.empty() ? history_of_fru(view, only) : history_of(view, only);
  std::map<std::string, value::array> found;
  for (const auto& [xname, entries] : past.places)
    for (const auto& one : entries)
      if (id.admits(xname) && fru.admits(one.fru_id) && event.admits(one.event) &&
          one.time >= start && one.time <= end)
        found[ByFru ? one.fru_id : xname].emplace_back(
            value::object{{"ID", xname},
                          {"FRUID", one.fru_id},
                          {"Timestamp", to_string(one.time)},
                          {"EventType", one.event}});
  const auto describe = [&](const std::string& key) {
    auto& entries = found[key];
    // Within one commit, a FRU leaves before it arrives.
    if (ByFru)
      std::ranges::stable_sort(entries, {}, [](const value& one) {
        return std::pair<std::string_view, bool>{one["Timestamp"].text(),
                                                 one["EventType"] != "Removed"};
      });
    value shown = value::object{{"ID", key}};
    return std::move(shown.set("History", std::move(entries)));
  };
  if (!only.empty())
    return json(describe(only));
  auto listed = listing(found, [&](const auto& one) { return describe(one.first); });
  listed.body = R"({"Components":)" + std::move(listed.body) + "}";
  return listed;
}

}  // namespace

route_list hardware_reads() {
  using enum role;
  return {{"GET", "Inventory/Hardware", viewer, list},
          {"GET", "Inventory/Hardware/History", viewer, show_history<false>},
          {"GET", "Inventory/Hardware/History/*", viewer, show_history<false>},
          {"GET", "Inventory/Hardware/Query/*", viewer, query},
          {"GET", "Inventory/Hardware/*", viewer, show},
          {"GET", "Inventory/HardwareByFRU", viewer, list_frus},
          {"GET", "Inventory/HardwareByFRU/History", viewer, show_history<true>},
          {"GET", "Inventory/HardwareByFRU/History/*", viewer, show_history<true>},
          {"GET", "Inventory/HardwareByFRU/*", viewer, show_fru}};
}

}  // namespace muster::cray
