#include "tools/muster/command.hpp"

namespace muster::cli {

commands power_commands() {
  return {};
}

}  // namespace muster::cli
