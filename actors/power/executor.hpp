// The actor that carries out every operation that the journal holds as open. It learns of a new
// one as it learns of an interrupted one, by reading it from the store.
#pragma once

#include "actors/power/controllers.hpp"

namespace muster::power {

class executor {
 public:
  executor(hub_context& hub, controllers& hardware);
  ~executor();

  void start();
  void stop();

 private:
  struct implementation;
  std::unique_ptr<implementation> self_;
};

}  // namespace muster::power
