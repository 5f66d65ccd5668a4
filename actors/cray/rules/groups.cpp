#include "actors/cray/rules/groups.hpp"

#include <algorithm>

#include "actors/cray/rules/component_changes.hpp"
#include "actors/cray/rules/routes.hpp"
#include "messages/nodeset.hpp"

namespace muster::cray {
namespace {

using storage::group_terms;

std::string_view noun(bool is_partition) {
  return is_partition ? "partition" : "group";
}

result<std::string> label_named(std::string_view text) {
  auto label = to_lower(text);
  if (label.empty() || label.size() > max_text_bytes ||
      label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-:._") != label.npos)
    return fail("'{}' is no label or tag: one has letters, digits, '-', ':', '.' and '_'",
                printable(text.substr(0, 60)));
  return label;
}

bool is_partition_name(std::string_view name) {
  const auto numbers = split(name.substr(name.starts_with('p') ? 1 : name.size()), '.');
  return numbers.size() <= 2 &&
         std::ranges::all_of(numbers, [](auto text) { return parse_unsigned(text).has_value(); });
}

texts tags_in(form& given) {
  auto tags = given.words("tags");
  for (auto& tag : tags)
    tag = given.take(label_named(tag));
  return tags;
}

value ids_of(const group& one) {
  texts ids{one.members.begin(), one.members.end()};
  std::ranges::sort(ids, natural_less);
  return value::object{{"ids", ids}};
}

value describe(const std::string& name, const group& one) {
  value shown = value::object{{one.terms.is_partition ? "name" : "label", name},
                              {"description", one.terms.description}};
  if (!one.terms.exclusive.empty())
    shown.set("exclusiveGroup", one.terms.exclusive);
  if (!one.terms.tags.empty())
    shown.set("tags", one.terms.tags);
  return std::move(shown.set("members", ids_of(one)));
}

/// Keeps the members that are in the partition that the query names, if it names one.
void narrow(group_map& groups, const snapshot& view, const call& asked) {
  const auto wanted = form{asked.query}.words("partition");
  if (wanted.empty())
    return;
  const bool of_none = wanted[0] == "NULL";
  std::set<std::string> inside;
  for (auto& [name, partition] : groups_in(view, *view.plan(), true))
    if (of_none || is_among(wanted, name))
      inside.merge(partition.members);
  for (auto& [name, one] : groups)
    std::erase_if(one.members, [&](auto& member) { return inside.contains(member) == of_none; });
}

template <bool Partitions>
group_map shown_groups(const snapshot& view, const call& asked) {
  auto groups = groups_in(view, *view.plan(), Partitions);
  if (!Partitions)
    narrow(groups, view, asked);
  return groups;
}

auto missing(bool is_partition, const call& asked) {
  return fail(error_kind::not_found, "there is no {} {}", noun(is_partition),
              printable(asked.ids[0]));
}

template <bool Partitions>
reply list(const snapshot& view, const call& asked) {
  form given{asked.query};
  const auto names = given.words(noun(Partitions));
  const auto tags = given.words("tag");
  value listed = value::array{};
  for (const auto& [name, one] : shown_groups<Partitions>(view, asked))
    if (is_among(names, name) &&
        (tags.empty() || std::ranges::any_of(one.terms.tags, std::bind_front(is_among, tags))))
      listed.push(describe(name, one));
  return json(listed);
}

template <bool Partitions>
reply list_names(const snapshot& view, const call& /*asked*/) {
  value names = value::array{};
  for (const auto& [name, one] : groups_in(view, *view.plan(), Partitions))
    names.push(name);
  return json(names);
}

template <bool Partitions, bool MembersOnly>
reply show(const snapshot& view, const call& asked) {
  const auto found = shown_groups<Partitions>(view, asked).extract(to_lower(asked.ids[0]));
  if (!found)
    return missing(Partitions, asked);
  return json(MembersOnly ? ids_of(found.mapped()) : describe(found.key(), found.mapped()));
}

/// One group within a decision.
struct held_group {
  held_group(transaction& change, std::string label) : name{std::move(label)} {
    const auto stored = change.get<group_terms>(name);
    const auto record = change.get<group_record>(name).value_or(group_record{});
    terms = stored.value_or(group_terms{});
    added = {record.members.begin(), record.members.end()};
    planned = std::move(storage::planned_groups(*change.plan())[name]);
    exists = stored || !added.empty() || !planned.empty();
  }

  bool has(const std::string& xname) const {
    return added.contains(xname) || planned.contains(xname);
  }

  result<> change_members(transaction& change, texts joining, const texts& leaving) {
    std::erase_if(joining, [&](const auto& xname) { return has(xname); });
    for (const auto& xname : joining)
      if (!find_component(change, xname))
        return fail("there is no component {}", xname);
    for (const auto& xname : leaving)
      if (planned.contains(xname))
        return fail(error_kind::conflict, "the plan puts {} into {}; change it there", xname, name);
    if (auto allowed = check_exclusion(change, name, terms, joining); !allowed)
      return allowed;
    added.insert(joining.begin(), joining.end());
    for (const auto& xname : leaving)
      added.erase(xname);
    added.empty() ? change.erase<group_record>(name)
                  : change.put(name, group_record{{added.begin(), added.end()}});
    const auto announce = [&](const char* what, const texts& xnames) {
      if (!xnames.empty())
        change.emit("group.changed", name, value::object{{"name", name}, {what, fold(xnames)}},
                    xnames);
    };
    announce("added", joining);
    announce("removed", leaving);
    return {};
  }

  void store_terms(transaction& change) const {
    if (change.get<group_terms>(name) == terms)
      return;
    change.put(name, terms);
    change.emit("group.described", name, to_value(terms), {"group:" + name});
  }

  std::string name;
  group_terms terms;
  std::set<std::string> added;
  std::set<std::string> planned;
  bool exists = false;
};

template <bool Partitions>
std::string path_of(const std::string& name) {
  return fmt::format("{}s/{}", noun(Partitions), name);
}

template <bool Partitions>
reply post(transaction& change, const call& asked) {
  const auto posted = read_group(asked.body, Partitions);
  if (!posted)
    return pass(posted);
  if (const held_group known{change, posted->name}; known.exists)
    return fail(error_kind::conflict, "there is a {} {} already", noun(known.terms.is_partition),
                known.name);
  const auto stored = store_group(change, *posted);
  return stored ? reply{created({path_of<Partitions>(posted->name)})} : pass(stored);
}

using group_change = reply (*)(transaction&, const call&, held_group&);

template <bool Partitions, group_change Decide>
reply changing(transaction& change, const call& asked) {
  held_group held{change, to_lower(asked.ids[0])};
  if (!held.exists || held.terms.is_partition != Partitions)
    return missing(Partitions, asked);
  return Decide(change, asked, held);
}

reply patch(transaction& change, const call& asked, held_group& held) {
  form given{asked.body};
  if (!given.has("description") && !given.has("tags"))
    return fail("give a description or tags");
  if (given.has("description"))
    held.terms.description = short_text(given, "description");
  if (given.has("tags"))
    held.terms.tags = tags_in(given);
  if (!given.check())
    return pass(given.check());
  held.store_terms(change);
  return no_content();
}

reply remove(transaction& change, const call& /*asked*/, held_group& held) {
  auto members = held.planned;
  members.insert(held.added.begin(), held.added.end());
  if (const auto emptied = held.change_members(change, {}, {members.begin(), members.end()});
      !emptied)
    return pass(emptied);
  change.erase<group_terms>(held.name);
  change.emit("group.removed", held.name, {}, {"group:" + held.name});
  return deleted(1);
}

answer members_created(const held_group& held, texts xnames) {
  for (auto& xname : xnames)
    xname = fmt::format("{}s/{}/members/{}", noun(held.terms.is_partition), held.name, xname);
  return created(xnames);
}

reply add_member(transaction& change, const call& asked, held_group& held) {
  form given{asked.body};
  const auto xname = given.xname("id");
  if (!given.check())
    return pass(given.check());
  if (held.has(xname))
    return fail(error_kind::conflict, "{} is in {} already", xname, held.name);
  const auto done = held.change_members(change, {xname}, {});
  return done ? reply{members_created(held, {xname})} : pass(done);
}

reply set_members(transaction& change, const call& asked, held_group& held) {
  form given{asked.body};
  const auto wanted = given.xnames("ids");
  if (!given.has("ids"))
    given.refuse("ids", "a list of xnames");
  if (!given.check())
    return pass(given.check());
  texts leaving;
  for (const auto* members : {&held.added, &held.planned})
    std::ranges::set_difference(*members, wanted, std::back_inserter(leaving));
  held.store_terms(change);
  const auto done = held.change_members(change, wanted, leaving);
  return done ? reply{members_created(held, wanted)} : pass(done);
}

reply remove_member(transaction& change, const call& asked, held_group& held) {
  const auto xname = normalize_xname(asked.ids[1]);
  if (!xname)
    return pass(xname);
  if (!held.has(*xname))
    return fail(error_kind::not_found, "{} is not in {}", *xname, held.name);
  held.store_terms(change);
  const auto done = held.change_members(change, {}, {*xname});
  return done ? deleted(1) : pass(done);
}

}  // namespace

group_map groups_in(const snapshot& view, const storage::plan_index& plan, bool partitions) {
  group_map groups;
  view.each<group_terms>([&](std::string_view name, group_terms terms) {
    groups[std::string{name}].terms = std::move(terms);
  });
  for (auto& [name, members] : storage::planned_groups(plan))
    groups[name].members = std::move(members);
  view.each<group_record>([&](std::string_view name, const group_record& record) {
    groups[std::string{name}].members.insert(record.members.begin(), record.members.end());
  });
  std::erase_if(groups,
                [&](const auto& one) { return one.second.terms.is_partition != partitions; });
  return groups;
}

result<posted_group> read_group(const value& entry, bool is_partition) {
  form given{entry};
  form members{given["members"]};
  posted_group posted{.name = given.take(label_named(given.text(is_partition ? "name" : "label"))),
                      .terms = {short_text(given, "description"), tags_in(given), "", is_partition},
                      .members = members.xnames("ids")};
  if (const auto& word = given.text("exclusiveGroup"); !word.empty() && !is_partition)
    posted.terms.exclusive = given.take(label_named(word));
  if (is_partition && !is_partition_name(posted.name))
    given.refuse("name", "like p1 or p1.2");
  if (posted.name == "all")
    given.refuse("label", "another word, since @all is every location");
  if (!given.check() || !members.check())
    return pass(given.check() ? members.check() : given.check());
  return posted;
}

result<> store_group(transaction& change, const posted_group& posted) {
  held_group held{change, posted.name};
  held.terms = posted.terms;
  auto done = held.change_members(change, posted.members, {});
  if (done)
    held.store_terms(change);
  return done;
}

route_list group_routes() {
  using enum role;
  return {{"GET", "groups", viewer, list<false>},
          {"POST", "groups", operator_, post<false>},
          {"GET", "groups/labels", viewer, list_names<false>},
          {"GET", "groups/*", viewer, show<false, false>},
          {"PATCH", "groups/*", operator_, changing<false, patch>},
          {"DELETE", "groups/*", operator_, changing<false, remove>},
          {"GET", "groups/*/members", viewer, show<false, true>},
          {"POST", "groups/*/members", operator_, changing<false, add_member>},
          {"PUT", "groups/*/members", operator_, changing<false, set_members>},
          {"DELETE", "groups/*/members/*", operator_, changing<false, remove_member>},
          {"GET", "partitions", viewer, list<true>},
          {"POST", "partitions", operator_, post<true>},
          {"GET", "partitions/names", viewer, list_names<true>},
          {"GET", "partitions/*", viewer, show<true, false>},
          {"PATCH", "partitions/*", operator_, changing<true, patch>},
          {"DELETE", "partitions/*", operator_, changing<true, remove>},
          {"GET", "partitions/*/members", viewer, show<true, true>},
          {"POST", "partitions/*/members", operator_, changing<true, add_member>},
          {"PUT", "partitions/*/members", operator_, changing<true, set_members>},
          {"DELETE", "partitions/*/members/*", operator_, changing<true, remove_member>}};
}

}  // namespace muster::cray
