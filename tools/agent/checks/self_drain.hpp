// A node that drains and resumes itself in Slurm as LBNL NHC does, for sites that have no hub yet.
// A drain is ours only if its reason starts with "NHC:", so those of that program are taken over.
#pragma once

#include <string>

#include "messages/error.hpp"

namespace muster::agent {

/// `failure` is empty for a healthy node. Nothing is changed if the state cannot be read.
result<> tell_slurm(const std::string& node, const std::string& failure);

}  // namespace muster::agent
