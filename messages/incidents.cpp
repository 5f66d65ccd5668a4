#include "messages/incidents.hpp"

namespace muster {

std::string to_string(const shared_cause& cause) {
  switch (cause.kind) {
    case cause_kind::layout:
      return fmt::format("{} {} ({})", cause.type, cause.name, cause.layout);
    case cause_kind::job:
      return "job " + cause.name;
    case cause_kind::firmware:
      return fmt::format("{} firmware {}", cause.type, cause.name);
    case cause_kind::part:
      return fmt::format("{} part number {}", cause.type, cause.name);
    case cause_kind::machine:
      break;
  }
  return "the whole machine";
}

}  // namespace muster
