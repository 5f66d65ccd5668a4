// SLS is the plan, in the form in which `muster plan export` writes it for SLS.
#pragma once

#include "actors/cray/rules/call.hpp"

namespace muster::cray {

struct sls_state {
  std::uint64_t revision = 0;
  /// By xname and by name.
  value::object hardware;
  value::object networks;
  std::unordered_map<std::string, std::size_t> positions;

  /// Null if there is none.
  const value* entry_at(const std::string& xname) const;
};

std::shared_ptr<const sls_state> sls_state_of(const snapshot& view, const surroundings& hub);

/// Whether the hub has made this network for a cabinet's controllers. SLS does not show it.
bool is_implied(const network& net);

}  // namespace muster::cray
