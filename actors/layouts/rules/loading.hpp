// Changes to a layout as a whole. Each needs a commit of its own, since what follows it reads the
// layout's record from the store.
#pragma once

#include "actors/layouts/rules/workbench.hpp"
#include "config/layout_keys.hpp"

namespace muster::layouts {

struct load_request {
  std::string name;
  /// A file of keys may come before that of the entities.
  std::vector<layout_source> files;
  bool from_plan = false;
  bool is_dry_run = false;
};

result<value> load_layout(workbench& bench, const load_request& asked);
/// Loads a file that has a root. Of any other, and for a layout that follows the plan, it takes the
/// values only.
result<value> import_layout(workbench& bench, load_request asked);
/// One that is always there goes back to how it derives from the plan.
result<value> remove_layout(workbench& bench, std::string_view name);
result<value> switch_autoupdate(workbench& bench, std::string_view name, bool is_on);

}  // namespace muster::layouts
