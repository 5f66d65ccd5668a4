// Changing one field of one component or of many. As in HSM, an unknown component is passed over.
#include "actors/cray/rules/component_changes.hpp"
#include "actors/cray/rules/node_states.hpp"
#include "actors/cray/rules/routes.hpp"

namespace muster::cray {
namespace {

texts targets_in(const call& asked, form& given) {
  if (!asked.ids.empty())
    return {given.take(normalize_xname(asked.ids[0]))};
  auto xnames = given.xnames("ComponentIDs");
  if (xnames.empty())
    given.refuse("ComponentIDs", "a list of xnames");
  return xnames;
}

/// Calls `amend(condition, details)` for each. It returns false if the change is forbidden.
answer amend_each(transaction& change, const texts& xnames, const auto& amend) {
  auto done = no_content();
  for (const auto& xname : xnames) {
    const auto was = find_component(change, xname);
    if (!was)
      continue;
    auto wanted = was->now();
    auto details = was->details();
    if (!amend(wanted, details))
      ++done.forbidden;
    else if (wanted != was->now() || details != was->details())
      store_component(change, xname, *was, wanted, std::move(details));
  }
  return done;
}

reply patch(transaction& change, const call& asked, form& given, const auto& amend) {
  const auto xnames = targets_in(asked, given);
  return given.check() ? reply{amend_each(change, xnames, amend)} : pass(given.check());
}

/// The usual case, with one read for each node: its own record says all that is and is wanted.
/// Takes those out of `xnames`, and returns how many of them may not change.
std::size_t move_plain_nodes(transaction& change, texts& xnames, const condition& wanted,
                             bool force) {
  std::set<std::string, std::less<>> odd;
  if (xnames.size() > 1)
    change.whole<odd_flag>().each<odd_flag>([&](auto xname, auto) { odd.emplace(xname); });
  else if (change.has<odd_flag>(xnames[0]))
    return 0;
  std::map<std::pair<state, flag>, value> news;
  std::size_t forbidden = 0;
  std::erase_if(xnames, [&](const std::string& xname) {
    auto node = odd.contains(xname) ? std::nullopt : change.get<node_record>(xname);
    if (!node)
      return false;
    const condition was{hsm_state(node->power), hsm_flag(node->health)};
    const bool is_allowed = force || may_follow(was.state, wanted);
    forbidden += is_allowed ? 0 : 1;
    if (!is_allowed || was == wanted)
      return true;
    auto& data = news[{node->power, node->health}];
    if (data.is_null())
      data = state_news(was, wanted);
    change.emit("node.state", xname, data);
    node->power = state(wanted.state);
    node->health = flag(wanted.flag);
    change.put(xname, *node);
    return true;
  });
  return forbidden;
}

reply patch_state(transaction& change, const call& asked) {
  form given{asked.body};
  const auto& flag_text = given.text("Flag");
  const condition wanted{given.take(state_named(given.text("State"))),
                         flag_text.empty() ? hsm_flag::ok : given.take(flag_named(flag_text))};
  const bool force = given.flag("Force").value_or(false);
  if (given.check() && !force && !may_follow(hsm_state::ready, {wanted.state}) &&
      wanted.state != hsm_state::on)
    return fail("the state {} can only be forced", name_of(wanted.state));
  auto xnames = targets_in(asked, given);
  if (!given.check())
    return pass(given.check());
  const bool is_plain = wanted.state != hsm_state::empty && wanted.state != hsm_state::unknown &&
                        wanted.flag <= hsm_flag::alert;
  const auto forbidden = is_plain ? move_plain_nodes(change, xnames, wanted, force) : 0;
  auto done = amend_each(change, xnames, [&](condition& is, const component_record&) {
    if (!force && !may_follow(is.state, wanted))
      return false;
    is = {wanted.state, is.flag == hsm_flag::locked && flag_text.empty() ? is.flag : wanted.flag};
    return true;
  });
  done.forbidden += forbidden;
  return done;
}

reply patch_flag(transaction& change, const call& asked) {
  form given{asked.body};
  const auto wanted = given.take(flag_named(given.text("Flag")));
  return patch(change, asked, given, [&](condition& is, const component_record&) {
    is.flag = wanted;
    return true;
  });
}

reply patch_enabled(transaction& change, const call& asked) {
  form given{asked.body};
  const auto wanted = given.flag("Enabled");
  if (!wanted)
    given.refuse("Enabled", "true or false");
  return patch(change, asked, given, [&](const condition&, component_record& details) {
    details.disabled = wanted == false;
    return true;
  });
}

reply patch_software(transaction& change, const call& asked) {
  form given{asked.body};
  const auto wanted = short_text(given, "SoftwareStatus");
  if (!given.has("SoftwareStatus"))
    given.refuse("SoftwareStatus", "a text");
  return patch(change, asked, given, [&](const condition&, component_record& details) {
    details.software_status = wanted;
    return true;
  });
}

void replan(transaction& change, plan_edit& edit, const std::string& xname, const auto& amend) {
  if (!find_component(change, xname))
    return;
  auto place = *edit.find(xname);
  amend(place);
  edit.put(std::move(place));
}

reply finish(plan_edit& edit) {
  const auto planned = edit.commit();
  return planned ? reply{no_content()} : pass(planned);
}

reply patch_role(transaction& change, const call& asked) {
  form given{asked.body};
  plan_edit edit{change, asked.hub};
  role_words words{asked.hub.config, edit.before().content()};
  const auto wanted = given.take(words.role(given.text("Role")));
  const auto subrole = given.take(words.subrole(given.text("SubRole")));
  if (wanted.empty())
    given.refuse("Role", "a role");
  const auto xnames = targets_in(asked, given);
  if (!given.check())
    return pass(given.check());
  for (const auto& xname : xnames)
    replan(change, edit, xname, [&](location& place) {
      place.role = wanted;
      place.subrole = subrole;
    });
  return finish(edit);
}

reply patch_nids(transaction& change, const call& asked) {
  form given{asked.body};
  const auto entries =
      asked.ids.empty() ? std::span{given.list("Components")} : std::span{&asked.body, 1};
  if (entries.empty())
    given.refuse("Components", "a list of IDs with their NIDs");
  if (!given.check())
    return pass(given.check());
  plan_edit edit{change, asked.hub};
  for (const auto& entry : entries) {
    form one{entry};
    const auto xname =
        asked.ids.empty() ? one.xname("ID") : one.take(normalize_xname(asked.ids[0]));
    const auto nid = nid_in(one);
    if (!one.number("NID"))
      one.refuse("NID", "a whole number");
    if (!one.check())
      return pass(one.check());
    replan(change, edit, xname, [&](location& place) { place.nid = nid; });
  }
  return finish(edit);
}

}  // namespace

route_list component_patches() {
  using enum role;
  return {{"PATCH", "State/Components/*/StateData", operator_, patch_state},
          {"PATCH", "State/Components/BulkStateData", operator_, patch_state},
          {"PATCH", "State/Components/*/FlagOnly", operator_, patch_flag},
          {"PATCH", "State/Components/BulkFlagOnly", operator_, patch_flag},
          {"PATCH", "State/Components/*/Enabled", operator_, patch_enabled},
          {"PATCH", "State/Components/BulkEnabled", operator_, patch_enabled},
          {"PATCH", "State/Components/*/SoftwareStatus", operator_, patch_software},
          {"PATCH", "State/Components/BulkSoftwareStatus", operator_, patch_software},
          {"PATCH", "State/Components/*/Role", admin, patch_role},
          {"PATCH", "State/Components/BulkRole", admin, patch_role},
          {"PATCH", "State/Components/*/NID", admin, patch_nids},
          {"PATCH", "State/Components/BulkNID", admin, patch_nids}};
}

}  // namespace muster::cray
