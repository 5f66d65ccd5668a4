// Chooses among the reset types that a system offers, and posts to the target that it names.
#include "runtime/redfish/power.hpp"

#include "runtime/redfish/fields.hpp"
#include "runtime/redfish/layout.hpp"
#include "runtime/redfish/links.hpp"

namespace muster::redfish {
namespace {

struct reset_type {
  power_signal signal;
  std::string_view name;
};

/// The better one for a signal comes first. Off is Cray's graceful shutdown. PushPowerButton is
/// left out, since it would turn on a node that has just gone off by itself.
constexpr std::array<reset_type, 8> reset_types{{{power_signal::on, "On"},
                                                 {power_signal::on, "ForceOn"},
                                                 {power_signal::shut_down, "GracefulShutdown"},
                                                 {power_signal::shut_down, "Off"},
                                                 {power_signal::force_off, "ForceOff"},
                                                 {power_signal::restart, "ForceRestart"},
                                                 {power_signal::restart, "PowerCycle"},
                                                 {power_signal::nmi, "Nmi"}}};

struct reset_choices {
  /// Empty if the system has no such action.
  std::string target;
  /// With none listed, the standard ones are taken to work.
  value::array listed;
  /// Why the list could not be read, if that may pass.
  std::string doubt;

  std::string_view type_for(power_signal signal) const {
    for (const auto& [meant, name] : reset_types)
      if (meant == signal && !target.empty() &&
          (listed.empty() || std::ranges::count(listed, value{name}) > 0))
        return name;
    return {};
  }
};

reset_choices read_choices(resources& from, const resource& system, std::string_view origin) {
  const auto& action = system["Actions"]["#ComputerSystem.Reset"];
  reset_choices found{.target = request_path(action["target"].text(), origin).value_or(""),
                      .listed = action["ResetType@Redfish.AllowableValues"].items()};
  if (!found.listed.empty())
    return found;
  const auto& info = from.get(action["@Redfish.ActionInfo"], resources::need::optional);
  if (info.now == progress::failed)
    found.doubt = from.problem_with(info.link);
  for (const auto& parameter : info["Parameters"].items())
    if (parameter["Name"].text() == "ResetType")
      found.listed = parameter["AllowableValues"].items();
  return found;
}

void give_up(conversation& talk, std::string reason) {
  talk.end(failure{failure_kind::bad_reply, std::move(reason)});
}

void find_choices(conversation& talk, std::string node,
                  std::function<void(const resource&, const reset_choices&)> found) {
  const auto choices = std::make_shared<reset_choices>();
  find_system(
      talk, std::move(node),
      [&talk, choices](resources& from, const resource& system) {
        *choices = read_choices(from, system, talk.line().origin());
      },
      [&talk, choices, found = std::move(found)](const resource& system) {
        choices->doubt.empty() ? found(system, *choices) : give_up(talk, choices->doubt);
      });
}

std::expected<const resource*, std::string> system_in(resources& from, const std::string& node) {
  if (!node.empty()) {
    const auto& system = from.get(node);
    if (!system.is_read())
      return std::unexpected{from.problem_with(node)};
    return &system;
  }
  const auto all = read_layout(from);
  if (all.numbered == 1 && all.nodes.size() == 1)
    return all.nodes.front().system;
  const auto problems = from.problems();
  return std::unexpected{
      all.numbered > 1 || problems.empty()
          ? fmt::format("the controller has {} instead of one", counted(all.numbered, "node"))
          : problems.front()};
}

receipt receipt_for(const reply& answer) {
  if (answer.succeeded())
    return {};
  // A service that fails within may have acted first. One that is busy or unwilling has not.
  const bool unknown =
      answer.status == 0 || (answer.status >= 500 && answer.status != 501 && !answer.is_busy());
  return {unknown ? receipt::kind::unknown : receipt::kind::declined, answer.cause()};
}

}  // namespace

void find_system(conversation& talk, std::string node,
                 std::function<void(resources&, const resource&)> more,
                 std::function<void(const resource&)> found) {
  const auto system = std::make_shared<std::expected<const resource*, std::string>>();
  talk.read(
      [&talk, system, node = std::move(node), more = std::move(more)](resources& from) {
        *system = system_in(from, node);
        if (!*system)
          return;
        more(from, ***system);
        // Only a GET leads to a login, and some controllers let anybody read their systems.
        if (!talk.working_login() && !talk.logins().empty())
          from.get(from.root()["AccountService"], resources::need::optional);
      },
      [&talk, system, found = std::move(found)] {
        if (talk.refusal())
          return talk.end(talk.refusal());
        *system ? found(***system) : give_up(talk, system->error());
      });
}

void look_at_power(conversation& talk, std::string node, power_reading& into) {
  find_choices(talk, std::move(node), [&](const resource& system, const reset_choices& choices) {
    const auto& said = system["PowerState"].text();
    // A healthy status is enough for the inventory, but confirms no change of power.
    into.power = trim(said).empty() && !is_absent(system.body()) ? state::populated
                                                                 : power_of(system.body());
    into.changing = mentions(said, {"powering"});
    into.boot_mark = text_of(system["LastResetTime"]);
    into.id = system.link;
    for (const auto& [signal, name] : reset_types)
      if (choices.type_for(signal) == name)
        into.offered.push_back(signal);
    talk.end();
  });
}

void send_reset(conversation& talk, std::string node, power_signal signal,
                std::optional<receipt>& sent) {
  find_choices(talk, std::move(node), [&, signal](const resource&, const reset_choices& choices) {
    const auto type = choices.type_for(signal);
    if (type.empty())
      return give_up(talk, fmt::format("the controller offers no reset for {}", name_of(signal)));
    sent = receipt{receipt::kind::unknown};
    talk.ask({.method = "POST",
              .path = choices.target,
              .body = value::object{{"ResetType", type}},
              .tentative = true,
              .once = true},
             [&](const reply& answer) {
               sent = receipt_for(answer);
               talk.end();
             });
  });
}

}  // namespace muster::redfish
