#include "tools/muster/command.hpp"

namespace muster::cli {

commands cabling_commands() {
  return {};
}

}  // namespace muster::cli
