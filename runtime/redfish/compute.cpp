// A node's board, processors, accelerators and memory.
#include "messages/text.hpp"
#include "runtime/redfish/contents.hpp"
#include "runtime/redfish/fields.hpp"

namespace muster::redfish {
namespace {

void fill_blanks(part& ours, const part& twin) {
  for (const auto field : {&part::manufacturer, &part::model, &part::part_number, &part::serial})
    if ((ours.*field).empty())
      ours.*field = twin.*field;
  for (const auto& [name, detail] : twin.details.members())
    if (ours.details[name].is_null())
      ours.details.set(name, detail);
}

std::string_view without_number(std::string_view key) {
  return key.substr(0, key.find_last_not_of("0123456789") + 1);
}

/// Nothing for an FPGA, a DSP or a core.
std::optional<part_kind> stated_kind(const resource& processor) {
  const auto type = to_lower(text_of(processor["ProcessorType"]));
  if (type == "gpu" || type == "accelerator" ||
      (type.empty() && mentions(processor.id(), {"gpu", "video", "accel"})))
    return part_kind::gpu;
  if (type == "cpu" || (type.empty() && !mentions(processor.id(), {"fpga"})))
    return part_kind::cpu;
  return std::nullopt;
}

/// An unread processor is taken for what the one before it is, if their ids differ only in number.
std::vector<std::optional<part_kind>> kinds_of(const collection& processors) {
  std::vector<std::optional<part_kind>> kinds;
  const resource* previous = nullptr;
  for (const auto* each : processors.members) {
    const bool follows = !each->is_read() && previous != nullptr &&
                         without_number(previous->key) == without_number(each->key);
    kinds.push_back(follows ? kinds.back() : stated_kind(*each));
    previous = each;
  }
  return kinds;
}

part processor_part(const resource& processor, part_kind kind, std::size_t ordinal) {
  auto made =
      part_from(processor.body(), kind,
                fmt::format("{}{}", kind == part_kind::cpu ? 'p' : 'a', ordinal), processor.id());
  note(made, "cores", amount_of(processor["TotalCores"]));
  note(made, "threads", amount_of(processor["TotalThreads"]));
  note(made, "max_speed_mhz", amount_of(processor["MaxSpeedMHz"]));
  note(made, "architecture", text_of(processor["InstructionSet"]));
  note(made, "firmware", text_of(processor["FirmwareVersion"]));
  return made;
}

std::vector<part> processor_parts(const collection& processors, part_kind kind) {
  const auto kinds = kinds_of(processors);
  std::vector<part> parts;
  std::size_t ordinal = 0;
  for (std::size_t index = 0; index < kinds.size(); ++index) {
    if (kinds[index] != kind)
      continue;
    const auto& each = *processors.members[index];
    if (each.is_read() && !is_absent(each.body()))
      parts.push_back(processor_part(each, kind, ordinal));
    ++ordinal;
  }
  return parts;
}

bool lists_gpus(const collection& processors) {
  return std::ranges::any_of(processors.members,
                             [](auto* each) { return stated_kind(*each) == part_kind::gpu; });
}

/// iLO 5 lists GPUs only among its devices, where their switches and baseboard are typed GPU too.
void read_ilo_gpus(resources& from, const node_layout& node, observed_contents& into) {
  std::size_t ordinal = 0;
  for (const auto* chassis : node.chassis) {
    const auto& devices = from.list((*chassis)["Oem"]["Hpe"]["Links"]["Devices"]);
    if (!devices.is_whole())
      mark_incomplete(into, part_kind::gpu);
    bool among_gpus = false;
    for (const auto* each : devices.members) {
      const auto& device = *each;
      if (device.is_read())
        among_gpus = device["DeviceType"].text() == "GPU" &&
                     !mentions(device["Name"].text(), {"switch", "baseboard", "hgx"}) &&
                     !mentions(device["Location"].text(), {"baseboard"});
      if (among_gpus && device.is_read() && !is_absent(device.body())) {
        auto made = part_from(device.body(), part_kind::gpu, fmt::format("a{}", ordinal),
                              text_of(device["Location"]));
        made.model = text_of(device["Name"]);
        if (made.slot.empty())
          made.slot = device.id();
        note(made, "firmware", text_of(device["FirmwareVersion"]["Current"]["VersionString"]));
        into.found.parts.push_back(std::move(made));
      }
      ordinal += among_gpus ? 1 : 0;
    }
  }
  if (!node.chassis_known && (*node.system)["Oem"]["Hpe"].is_object())
    mark_incomplete(into, part_kind::gpu);
}

std::optional<std::int64_t> capacity_mib(const resource& memory) {
  if (const auto stated = amount_of(memory["CapacityMiB"]);
      stated || memory["CapacityMiB"].is_number())
    return stated;
  const auto part_of = [&](std::string_view field) {
    return static_cast<double>(amount_of(memory[field]).value_or(0));
  };
  return amount_of(part_of("VolatileSizeMiB") + part_of("NonVolatileSizeMiB"));
}

bool is_gpu_memory(std::string_view key) {
  return mentions(key.substr(key.rfind('/') + 1), {"gpu"});
}

}  // namespace

void read_board(resources& from, const node_layout& node, observed_contents& into) {
  if (from.is_waiting())
    return;
  const auto& system = *node.system;
  auto board = part_from(system.body(), part_kind::node, "", "board");
  note(board, "sku", serial_of(system["SKU"]));
  note(board, "uuid", to_lower(serial_of(system["UUID"])));
  note(board, "bios_version", text_of(system["BiosVersion"]));
  note(board, "processor_count", amount_of(system["ProcessorSummary"]["Count"]));
  note(board, "processor_model", text_of(system["ProcessorSummary"]["Model"]));
  note(board, "memory_gib", amount_of(system["MemorySummary"]["TotalSystemMemoryGiB"]));
  if (node.baseboard != nullptr && !node.baseboard->is_read())
    return mark_incomplete(into, part_kind::node);
  if (node.baseboard != nullptr)
    fill_blanks(board, part_from(node.baseboard->body(), part_kind::node, "", ""));
  into.found.parts.push_back(std::move(board));
}

void read_processors(resources& from, const node_layout& node, observed_contents& into) {
  const auto& own = from.list((*node.system)["Processors"]);
  const auto& board =
      from.list(node.baseboard != nullptr ? (*node.baseboard)["Processors"] : value{});
  if (own.is_whole() && !lists_gpus(own))
    read_ilo_gpus(from, node, into);
  if (from.is_waiting())
    return;
  const bool board_known =
      board.is_whole() && (node.baseboard == nullptr || node.baseboard->is_read());
  if (!own.is_whole() || !board_known) {
    mark_incomplete(into, part_kind::cpu);
    mark_incomplete(into, part_kind::gpu);
  }
  if (board_known) {
    const auto twins = processor_parts(board, part_kind::cpu);
    for (auto& cpu : processor_parts(own, part_kind::cpu)) {
      const auto twin = std::ranges::find(twins, cpu.serial, &part::serial);
      if (twin != twins.end() && !cpu.serial.empty())
        fill_blanks(cpu, *twin);
      into.found.parts.push_back(std::move(cpu));
    }
  }
  std::ranges::move(processor_parts(lists_gpus(own) ? own : board, part_kind::gpu),
                    std::back_inserter(into.found.parts));
}

void read_memory(resources& from, const node_layout& node, observed_contents& into) {
  const auto& slots = from.list((*node.system)["Memory"], resources::need::expected, is_gpu_memory);
  if (from.is_waiting())
    return;
  if (!slots.is_whole())
    mark_incomplete(into, part_kind::dimm);
  for (std::size_t ordinal = 0; ordinal < slots.members.size(); ++ordinal) {
    const auto& slot = *slots.members[ordinal];
    auto dimm = part_from(slot.body(), part_kind::dimm, fmt::format("d{}", ordinal), slot.id());
    const auto capacity = capacity_mib(slot);
    const bool only_capacity_is_lost = !dimm.serial.empty() && !slot["CapacityMiB"].is_number() &&
                                       !slot["MemoryDeviceType"].text().starts_with("HBM");
    if (is_absent(slot.body()) || mentions(slot["SerialNumber"].text(), {"no dimm"}) ||
        (!capacity && !only_capacity_is_lost))
      continue;
    note(dimm, "capacity_mib", capacity);
    note(dimm, "type", text_of(slot["MemoryDeviceType"]));
    note(dimm, "speed_mhz", amount_of(slot["OperatingSpeedMhz"]));
    note(dimm, "label", text_of(slot["DeviceLocator"]));
    note(dimm, "firmware", text_of(slot["FirmwareRevision"]));
    into.found.parts.push_back(std::move(dimm));
  }
}

}  // namespace muster::redfish
