// The queries themselves, and the JSON rows that several of them share.
#pragma once

#include <string>

#include "messages/api.hpp"
#include "messages/hardware.hpp"
#include "storage/selection.hpp"
#include "storage/store.hpp"

namespace muster::storage {

/// Writes a long array row by row, so that it never exists as one value.
class json_rows {
 public:
  void add(const value& row) {
    text_ += count_++ == 0 ? "" : ",";
    append_json(text_, row);
  }
  std::size_t size() const { return count_; }
  std::string finish() { return std::move(text_ += ']'); }

 private:
  std::string text_ = "[";
  std::size_t count_ = 0;
};

inline value or_null(const std::string& text) {
  return text.empty() ? value{} : value{text};
}

value node_row(const snapshot& view, const location& node);
value controller_row(const snapshot& view, const location& controller);
value part_row(const part& found, const location& holder);

/// The nodes and controllers that have a part with this serial.
std::vector<const location*> holders_of_serial(const snapshot& view, const plan_index& plan,
                                               std::string_view serial);

using reply = result<std::string>;

reply list_nodes(const snapshot& view, const api_call& call);
reply list_controllers(const snapshot& view, const api_call& call);
reply list_parts(const snapshot& view, const api_call& call);
reply list_outliers(const snapshot& view, const api_call& call);
reply list_groups(const snapshot& view, const api_call& call);
reply list_events(const snapshot& view, const api_call& call);
reply show_location(const snapshot& view, const api_call& call);
reply show_discovery(const snapshot& view, const api_call& call);
reply show_plan(const snapshot& view, const api_call& call);
reply show_history(const snapshot& view, const api_call& call);
reply show_difference(const snapshot& before, const snapshot& after, const api_call& call);

}  // namespace muster::storage
