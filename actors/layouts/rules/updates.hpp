// Changes to the values of a layout: by a command, from a file, and from the meters of nodes.
#pragma once

#include "actors/layouts/rules/workbench.hpp"
#include "config/layout_keys.hpp"
#include "messages/observation.hpp"

namespace muster::layouts {

struct update_request {
  std::string entities;
  /// "Key=v Key+=v ..."
  std::string assignments;
  /// The default is whether the layout updates itself.
  std::optional<bool> recomputes;
  bool is_dry_run = false;
};

result<value> update_values(workbench& bench, draft& target, const update_request& asked);

/// Settles the deferred inputs. With none, it writes nothing.
result<value> recompute(workbench& bench, draft& target);

/// The inputs of a file that differ from the layout's. Derived values are passed over.
result<inputs> inputs_in(const layout_source& source, const draft& target);

/// Stores the samples that differ from the stored ones by `dead_band` or more, in every power
/// layout. Returns whether there were any.
bool record_samples(workbench& bench, const std::vector<power_sample>& samples,
                    std::uint32_t dead_band);

}  // namespace muster::layouts
