// The part of bash's $((...)) that needs no bash: whole numbers, names, + - * / % and parentheses.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

namespace muster {

/// Nothing for what is beyond that part, and for what is wrong.
std::optional<std::int64_t> calculate(
    std::string_view expression, const std::function<std::string(std::string_view name)>& value_of);

}  // namespace muster
