// What other commands share with muster why and incidents.
#pragma once

#include "tools/muster/command.hpp"

namespace muster::cli {

/// To the second. Empty for null.
std::string short_time(const value& time);
void print_incidents(const value::array& incidents);
/// muster parts --suspects.
outcome list_suspects(invocation& call);

}  // namespace muster::cli
