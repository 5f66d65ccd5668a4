// A call that does the same to each node of its set, and answers with a row for each.
#pragma once

#include "messages/api.hpp"
#include "storage/selection.hpp"
#include "storage/transaction.hpp"

namespace muster::health {

/// `act` adds to the node's row. The first error ends the call.
inline result<value> for_nodes(storage::transaction& change, const api_call& call,
                               const std::function<result<>(const location&, value& row)>& act) {
  change.plan();
  const auto chosen = storage::select_nodes(change.unchecked(), call["set"]);
  if (!chosen)
    return pass(chosen);
  value rows = value::array{};
  for (const auto* node : chosen->places) {
    value row =
        value::object{{"node", chosen->plan->label_of(node->xname)}, {"xname", node->xname}};
    if (const auto done = act(*node, row); !done)
      return pass(done);
    rows.push(std::move(row));
  }
  return rows;
}

}  // namespace muster::health
