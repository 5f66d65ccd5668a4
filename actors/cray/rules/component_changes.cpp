#include "actors/cray/rules/component_changes.hpp"

#include <algorithm>
#include <unordered_set>

#include "actors/cray/rules/endpoints.hpp"
#include "actors/cray/rules/routes.hpp"
#include "messages/plan_rules.hpp"

namespace muster::cray {
namespace {

void set_if_given(std::string& field, const std::string& given) {
  if (!given.empty())
    field = given;
}

void give_default_nids(plan_edit& edit, const texts& nodes) {
  if (nodes.empty())
    return;
  std::unordered_set<std::uint64_t> taken;
  for (const auto& place : edit.content().locations)
    if (place.nid)
      taken.insert(*place.nid);
  for (const auto& xname : nodes) {
    const auto nid = default_nid(xname);
    if (nid > UINT32_MAX || !taken.insert(nid).second)
      continue;
    auto place = *edit.find(xname);
    place.nid = static_cast<std::uint32_t>(nid);
    edit.put(std::move(place));
  }
}

void store_over(transaction& change, const posted_component& posted, const component& was) {
  auto details = was.details();
  details.disabled = posted.enabled ? !*posted.enabled : details.disabled;
  set_if_given(details.software_status, posted.software_status);
  set_if_given(details.subtype, posted.subtype);
  set_if_given(details.net_type, posted.net_type);
  set_if_given(details.arch, posted.arch);
  const auto wanted = posted.state ? condition{*posted.state} : was.now();
  store_component(change, posted.xname, was, {wanted.state, posted.flag.value_or(wanted.flag)},
                  std::move(details));
}

reply upsert(transaction& change, const call& asked, std::span<const value> entries, bool force) {
  plan_edit edit{change, asked.hub};
  role_words words{asked.hub.config, edit.before().content()};
  std::vector<posted_component> posted;
  posted.reserve(entries.size());
  for (const auto& entry : entries) {
    auto one = read_posted(entry, words, asked.ids.empty() ? "" : asked.ids[0]);
    if (!one)
      return fail("component {}: {}", &entry - entries.data() + 1, one.error().message);
    if (force || edit.find(one->xname) == nullptr || !read_component(change, one->xname).is_known())
      posted.push_back(std::move(*one));
  }
  if (!std::ranges::is_sorted(posted, natural_less, &posted_component::xname))
    std::ranges::sort(posted, natural_less, &posted_component::xname);
  if (const auto twice = std::ranges::adjacent_find(posted, {}, &posted_component::xname);
      twice != posted.end())
    return fail("the request has {} twice", twice->xname);
  plan_components(edit, posted);
  if (const auto planned = edit.commit(); !planned)
    return pass(planned);
  // A place that is new to the plan has no state, and what an earlier one left there is void.
  for (const auto& one : posted) {
    const bool is_new = edit.before().at(one.xname) == nullptr;
    if (is_new)
      change.erase<component_record>(one.xname);
    store_over(change, one,
               is_new ? component{*type_of(one.xname)} : read_component(change, one.xname));
  }
  return no_content();
}

reply post(transaction& change, const call& asked) {
  form given{asked.body};
  const auto& entries = given.list("Components");
  const bool force = given.flag("Force").value_or(false);
  if (entries.empty())
    given.refuse("Components", "a list of components");
  return given.check() ? upsert(change, asked, entries, force) : pass(given.check());
}

reply put(transaction& change, const call& asked) {
  form given{asked.body};
  const bool force = given.flag("Force").value_or(false);
  if (!given["Component"].is_object())
    given.refuse("Component", "an object");
  return given.check() ? upsert(change, asked, {&given["Component"], 1}, force)
                       : pass(given.check());
}

/// Whether the plan needs a controller's entry for more than its being a component.
bool is_needed(transaction& change, const storage::plan_index& plan, const location& controller,
               const std::set<std::string>& going) {
  return !address_of(controller).empty() || change.has<endpoint_record>(controller.xname) ||
         std::ranges::any_of(plan.within(controller.xname), [&](const location& inside) {
           return storage::is_node(inside) && !going.contains(inside.xname);
         });
}

reply remove(transaction& change, const call& asked, const std::set<std::string>& going) {
  plan_edit edit{change, asked.hub};
  const auto& plan = edit.before();
  std::set<std::string> cabled;
  for (const auto& link : plan.content().cables)
    cabled.insert({link.device, link.switch_xname});
  std::vector<std::pair<std::string, component>> staying;
  for (const auto& xname : going) {
    const auto& place = *plan.at(xname);
    // What is not a node may be in the plan for reasons that HSM does not show.
    auto rest = place;
    rest.role = rest.subrole = rest.hardware_class = "";
    if (!storage::is_node(place) &&
        (!is_bare(rest) || cabled.contains(xname) ||
         (storage::is_controller(place) && is_needed(change, plan, place, going)))) {
      staying.emplace_back(xname, read_component(change, xname));
      continue;
    }
    edit.remove(xname);
    const auto* above = storage::is_node(place) ? plan.at(parent_of(xname)) : nullptr;
    if (above != nullptr && is_bare(*above) && !cabled.contains(above->xname) &&
        !is_needed(change, plan, *above, going) && !find_component(change, above->xname))
      edit.remove(above->xname);
  }
  if (const auto planned = edit.commit(); !planned)
    return pass(planned);
  for (const auto& xname : going) {
    change.erase<component_record>(xname);
    change.erase<reservation_record>(xname);
    change.erase<redfish_note>(xname);
    change.emit("component.removed", xname, {});
  }
  for (const auto& [xname, was] : staying)
    if (is_controller(was.type))
      change.put(xname, component_record{.basis = was.status, .deleted = true});
  return deleted(going.size());
}

reply remove_one(transaction& change, const call& asked) {
  const auto xname = normalize_xname(asked.ids[0]);
  if (!xname)
    return pass(xname);
  if (!find_component(change, *xname))
    return fail(error_kind::not_found, "there is no component {}", *xname);
  return remove(change, asked, {*xname});
}

reply remove_all(transaction& change, const call& asked) {
  const auto plan = change.plan();
  std::set<std::string> going;
  for (const auto& place : plan->content().locations)
    if (read_component(change, place.xname).is_listed())
      going.insert(place.xname);
  return remove(change, asked, going);
}

}  // namespace

std::uint64_t default_nid(std::string_view node) {
  std::uint64_t nid = 16384;
  for (const std::uint64_t weight : {1, 4, 32, 2048, 16384}) {
    nid += weight * ordinal_of(node);
    node = parent_of(node);
  }
  return nid;
}

std::optional<std::uint32_t> nid_in(form& given) {
  const auto nid = given.number("NID").value_or(-1);
  if (nid > UINT32_MAX)
    given.refuse("NID", "at most 4294967295");
  return nid < 0 ? std::nullopt : std::optional{static_cast<std::uint32_t>(nid)};
}

std::string short_text(form& given, std::string_view key) {
  const auto& text = given.text(key);
  if (!text.empty() && (text.size() > max_text_bytes || printable(text) != text))
    given.refuse(key, fmt::format("one line of up to {} bytes", max_text_bytes));
  return text;
}

result<posted_component> read_posted(const value& entry, role_words& words,
                                     std::string_view xname) {
  form given{entry};
  posted_component one{
      .xname = xname.empty() ? given.xname("ID") : given.take(normalize_xname(xname)),
      .enabled = given.flag("Enabled"),
      .nid = nid_in(given),
      .role = given.take(words.role(given.text("Role"))),
      .subrole = given.take(words.subrole(given.text("SubRole"))),
      .hardware_class = given.take(word_among(known_classes, given.text("Class"), "class")),
      .software_status = short_text(given, "SoftwareStatus"),
      .subtype = short_text(given, "Subtype"),
      .net_type = given.take(word_among(known_net_types, given.text("NetType"), "net type")),
      .arch = given.take(word_among(known_archs, given.text("Arch"), "arch"))};
  if (const auto& text = given.text("State"); !text.empty())
    one.state = given.take(state_named(text));
  if (const auto& text = given.text("Flag"); !text.empty())
    one.flag = given.take(flag_named(text));
  if (one.xname == "s0" ||
      (!xname.empty() && !given.text("ID").empty() && given.xname("ID") != one.xname))
    given.refuse("ID", xname.empty() ? "the xname of a component" : "the xname in the path");
  if (!given.check())
    return fail("{}{}", one.xname.empty() ? "" : one.xname + ": ", given.check().error().message);
  if (const auto type = type_of(one.xname);
      type != xname_type::node && type != xname_type::virtual_node)
    one.nid.reset();
  return one;
}

void plan_components(plan_edit& edit, std::span<const posted_component> posted) {
  // Each may bring its controller.
  edit.expect(2 * posted.size());
  texts without_nid;
  for (const auto& one : posted) {
    const auto* known = edit.find(one.xname);
    auto place = known != nullptr ? *known : location{.xname = one.xname};
    if (known == nullptr && type_of(one.xname) == xname_type::node) {
      place.role = "Compute";
      if (!one.nid)
        without_nid.push_back(one.xname);
      // In this order the plan is sorted already.
      if (const auto controller = parent_of(one.xname); edit.find(controller) == nullptr)
        edit.put({.xname = std::string{controller}});
    }
    place.nid = one.nid ? one.nid : place.nid;
    set_if_given(place.role, one.role);
    set_if_given(place.subrole, one.subrole);
    set_if_given(place.hardware_class, one.hardware_class);
    edit.put(std::move(place));
  }
  give_default_nids(edit, without_nid);
}

void store_posted(transaction& change, const posted_component& posted) {
  store_over(change, posted, read_component(change, posted.xname));
}

route_list component_changes() {
  using enum role;
  return {{"POST", "State/Components", admin, post},
          {"PUT", "State/Components/*", admin, put},
          {"DELETE", "State/Components/*", admin, remove_one},
          {"DELETE", "State/Components", admin, remove_all}};
}

}  // namespace muster::cray
