// How dnsmasq is, and what it has given out.
#include <algorithm>

#include "tools/muster/boot_commands.hpp"
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

void print_status(const value& status) {
  std::vector<row> facts{{"mode", cell(status["mode"])}};
  if (status["mode"] != "off") {
    facts.push_back(
        {"dnsmasq", cell(status["state"]) +
                        (status["pid"].is_null() ? "" : ", process " + cell(status["pid"]))});
    facts.push_back({"config", cell(status["config_file"])});
    facts.push_back({"fixed addresses", cell(status["hosts"])});
  }
  for (const auto* key : {"failures", "problem"})
    if (!status[key].is_null() && status[key] != 0)
      facts.push_back({key, cell(status[key])});
  for (const auto& warning : status["warnings"].items())
    facts.push_back({"warning", warning.text()});
  facts.push_back({"leases", status["lease_file"].is_null()
                                 ? "not followed"
                                 : fmt::format("{} in {}", status["leases"].items().size(),
                                               status["lease_file"].text())});
  print_table({}, facts);
}

void print_leases(const value& leases) {
  std::vector<row> rows;
  for (const auto& one : leases.items())
    rows.push_back(
        {cell(one["ip"]), cell(one["mac"]), cell(label_of(one)),
         one["expires"].is_null() ? "never" : one["expires"].text().substr(0, 19) + "Z"});
  std::ranges::sort(rows, [](const row& a, const row& b) { return natural_less(a[0], b[0]); });
  if (!rows.empty())
    print_line("");
  print_table({"IP", "MAC", "LOCATION", "EXPIRES"}, rows);
}

outcome dhcp(invocation& call) {
  const auto status = call.hub.get("/dhcp");
  auto shown = show(call, status, [](const value& found) {
    print_status(found);
    print_leases(found["leases"]);
  });
  return shown && !(*status)["problem"].is_null() ? found_problems : shown;
}

}  // namespace

commands dhcp_commands() {
  return {{"dhcp", "Show how dnsmasq is, and the leases in force", {}, dhcp}};
}

}  // namespace muster::cli
