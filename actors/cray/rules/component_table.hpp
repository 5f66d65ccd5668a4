// The components of one snapshot in memory, each with its JSON. It moves to a later snapshot by
// reading only what has changed.
#pragma once

#include "actors/cray/rules/component.hpp"
#include "storage/writer.hpp"

namespace muster::cray {

class component_table {
 public:
  struct row {
    const location* place = nullptr;
    component facts;
    /// Empty for a location that is no component.
    std::string json;
  };

  /// Whether a change to this table can change a row.
  static bool follows(std::string_view table);

  /// `changes` are all of those since the last snapshot, if there was one.
  void advance(const snapshot& view, const std::vector<storage::record_change>& changes);

  const storage::plan_index& plan() const { return *plan_; }
  /// One for each location, in the plan's order.
  const std::vector<row>& rows() const { return rows_; }
  const row& row_of(const location& place) const { return rows_[index_of(place)]; }
  /// Null unless it is a component.
  const row* find(std::string_view xname) const;

 private:
  std::size_t index_of(const location& place) const {
    return static_cast<std::size_t>(&place - plan_->content().locations.data());
  }
  /// Returns which rows it has read anew.
  std::vector<bool> adopt_plan(const snapshot& view);

  std::shared_ptr<const storage::plan_index> plan_;
  std::vector<row> rows_;
};

}  // namespace muster::cray
