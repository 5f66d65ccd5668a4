// Reads one device with no hub, to see what Muster makes of it.
#include <future>

#include "messages/address.hpp"
#include "runtime/http/tls.hpp"
#include "runtime/redfish/client.hpp"
#include "runtime/redfish/report.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/probe_switch.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

constexpr std::string_view system_ca_file = "/etc/ssl/certs/ca-certificates.crt";

template <class T>
result<T> wait_for(const std::string& origin, const auto& start) {
  const auto answer = std::make_shared<std::promise<std::expected<T, failure>>>();
  start([answer](std::expected<T, failure> got) { answer->set_value(std::move(got)); });
  auto got = answer->get_future().get();
  if (!got)
    return fail(error_kind::unavailable, "{}: {}", origin, got.error().reason);
  return std::move(*got);
}

result<observation> walk(const invocation& call) {
  const auto origin = origin_of(call["url"]);
  if (!origin)
    return pass(origin);
  if (is_ipmi(*origin))
    return fail("Redfish is at an https or http URL");
  redfish::target to{.origin = *origin};
  if (call.has("user")) {
    const auto password = read_password(call["user"]);
    if (!password)
      return pass(password);
    to.logins = {{call["user"], *password}};
  }
  const bool verifies = origin->starts_with("https://") && !call.has("insecure");
  const auto ca_file = call.has("ca_file") ? call["ca_file"] : std::string{system_ca_file};
  if (const auto readable = verifies ? http::authority::load(ca_file) : nullptr; !readable)
    return pass(readable);
  redfish::client client{{.ca_file = verifies ? ca_file : ""}};
  if (origin->starts_with("https://")) {
    const auto shown = wait_for<redfish::certificate>(
        *origin, [&](const auto& done) { client.contact(to, done); });
    if (!shown)
      return pass(shown);
    if (verifies && !shown->signed_by_ca)
      return fail(error_kind::forbidden,
                  "{}: its certificate (key {}) is not valid for this host under {}; give "
                  "--ca-file, or --insecure",
                  *origin, shown->pin, ca_file);
    to.pin = shown->pin;
  }
  return wait_for<observation>(*origin, [&](const auto& done) { client.walk(to, done); });
}

void print_contents(const observed_contents& contents) {
  std::vector<row> rows;
  rows.reserve(contents.found.parts.size());
  for (const auto& found : contents.found.parts)
    rows.push_back({cell(found.location), std::string{name_of(found.kind)}, cell(found.serial),
                    cell(found.part_number), cell(found.manufacturer), cell(found.model),
                    describe(found.details)});
  print_table({"AT", "KIND", "SERIAL", "PART NUMBER", "MAKER", "MODEL", "DETAILS"}, rows, "  ");
  rows.clear();
  for (const auto& interface : contents.found.interfaces)
    rows.push_back({"interface", interface.mac + " " + interface.name +
                                     (interface.guessed ? " (guessed)" : "")});
  for (const auto& [component, version] : contents.found.firmware)
    rows.push_back({"firmware", fmt::format("{}: {}", component, version)});
  print_table({}, rows, "  ");
}

void print_observation(const observation& seen) {
  for (const auto& node : seen.nodes) {
    print_line(
        fmt::format("node n{}: {}, {}", node.ordinal, name_of(node.power), name_of(node.health)));
    print_contents(node.contents);
  }
  print_line("controller");
  print_contents(seen.own);
  for (const auto& slot : seen.slots)
    print_line(fmt::format("  slot {} is {}", slot.location, slot.present ? "occupied" : "empty"));
  for (const auto& problem : seen.problems)
    print_line("could not read " + problem);
}

outcome probe_redfish(invocation& call) {
  const auto seen = walk(call);
  return show(call, seen ? result<value>{redfish::describe(*seen)} : pass(seen),
              [&](const value&) { print_observation(*seen); });
}

}  // namespace

commands probe_commands() {
  return {{"probe", "Read one device, with no hub"},
          {"probe redfish",
           "Walk a controller, and print what was found and what failed",
           {{"URL", "https://HOST[:PORT]; plain HTTP only with http://"},
            {"--user USER", "The password comes from MUSTER_PASSWORD or a prompt"},
            {"--insecure", "Accept any certificate"},
            {"--ca-file FILE", "Check the certificate against this CA, not the system's"}},
           probe_redfish},
          probe_switch_command()};
}

}  // namespace muster::cli
