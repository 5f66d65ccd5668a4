// How a reading goes on and ends when a switch misbehaves.
#include <algorithm>

#include <boost/test/unit_test.hpp>

#include "tests/snmp/paper_switch.hpp"

using namespace muster;
using namespace muster::snmp;
using namespace muster::test;

namespace {

using maybe_reply = std::optional<reply>;

struct unsorted_switch : paper_switch {
  unsorted_switch() {
    add_port(1, 101, "swp1");
    add(mib::if_description, "101", "the first port");
    for (const auto* last : {"5", "1", "4", "2", "3"})
      add(mib::bridge_port, std::string{"2.0.0.0.0."} + last, 1);
    add(mib::if_mtu, "101", 9000);
  }

  void answer_with(const column& which, const reply& instead) {
    fault = [=](const request& asked) {
      return is_about(asked, which) ? maybe_reply{instead} : std::nullopt;
    };
  }

  void never_end(const column& which) {
    fault = [which, row = 0U](const request& asked) mutable -> maybe_reply {
      if (!is_about(asked, which))
        return std::nullopt;
      auto name = parse_id(which.id);
      name.push_back(++row);
      return response{.bindings = {{name, 1}}};
    };
  }
};

struct cisco_switch : paper_switch {
  cisco_switch() {
    add(mib::if_name, "10101", "Gi1/0/1");
    add(mib::if_name, "10102", "Gi1/0/2");
    add(mib::port_interface, "1", 10101);
    add(mib::bridge_port, "2.0.0.0.0.1", 1);
    for (const auto* vlan : {"1.1", "1.20", "1.1002"})
      add(mib::cisco_vlan_state, vlan, 1);
    add(mib::cisco_vlan_state, "1.30", 2);
  }

