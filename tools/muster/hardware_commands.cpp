// What an operator tells the hub about hardware: rescan, approve, empty, and the credentials.
#include <algorithm>

#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

struct bulk_change {
  std::string_view path;
  row heading;
  std::vector<std::string_view> keys;
  std::string_view question;
  std::string_view when_none;
  bool is_disruptive = false;
};

void print_rows(const bulk_change& change, const value& rows) {
  print_folded(change.heading, rows_of(rows, change.keys));
  if (rows.items().empty())
    print_line(change.when_none);
}

/// Shows whom a change would touch, and asks. Returns false if there is no more to do.
result<bool> preview(invocation& call, const bulk_change& change) {
  if (!call.has("dry_run") && !will_ask(call)) {
    const auto agreed = confirm(call, change.question, change.is_disruptive);
    return agreed ? result<bool>{true} : pass(agreed);
  }
  const auto rows = call.hub.call("POST", change.path, {{"set", call["set"]}, {"dry_run", "true"}});
  if (const auto shown = show(call, rows, std::bind_front(print_rows, change)); !shown)
    return pass(shown);
  if (call.has("dry_run") || rows->items().empty())
    return false;
  const auto agreed = confirm(call, change.question, change.is_disruptive);
  return agreed ? result<bool>{true} : pass(agreed);
}

outcome apply(invocation& call, const bulk_change& change) {
  const auto goes_on = preview(call, change);
  if (!goes_on || !*goes_on)
    return goes_on ? outcome{done} : pass(goes_on);
  return show(
      call, call_with_progress(call, change.path, call.pick({"set"})),
      [&](const value& rows) { will_ask(call) ? print_line("done") : print_rows(change, rows); });
}

outcome visit(invocation& call, std::string_view path, std::string_view success) {
  const auto results = call_with_progress(call, path, call.pick({"set"}));
  const auto shown = show(call, results, [&](const value& visited) {
    auto rows = rows_of(visited, {"controller", "status", "fault"});
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const auto unread = visited.items()[index]["problems"].items().size();
      if (rows[index][2] == "-")
        rows[index][2] =
            std::string{success} + (unread == 0 ? "" : "; `muster show` lists what was unreadable");
    }
    print_folded({"CONTROLLERS", "STATUS", "RESULT"}, rows);
    if (rows.empty())
      print_notice("there is no controller to visit");
  });
  if (!shown)
    return shown;
  return std::ranges::all_of(results->items(), [](auto& one) { return one["fault"].is_null(); })
             ? done
             : found_problems;
}

outcome rescan(invocation& call) {
  call.given.emplace("set", "@all");
  return visit(call, "/rescan", "stored");
}

outcome approve(invocation& call) {
  if (call.has("set") == call.has("all"))
    return fail("name the nodes to approve, or use --all; `muster discovery` lists what waits");
  call.given.emplace("set", "@all");
  return apply(call, {"/approve",
                      {"WHO", "CHANGE", "WHAT"},
                      {"label", "change", "summary"},
                      "Approve this?",
                      "nothing there waits for approval"});
}

outcome mark_empty(invocation& call) {
  return apply(call, {"/empty",
                      {"EMPTIED"},
                      {"label"},
                      "Record that this hardware has gone?",
                      "all of that is empty already",
                      true});
}

outcome trust(invocation& call) {
  return apply(call, {"/credentials/trust",
                      {"CONTROLLERS", "KEY"},
                      {"xname", "pin"},
                      "Send the site's passwords to the holders of these keys?",
                      "no certificate there waits for trust"});
}

outcome rotate(invocation& call) {
  const auto goes_on = preview(call, {"/credentials/rotate",
                                      {"CONTROLLERS"},
                                      {"controller"},
                                      "Give each of these a new random password?",
                                      "that set has no controller",
                                      true});
  if (!goes_on || !*goes_on)
    return goes_on ? outcome{done} : pass(goes_on);
  return visit(call, "/credentials/rotate", "has a new password");
}

text_map scope_of(const invocation& call) {
  auto parameters = call.pick({"scope", "user"});
  parameters["kind"] = call.has("factory") ? "factory" : "site";
  return parameters;
}

void print_scope(const invocation& call, std::string_view verb) {
  print_line(fmt::format("{} the {} credentials for {}", verb, scope_of(call)["kind"],
                         call.has("scope") ? call["scope"] : "all controllers"));
}

outcome set_credentials(invocation& call) {
  if (!call.has("user"))
    return fail("--user is required");
  const auto password = read_password(call["user"]);
  if (!password)
    return pass(password);
  auto parameters = scope_of(call);
  parameters["password"] = *password;
  return show(call, call.hub.call("PUT", "/credentials", parameters),
              [&](auto&) { print_scope(call, "stored"); });
}

outcome remove_credentials(invocation& call) {
  if (const auto agreed = confirm(call, "Forget these credentials?", true); !agreed)
    return pass(agreed);
  return show(call, call.hub.call("DELETE", "/credentials", scope_of(call)),
              [&](auto&) { print_scope(call, "removed"); });
}

outcome list_credentials(invocation& call) {
  return show(call, call.hub.get("/credentials", call.pick({"at"})), [](const value& found) {
    print_folded({"SCOPE", "KIND", "USER"}, rows_of(found, {"scope", "kind", "user"}));
  });
}

outcome show_credentials(invocation& call) {
  return show(call, call.hub.call("POST", "/credentials/show", call.pick({"set"})),
              [](const value& found) {
                print_folded({"CONTROLLERS", "KIND", "USER", "PASSWORD", "IN USE"},
                             rows_of(found, {"xname", "kind", "user", "password", "in_use"}));
              });
}

}  // namespace

commands hardware_commands() {
  constexpr argument scope{"[SCOPE...]", "Cabinets or controllers; without any, the default"};
  constexpr argument factory{"--factory", "Those with which new hardware comes, not the site's"};
  return {
      {"rescan", "Walk controllers now, and return once the result is stored", {any_set}, rescan},
      {"approve",
       "Accept additions, replacements and removals, in approval mode",
       {any_set, {"--all", "Everything that waits"}, dry_run_flag},
       approve},
      {"empty", "Say that silent hardware has gone", {required_set, dry_run_flag}, mark_empty},
      {"credentials", "Hold the logins of controllers"},
      {"credentials set",
       "Store a login; the password comes from MUSTER_PASSWORD, a prompt or standard input",
       {scope, {"--user USER", "The account"}, factory},
       set_credentials},
      {"credentials list",
       "List the stored logins, without passwords",
       {at_option},
       list_credentials},
      {"credentials remove", "Forget a login", {scope, factory}, remove_credentials},
      {"credentials show",
       "Print passwords; for admins, and recorded",
       {required_set},
       show_credentials},
      {"credentials rotate",
       "Give each controller a random password of its own",
       {required_set, dry_run_flag},
       rotate},
      {"credentials trust",
       "Accept the certificates that controllers show now",
       {required_set, dry_run_flag},
       trust}};
}

}  // namespace muster::cli
