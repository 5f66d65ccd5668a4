// The resources of one node: its system, its parts, and the chassis that holds its adapters.
#include <algorithm>
#include <optional>
#include <span>

#include "tools/sim/render.hpp"
#include "tools/sim/resets.hpp"

namespace muster::sim {
namespace {

constexpr product board_product{"SC200 Compute Node", "SC200-001"};
constexpr product cpu_product{"Simco 64-Core Processor", "SCP-6400"};
constexpr product gpu_product{"Simco A80 Accelerator", "SCA-0080"};
constexpr product dimm_product{"32 GiB DDR5 RDIMM", "SCM-5032"};
constexpr product drive_product{"1.92 TB NVMe SSD", "SCD-1920"};
constexpr product nic_product{"Simco 200G Adapter", "SCN-0200"};
constexpr int dimm_gib = 32;
constexpr std::uint32_t standby_watts = 10;

class node_view {
 public:
  node_view(const room& place, const node& machine, const page& at)
      : place_{place}, machine_{machine}, at_{at} {}

  value system() const {
    const auto chassis = at_.link(fmt::format("/Chassis/Node{}", at_.number(1)));
    return at_.part(
        "ComputerSystem", machine_.id, board_product,
        {{"SystemType", "Physical"},
         {"UUID", uuid_of(machine_.id)},
         {"SKU", "SC200"},
         {"BiosVersion", firmware_of(place_, machine_.id)},
         {"ProcessorSummary",
          value::object{{"Count", present(bay_kind::cpu)}, {"Model", cpu_product.model}}},
         {"MemorySummary",
          value::object{{"TotalSystemMemoryGiB", present(bay_kind::dimm) * dimm_gib}}},
         {"Processors", at_.link("Processors")},
         {"Memory", at_.link("Memory")},
         {"Storage", at_.link("Storage")},
         {"EthernetInterfaces", at_.link("EthernetInterfaces")},
         {"Links", value::object{{"Chassis", value::array{chassis}},
                                 {"ManagedBy", value::array{at_.link("/Managers/BMC")}}}}});
  }

  value processors() const {
    if (at_.is({"Systems", "Node#", "Processors"})) {
      auto ids = numbered("CPU", bays(bay_kind::cpu).size());
      std::ranges::move(numbered("GPU", bays(bay_kind::gpu).size()), std::back_inserter(ids));
      return at_.collection("Processor", ids);
    }
    if (const auto id = held({"Systems", "Node#", "Processors", "CPU#"}, bay_kind::cpu))
      return at_.part("Processor", *id, cpu_product,
                      {{"ProcessorType", "CPU"},
                       {"InstructionSet", "x86-64"},
                       {"TotalCores", 64},
                       {"TotalThreads", 128},
                       {"MaxSpeedMHz", 3500},
                       {"FirmwareVersion", firmware_of(place_, *id)}});
    if (const auto id = held({"Systems", "Node#", "Processors", "GPU#"}, bay_kind::gpu))
      return at_
          .part("Processor", *id, gpu_product, {{"FirmwareVersion", firmware_of(place_, *id)}})
          .set("ProcessorType", "GPU");
    return {};
  }

  value memory() const {
    if (at_.is({"Systems", "Node#", "Memory"}))
      return at_.collection("Memory", numbered("DIMM", bays(bay_kind::dimm).size()));
    if (const auto id = held({"Systems", "Node#", "Memory", "DIMM#"}, bay_kind::dimm))
      return at_.part("Memory", *id, dimm_product,
                      {{"CapacityMiB", dimm_gib * 1024},
                       {"MemoryDeviceType", "DDR5"},
                       {"OperatingSpeedMhz", 4800},
                       {"FirmwareRevision", firmware_of(place_, *id)}});
    return {};
  }

