// Sweeps a subnet. The libraries may block or crash, so only muster-sweep calls this.
#pragma once

#include "messages/fabric/sweep.hpp"

namespace muster::infiniband {

fabric::sweep_report sweep(const fabric::sweep_order& order);

}  // namespace muster::infiniband
