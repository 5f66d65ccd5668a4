// Why a located machine cannot simply have its location.
#pragma once

#include "actors/cabling/rules/claims.hpp"
#include "actors/cabling/rules/occupant.hpp"

namespace muster::cabling {

/// Whether the claim's controller is the one that is recorded at the location.
bool is_own(const occupant& here, const claim& asked, const port_match& where);

/// Empty if there is none. `here` is as a visit has just found it, unless it is empty.
std::string objection_to(storage::transaction& change, const claim& asked, const findings& found,
                         const occupant& here);

}  // namespace muster::cabling