  value storage() const {
    if (at_.is({"Systems", "Node#", "Storage"}))
      return at_.collection("Storage", {"NVMe"});
    if (at_.is({"Systems", "Node#", "Storage", "NVMe"})) {
      value::array drives;
      for (const auto& name : numbered("Drives/", bays(bay_kind::drive).size()))
        drives.push_back(at_.link(name));
      return at_.resource("Storage", {{"Drives", std::move(drives)}});
    }
    if (const auto id =
            held({"Systems", "Node#", "Storage", "NVMe", "Drives", "#"}, bay_kind::drive))
      return at_.part("Drive", *id, drive_product,
                      {{"CapacityBytes", 1'920'383'410'176},
                       {"MediaType", "SSD"},
                       {"Protocol", "NVMe"},
                       {"Revision", firmware_of(place_, *id)}});
    return {};
  }

  value interfaces() const {
    if (at_.is({"Systems", "Node#", "EthernetInterfaces"}))
      return at_.collection("EthernetInterface", numbered("NIC", bays(bay_kind::nic).size()));
    if (const auto id = held({"Systems", "Node#", "EthernetInterfaces", "NIC#"}, bay_kind::nic))
      return at_.resource("EthernetInterface", {{"Status", status_of(*id)},
                                                {"MACAddress", *id != 0 ? mac_of(*id) : value{}}});
    return {};
  }

  value chassis() const {
    if (at_.is({"Chassis", "Node#"})) {
      const auto owner = at_.link(fmt::format("/Systems/Node{}", at_.number(1)));
      return at_.resource("Chassis",
                          {{"ChassisType", "Blade"},
                           {"Status", status_of(machine_.id)},
                           {"NetworkAdapters", at_.link("NetworkAdapters")},
                           {"EnvironmentMetrics", at_.link("EnvironmentMetrics")},
                           {"Links", value::object{{"ComputerSystems", value::array{owner}}}}});
    }
    if (at_.is({"Chassis", "Node#", "EnvironmentMetrics"})) {
      const auto watts = machine_.id == 0 ? 0 : machine_.on ? machine_.power.watts : standby_watts;
      return at_.resource("EnvironmentMetrics",
                          {{"PowerWatts", value::object{{"Reading", watts}}}});
    }
    if (at_.is({"Chassis", "Node#", "NetworkAdapters"}))
      return at_.collection("NetworkAdapter", numbered("NIC", bays(bay_kind::nic).size()));
    if (const auto id = held({"Chassis", "Node#", "NetworkAdapters", "NIC#"}, bay_kind::nic)) {
      const value chip = value::object{{"FirmwarePackageVersion", firmware_of(place_, *id)}};
      return at_.part("NetworkAdapter", *id, nic_product, {{"Controllers", value::array{chip}}});
    }
    return {};
  }

 private:
  std::span<const loose_part> bays(bay_kind kind) const {
    if (machine_.id == 0)
      return {};
    return std::span{machine_.parts}.subspan(place_.shape().first(kind), place_.shape().bays(kind));
  }

  std::ptrdiff_t present(bay_kind kind) const {
    return std::ranges::count_if(bays(kind), [](loose_part each) { return each.id != 0; });
  }

  /// What is in the bay that the page names, if it names one by this pattern.
  std::optional<hardware_id> held(std::initializer_list<std::string_view> pattern,
                                  bay_kind kind) const {
    if (!at_.is(pattern) || at_.number(pattern.size() - 1) >= bays(kind).size())
      return std::nullopt;
    return bays(kind)[at_.number(pattern.size() - 1)].id;
  }

  const room& place_;
  const node& machine_;
  const page& at_;
};

}  // namespace

value render_node(const room& place, const site& controller, const page& at) {
  const auto& machine = controller.held.nodes[at.number(1)];
  const node_view view{place, machine, at};
  if (at.is({"Systems", "Node#"})) {
    auto system = view.system();
    if (machine.id != 0)
      describe_power(system, controller, machine, at);
    return system;
  }
  if (at.is({"Systems", "Node#", "ResetActionInfo"}))
    return reset_action_info(controller, at);
  for (const auto branch : {&node_view::memory, &node_view::processors, &node_view::storage,
                            &node_view::interfaces, &node_view::chassis})
    if (auto made = (view.*branch)(); !made.is_null())
      return made;
  return {};
}

}  // namespace muster::sim
