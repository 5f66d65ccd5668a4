// The daemon's log, on standard error. Text from outside is made printable on its way there.
#pragma once

#include <string_view>

#include <fmt/core.h>

namespace muster::log {

enum class level { info, warning };

/// From now on each line is a JSON object.
void use_json();

/// `event` is JSON.
void write(level severity, std::string_view text, std::string_view event = "");

template <class... Args>
void info(fmt::format_string<Args...> text, Args&&... args) {
  write(level::info, fmt::format(text, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> text, Args&&... args) {
  write(level::warning, fmt::format(text, std::forward<Args>(args)...));
}

}  // namespace muster::log
