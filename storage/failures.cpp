#include "storage/failures.hpp"

#include <algorithm>
#include <ranges>

#include "messages/hardware.hpp"
#include "messages/xname.hpp"
#include "storage/repair_queue.hpp"

namespace muster::storage {
namespace {

constexpr std::size_t max_recent_events = 500;
/// The health subsystem's stand-in for a check, when an agent does not answer.
constexpr std::string_view no_answer = "Agent";

bool is_real_failure(const check_result& found) {
  return found.action != check_action::log && found.id != no_answer;
}

std::uint64_t suspending(auto& reader, std::string_view node) {
  const auto failure = reader.template get<failure_record>(node);
  const auto open = failure && !failure->has_ended && failure->incident != 0
                        ? reader.template get<open_incident>(number_key(failure->incident))
                        : std::nullopt;
  return open && open->suspends_reboots ? failure->incident : 0;
}

sequence latest_event(const snapshot& view, std::string_view term, std::string_view type) {
  sequence found = 0;
  recent_events(view, term, [&](const value& event) {
    found = event["type"] == type ? event["seq"].integer() : 0;
    return found == 0;
  });
  return found;
}

/// Whether a power action, a repair or a clean shutdown lies after the node's last sign of life.
bool was_asked_down(const snapshot& view, const std::string& node) {
  const auto repair = view.get<node_repair>(node).value_or(node_repair{});
  if (repair.batch != 0 || repair.down_since || view.get<power_claim>(node))
    return true;
  bool was_asked = false;
  recent_events(view, node, [&](const value& event) {
    const auto& type = event["type"].text();
    const auto& data = event["data"];
    was_asked = type == "agent.stopped" || type == "agent.revoked" ||
                (type == "power.outcome" && data["action"] != "next-boot" &&
                 (data["outcome"] == "done" || data["outcome"] == "unconfirmed"));
    return !was_asked && type != "agent.booted" && type != "agent.connected";
  });
  return was_asked;
}

}  // namespace

bool fails_a_check(const health_record& health) {
  return std::ranges::any_of(health.failures, is_real_failure);
}

std::optional<trouble> trouble_of(const snapshot& view, const std::string& node) {
  const auto health = view.get<health_record>(node).value_or(health_record{});
  const auto agent = view.get<agent_record>(node);
  const auto power = view.get<node_record>(node).value_or(node_record{}).power;
  const auto controller = parent_of(node);
  const bool is_unreachable =
      power != state::empty &&
      view.get<controller_record>(controller).value_or(controller_record{}).status ==
          reach::unreachable;
  const bool is_silent = agent && agent->presence == state::standby && !was_asked_down(view, node);
  if (is_silent && (is_unreachable || power == state::off))
    return trouble{symptom::dark,
                   is_unreachable ? "its agent and its controller are silent"
                                  : "it has gone off, and nobody asked Muster for that",
                   latest_event(view, node, "agent.silent")};
  if (const auto failed = std::ranges::find_if(health.failures, is_real_failure);
      failed != health.failures.end())
    return trouble{symptom::checks, fmt::format("{}: {}", failed->check, failed->detail),
                   latest_event(view, node, "checks.failed")};
  if (is_silent)
    return trouble{symptom::silent, "its agent is silent",
                   latest_event(view, node, "agent.silent")};
  if (is_unreachable)
    return trouble{symptom::unreachable, "its controller does not answer",
                   latest_event(view, controller, "controller.unreachable")};
  if (const auto* hold = health.hold_of("fabric"))
    return trouble{symptom::checks, hold->reason, latest_event(view, node, "node.health")};
  return std::nullopt;
}

std::uint64_t suspending_incident(const snapshot& view, std::string_view node) {
  return suspending(view, node);
}

std::uint64_t suspending_incident(transaction& change, std::string_view node) {
  return suspending(change, node);
}

std::string incident_obstacle(std::uint64_t number) {
  return number == 0 ? "" : fmt::format("incident {}", number);
}

void recent_events(const snapshot& view, std::string_view node,
                   const std::function<bool(const value&)>& visit) {
  const auto all = view.events_about(node);
  for (const auto seq : all | std::views::reverse | std::views::take(max_recent_events))
    if (!visit(view.event(seq)))
      return;
}

}  // namespace muster::storage
