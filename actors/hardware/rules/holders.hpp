// What an observation does to a node or a controller as the holder of parts. Names, nid, role and
// groups belong to the location, so a replacement takes them over without anything being done.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/hardware.hpp"
#include "storage/transaction.hpp"

namespace muster::hardware {

struct holder_news {
  enum class kind {
    /// A walk has read it.
    walked,
    /// Likewise, after one of its parts was seen elsewhere.
    rechecked,
    /// A poll has read its power and health.
    polled,
    /// It is gone, on two independent signs.
    gone,
    /// One of its parts was seen elsewhere, and its own controller is silent.
    silent,
  };

  kind what = kind::walked;
  observed_node seen;
  /// The serials that the same walk also found in the controller's other nodes.
  std::vector<std::string> shared_serials;
  /// For `gone`: how we know.
  std::string reason;
  sequence cause = 0;

  static void fields(auto& self, auto&& field) {
    field("what", self.what);
    field("seen", self.seen);
    field("shared_serials", self.shared_serials);
    field("reason", self.reason);
    field("cause", self.cause);
  }
};
constexpr auto names_of(holder_news::kind /*tag*/) {
  return name_list("walked", "rechecked", "polled", "gone", "silent");
}

/// The controllers to recheck.
using rechecks = std::vector<std::string>;

/// With `needs_approval`, a change of parts is stored as pending instead.
rechecks apply_news(storage::transaction& change, const std::string& holder,
                    const holder_news& news, bool needs_approval);

/// Applies the holder's pending change, if it has one.
rechecks approve(storage::transaction& change, const std::string& holder);

/// Records that everything has gone from the holder, with no need for approval.
void vacate(storage::transaction& change, const std::string& holder, const std::string& reason);

/// Records that the holder has just this, on somebody's word. A node's state stays as it is.
void restock(storage::transaction& change, const std::string& holder, inventory held);

/// The record after a reading of power and health.
node_record with_power(node_record node, const observed_node& seen);

}  // namespace muster::hardware
