// What comes from outside: traps, reports, and a node's SMBIOS table.
#include <random>

#include <boost/test/unit_test.hpp>

#include "messages/codec.hpp"
#include "runtime/snmp/ber.hpp"
#include "runtime/snmp/traps.hpp"
#include "tools/agent/first_boot.hpp"
#include "tools/agent/host_inventory.hpp"

using namespace muster;
namespace ber = snmp::ber;

namespace {

std::string structure(char type, std::size_t length, const std::map<std::size_t, int>& bytes,
                      const std::vector<std::string>& texts) {
  std::string fields(length, '\0');
  fields[0] = type;
  fields[1] = static_cast<char>(length);
  for (const auto& [offset, byte] : bytes)
    fields[offset] = static_cast<char>(byte);
  return fields + join(texts, std::string(1, '\0')) + std::string(2, '\0');
}

const std::string table =
    structure(0, 0x18, {{5, 1}}, {"2.1"}) +
    structure(1, 0x1b, {{4, 1}, {5, 2}, {7, 3}}, {"Acme", "R1 ", "SN1"}) +
    structure(4, 0x30, {{4, 1}, {0x18, 0x41}, {0x20, 2}, {0x23, 64}},
              {"CPU0", "To Be Filled By O.E.M."}) +
    structure(4, 0x30, {{4, 1}}, {"CPU1"}) + structure(17, 0x28, {{0x10, 1}}, {"DIMM"}) +
    structure(17, 0x28, {{0x0d, 0x40}, {0x10, 1}, {0x18, 2}}, {"DIMM", "D1"}) +
    structure(17, 0x28, {{0x0c, 0xff}, {0x0d, 0x7f}, {0x1e, 1}, {0x10, 1}}, {"DIMM"});

std::string notice(std::uint8_t tag, std::uint32_t generic) {
  const auto binding = [](const std::string& content) {
    return ber::write(ber::sequence, ber::write_id({1, 3}) + content);
  };
  const auto zero = ber::write_number(0);
  const auto bindings =
      binding(zero) + binding(ber::write_id({1, 3, 6, 1, 6, 3, 1, 1, 5, generic}));
  return ber::write(ber::sequence,
                    ber::write_number(1) + ber::write(ber::octets, std::string(200, 'c')) +
                        ber::write(tag, zero + zero + zero + ber::write(ber::sequence, bindings)));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(messages_test)

BOOST_AUTO_TEST_CASE(smbios_gives_the_parts_that_are_there_in_their_places) {
  std::vector<std::string> lines;
  const auto found = agent::read_smbios(table);
  lines.reserve(found.parts.size());
  for (const auto& one : found.parts)
    lines.push_back(
        fmt::format("{}|{}|{}|{}", one.location, one.slot, one.serial, to_json(one.details)));
  BOOST_TEST(
      join(lines, " ") ==
      R"(|system|SN1|null p0|CPU0||{"cores":64} d1|DIMM|D1|{"capacity_mib":16384} d2|DIMM d2||{"capacity_mib":65536})");
  BOOST_TEST(found.firmware.at("BIOS") == "2.1");
}

BOOST_AUTO_TEST_CASE(whatever_a_damaged_table_gives_the_hub_takes) {
  std::mt19937 random{1};
  for (int round = 0; round < 2000; ++round) {
    auto damaged = table.substr(0, table.size() - random() % 40);
    for (int change = 0; change < 4; ++change)
      damaged[random() % damaged.size()] = static_cast<char>(random());
    const machine_report report{.mac = "02-00-00-00-00-01",
                                .boot = std::string(32, 'a'),
                                .found = agent::read_smbios(damaged)};
    BOOST_REQUIRE_MESSAGE(read_report(to_json(to_value(report))).has_value(), round);
  }
}

BOOST_AUTO_TEST_CASE(a_report_is_tamed_or_refused) {
  const std::string start = R"({"mac":"02-00-00-00-00-0A","boot":"0123456789abcdef")";
  const auto tamed = read_report(start + R"(,"fault":"a\u001b[2J\nb"})").value();
  BOOST_TEST(tamed.mac == "02:00:00:00:00:0a");
  BOOST_TEST(tamed.fault.find_first_of("\x1b\n") == std::string::npos);
  for (const auto* rest :
       {R"(,"user":"a:b"})", R"(,"controller_ports":[{"mac":"x\ny"}]})", R"(,"found":7})", "",
        R"(,"found":{"parts":[{"kind":"dimm","location":"../x"}]}})"})
    BOOST_TEST(!read_report(start + rest).has_value(), rest);
}

BOOST_AUTO_TEST_CASE(only_traps_of_links_and_restarts_matter_and_an_inform_is_answered) {
  BOOST_TEST(snmp::read_trap(notice(0xa7, 3)).matters);
  BOOST_TEST(snmp::read_trap(notice(0xa7, 3)).acknowledgement == "");
  BOOST_TEST(!snmp::read_trap(notice(0xa7, 5)).matters);
  BOOST_TEST(!snmp::read_trap(notice(0xa0, 3)).matters);
  BOOST_TEST((snmp::read_trap(notice(0xa6, 4)).acknowledgement == notice(0xa2, 4)));
  const auto whole = notice(0xa6, 4);
  for (std::size_t size = 0; size < whole.size(); ++size)
    BOOST_TEST(!snmp::read_trap(whole.substr(0, size)).matters, size);
}

BOOST_AUTO_TEST_CASE(the_agent_needs_the_hubs_parameters_and_its_key) {
  BOOST_TEST(agent::read_parameters("quiet muster.hub=127.0.0.1:1 muster.mac=m")
                 .error()
                 .message.contains("muster.ticket="));
  const auto boot =
      agent::read_parameters("muster.hub=127.0.0.1:1 muster.mac=m muster.ticket=t\n").value();
  BOOST_TEST(boot.ticket == "t");
  BOOST_TEST(agent::discover(boot, "", {}).error().message.contains("the hub's key"));
}

BOOST_AUTO_TEST_SUITE_END()
