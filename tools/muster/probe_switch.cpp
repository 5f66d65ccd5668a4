// muster probe switch: from its options to a target, and from the reading to JSON or tables.
#include "tools/muster/probe_switch.hpp"

#include <netdb.h>

#include <cstdlib>
#include <future>

#include "messages/time.hpp"
#include "runtime/snmp/client.hpp"
#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

std::string from_environment(const char* variable, const std::string& otherwise) {
  const char* text = std::getenv(variable);
  return text != nullptr && *text != '\0' ? text : otherwise;
}

/// IPv4 goes first, since few switches answer SNMP over IPv6.
result<std::string> look_up(const std::string& host) {
  const addrinfo wanted{.ai_socktype = SOCK_DGRAM};
  addrinfo* all = nullptr;
  if (const int fault = ::getaddrinfo(host.c_str(), nullptr, &wanted, &all); fault != 0)
    return fail(error_kind::unavailable, "cannot look up {}: {}", host, ::gai_strerror(fault));
  const auto* chosen = all;
  for (const auto* one = all; one != nullptr && chosen->ai_family != AF_INET; one = one->ai_next)
    if (one->ai_family == AF_INET)
      chosen = one;
  char address[NI_MAXHOST] = "";
  ::getnameinfo(chosen->ai_addr, chosen->ai_addrlen, address, sizeof address, nullptr, 0,
                NI_NUMERICHOST);
  ::freeaddrinfo(all);
  return address;
}

result<endpoint> address_of(const std::string& text) {
  const bool is_bare_v6 = !text.starts_with('[') && text.find(':') != text.rfind(':');
  const bool has_port = !is_bare_v6 && text.contains(':') && !text.ends_with(']');
  auto where = parse_endpoint(
      has_port ? text
               : fmt::format("{}:{}", is_bare_v6 ? "[" + text + "]" : text, snmp::usual_port));
  if (!where)
    return where;
  const auto address = look_up(where->host);
  if (!address)
    return pass(address);
  return endpoint{*address, where->port};
}

/// Takes any case, and SHA256 for SHA-256.
template <named_enum E>
result<E> protocol_of(const invocation& call, std::string_view option, E usual) {
  if (!call.has(option))
    return usual;
  const auto plain = [](std::string_view name) {
    auto text = to_lower(name);
    std::erase(text, '-');
    return text == "sha1" ? "sha" : text == "aes128" ? "aes" : text;
  };
  std::vector<std::string> known;
  for (const auto name : names_of(usual)) {
    if (plain(name) == plain(call[option]))
      return *parse_enum<E>(name);
    known.emplace_back(name);
  }
  return fail("--{} is one of {}", option, join(known, ", "));
}

result<snmp::user> user_of(const invocation& call) {
  if (call.has("community"))
    return fail("give --community for SNMPv2c or --user for SNMPv3, not both");
  const auto auth = protocol_of(call, "auth", snmp::auth_protocol::sha);
  if (!auth)
    return pass(auth);
  const auto privacy = protocol_of(call, "priv", snmp::privacy_protocol::aes);
  if (!privacy)
    return pass(privacy);
  const auto password = read_password(call["user"]);
  if (!password)
    return pass(password);
  return snmp::user{.name = call["user"],
                    .auth = *auth,
                    .auth_password = *password,
                    .privacy = *privacy,
                    .privacy_password = from_environment("MUSTER_PRIV_PASSWORD", *password),
                    .context = call["context"]};
}

result<snmp::target> target_of(const invocation& call) {
  const auto address = address_of(call["host"]);
  if (!address)
    return pass(address);
  snmp::target to{.address = *address};
  if (call.has("user")) {
    const auto who = user_of(call);
    if (!who)
      return pass(who);
    to.v3 = *who;
  } else if (!call.pick({"auth", "priv", "context"}).empty()) {
    return fail("--auth, --priv and --context are for SNMPv3, and need --user");
  } else {
    to.community =
        call.has("community") ? call["community"] : from_environment("MUSTER_COMMUNITY", "public");
  }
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
  return {"probe switch",
          "Read a switch over SNMP, and print its ports, MACs and neighbours",
          {{"HOST", "HOST[:PORT]; the port defaults to 161"},
           {"--community C", "For SNMPv2c; the default is MUSTER_COMMUNITY, or else public"},
           {"--user USER",
            "Speak SNMPv3. The password comes from MUSTER_PASSWORD or a prompt, and a different "
            "one for privacy from MUSTER_PRIV_PASSWORD"},
           {"--auth PROTOCOL", "SHA (the default), SHA-224, SHA-256, SHA-384, SHA-512 or MD5"},
           {"--priv PROTOCOL", "AES (the default), AES-192, AES-256, AES-192-C, AES-256-C or DES"},
           {"--context NAME", "Read only this SNMPv3 context"},
           {"--timeout TIME", "How long to wait for each answer; the default is 6s"}},
          probe_switch};
}

}  // namespace muster::cli
