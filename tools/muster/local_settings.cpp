#include "tools/muster/local_settings.hpp"

#include <filesystem>

#include "config/settings_file.hpp"

namespace muster::cli {

result<settings> local_settings(const invocation& call) {
  constexpr const char* installed_file = "/etc/muster/muster.toml";
  const auto data = call.has("data") ? call["data"] : data_directory();
  std::error_code ignored;
  const bool is_installed =
      std::filesystem::equivalent(data, "/var/lib/muster", ignored) || data == "/var/lib/muster";
  const bool has_default = is_installed && std::filesystem::exists(installed_file, ignored);
  auto config = load_settings(!call.has("config") && has_default ? installed_file : call["config"]);
  if (config)
    config->data_dir = data;
  return config;
}

}  // namespace muster::cli
