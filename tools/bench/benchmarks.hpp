// The benchmarks. Each checks that its work was really done, and throws `failure` if it was not.
#pragma once

#include <vector>

#include "tools/bench/figure.hpp"

namespace muster::bench {

/// A quick run takes small sizes and few rounds.
enum class effort { full, quick };

std::vector<figure> discover(effort size);
std::vector<figure> rewalk(effort size);
std::vector<figure> scale(effort size);
std::vector<figure> soak(effort size);
std::vector<figure> past(effort size);
std::vector<figure> incident_causes(effort size);
std::vector<figure> console(effort size);
std::vector<figure> fold(effort size);
std::vector<figure> switches(effort size);
std::vector<figure> sweeps(effort size);
std::vector<figure> boot(effort size);
std::vector<figure> layout_updates(effort size);
std::vector<figure> checks(effort size);
std::vector<figure> round_trips(effort size);
std::vector<figure> tree(effort size);
std::vector<figure> offload(effort size);
std::vector<figure> takeover(effort size);
std::vector<figure> idle(effort size);
std::vector<figure> queue(effort size);
std::vector<figure> scratch_times(effort size);
std::vector<figure> hsm_api(effort size);

/// Has `hsm_api` measure this HSM as its baseline, in the place of the figures on record.
void compare_with_hsm(std::string url);

}  // namespace muster::bench
