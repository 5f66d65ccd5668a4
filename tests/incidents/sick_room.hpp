// The real hub on 32 simulated nodes with agents, in which each of four feeds serves two blades.
#pragma once

#include "tests/end_to_end/real_room.hpp"

namespace muster::test {

class sick_room : public real_room {
 public:
  /// Returns once all nodes are Ready. A failed Alps asks for a reboot, with no second chance.
  void start(const std::string& settings = "");
  void restart_hub(int signal);
  void await_ready();
  /// Until `muster why` says this.
  std::string await_why(const std::string& node, const std::string& phrase);

  /// For a hub that is not on this loopback: settings under [agents], and further options.
  std::string agent_settings;
  words sim_options;
  std::string enroll_options;

 private:
  std::string settings_;
};

}  // namespace muster::test
