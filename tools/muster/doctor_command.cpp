// muster doctor: the hub's own findings, or, if there is no hub to ask, why it may not start.
#include <cstdlib>
#include <filesystem>

#include "actors/care/rules/findings.hpp"
#include "storage/store.hpp"
#include "tools/muster/local_settings.hpp"
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

using enum care::severity;

care::findings without_hub(const invocation& call, const error& cause) {
  care::findings found{{fault, "hub", std::string{split(cause.message, '\n')[0]},
                        "start musterd, or point MUSTER_DATA or MUSTER_URL at the one that runs"}};
  if (const char* url = std::getenv("MUSTER_URL"); url != nullptr && *url != '\0')
    return found;
  const auto config = local_settings(call);
  if (!config) {
    found.push_back({fault, "settings", config.error().message, "correct those lines"});
    return found;
  }
  std::ranges::move(care::examine_set_up(*config), std::back_inserter(found));
  if (care::is_in_use(config->data_dir))
    return found;
  std::ranges::move(care::examine_ports(*config), std::back_inserter(found));
  if (std::error_code ignored; std::filesystem::exists(config->data_dir + "/store", ignored))
    if (const auto store = storage::store::open(config->data_dir, storage::store::access::read);
        !store)
      found.push_back({fault, "store", store.error().message,
                       "keep a copy of it; `muster restore` puts a backup in its place"});
  return found;
}

care::findings of_members(invocation& call) {
  care::findings found;
  const auto members = call.hub.get("/cluster").value_or(value{});
  for (const auto& one : members.items())
    if (!one["up"].boolean() || one["fault"].is_text())
      found.push_back({warning, "cluster",
                       fmt::format("the {} {}: {}", cell(one["role"]), cell(one["name"]),
                                   one["fault"].is_text() ? one["fault"].text() : "it is down"),
                       "see musterd's log there; `muster cluster remove` shuts it out"});
  return found;
}

care::findings of_dhcp(invocation& call) {
  care::findings found;
  const auto status = call.hub.get("/dhcp").value_or(value{});
  if (status["problem"].is_text())
    found.push_back(
        {fault, "dhcp", status["problem"].text(), "see `muster dhcp` and the hub's log"});
  for (const auto& doubt : status["warnings"].items())
    found.push_back(
        {warning, "dhcp", doubt.text(),
         "correct [dhcp] and [boot], or give the plan its networks with `muster plan add`"});
  return found;
}

outcome doctor(invocation& call) {
  auto rows = call.hub.get("/doctor");
  if (rows) {
    for (const auto& more : {care::rows_of(of_dhcp(call)), care::rows_of(of_members(call))})
      for (const auto& row : more.items())
        rows->push(row);
  } else if (rows.error().kind == error_kind::unavailable && call.hub.store_dir.empty()) {
    rows = care::rows_of(without_hub(call, rows.error()));
  }
  const auto shown = show(call, rows, [](const value& found) {
    fmt::print("{}", found.items().empty() ? "nothing is wrong\n" : care::text_of(found));
  });
  return shown && care::has_fault(*rows) ? found_problems : shown;
}

}  // namespace

commands doctor_commands() {
  return {{"doctor",
           "Say what is wrong with the set-up, and how to mend it",
           {{"--config FILE", "The muster.toml of a hub that does not start"}},
           doctor}};
}

}  // namespace muster::cli
