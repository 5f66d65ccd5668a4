// What failed nodes have in common with others: entities of layouts, jobs, firmware and parts.
#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "actors/incidents/rules/explanation.hpp"
#include "storage/plan_index.hpp"
#include "storage/snapshot.hpp"

namespace muster::incidents {

inline node_id id_of(const storage::plan_index& plan, const location& node) {
  return static_cast<node_id>(&node - plan.content().locations.data());
}

/// It keeps each holder's firmware and part numbers, since reading all inventories takes seconds.
class census {
 public:
  field field_for(const storage::snapshot& view, const std::vector<failure>& failures);

 private:
  struct holdings {
    sequence version = 0;
    std::vector<std::uint32_t> traits;
  };

  void refresh(const storage::snapshot& view);
  std::uint32_t number_of(shared_cause trait);

  std::vector<shared_cause> traits_;
  std::map<std::tuple<cause_kind, std::string, std::string>, std::uint32_t> numbers_;
  std::unordered_map<std::string, holdings> holders_;
};

}  // namespace muster::incidents
