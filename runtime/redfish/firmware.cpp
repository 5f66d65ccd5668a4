// Firmware versions, under names that are the same on like machines and survive an update.
#include "messages/text.hpp"
#include "runtime/redfish/contents.hpp"
#include "runtime/redfish/fields.hpp"

namespace muster::redfish {
namespace {

/// Dell lists each component up to four times; "Installed" is the entry that all of them have.
bool is_not_installed(std::string_view key) {
  const auto id = key.substr(key.rfind('/') + 1);
  return id.starts_with("Previous-") || id.starts_with("Available-") || id.starts_with("Current-");
}

/// Dell's ids hold the version, and iLO's are bare numbers.
std::string component_of(const resource& entry) {
  auto id = entry.id();
  if (const auto mark = id.find("__"); id.starts_with("Installed-") && mark != std::string::npos)
    return id.substr(mark + 2);
  return id.starts_with("Installed-") || parse_unsigned(id) ? text_of(entry["Name"]) : id;
}

void add_version(observed_contents& to, const std::string& component, const std::string& version) {
  auto name = component;
  for (int copy = 2; !to.found.firmware.try_emplace(name, version).second; ++copy)
    name = fmt::format("{} ({})", component, copy);
}

void share_out(const std::string& component, const std::string& version, const layout& all,
               observation& into) {
  for (std::size_t index = 0; index < all.nodes.size(); ++index) {
    const auto prefix = all.nodes[index].system->id() + ".";
    if (component.starts_with(prefix))
      return add_version(into.nodes[index].contents, component.substr(prefix.size()), version);
  }
  const bool of_node =
      all.numbered == 1 && !mentions(component, {"bmc", "ilo ", "idrac", "recovery", "bootloader"});
  // Otherwise it may be that of a node that could not be read.
  if (all.nodes.size() == all.numbered)
    add_version(of_node ? into.nodes.front().contents : into.own, component, version);
}

void settle(observed_contents& contents, bool whole, const char* name, const value& version) {
  if (auto text = text_of(version); !text.empty())
    contents.found.firmware[name] = std::move(text);
  contents.firmware_incomplete = !whole || contents.found.firmware.empty();
}

}  // namespace

void read_firmware(resources& from, const layout& all, observation& into) {
  const auto& service = from.get(from.root()["UpdateService"], resources::need::optional);
  const auto& entries =
      from.list(service["FirmwareInventory"], resources::need::expected, is_not_installed);
  if (from.is_waiting())
    return;
  bool whole = entries.is_whole() && !entries.members.empty();
  for (const auto* entry : entries.members) {
    const auto component = component_of(*entry);
    const auto version = text_of((*entry)["Version"]);
    // Cray lists a device's firmware as offline while the device has no power.
    whole = whole && (*entry)["Status"]["State"].text() != "UnavailableOffline";
    if (!component.empty() && !version.empty() && !is_absent(entry->body()))
      share_out(component, version, all, into);
  }
  for (std::size_t index = 0; index < all.nodes.size(); ++index)
    settle(into.nodes[index].contents, whole, "BIOS", (*all.nodes[index].system)["BiosVersion"]);
  settle(into.own, whole && all.manager != nullptr && all.nodes.size() == all.numbered, "BMC",
         all.manager != nullptr ? (*all.manager)["FirmwareVersion"] : value{});
}

}  // namespace muster::redfish
