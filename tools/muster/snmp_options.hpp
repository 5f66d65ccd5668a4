// The options by which commands are told how to be let into a switch.
#pragma once

#include "runtime/snmp/target.hpp"
#include "tools/muster/command.hpp"

namespace muster::cli {

/// `first`, and then those of SNMPv3.
std::vector<argument> with_snmp_user(std::vector<argument> first);

/// Nothing without --user. It asks for the password.
result<std::optional<snmp::user>> snmp_user_of(const invocation& call);

std::string from_environment(const char* variable, const std::string& otherwise);

}  // namespace muster::cli
