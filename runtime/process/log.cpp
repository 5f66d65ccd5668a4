#include "runtime/process/log.hpp"

#include <atomic>

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "messages/text.hpp"
#include "messages/value.hpp"

namespace muster::log {
namespace {

std::atomic<bool> is_json = false;

spdlog::logger& logger() {
  static const auto made = [] {
    auto fresh = spdlog::stderr_color_mt("musterd");
    fresh->set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %^%l%$ %v");
    return fresh;
  }();
  return *made;
}

}  // namespace

void use_json() {
  is_json = true;
  logger().set_pattern(R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l",%v})");
}

void write(level severity, std::string_view text, std::string_view event) {
  const auto line = is_json
                        ? fmt::format(R"("message":{}{}{})", to_json(printable(text)),
                                      event.empty() ? "" : R"(,"event":)", event)
                        : printable(fmt::format("{}{}{}", text, event.empty() ? "" : " ", event));
  logger().log(severity == level::info ? spdlog::level::info : spdlog::level::warn, line);
}

}  // namespace muster::log
