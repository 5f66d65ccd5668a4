// Lists written with ranges. Unlike a nodeset, a sequence keeps its order and its repeats, so that
// two of them can be paired item by item, and its items may be any text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "messages/error.hpp"

namespace muster {

/// Patterns separated by commas; the last range of a pattern counts fastest. Brackets around
/// anything but numbers are text, as in [2001:db8::1]:[8000-8003]. Fails beyond `limit` items.
result<std::vector<std::string>> expand_sequence(std::string_view text, std::size_t limit);

/// The names of a nodeset in the order in which they are written.
result<std::vector<std::string>> expand_nodeset_in_order(std::string_view text, std::size_t limit);

/// Patterns that expand to exactly these items, none of which may hold a comma or a range.
std::vector<std::string> fold_sequence(const std::vector<std::string>& items);

}  // namespace muster
