#include "runtime/process/log.hpp"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "messages/text.hpp"

namespace muster::log {

void write(level severity, std::string_view text) {
  static const auto logger = [] {
    auto made = spdlog::stderr_color_mt("musterd");
    made->set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %^%l%$ %v");
    return made;
  }();
  logger->log(severity == level::info ? spdlog::level::info : spdlog::level::warn, printable(text));
}

}  // namespace muster::log
