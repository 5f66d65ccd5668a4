// The layouts that derive from the plan. They are computed when they are read and never stored, so
// a change to the plan costs them nothing.
#pragma once

#include "messages/layouts/layout.hpp"
#include "storage/plan_index.hpp"

namespace muster::storage {

/// `network` is the tree of switches, controllers and nodes. Any other is that of rooms, rows,
/// racks and nodes. Nothing is derived yet.
layouts::layout layout_of_plan(const plan_index& plan, std::string_view name,
                               layouts::key_table keys);

}  // namespace muster::storage
