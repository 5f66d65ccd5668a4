// The actors of one subnet's switches. For one thread, which may block.
#pragma once

#include <memory>

#include "actors/fabric/rules/switch_watch.hpp"

namespace caf {
class actor_system;
}

namespace muster::fabric {

class switch_actors {
 public:
  switch_actors(caf::actor_system& system, const fabric_settings& config);
  ~switch_actors();

  /// Gives each switch its share of a sweep. It starts actors for new switches and in place of
  /// those that have failed, and ends the others.
  std::vector<link_verdict> judge(switch_readings readings, instant now);

 private:
  struct crew;
  std::unique_ptr<crew> crew_;
};

}  // namespace muster::fabric
