// The store itself: how far back it reaches, and whether it is whole.
#pragma once

#include "storage/queries/views.hpp"

namespace muster::storage {

reply show_store(const store& source);
reply verify_store(const store& source);

}  // namespace muster::storage
