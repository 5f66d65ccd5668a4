// What HSM says about itself.
#include "actors/cray/rules/component.hpp"
#include "actors/cray/rules/routes.hpp"

namespace muster::cray {
namespace {

reply ready(const snapshot& view, const call& asked) {
  const auto probed = is_ready(view, asked);
  return probed ? message("HSM is healthy") : probed;
}

reply values(const snapshot& view, const call& asked) {
  const auto plan = view.plan();
  const role_words words{asked.hub.config, plan->content()};
  const auto all_of = [](const auto& names) { return texts{names.begin(), names.end()}; };
  const value all = value::object{{"Arch", all_of(known_archs)},
                                  {"Class", all_of(known_classes)},
                                  {"Flag", all_of(names_of(hsm_flag{}))},
                                  {"NetType", all_of(known_net_types)},
                                  {"Role", words.roles()},
                                  {"SubRole", words.subroles()},
                                  {"State", all_of(names_of(hsm_state{}))},
                                  {"Type", all_of(names_of(xname_type{}))}};
  if (asked.ids.empty())
    return json(all);
  for (const auto& member : all.members())
    if (equal_ignoring_case(member.key, asked.ids[0]))
      return json(value::object{member});
  return fail(error_kind::not_found, "there are no values of {}", printable(asked.ids[0]));
}

}  // namespace

reply is_alive(const snapshot& /*view*/, const call& /*asked*/) {
  return no_content();
}

reply is_ready(const snapshot& /*view*/, const call& asked) {
  if (!asked.hub.takes_changes())
    return fail(error_kind::unavailable, "the journal takes no changes");
  return no_content();
}

route_list service_routes() {
  using enum role;
  return {{"GET", "service/ready", viewer, ready},
          {"GET", "service/liveness", viewer, is_alive},
          {"GET", "service/values", viewer, values},
          {"GET", "service/values/*", viewer, values}};
}

}  // namespace muster::cray
