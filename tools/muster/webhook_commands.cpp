// muster webhook.
#include <cstdlib>

#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

outcome add(invocation& call) {
  auto parameters = call.pick({"name", "url", "topics"});
  if (call["url"] == "-") {
    const char* url = std::getenv("MUSTER_WEBHOOK_URL");
    parameters["url"] = url == nullptr ? "" : url;
  }
  if (const char* token = std::getenv("MUSTER_WEBHOOK_TOKEN"))
    parameters["token"] = token;
  return show(call, call.hub.call("POST", "/webhooks", parameters), [](const value& hook) {
    print_line(fmt::format("{} gets {} from now on", hook["origin"].text(), cell(hook["topics"])));
  });
}

outcome list(invocation& call) {
  return show(call, call.hub.get("/webhooks"), [](const value& hooks) {
    print_table({"NAME", "TO", "TOPICS", "BEHIND", "FAULT"},
                rows_of(hooks, {"name", "origin", "topics", "behind", "fault"}));
    if (hooks.items().empty())
      print_notice("there is no webhook");
  });
}

outcome remove(invocation& call) {
  return show(call, call.hub.call("DELETE", "/webhooks", call.pick({"name"})),
              [](const value& hook) { print_line("removed " + hook["name"].text()); });
}

}  // namespace

commands webhook_commands() {
  const argument name{"NAME", "The webhook's name"};
  return {{"webhook", "Send events to other systems"},
          {"webhook add",
           "POST events to a URL, with MUSTER_WEBHOOK_TOKEN as the bearer token if it is set",
           {name,
            {"URL", "An http or https URL, or - for MUSTER_WEBHOOK_URL"},
            {"--topics LIST", "Such as incident,node.health; * is all"}},
           add},
          {"webhook list", "List the webhooks, and how far behind they are", {}, list},
          {"webhook remove", "Remove a webhook", {name}, remove}};
}

}  // namespace muster::cli
