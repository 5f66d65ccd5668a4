// muster.toml as a file.
#pragma once

#include "config/settings.hpp"

namespace muster {

/// Decoded. Empty if no file is named.
result<std::string> settings_text(const std::string& file);

/// An empty name gives the defaults.
result<settings> load_settings(const std::string& file);

}  // namespace muster
