// The key specs that need no file.
#include "messages/layouts/keys.hpp"

namespace muster::layouts {
namespace {

using enum key_type;
using enum inheritance;

void add_inputs(layout_spec& spec, std::initializer_list<const char*> names) {
  for (const auto* name : names)
    spec.keys.push_back({name, uint32});
}

layout_spec power(bool with_cores) {
  layout_spec spec{.types = {"Center", "Room", "Row", "Rack", "Node"}};
  if (with_cores) {
    spec.types.emplace_back("Core");
    spec.keys = {{"CurrentPower", uint32, children_sum, "CurrentCorePower"},
                 {"IdleWatts", uint32, children_sum, "IdleCoreWatts"},
                 {"MaxWatts", uint32, children_sum, "MaxCoreWatts"}};
  } else {
    add_inputs(spec, {"CurrentPower", "IdleWatts", "MaxWatts"});
  }
  add_inputs(spec, {"DownWatts", "PowerSaveWatts"});
  const std::vector<std::string> inner{"Center", "Room", "Row", "Rack"};
  spec.keys.insert(
      spec.keys.end(),
      {{"CurrentSumPower", uint32, children_sum, "CurrentPower", true, inner, "BudgetWatts"},
       {"IdleSumWatts", uint32, children_sum, "IdleWatts", true, inner},
       {"MaxSumWatts", uint32, children_sum, "MaxWatts", true, inner},
       {"BudgetWatts", uint32},
       {"NumFreqChoices", uint16}});
  if (!with_cores)
    return spec;
  spec.keys.push_back({"CoresCount", uint32, children_count});
  add_inputs(spec,
             {"LastCore", "CurrentCorePower", "IdleCoreWatts", "MaxCoreWatts", "CurrentCoreFreq"});
  for (const auto* suffix : {"", "Watts"})
    for (int step = 1; step <= 8; ++step)
      spec.keys.push_back({fmt::format("Cpufreq{}{}", step, suffix), uint32});
  return spec;
}

layout_spec unit() {
  layout_spec spec{.types = {"UnitTestPass", "UnitTest"}, .keys = {{"string", string}}};
  constexpr std::array numbers{int64, uint16, uint32, single, real, extended};
  for (const auto type : numbers)
    spec.keys.push_back({std::string{name_of(type)}, type});
  spec.keys.push_back({.name = "readonly", .type = boolean, .read_only = true});
  for (const auto type : numbers)
    for (const auto mode :
         {parents_sum, parents_fshare, children_sum, children_avg, children_min, children_max})
      spec.keys.push_back({fmt::format("{}_{}", to_lower(name_of(mode)), name_of(type)), type, mode,
                           std::string{name_of(type)}});
  spec.keys.push_back({"children_count", uint32, children_count});
  return spec;
}

}  // namespace

std::optional<layout_spec> built_in_spec(std::string_view layout_name) {
  if (layout_name == "power" || layout_name == "power/cpufreq")
    return power(layout_name != "power");
  if (layout_name == "unit")
    return unit();
  if (layout_name == "racking")
    return layout_spec{
        .types = {"Center", "Room", "Row", "Rack", "Node"},
        .keys = {{.name = "x_coord", .type = uint32, .mode = parents_sum, .on = {"Rack", "Node"}},
                 {.name = "y_coord", .type = uint32, .mode = parents_sum, .on = {"Node"}},
                 {"z_coord", uint32}}};
  if (layout_name == "network")
    return layout_spec{.types = {"Network", "Switch", "Controller", "Node"},
                       .keys = {{.name = "Port", .type = string, .read_only = true}}};
  return std::nullopt;
}

}  // namespace muster::layouts
