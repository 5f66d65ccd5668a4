// Plans as files: Muster's TOML, Cray's SLS JSON and a spreadsheet's CSV.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "messages/error.hpp"
#include "messages/names_of.hpp"
#include "messages/plan.hpp"

namespace muster {

inline constexpr std::size_t max_plan_bytes = std::size_t{256} << 20U;

enum class plan_format { toml, sls, csv };

constexpr auto names_of(plan_format) {
  return name_list("toml", "sls", "csv");
}

struct plan_file {
  /// Valid and complete.
  plan content;
  /// What was guessed or left out, each as FILE:LINE: text.
  std::vector<std::string> notices;
  plan_format format = plan_format::toml;
};

/// By the extension, in any case.
std::optional<plan_format> format_of(std::string_view file_name);

/// Without a format, the file's name decides, and then its content. Racks and switches that the
/// file knows only by name keep the xnames that they have in `current`. The error lists every
/// fault, one a line, as FILE:LINE: cause.
result<plan_file> read_plan(std::string_view text, std::string_view file_name, const plan& current,
                            std::optional<plan_format> format = {});

/// One row of a spreadsheet as column names and cells. The cells may hold ranges.
result<plan_file> read_plan_row(const std::vector<std::pair<std::string, std::string>>& columns,
                                const plan& current);

/// TOML and SLS hold all of a plan. CSV holds no networks, no SLS properties, and one cable for
/// each controller.
result<std::string> write_plan(const plan& whole, plan_format format);

}  // namespace muster
