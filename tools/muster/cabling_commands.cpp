// Switches and their credentials, the check of the cabling, and conflicts over a location.
#include <algorithm>

#include "tools/muster/output.hpp"
#include "tools/muster/snmp_options.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

void print_switches(const value& switches) {
  auto rows = rows_of(switches, {"label", "status", "reason"});
  for (std::size_t index = 0; index < rows.size(); ++index)
    if (const auto& problems = switches.items()[index]["problems"];
        rows[index][2] == "-" && !problems.items().empty())
      rows[index][2] = "read in part: " + cell(problems);
  print_folded({"SWITCHES", "STATUS", "REASON"}, rows);
  if (rows.empty())
    print_notice("no switch is in that set, or in the plan");
}

outcome list_switches(invocation& call) {
  return show(call, call.hub.get("/switches", call.pick({"set", "at"})), print_switches);
}

outcome poll_switches(invocation& call) {
  if (const auto polled = call.hub.call("POST", "/switches/poll", call.pick({"set"})); !polled)
    return pass(polled);
  const auto switches = call.hub.get("/switches", call.pick({"set"}));
  if (auto shown = show(call, switches, print_switches); !shown)
    return shown;
  return std::ranges::all_of(switches->items(), [](auto& one) { return one["reason"].is_null(); })
             ? done
             : found_problems;
}

outcome list_ports(invocation& call) {
  return show(
      call, call.hub.get("/switches/ports", call.pick({"set", "at"})), [](const value& ports) {
        auto rows =
            rows_of(ports, {"switch_name", "port", "link", "mtu", "planned", "neighbour", "macs"});
        for (std::size_t index = 0; index < rows.size(); ++index)
          if (ports.items()[index]["uplink"].boolean())
            rows[index].back() = "(uplink)";
        print_table({"SWITCH", "PORT", "LINK", "MTU", "PLANNED", "NEIGHBOUR", "MACS"}, rows);
        if (rows.empty())
          print_notice("no such port has been read; see `muster switches`");
      });
}

void print_findings(const value& findings) {
  std::vector<row> rows;
  std::vector<row> nowhere;
  for (const auto& one : findings.items()) {
    const bool folds = one["port"].is_null() && one["kind"] != "no_such_port";
    (folds ? nowhere : rows).push_back({cell(one["name"]), cell(one["kind"]), cell(one["detail"])});
  }
  print_table({"WHO", "FINDING", "DETAIL"}, rows);
  if (!rows.empty() && !nowhere.empty())
    print_line("");
  print_folded({"WHO", "FINDING", "DETAIL"}, nowhere);
  if (findings.items().empty())
    print_line("the hardware is where the plan says");
}

outcome verify_plan(invocation& call) {
  if (!call.has("at") && call.hub.store_dir.empty()) {
    // A viewer gets the last readings.
    const auto polled = call.hub.call("POST", "/switches/poll", {});
    if (!polled && polled.error().kind != error_kind::forbidden)
      return pass(polled);
  }
  const auto findings = call.hub.get("/plan/verify", call.pick({"at"}));
  const auto shown = show(call, findings, print_findings);
  return shown && !findings->items().empty() ? found_problems : shown;
}

outcome accept_arrival(invocation& call) {
  const auto preview =
      call.hub.call("POST", "/discovery/accept", {{"mac", call["mac"]}, {"dry_run", "true"}});
  if (!preview)
    return pass(preview);
  const auto gift =
      fmt::format("{} to {}", cell((*preview)["controller"]), cell((*preview)["mac"]));
  const auto despite = cell((*preview)["reason"]);
  if (call.has("dry_run"))
    return show(call, preview, [&](auto&) {
      print_line(fmt::format("would give {}, although {}", gift, despite));
    });
  if (const auto agreed = confirm(call, fmt::format("Give {}, although {}?", gift, despite), true);
      !agreed)
    return pass(agreed);
  return show(call, call.hub.call("POST", "/discovery/accept", call.pick({"mac"})),
              [&](auto&) { print_line("gave " + gift); });
}

result<text_map> snmp_login_of(const invocation& call) {
  const auto user = snmp_user_of(call);
  if (!user)
    return pass(user);
  if (*user)
    return text_map{{"user", (*user)->name},
                    {"auth", std::string{name_of((*user)->auth)}},
                    {"password", (*user)->auth_password},
                    {"priv", std::string{name_of((*user)->privacy)}},
                    {"priv_password", (*user)->privacy_password},
                    {"context", (*user)->context}};
  if (!call.has("community"))
    return fail("give --user for SNMPv3, or --community for SNMPv2c");
  const auto given = from_environment("MUSTER_COMMUNITY", "");
  const auto community = given.empty() ? read_password("the community") : given;
  if (!community)
    return pass(community);
  return text_map{{"password", *community}};
}

outcome set_snmp_login(invocation& call) {
  const bool removes = call.has("remove");
  if (const auto agreed = removes ? confirm(call, "Forget these credentials?", true) : result<>{};
      !agreed)
    return pass(agreed);
  auto parameters = removes ? text_map{} : snmp_login_of(call);
  if (!parameters)
    return pass(parameters);
  parameters->merge(call.pick({"scope"}));
  return show(
      call, call.hub.call(removes ? "DELETE" : "PUT", "/credentials/snmp", *parameters),
      [&](auto&) {
        print_line(fmt::format("{} the SNMP credentials for {}", removes ? "removed" : "stored",
                               call.has("scope") ? call["scope"] : "all switches"));
      });
}

}  // namespace

commands cabling_commands() {
  constexpr argument switches{"[SET...]", "Switches, or the cabinets that hold them"};
  return {{"switches",
           "List switches, and why any cannot be read",
           {switches, at_option},
           list_switches},
          {"switches ports",
           "List ports with their links, MACs and neighbours",
           {{"[SET...]", "Switches, or the nodes that are cabled to them"}, at_option},
           list_ports},
          {"switches poll",
           "Read switches now, and return once the result is stored",
           {switches},
           poll_switches},
          {"plan verify",
           "List miscabled and missing hardware, and MTU mismatches",
           {at_option},
           verify_plan},
          {"discovery accept",
           "Settle a conflict: give the location to this machine",
           {{"MAC", "As `muster discovery` lists it"}, dry_run_flag},
           accept_arrival},
          {"discovery key",
           "Print the pin by which the discovery image knows this hub",
           {},
           [](invocation& call) {
             return show(call, call.hub.get("/discovery/key"),
                         [](const value& key) { print_line(key["pin"].text()); });
           }},
          {"credentials snmp", "Store the SNMP credentials of switches",
           with_snmp_user({{"[SCOPE...]", "Cabinets or switches; without any, the default"},
                           {"--community",
                            "Speak SNMPv2c; the community comes from MUSTER_COMMUNITY or a prompt"},
                           {"--remove", "Forget them instead"}}),
           set_snmp_login}};
}

}  // namespace muster::cli
