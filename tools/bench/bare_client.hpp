// The least that libcurl must do to fetch what the hub fetches: the baseline of discovery.
#pragma once

#include "tools/bench/room.hpp"

namespace muster::bench {

/// Makes each visit's requests in order over one connection, with as many visits at once as the hub
/// has. It checks no certificate, discards the bodies, and throws unless every request succeeds.
void replay(const std::vector<visit>& visits, const std::string& user, const std::string& password);

}  // namespace muster::bench
