#include "tests/fuzz/targets/targets.hpp"

#include <array>

#include "config/action_file.hpp"
#include "config/checks/check_files.hpp"
#include "config/fabric/files.hpp"
#include "config/files.hpp"
#include "config/layout_file.hpp"
#include "config/plan_file.hpp"
#include "messages/agent_link.hpp"
#include "messages/codec.hpp"
#include "messages/fabric/checks.hpp"
#include "messages/fabric/views.hpp"
#include "messages/nodeset.hpp"
#include "messages/text.hpp"
#include "messages/xname.hpp"
#include "runtime/redfish/links.hpp"
#include "runtime/redfish/report.hpp"
#include "runtime/redfish/survey.hpp"
#include "runtime/ssdp/message.hpp"
#include "tests/redfish/machine.hpp"

namespace muster::fuzz {
namespace {

using texts = std::vector<std::string>;

std::string example(std::string_view name) {
  const char* source = std::getenv("MUSTER_SOURCE");
  ensure(source != nullptr, "MUSTER_SOURCE is set");
  return read_file(fmt::format("{}/config/examples/{}", source, name), 1 << 20).value();
}

/// Files are decoded first, so a parser never sees what that refuses.
template <bool (*Parse)(const std::string&)>
bool as_file(std::string_view bytes) {
  const auto text = decode_text(bytes);
  return text && Parse(*text);
}

bool try_nodeset(std::string_view text) {
  const auto set = nodeset::parse(text);
  if (!set || set->empty())
    return set.has_value();
  const auto folded = set->to_string();
  const auto again = nodeset::parse(folded);
  ensure(again && again->size() == set->size() && again->to_string() == folded,
         "a folded set reads as itself");
  if (set->size() < 200)
    set->for_each([&](auto name) { ensure(set->contains(name), "a set contains its names"); });
  return true;
}

bool try_xname(std::string_view text) {
  const auto xname = normalize_xname(text);
  if (!xname)
    return false;
  ensure(normalize_xname(*xname) == *xname && type_of(*xname), "a normal xname stays as it is");
  for (auto above = parent_of(*xname); !above.empty(); above = parent_of(above))
    ensure(type_of(above) && is_within(*xname, above), "an xname lies within its parents");
  return true;
}

bool try_ssdp(std::string_view datagram) {
  return ssdp::parse(datagram).what != ssdp::message::kind::malformed;
}

/// Each line is a path and its JSON, and takes the place of that resource of a plain machine.
bool try_redfish(std::string_view text) {
  static const test::machine plain;
  auto bent = plain;
  for (const auto line : split(text, '\n'))
    if (const auto blank = line.find(' '); blank != line.npos)
      if (auto body = parse_json(line.substr(blank)))
        bent.documents[std::string{line.substr(0, blank)}] = std::move(*body);
  redfish::resources from{"https://bmc.test"};
  for (;;) {
    const auto seen = redfish::survey(from);
    if (!from.is_waiting()) {
      ensure(!seen || parse_json(to_json(redfish::describe(*seen))), "a report is JSON");
      return seen.has_value();
    }
    while (const auto next = from.next()) {
      const auto body = bent.find(next->path);
      from.take({.status = body.is_null() ? 404U : 200U, .body = body});
    }
  }
}

texts redfish_seeds() {
  test::machine rich;
  rich.fill("Systems/S/Storage", {{"1", "{'Drives': [<Systems/S/Memory/DIMM1>]}"}});
  rich.fill("Systems/S/EthernetInterfaces", {{"1", "{'MACAddress': '02:00:00:00:00:01'}"}});
  texts seeds{""};
  for (const auto& [path, body] : rich.documents) {
    seeds.push_back(fmt::format("{} {}\n", path, to_json(body)));
    seeds[0] += seeds.back();
  }
  return seeds;
}

bool try_plan(const std::string& text) {
  const auto file = read_plan(text, "plan", {});
  if (file && file->content.locations.size() < 2000)
    for (const auto format : {plan_format::toml, plan_format::csv, plan_format::sls})
      if (const auto written = write_plan(file->content, format);
          written && format == plan_format::toml) {
        const auto again = read_plan(*written, "plan", {}, format);
        ensure(again && write_plan(again->content, format) == *written,
               "an exported plan reads as itself");
      }
  return file.has_value();
}

texts plan_seeds() {
  const auto sheet = example("plan.csv");
  return {example("plan.toml"), sheet,
          write_plan(read_plan(sheet, "plan.csv", {}).value().content, plan_format::sls).value()};
}

bool try_checks(const std::string& text) {
  return read_policy({{"checks", text}}).has_value();
}

bool try_actions(const std::string& text) {
  const auto actions = read_actions(text, "dumpd.conf");
  if (actions)
    for (const auto& [name, rule] : *actions)
      ensure(steps_of(*actions, {name}).has_value(), "each action that is read can be run");
  return actions.has_value();
}

bool try_layout(const std::string& text) {
  const layouts::layout_source source{"layout", text};
  const auto heading = layouts::read_heading({source}, {});
  auto layout = heading ? layouts::read_layout(source, *heading, [](auto) { return std::nullopt; })
                        : pass(heading);
  if (layout)
    layout->recompute();
  return layout.has_value();
}

bool try_fabric(std::string_view bytes) {
  const auto text = fabric::decode_capture(bytes, "dump");
  const auto net = text ? fabric::read_dump(*text, "dump") : pass(text);
  if (!net)
    return false;
  std::vector<fabric::subnet> subnets{*net};
  std::ignore = fabric::read_routes(*text, "routes", subnets);
  const fabric::picture whole{subnets, fabric::check_subnet(fabric::graph{subnets[0]}, {})};
  fabric::summary_of(whole);
  std::ignore = fabric::export_as(whole, "slurm", [](const auto&) { return true; });
  return true;
}

texts fabric_seeds() {
  std::string tree;
  for (int leaf = 1; leaf <= 3; ++leaf)
    tree += fmt::format(
        "CA {0} 1 0x00000000000010{0}1 4x HDR - SW 1{0} 1 0x000000000000300{0} ( 'n{0} HCA-1' - "
        "'leaf{0}' )\n"
        "SW 1{0} 2 0x000000000000300{0} 4x HDR - SW 21 {0} 0x0000000000004001 ( 'leaf{0}' - "
        "'spine1' )\n"
        "SW 1{0} 3 0x000000000000300{0} 4x HDR - SW 22 {0} 0x0000000000004002 ( 'leaf{0}' - "
        "'spine2' )\n",
        leaf);
  return {tree, fabric::dump_of(fabric::read_dump(tree, "dump").value()) +
                    "Unicast lids [0x0-0x3] of switch Lid 11 guid 0x0000000000003001 (leaf1):\n"
                    "0x0001 001 : (n1)\n0x0002 002 : (n2)\n"};
}

bool try_agent(std::string_view frame) {
  const auto order = decode<hub_message>(frame);
  if (order && order->scratch)
    std::ignore = unfold_addresses(order->scratch->plan.addresses, 4);
  const auto message = read_agent_message(frame);
  if (message)
    ensure(read_agent_message(encode(*message)).has_value(), "a message that was read can be sent");
  return message || order;
}

texts agent_seeds() {
  const check_result failed{"file:1", "memory", check_verdict::failed, check_action::reboot};
  return {encode(agent_message{.hello = agent_hello{"x1c0s0b0n0", "boot", "1", true, 2, 1}}),
          encode(agent_message{.heartbeat = "boot"}),
          encode(agent_message{.checked = check_report{1, {failed}}}),
          encode(agent_message{.executed = exec_report{1, 0, "output"}}),
          encode(agent_message{.hook = hook_call{1,
                                                 hook_kind::prolog,
                                                 {"17", 1000},
                                                 "ada",
                                                 false,
                                                 5,
                                                 scratch_request{"ram=1G", "n[1-2]"}}}),
          encode(agent_message{.scratch = scratch_report{{"17", 1}, 1, {}, "", "192.0.2.1"}}),
          encode(agent_message{.holdings = scratch_holdings{{{{"17", 1}, "client"}}}}),
          encode(hub_message{.scratch = scratch_order{{.addresses = {{"192.0.2.1", 3}}}}})};
}

constexpr auto targets = std::to_array<target>(
    {{"nodeset", try_nodeset,
      [] { return texts{"cn[001-100/3,200]!cn004", "x[1-2]c[0-7]s0b0n[0-1]&x1c[2-3]s0b0n0^a,b"}; }},
     {"xname", try_xname, [] { return texts{"X1000c00s7b1n0d12", "x3000c0w14j7"}; }},
     {"ssdp", try_ssdp,
      [] {
        return texts{
            ssdp::format_search("host"),
            fmt::format("NOTIFY * HTTP/1.1\r\nNT: {0}\r\nNTS: ssdp:alive\r\nCACHE-CONTROL: "
                        "max-age=900\r\nAL: https://[fe80::1]:8443/redfish/v1/\r\nUSN: "
                        "uuid:ab384634-2938-2342-8820-489239905423::{0}\r\n\r\n",
                        ssdp::service_type)};
      }},
     {"redfish", try_redfish, redfish_seeds},
     {"plan", as_file<try_plan>, plan_seeds},
     {"nodehealth", as_file<try_checks>, [] { return texts{example("nodehealth.conf")}; }},
     {"nhc", as_file<try_checks>, [] { return texts{example("nhc.conf")}; }},
     {"dumpd", as_file<try_actions>, [] { return texts{example("dumpd.conf")}; }},
     {"layouts", as_file<try_layout>,
      [] { return texts{example("layouts/cooling.keys") + example("layouts/cooling.conf")}; }},
     {"fabric", try_fabric, fabric_seeds},
     {"agent", try_agent, agent_seeds}});

}  // namespace

std::span<const target> all_targets() {
  return targets;
}

}  // namespace muster::fuzz
