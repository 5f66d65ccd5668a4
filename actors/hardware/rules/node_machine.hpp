// One node's actor between its controller and the journal. It knows the node's record, so that a
// poll that changes nothing costs nothing, and it has one update in the journal at a time.
#pragma once

#include <list>

#include "actors/hardware/rules/supervision.hpp"

namespace muster::hardware {

class node_machine {
 public:
  struct effects {
    std::vector<result<rechecks>> answers;
    std::optional<holder_news> store;
  };

  /// `as_of` is 0 for a record that may be out of date.
  node_machine(node_record record, sequence as_of) : record_{std::move(record)}, known_at_{as_of} {}

  effects handle(node_input input);

 private:
  node_record record_;
  sequence known_at_;
  sequence changed_at_ = 1;
  bool is_storing_ = false;
  /// One entry, and a second only if the controller's actor was restarted during a visit.
  std::list<holder_news> waiting_;
};

/// The decision that `effects::store` asks for.
node_outcome store_news(storage::transaction& change, const std::string& node,
                        const holder_news& news, bool needs_approval);

}  // namespace muster::hardware
