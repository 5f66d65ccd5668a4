// What a command asks of the person at the terminal, and how it shows that it is still at work.
#pragma once

#include <string>

#include "tools/muster/command.hpp"

namespace muster::cli {

/// Whether there is somebody to ask, and --yes has not answered for them.
bool will_ask(const invocation& call);

/// Fails unless the person agrees. Without a terminal, only a disruptive change needs --yes.
result<> confirm(const invocation& call, std::string_view question, bool is_disruptive);

/// From MUSTER_PASSWORD, or a prompt, or the first line of standard input. Never from an argument,
/// which other users could see.
result<std::string> read_password(std::string_view user);

/// A call that waits for visits to controllers. On a terminal it shows how many are left.
result<value> call_with_progress(invocation& call, std::string_view path,
                                 const text_map& parameters);

}  // namespace muster::cli
