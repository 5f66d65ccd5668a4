// Copies a CSM or OpenCHAMI system in one commit. It adds and overwrites, and removes nothing. An
// entry that cannot be taken is left out, and the report says why.
#pragma once

#include "actors/cray/rules/dumps.hpp"

namespace muster::cray {

/// `s3_url` takes the place of s3:// in boot parameters, unless it is empty. Gives the report.
result<value> import_dumps(transaction& change, const call& asked, const dumps& source,
                           const std::string& s3_url);

}  // namespace muster::cray
