// OpenIPMI's ipmi_sim as the controller of one node. The library is test_bmc.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "messages/address.hpp"
#include "messages/observation.hpp"
#include "runtime/process/child.hpp"
#include "tests/support/scratch_dir.hpp"

namespace muster::test {

struct bmc_options {
  /// Port 0 takes a free one.
  endpoint address{"127.0.0.1", 0};
  login account{"admin", "Factory-Secret"};
  std::string mac = "02:00:00:00:0b:01";
  /// In the FRU. With none, there is no FRU.
  std::string serial = "IPMI0001";
  /// A script stands for the node. Without it, `more_config` needs a startcmd.
  bool scripted_node = true;
  /// Lines for lan.conf, such as serial, startcmd and sol.
  std::string more_config;
  /// Words before ipmi_sim, such as ip netns exec NAME.
  std::vector<std::string> prefix;
};

class real_bmc {
 public:
  /// Says that the test is skipped if it is not.
  static bool is_installed();

  /// Returns once it listens. The scripted node is on.
  explicit real_bmc(bmc_options options = {});

  const endpoint& address() const { return options_.address; }
  const login& account() const { return options_.account; }
  /// What the scripted node was told so far, as in "shutdown=1 power=1 boot=pxe".
  std::string commands() const;
  /// The scripted node's system takes no notice of a shutdown from now on.
  void ignore_shutdown() const { dir.write("stubborn", ""); }
  /// The present value of a LAN parameter such as ip_addr or ip_addr_src.
  std::string lan_parameter(const std::string& name) const;

  scratch_dir dir;
  std::unique_ptr<child> process;

 private:
  void write_files() const;
  bool listens() const;

  bmc_options options_;
};

}  // namespace muster::test
