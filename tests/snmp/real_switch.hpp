// The real snmpd on loopback, posing as a switch, and a switch that never answers.
#pragma once

#include <boost/test/unit_test.hpp>

#include "runtime/process/child.hpp"
#include "runtime/snmp/target.hpp"
#include "tests/support/scratch_dir.hpp"

namespace muster::test {

/// A precondition for a suite. It says so if the suite is skipped.
boost::test_tools::assertion_result has_snmpd(boost::unit_test::test_unit_id);

std::string content_of(const std::string& path);

class dead_switch {
 public:
  dead_switch();
  ~dead_switch();
  dead_switch(const dead_switch&) = delete;

  const endpoint& address() const { return address_; }

 private:
  int socket_;
  endpoint address_;
};

/// "leaf1" has the community "lab", two ports, one neighbour, and 02:00:00:00:00:01 on its port
/// swp7. That is in VLAN 30, unless `with_q_bridge` is false. `more` goes into its configuration.
class real_switch {
 public:
  explicit real_switch(const std::string& more = "", bool with_q_bridge = true);

  const endpoint& address() const { return address_; }

 private:
  bool start(const std::string& configuration);

  scratch_dir dir_;
  endpoint address_;
  std::unique_ptr<child> daemon_;
};

/// The lines of snmpd's configuration that let this user read.
std::string admit(const snmp::user& who);

}  // namespace muster::test
