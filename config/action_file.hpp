// Cray's dumpd.conf: a section for each action, on top of the built-in ones.
#pragma once

#include "messages/actions.hpp"

namespace muster {

/// The error lists every fault as FILE:LINE: CAUSE.
result<action_table> read_actions(std::string_view text, const std::string& file_name);

/// An empty path gives the built-in actions.
result<action_table> load_actions(const std::string& path);

}  // namespace muster
