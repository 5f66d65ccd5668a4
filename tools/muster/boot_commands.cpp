#include "tools/muster/command.hpp"

namespace muster::cli {

commands boot_commands() {
  return {};
}

}  // namespace muster::cli
