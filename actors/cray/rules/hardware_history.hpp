// Which FRU was where and when. It is read from the versions of the inventories, so only changes
// are in it, and goes on from what an import has brought along.
#pragma once

#include "actors/cray/rules/hardware_items.hpp"

namespace muster::cray {

inline constexpr auto history_events = name_list("Added", "Removed", "Scanned", "Detected");

struct history_entry {
  std::string fru_id;
  timestamp time;
  std::string event;

  bool operator==(const history_entry&) const = default;
  static void fields(auto& self, auto&& field) {
    field("fru", self.fru_id);
    field("time", self.time);
    field("event", self.event);
  }
};

/// Under the xname of a place: what happened there before Muster.
struct earlier_history {
  static constexpr std::string_view table = "earlier_history";

  std::vector<history_entry> entries;

  static void fields(auto& self, auto&& field) { field("entries", self.entries); }
};

struct hardware_history {
  /// By xname, the oldest first.
  std::map<std::string, std::vector<history_entry>> places;
  /// By FRU id, as each was last seen.
  std::map<std::string, hardware_item> frus;
};

/// Of the whole machine, or at least of one place.
hardware_history history_of(const snapshot& view, std::string_view xname = "");
/// At least of the places where this FRU has been.
hardware_history history_of_fru(const snapshot& view, std::string_view fru_id);

}  // namespace muster::cray
