#include "tools/agent/checks/adapters.hpp"

#include <algorithm>
#include <filesystem>

#include "config/files.hpp"
#include "messages/text.hpp"
#include "tools/agent/checks/probe.hpp"

namespace muster::agent {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_attribute_bytes = 4096;
constexpr std::string_view ethernet_type = "1";

struct port_folder {
  host_adapter facts;
  fs::path folder;
  bool is_verbs = false;
};

std::string text_in(const fs::path& file) {
  return printable(trim(read_file(file, max_attribute_bytes).value_or("")))
      .substr(0, max_adapter_text_bytes);
}

std::vector<fs::path> entries_of(const fs::path& folder) {
  std::error_code fault;
  std::vector<fs::path> found;
  for (fs::directory_iterator at{folder, fault}; !fault && at != end(at); at.increment(fault))
    found.push_back(at->path());
  std::ranges::sort(found, natural_less, &fs::path::native);
  return found;
}

std::string driver_of(const fs::path& device) {
  std::error_code ignored;
  const auto name = fs::read_symlink(device / "device/driver", ignored).filename().string();
  return std::string{trim(name + " " + text_in(device / "device/driver/module/version"))};
}

std::string model_of(const fs::path& device) {
  for (const auto* file : {"hca_type", "board_id"})
    if (auto text = text_in(device / file); !text.empty())
      return text;
  return std::string{
      trim(text_in(device / "device/vendor") + " " + text_in(device / "device/device"))};
}

/// The last 64 bits of a GID, or a GUID with colons.
std::string guid_in(std::string text) {
  constexpr std::size_t digits = 16;
  std::erase(text, ':');
  return text.size() < digits ? "" : "0x" + text.substr(text.size() - digits);
}

std::vector<port_folder> ports_under(const std::string& root) {
  std::vector<port_folder> found;
  for (const auto& device : entries_of(root + "/sys/class/infiniband"))
    for (const auto& port : entries_of(device / "ports"))
      // An Ethernet port is listed once, as its interface.
      if (const auto name = device.filename().string(); text_in(port / "link_layer") != "Ethernet")
        found.push_back(
            {{name + ":" + port.filename().string(),
              name.starts_with("hfi") || name.starts_with("opa") ? "Omni-Path" : "InfiniBand",
              guid_in(text_in(port / "gids/0")), guid_in(text_in(device / "node_guid")),
              model_of(device), driver_of(device), text_in(device / "fw_ver")},
             port,
             true});
  std::error_code ignored;
  for (const auto& device : entries_of(root + "/sys/class/net")) {
    if (text_in(device / "type") != ethernet_type || !fs::exists(device / "device", ignored) ||
        fs::exists(device / "device/physfn", ignored))
      continue;
    const auto verbs = entries_of(device / "device/infiniband");
    found.push_back({{device.filename(), "Ethernet", text_in(device / "address"), "",
                      model_of(verbs.empty() ? device : verbs[0]), driver_of(device),
                      verbs.empty() ? "" : text_in(verbs[0] / "fw_ver")},
                     device});
  }
  return found;
}

struct port_health {
  /// Cabled, or switched on.
  bool is_in_use = false;
  bool is_up = false;
  double gbps = 0;
  std::string state;
};

port_health health_of(const port_folder& port) {
  const auto after_colon = [&](const char* file) {
    const auto text = text_in(port.folder / file);
    return std::string{trim(text.substr(text.find(':') + 1))};
  };
  const auto number = [&](const char* file) {
    return std::max(0.0, std::strtod(text_in(port.folder / file).c_str(), nullptr));
  };
  if (port.is_verbs) {
    const auto physical = after_colon("phys_state");
    const auto state = after_colon("state");
    return {physical != "Polling" && physical != "Disabled" && physical != "Offline",
            state == "ACTIVE" && physical == "LinkUp", number("rate"), state + " " + physical};
  }
  const bool is_on = (std::strtoul(text_in(port.folder / "flags").c_str(), nullptr, 16) & 1U) != 0;
  const bool has_carrier = text_in(port.folder / "carrier") == "1";
  const bool is_half = text_in(port.folder / "duplex") == "half";
  return {is_on, has_carrier && !is_half, number("speed") / 1000,
          !is_on         ? "switched off"
          : !has_carrier ? "without carrier"
          : is_half      ? "half duplex"
                         : "up"};
}

}  // namespace

host_adapters read_adapters(const std::string& root) {
  host_adapters found;
  for (auto& port : ports_under(root))
    if (found.ports.size() < max_host_adapters)
      found.ports.push_back(std::move(port.facts));
  return found;
}

finding check_adapters(const probe& at) {
  const auto name = at.call.operand(0);
  const auto least = parse_number(at.call.operand(1)).value_or(0);
  const auto matches = at.pattern(name.empty() ? "*" : name);
  const auto wanted = least > 0 ? fmt::format("up at {} Gb/s or more", least) : "up";
  std::vector<std::string> good;
  std::vector<std::string> bad;
  std::vector<std::string> idle;
  bool uses_verbs = false;
  for (const auto& port : ports_under(at.view->node->root)) {
    const auto& own = port.facts.name;
    if (!matches(own) && !matches(own.substr(0, own.find(':'))))
      continue;
    const auto health = health_of(port);
    const auto text =
        fmt::format("{} is {}{}", own, health.state,
                    health.is_up && health.gbps > 0 ? fmt::format(" at {} Gb/s", health.gbps) : "");
    uses_verbs |= port.is_verbs && health.is_in_use;
    if (health.is_in_use || !name.empty())
      (health.is_up && health.gbps >= least ? good : bad).push_back(text);
    else if (port.is_verbs)
      idle.push_back(text);
  }
  // A second port may have no cable, but not all of them.
  if (!uses_verbs)
    bad.insert(bad.end(), idle.begin(), idle.end());
  if (good.empty() && bad.empty())
    return name.empty() ? not_applicable() : judged(false, "no adapter " + name, wanted);
  return judged(bad.empty(), some_of(bad.empty() ? good : bad), wanted);
}

}  // namespace muster::agent
