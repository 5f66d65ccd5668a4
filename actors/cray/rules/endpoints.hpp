// A Redfish endpoint is a controller with an address in the plan. Its password is the site's login
// for that one controller, and the hardware subsystem does the discovering.
#pragma once

#include "actors/cray/rules/component_changes.hpp"
#include "messages/interfaces.hpp"

namespace muster::cray {

/// Under the xname of a controller that a client of HSM has dealt with.
struct endpoint_record {
  static constexpr std::string_view table = "endpoint";

  /// The fields that were given and that Muster only keeps, under HSM's names.
  value given;
  /// While it is disabled, the plan has no address for it.
  bool disabled = false;
  /// A client has walked it in the hub's place.
  bool pushed = false;
  /// Once it answers, its nodes enter the plan.
  bool adopts = false;
  /// Counts the requests for a discovery, and the last that has ended.
  std::uint64_t asked = 0;
  std::uint64_t answered = 0;
  /// Of the last request, or of its end.
  std::optional<timestamp> attempted;
  std::string redfish_version;

  bool is_pending() const { return asked > answered; }
  static void fields(auto& self, auto&& field) {
    field("given", self.given);
    field("disabled", self.disabled);
    field("pushed", self.pushed);
    field("adopts", self.adopts);
    field("asked", self.asked);
    field("answered", self.answered);
    field("attempted", self.attempted);
    field("redfish_version", self.redfish_version);
  }
};

/// Under the xname of a component: where it is in its controller's Redfish tree.
struct redfish_note {
  static constexpr std::string_view table = "redfish_note";

  /// The fields of a component endpoint that only the device can tell. Null for a deleted one.
  value facts;

  static void fields(auto& self, auto&& field) { field("facts", self.facts); }
};

/// ComputerSystem, Manager or Chassis.
std::string_view redfish_type_of(xname_type type);
/// The member of a component endpoint that has its name, actions and interfaces.
std::string_view info_key_of(xname_type type);

struct endpoint_view {
  const location* place = nullptr;
  endpoint_record record;
  controller_record seen;
  std::string fqdn;
};

/// Nothing if the location is no endpoint. `source` is a snapshot or a transaction.
std::optional<endpoint_view> endpoint_at(auto& source, const location& place);

/// What a client says that it has found behind a controller.
struct pushed_hardware {
  std::vector<posted_component> components;
  std::vector<std::pair<std::string, redfish_note>> notes;
  /// By MAC.
  std::map<std::string, interface_record> interfaces;
};

result<pushed_hardware> read_pushed(const std::string& controller, const value& entry);

struct posted_endpoint {
  std::string xname;
  /// In the plan's form.
  std::string address;
  std::string password;
  endpoint_record record;
  std::optional<pushed_hardware> pushed;
  /// From another system, and so no request for a discovery.
  bool is_copy = false;
};

/// `xname` is for an entry whose ID may be left out.
result<posted_endpoint> read_endpoint(const value& entry, std::string_view xname = "");
void plan_endpoint(plan_edit& edit, const posted_endpoint& posted);
void store_endpoint(transaction& change, const call& asked, const posted_endpoint& posted);

/// The enclosure that goes with a controller, whether there is one or not. May be empty.
std::string enclosure_of(std::string_view controller);

std::optional<endpoint_view> view_of_endpoint(const location& place,
                                              std::optional<endpoint_record> record,
                                              controller_record seen);

std::optional<endpoint_view> endpoint_at(auto& source, const location& place) {
  const auto type = type_of(place.xname).value_or(xname_type::system);
  if (!is_controller(type) && !is_switch(type))
    return std::nullopt;
  return view_of_endpoint(
      place, source.template get<endpoint_record>(place.xname),
      source.template get<controller_record>(place.xname).value_or(controller_record{}));
}

}  // namespace muster::cray
