// HSM's hardware inventory as a view of Muster's parts. A note keeps the Redfish properties that a
// part has no field for, and the places and kinds of hardware that Muster does not track.
#pragma once

#include "actors/cray/rules/plan_edit.hpp"
#include "messages/xname.hpp"

namespace muster::cray {

/// Under the xname of a place.
struct hardware_note {
  static constexpr std::string_view table = "hardware_note";

  value place;
  /// It counts for a part with the same serial.
  value fru;
  /// The FRU is there although no inventory has it.
  bool untracked = false;

  bool operator==(const hardware_note&) const = default;
  static void fields(auto& self, auto&& field) {
    field("place", self.place);
    field("fru", self.fru);
    field("untracked", self.untracked);
  }
};

struct hardware_item {
  std::string xname;
  xname_type type = xname_type::node;
  /// What goes under TYPELocationInfo and TYPEFRUInfo. The latter is null for a vacant place.
  value place;
  value fru;

  std::string fru_id() const;
  value describe() const;
  value describe_fru() const;
};

/// Nothing for a part that HSM has no type for.
std::optional<hardware_item> item_of(const part& found, const hardware_note* note = nullptr);
hardware_item item_of(const std::string& xname, const hardware_note& note);

/// What is at and within a place, in natural order.
std::vector<hardware_item> items_within(const snapshot& view, std::string_view root);

/// The properties that HSM keeps of a Redfish resource.
hardware_note note_from_redfish(xname_type type, const value& resource, bool is_present);
void erase_notes_within(transaction& change, std::string_view root);

result<hardware_item> read_item(const value& entry);
/// Nothing for an item that becomes no part.
std::optional<part> part_of(const hardware_item& item);

/// The nodes and controllers that hold them enter the plan.
void plan_items(plan_edit& edit, const std::vector<hardware_item>& items);
void store_items(transaction& change, const call& asked, const std::vector<hardware_item>& items);

}  // namespace muster::cray
