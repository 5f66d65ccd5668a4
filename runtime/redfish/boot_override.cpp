// Sets the device of the next boot: on the system, or on its pending settings if they have one.
#include "runtime/redfish/links.hpp"
#include "runtime/redfish/power.hpp"

namespace muster::redfish {
namespace {

/// In the order of `boot_device`.
constexpr auto target_names = name_list("None", "Pxe", "Hdd", "Cd", "Usb", "UefiHttp", "BiosSetup");
constexpr std::string_view target_field = "BootSourceOverrideTarget";
constexpr std::string_view enabled_field = "BootSourceOverrideEnabled";
constexpr std::string_view mode_field = "BootSourceOverrideMode";

struct boot_change {
  value wanted;
  /// Where it may be writable, the next to try last. The first is the system.
  std::vector<std::string> paths;
  std::vector<std::string> tags;
  std::string settings_link;
};
using change_ptr = std::shared_ptr<boot_change>;

void give_up(conversation& talk, std::string_view cause) {
  talk.end(failure{failure_kind::bad_reply, fmt::format("cannot set the boot device: {}", cause)});
}

bool shows(const value& boot, const value& wanted) {
  if (wanted[enabled_field] == "Disabled")
    return boot[enabled_field] == "Disabled" || boot[target_field] == "None";
  return boot[target_field] == wanted[target_field] && boot[enabled_field] != "Disabled";
}

/// Some controllers apply pending settings at once, and show them only on the system.
void confirm(conversation& talk, const change_ptr& change) {
  talk.ask({.path = change->paths.back()}, [&talk, change](const reply& answer) {
    if (shows(answer.body["Boot"], change->wanted))
      return talk.end();
    change->paths.pop_back();
    if (!change->paths.empty())
      return confirm(talk, change);
    give_up(talk, answer.has_resource() ? "the controller does not show it" : answer.cause());
  });
}

void try_next_path(conversation& talk, const change_ptr& change);

void patch(conversation& talk, const change_ptr& change) {
  auto tag = std::move(change->tags.back());
  change->tags.pop_back();
  talk.ask({.method = "PATCH",
            .path = change->paths.back(),
            .body = value::object{{"Boot", change->wanted}},
            .if_match = std::move(tag)},
           [&talk, change](const reply& answer) {
             if ((answer.status == 412 || answer.status == 428) && !change->tags.empty())
               return patch(talk, change);
             if (answer.succeeded() || answer.status == 0)
               return confirm(talk, change);
             change->paths.pop_back();
             change->paths.empty() ? give_up(talk, answer.cause()) : try_next_path(talk, change);
           });
}

void try_next_path(conversation& talk, const change_ptr& change) {
  talk.ask({.path = change->paths.back()}, [&talk, change](const reply& current) {
    change->tags = tags_to_try(current);
    patch(talk, change);
  });
}

}  // namespace

void override_boot(conversation& talk, std::string node, boot_device device) {
  const auto change = std::make_shared<boot_change>();
  const auto read_settings = [change](resources& from, const resource& system) {
    const auto& pending =
        from.get(system["@Redfish.Settings"]["SettingsObject"], resources::need::optional);
    const auto has_it = [](const value::member& field) { return field.key == target_field; };
    if (std::ranges::any_of(pending["Boot"].members(), has_it))
      change->settings_link = pending.link;
  };
  find_system(
      talk, std::move(node), read_settings, [&talk, change, device](const resource& system) {
        const auto& boot = system["Boot"];
        const auto name = target_names.at(static_cast<std::size_t>(device));
        const auto& listed = boot["BootSourceOverrideTarget@Redfish.AllowableValues"].items();
        if (boot[target_field].is_null() && boot[enabled_field].is_null() && listed.empty() &&
            change->settings_link.empty())
          return give_up(talk, "the controller has no boot override");
        if (device == boot_device::none)
          change->wanted.set(enabled_field, "Disabled");
        else if (listed.empty() || std::ranges::count(listed, value{name}) > 0)
          change->wanted.set(enabled_field, "Once").set(target_field, name);
        else
          return give_up(talk, fmt::format("the controller does not offer {}", name));
        // Supermicro falls back to legacy boot if the mode is left out.
        if (boot[mode_field].is_text())
          change->wanted.set(mode_field, boot[mode_field]);
        change->paths.push_back(
            request_path(system.link, talk.line().origin()).value_or(system.key));
        if (auto path = request_path(change->settings_link, talk.line().origin()))
          change->paths.push_back(std::move(*path));
        try_next_path(talk, change);
      });
}

}  // namespace muster::redfish
