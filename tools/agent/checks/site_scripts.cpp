#include "tools/agent/checks/site_scripts.hpp"

#include <algorithm>

#include "messages/text.hpp"
#include "tools/agent/checks/sources.hpp"

namespace muster::agent {
namespace {

bool is_stock(std::string_view name) {
  const auto is_about = [&](std::string_view topic) {
    return name == fmt::format("lbnl_{}.nhc", topic) || name == fmt::format("ww_{}.nhc", topic);
  };
  return name == "common.nhc" || name == "csc_nvidia_smi.nhc" ||
         std::ranges::any_of(split("cmd dmi file fs hw job moab net nv ps", ' '), is_about);
}

/// "function NAME" or "NAME ()" at the start of the line.
std::string_view function_in(std::string_view line) {
  const bool has_keyword = line.starts_with("function ") || line.starts_with("function\t");
  line = trim(line.substr(has_keyword ? 8 : 0));
  const auto name = line.substr(0, name_length(line));
  return has_keyword || trim(line.substr(name.size())).starts_with('(') ? name : "";
}

}  // namespace

site_scripts find_scripts(const std::string& folder) {
  site_scripts found;
  auto names = list_folder(folder).value_or(std::vector<std::string>{});
  std::ranges::sort(names);
  for (const auto& name : names)
    if (name.ends_with(".nhc"))
      (is_stock(name) ? found.stock : found.own).push_back(fmt::format("{}/{}", folder, name));
  for (const auto& path : found.own) {
    const auto text = read_whole(path).value_or("");
    for (const auto line : split(text, '\n'))
      if (const auto name = function_in(trim(line)); !name.empty())
        found.functions.emplace(name);
  }
  return found;
}

bool add_settings(const std::string& path, shell_variables& variables) {
  const auto text = read_whole(path);
  if (!text)
    return true;
  auto changed = variables;
  for (const auto line : split(*text, '\n')) {
    auto command = read_command(line, &changed);
    if (!command.beyond_us.empty() || !command.words.empty())
      return false;
    for (auto& [name, variable] : command.assignments)
      changed[name] = std::move(variable);
  }
  variables = std::move(changed);
  return true;
}

}  // namespace muster::agent
