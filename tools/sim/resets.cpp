#include "tools/sim/resets.hpp"

#include <algorithm>
#include <utility>

#include "messages/time.hpp"

namespace muster::sim {
namespace {

using words = std::vector<std::string>;

const words boot_targets{"None", "Pxe", "Hdd", "Cd", "Usb", "BiosSetup", "UefiHttp"};
constexpr std::chrono::sys_days first_boot{std::chrono::year{2024} / 1 / 1};

words types_of(reset_style style) {
  if (style == reset_style::cray)
    return {"On", "ForceOff", "Off"};
  return {"On", "ForceOff", "GracefulShutdown", "GracefulRestart", "ForceRestart", "Nmi"};
}

bool has_action_info(reset_style style) {
  return style == reset_style::linked || style == reset_style::cray;
}

std::string etag_of(const node& machine) {
  return fmt::format("W/\"{}\"", machine.power.overrides + machine.power.boots);
}

std::string_view state_of(const node& machine) {
  const auto& coming = machine.power.coming;
  if (coming && *coming != machine.on)
    return machine.on ? "PoweringOff" : "PoweringOn";
  return machine.on ? "On" : "Off";
}

void switch_to(site& controller, node& machine, bool on, news& told) {
  auto& power = machine.power;
  power.coming.reset();
  if (on) {
    ++power.boots;
    power.booted_from = std::exchange(power.next_boot, "None");
  }
  if (std::exchange(machine.on, on) != on)
    told.changed.push_back(&controller);
}

}  // namespace

void describe_power(value& system, const site& controller, const node& machine, const page& at) {
  value reset =
      value::object{{"target", fmt::format("{}/Actions/ComputerSystem.Reset", at.path())}};
  if (controller.style == reset_style::listed)
    reset.set("ResetType@Redfish.AllowableValues", types_of(controller.style));
  if (has_action_info(controller.style))
    reset.set("@Redfish.ActionInfo", fmt::format("{}/ResetActionInfo", at.path()));
  system.set("PowerState", state_of(machine))
      .set("Actions", value::object{{"#ComputerSystem.Reset", reset}});
  if (controller.style == reset_style::cray)
    return;
  const auto& target = machine.power.next_boot;
  system.set("@odata.etag", etag_of(machine))
      .set("LastResetTime", to_string(first_boot + std::chrono::seconds{machine.power.boots}))
      .set("Boot",
           value::object{{"BootSourceOverrideEnabled", target == "None" ? "Disabled" : "Once"},
                         {"BootSourceOverrideMode", "UEFI"},
                         {"BootSourceOverrideTarget", target},
                         {"BootSourceOverrideTarget@Redfish.AllowableValues", boot_targets}});
}

value reset_action_info(const site& controller, const page& at) {
  const value type = value::object{{"Name", "ResetType"},
                                   {"Required", true},
                                   {"DataType", "String"},
                                   {"AllowableValues", types_of(controller.style)}};
  return has_action_info(controller.style)
             ? at.resource("ActionInfo", {{"Parameters", value::array{type}}})
             : value{};
}

http_reply take_reset(site& controller, std::size_t ordinal, const value& body, news& told) {
  auto& machine = controller.held.nodes[ordinal];
  auto& power = machine.power;
  const auto& type = body["ResetType"].text();
  if (std::ranges::count(types_of(controller.style), type) == 0)
    return refusal(400, "ActionParameterValueNotInList");
  ++power.resets[type];
  told.loses_reply = std::exchange(power.loses_reply, false);
  const bool restarts = type.ends_with("Restart");
  if (!machine.on && type == "Nmi")
    return refusal(409, "ResourceInStandby");
  const bool on = restarts || type == "On";
  const bool ignored = power.ignores_shutdown && (type.starts_with("Graceful") || type == "Off");
  if (type == "Nmi" || ignored || (!restarts && on == machine.on))
    return {.status = 204};
  if (power.delay.count() == 0) {
    switch_to(controller, machine, on, told);
  } else {
    power.coming = on;
    told.delayed.push_back({&controller, machine.id, ++power.delayed_resets, power.delay});
  }
  return {.status = 204};
}

void finish_reset(const delayed_reset& due, news& told) {
  for (auto& machine : due.controller->held.nodes)
    if (machine.id == due.machine && machine.power.delayed_resets == due.number &&
        machine.power.coming)
      switch_to(*due.controller, machine, *machine.power.coming, told);
}

http_reply take_boot_override(site& controller, std::size_t ordinal, std::string_view if_match,
                              const value& body) {
  auto& machine = controller.held.nodes[ordinal];
  if (controller.style == reset_style::cray)
    return refusal(405, "OperationNotAllowed");
  if (if_match.empty())
    return refusal(428, "PreconditionRequired");
  if (if_match != etag_of(machine) && if_match != "*")
    return refusal(412, "PreconditionFailed");
  const auto& enabled = body["Boot"]["BootSourceOverrideEnabled"].text();
  const auto target =
      enabled == "Disabled" ? "None" : body["Boot"]["BootSourceOverrideTarget"].text();
  if ((enabled != "Once" && enabled != "Disabled") || std::ranges::count(boot_targets, target) == 0)
    return refusal(400, "PropertyValueNotInList");
  machine.power.next_boot = target;
  ++machine.power.overrides;
  return {.status = 204};
}

void report_resets(const room& place, value& into) {
  value::object resets;
  value::object devices;
  for (const auto* each : place.sites()) {
    for (std::size_t ordinal = 0; ordinal < each->held.nodes.size(); ++ordinal) {
      const auto& power = each->held.nodes[ordinal].power;
      if (power.resets.empty())
        continue;
      const auto xname = fmt::format("{}n{}", each->xname, ordinal);
      auto& counts = resets.emplace_back(xname).content;
      for (const auto& [type, count] : power.resets)
        counts.set(type, count);
      if (power.booted_from != "None")
        devices.emplace_back(xname, power.booted_from);
    }
  }
  into.set("resets", std::move(resets)).set("booted_from", std::move(devices));
}

}  // namespace muster::sim
