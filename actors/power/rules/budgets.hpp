// Holds back the nodes that would take a rack, or any other entity of a power layout, over its
// budget. A node counts with its reading once there is one from while it is on, and until then with
// the most that it may draw.
#pragma once

#include <map>

#include "messages/power_records.hpp"
#include "storage/layouts.hpp"
#include "storage/transaction.hpp"

namespace muster::power {

class budgets {
 public:
  budgets(storage::transaction& change, power_action action);

  /// Why the node must stay off. If there is no reason, what it will draw counts from then on.
  std::string admit(const location& node);

 private:
  struct account {
    long double watts = 0;
    /// The highest reading inside it, which stands in for a missing MaxWatts.
    long double highest = 0;
  };
  struct book {
    storage::layout_view from;
    layouts::key_id total = 0;
    std::map<layouts::entity_id, account> accounts;
  };

  account& account_of(book& in, layouts::entity_id id);
  bool is_on(const location& node) const;
  /// Whether its reading says less than it is about to draw.
  bool is_rising(const book& in, layouts::entity_id id, const location& node) const;

  const storage::snapshot& view_;
  std::vector<book> books_;
  /// Of the running operations.
  std::map<std::uint64_t, power_action> actions_;
};

}  // namespace muster::power