  void learn(std::uint16_t vlan, const std::string& mac, int interface) {
    enter_vlan(vlan);
    add(mib::port_interface, "1", interface);
    add(mib::bridge_port, mac, 1);
  }
};

std::string problems_of(const switch_reading& reading) {
  return join(reading.problems, "; ");
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(survey_test, unsorted_switch)

BOOST_AUTO_TEST_CASE(an_unsorted_table_is_read_whole) {
  for (const unsigned repetitions : {1, 2, 40}) {
    const auto reading = read({.repetitions = repetitions});
    BOOST_TEST(macs_of(reading) == "01 swp1 -, 02 swp1 -, 03 swp1 -, 04 swp1 -, 05 swp1 -");
    BOOST_TEST(!reading.partial);
    BOOST_TEST(problems_of(reading) == "");
  }
}

BOOST_AUTO_TEST_CASE(a_walk_that_loops_keeps_its_rows_and_the_other_tables) {
  add(mib::bridge_port, "2.0.0.0.0.1", 1);
  const auto reading = read({.repetitions = 2});
  BOOST_TEST(reading.partial);
  BOOST_TEST(problems_of(reading) == "dot1dTpFdbPort: the walk loops");
  BOOST_TEST(reading.macs.size() == 5U);
  BOOST_TEST(reading.ports.at(0).mtu.value() == 9000U);
}

BOOST_AUTO_TEST_CASE(after_too_big_all_walks_ask_for_fewer_rows) {
  int refusals = 0;
  fault = [&](const request& asked) -> maybe_reply {
    if (asked.repetitions <= 10)
      return std::nullopt;
    ++refusals;
    return response{.status = error_status::too_big};
  };
  BOOST_TEST(read().macs.size() == 5U);
  BOOST_TEST(refusals == 2);
}

BOOST_AUTO_TEST_CASE(a_bad_reply_spoils_only_its_column) {
  const std::pair<response, std::string> cases[] = {
      {{.status = error_status::too_big}, "even one row is too big for a reply"},
      {{.status = error_status{5}}, "the reply has error status 5"},
      {{.status = error_status::no_access}, "access is denied"},
      {{}, "the reply is empty"}};
  for (const auto& [bad, reason] : cases) {
    answer_with(mib::if_mtu, bad);
    const auto reading = read();
    BOOST_TEST(reading.partial);
    BOOST_TEST(problems_of(reading) == "ifMtu: " + reason);
    BOOST_TEST(reading.macs.size() == 5U);
  }
}

BOOST_AUTO_TEST_CASE(an_endless_table_is_cut_off) {
  never_end(mib::q_bridge_port);
  const auto reading = read({.rows_in_column = 50});
  BOOST_TEST(problems_of(reading) == "dot1qTpFdbPort: there are too many rows");
  BOOST_TEST(reading.macs.size() == 5U);
  BOOST_TEST(read({.rows_in_all = 50}).problems.back() ==
             "the other tables were not read: the switch has too many rows");
}

BOOST_AUTO_TEST_CASE(a_dead_switch_is_a_failure_after_one_request) {
  fault = [](const request&) { return silence(); };
  BOOST_TEST(name_of(try_reading().error().kind) == "unreachable");
  BOOST_TEST(requests.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_switch_that_denies_everything_is_a_failed_login) {
  fault = [](const request&) { return response{.status = error_status::authorization_error}; };
  BOOST_TEST(name_of(try_reading().error().kind) == "login");
}

BOOST_AUTO_TEST_CASE(a_switch_that_dies_in_a_table_leaves_a_partial_reading) {
  int unanswered = 0;
  fault = [&](const request& asked) -> maybe_reply {
    if (unanswered == 0 && (!is_about(asked, mib::bridge_port) || asked.after.back() != 1))
      return std::nullopt;
    ++unanswered;
    return silence();
  };
  const auto reading = read({.repetitions = 2});
  BOOST_TEST(reading.partial);
  BOOST_TEST(macs_of(reading) == "01 swp1 -, 05 swp1 -");
  BOOST_TEST(unanswered == 3);
}

BOOST_AUTO_TEST_CASE(when_time_is_up_what_was_read_is_kept) {
  survey slow{{.repetitions = 2}, true};
  while (!is_about(slow.next(), mib::bridge_port))
    slow.take(answer(slow.next()));
  slow.take(answer(slow.next()));
  slow.run_out_of_time();
  BOOST_TEST(slow.has_ended());
  BOOST_TEST(slow.outcome().value().partial);
  BOOST_TEST(macs_of(slow.outcome().value()) == "01 swp1 -, 05 swp1 -");
}

BOOST_AUTO_TEST_CASE(lost_names_do_not_rename_a_port) {
  answer_with(mib::if_name, silence());
  const auto reading = read();
  BOOST_TEST(reading.partial);
  BOOST_TEST(macs_of(reading) == "");
}

BOOST_FIXTURE_TEST_CASE(cisco_is_read_once_for_each_working_vlan, cisco_switch) {
  learn(1, "2.0.0.0.0.1", 10101);
  learn(20, "2.0.0.0.0.2", 10102);
  const auto reading = read();
  BOOST_TEST(macs_of(reading) == "01 Gi1/0/1 1, 02 Gi1/0/2 20");
  BOOST_TEST(problems_of(reading) == "");
}

BOOST_FIXTURE_TEST_CASE(a_silent_vlan_hides_no_other, cisco_switch) {
  learn(20, "2.0.0.0.0.2", 10102);
  const auto reading = read();
  BOOST_TEST(macs_of(reading) == "01 Gi1/0/1 -, 02 Gi1/0/2 20");
  BOOST_TEST(problems_of(reading) == "dot1dTpFdbPort in VLAN 1: no answer");
  BOOST_TEST(reading.partial);
}

BOOST_FIXTURE_TEST_CASE(a_cisco_with_q_bridge_needs_no_contexts, cisco_switch) {
  add(mib::q_bridge_port, "1.2.0.0.0.0.1", 1);
  BOOST_TEST(macs_of(read()) == "01 Gi1/0/1 1");
  BOOST_TEST(std::ranges::none_of(requests, [](const auto& one) { return one.vlan.has_value(); }));
}

BOOST_AUTO_TEST_SUITE_END()
