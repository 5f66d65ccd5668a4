// A real hub with the usual plan, and real agents for it.
#pragma once

#include <map>

#include "tests/end_to_end/real_room.hpp"

namespace muster::test {

class agent_room : public real_room {
 public:
  /// `checks` is the text of the site's file. All nodes are enrolled.
  void start(const std::string& checks, const std::string& settings = "");
  void restart_hub(int signal);
  void start_agent(const std::string& name, const words& options = {});
  /// Until `muster nodes` has this state or health for all of the set.
  void await(const std::string& set, const std::string& wanted);

  std::map<std::string, std::unique_ptr<child>> agents;

 private:
  std::string settings_;
};

}  // namespace muster::test
