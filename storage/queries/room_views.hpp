// The queries that show the whole room at once, or find something in it.
#pragma once

#include "messages/health.hpp"
#include "storage/queries/views.hpp"

namespace muster::storage {

struct node_glance {
  const location* place = nullptr;
  state power = state::empty;
  health_state health = health_state::up;
  /// It has a failure that goes on, whether or not anybody holds it for that.
  bool is_failing = false;

  bool is_unwell() const { return is_failing || health != health_state::up; }
};

/// Every node, in the order of the plan. It is read table by table, and not node by node.
class room_glance {
 public:
  explicit room_glance(const snapshot& view);

  const std::vector<node_glance>& nodes() const { return nodes_; }
  const plan_index& plan() const { return *plan_; }
  /// Null for what is no node of the plan.
  const node_glance* find(const location* place) const;

 private:
  std::shared_ptr<const plan_index> plan_;
  std::vector<node_glance> nodes_;
  /// By the place of a location in the plan.
  std::vector<std::uint32_t> numbers_;
};

value status_of_room(const snapshot& view);

reply show_room(const snapshot& view, const api_call& call);
reply show_status(const snapshot& view, const api_call& call);
reply show_branch(const snapshot& view, const api_call& call);
reply search(const snapshot& view, const api_call& call);
reply list_facts(const snapshot& view, const api_call& call);

}  // namespace muster::storage
