// muster probe switch: from its options to a target, and from the reading to JSON or tables.
#include "tools/muster/probe_switch.hpp"

#include <future>

#include "messages/time.hpp"
#include "runtime/snmp/client.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/snmp_options.hpp"

namespace muster::cli {
namespace {

result<endpoint> address_of(const std::string& text) {
  const bool is_bare_v6 = !text.starts_with('[') && text.find(':') != text.rfind(':');
  const bool has_port = !is_bare_v6 && text.contains(':') && !text.ends_with(']');
  auto where = parse_endpoint(
      has_port ? text
               : fmt::format("{}:{}", is_bare_v6 ? "[" + text + "]" : text, snmp::usual_port));
  if (!where)
    return where;
  const auto address = snmp::look_up(where->host);
  if (!address)
    return pass(address);
  return endpoint{*address, where->port};
}

result<snmp::target> target_of(const invocation& call) {
  const auto address = address_of(call["host"]);
  if (!address)
    return pass(address);
  snmp::target to{.address = *address};
  const auto who = snmp_user_of(call);
  if (!who)
    return pass(who);
  to.v3 = *who;
  if (!to.v3)
    to.community =
        call.has("community") ? call["community"] : from_environment("MUSTER_COMMUNITY", "public");
  if (const auto sound = snmp::check(to); !sound)
    return pass(sound);
  return to;
}

result<snmp::options> options_of(const invocation& call) {
  using namespace std::chrono_literals;
  if (!call.has("timeout"))
    return snmp::options{};
  const auto text = call["timeout"];
  const bool has_unit = text.find_first_not_of("0123456789.") != std::string::npos;
  const auto timeout = parse_duration(has_unit ? text : text + "s");
  if (!timeout || *timeout < 10ms || *timeout > 2min)
    return fail("--timeout is a duration from 0.01s to 2m, such as 10s");
  return snmp::options{.request_timeout = std::chrono::ceil<std::chrono::milliseconds>(*timeout)};
}

result<switch_reading> read_switch(const invocation& call) {
  const auto settings = options_of(call);
  if (!settings)
    return pass(settings);
  const auto to = target_of(call);
  if (!to)
    return pass(to);
  std::promise<std::expected<switch_reading, failure>> answer;
  snmp::client client{*settings};
  client.read(*to, [&](auto got) { answer.set_value(std::move(got)); });
  auto got = answer.get_future().get();
  if (!got)
    return fail(error_kind::unavailable, "{}: {}", to_string(to->address), got.error().reason);
  return std::move(*got);
}

value macs_of(const switch_reading& reading) {
  value all{value::array{}};
  for (const auto& [mac, port, vlan] : reading.macs)
    all.push(value::object{{"mac", mac}, {"port", port}, {"vlan", vlan}});
  return all;
}

void print_section(const row& heading, const std::vector<row>& rows) {
  if (!rows.empty())
    print_line("");
  print_table(heading, rows);
}

void print_reading(const switch_reading& reading, const std::string& host) {
  print_line(fmt::format("{}: {}, {}, {}", reading.system_name.empty() ? host : reading.system_name,
                         counted(reading.ports.size(), "port"), counted(reading.macs.size(), "MAC"),
                         counted(reading.neighbours.size(), "neighbour")));
  std::vector<row> rows;
  rows.reserve(reading.ports.size());
  for (const auto& port : reading.ports)
    rows.push_back(
        {port.name, std::string{name_of(port.link)}, cell(port.mtu), cell(port.description)});
  print_section({"PORT", "LINK", "MTU", "DESCRIPTION"}, rows);
  print_section({"MAC", "PORT", "VLAN"}, rows_of(macs_of(reading), {"mac", "port", "vlan"}));
  rows.clear();
  for (const auto& peer : reading.neighbours)
    rows.push_back({cell(peer.port), cell(peer.system_name), cell(peer.chassis),
                    cell(peer.remote_port), cell(peer.remote_description)});
  print_section({"PORT", "NEIGHBOUR", "CHASSIS", "ITS PORT", "DESCRIPTION"}, rows);
}

outcome probe_switch(invocation& call) {
  const auto reading = read_switch(call);
  if (!reading)
    return pass(reading);
  call.json ? print_json(macs_of(*reading)) : print_reading(*reading, call["host"]);
  for (const auto& problem : reading->problems)
    print_error(fmt::format("{}: {}", call["host"], problem));
  if (reading->partial)
    return fail(error_kind::unavailable, "{}: the reading is partial", call["host"]);
  return done;
}

}  // namespace

command probe_switch_command() {
  return {"probe switch", "Read a switch over SNMP, and print its ports, MACs and neighbours",
          with_snmp_user(
              {{"HOST", "HOST[:PORT]; the port defaults to 161"},
               {"--community C", "For SNMPv2c; the default is MUSTER_COMMUNITY, or else public"},
               {"--timeout TIME", "How long to wait for each answer; the default is 6s"}}),
          probe_switch};
}

}  // namespace muster::cli
