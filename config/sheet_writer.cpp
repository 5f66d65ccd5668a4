// Writes a plan as a spreadsheet: a row for each location, where a node's row also holds the
// address and the cable of its controller.
#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "config/csv.hpp"
#include "config/csv_columns.hpp"
#include "config/plan_formats.hpp"
#include "messages/plan_rules.hpp"
#include "messages/xname.hpp"

namespace muster {
namespace {

constexpr std::array usual_fields{plan_field::xname, plan_field::name, plan_field::nid,
                                  plan_field::role,  plan_field::ip,   plan_field::mac};
constexpr std::array rare_fields{plan_field::subrole,         plan_field::hardware_class,
                                 plan_field::groups,          plan_field::aliases,
                                 plan_field::controller_base, plan_field::mac_prefix};

class sheet_writer {
 public:
  explicit sheet_writer(const plan& whole) : whole_{whole} {
    for (const auto field : rare_fields)
      if (std::ranges::any_of(whole.locations,
                              [&](const auto& place) { return !field_text(place, field).empty(); }))
        further_fields_.push_back(field);
    for (const auto& place : whole.locations) {
      for (const auto& label : place.labels)
        labels_.insert(label.first);
      if (type_of(place.xname) == xname_type::node)
        with_nodes_.insert(parent_of(place.xname));
    }
    for (const auto& link : whole.cables)
      cables_.try_emplace(link.device, &link);
  }

  std::string write() const {
    std::string out;
    append_csv_row(out, headings());
    for (const auto& place : whole_.locations)
      if (!is_in_node_rows(place))
        append_csv_row(out, cells_of(place));
    return out;
  }

 private:
  bool is_in_node_rows(const location& place) const {
    return with_nodes_.contains(place.xname) &&
           place == location{.xname = place.xname, .address = place.address};
  }

  std::vector<std::string> headings() const {
    std::vector<std::string> row;
    row.reserve(usual_fields.size());
    for (const auto field : usual_fields)
      row.emplace_back(name_of(field));
    row.insert(row.end(), {"controller", "switch", "port"});
    for (const auto field : further_fields_)
      row.emplace_back(name_of(field));
    for (const auto& key : labels_)
      row.push_back(heading_of_label(key));
    return row;
  }

  std::vector<std::string> cells_of(const location& place) const {
    std::vector<std::string> row;
    row.reserve(usual_fields.size());
    for (const auto field : usual_fields)
      row.push_back(field_text(place, field));
    const auto* controller = type_of(place.xname) == xname_type::node
                                 ? find_location(whole_, parent_of(place.xname))
                                 : nullptr;
    const auto& device = controller != nullptr ? *controller : place;
    row.push_back(device.address);
    const auto link = cables_.find(device.xname);
    row.push_back(link == cables_.end() ? "" : link->second->switch_xname);
    row.push_back(link == cables_.end() ? "" : link->second->port);
    for (const auto field : further_fields_)
      row.push_back(field_text(place, field));
    for (const auto& key : labels_) {
      const auto label = place.labels.find(key);
      row.push_back(label == place.labels.end() ? "" : label->second);
    }
    return row;
  }

  const plan& whole_;
  std::vector<plan_field> further_fields_;
  std::set<std::string> labels_;
  std::unordered_set<std::string_view> with_nodes_;
  std::unordered_map<std::string_view, const cable*> cables_;
};

}  // namespace

std::string write_csv(const plan& whole) {
  return sheet_writer{whole}.write();
}

}  // namespace muster
