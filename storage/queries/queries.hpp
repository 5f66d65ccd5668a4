// Every read of stored state, as routes of the API. The hub serves them over HTTP, and
// `muster --store` calls the same routes on a store of its own.
#pragma once

#include <vector>

#include "messages/api.hpp"
#include "storage/store.hpp"

namespace muster::storage {

/// Each of them answers before it returns.
std::vector<route> query_routes(const store& source);

}  // namespace muster::storage
