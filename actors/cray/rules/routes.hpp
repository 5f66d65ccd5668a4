// The routes of the four services, each with the role that it needs.
#pragma once

#include <variant>

#include "actors/cray/rules/call.hpp"

namespace muster::cray {

class component_table;

enum class service { hsm, sls, bss, pcs };

/// Reads the components in memory, and the snapshot that they show.
using lookup = reply (*)(const component_table&, const snapshot&, const call&);
using reading = reply (*)(const snapshot&, const call&);
/// One commit, or none if it fails.
using decision = reply (*)(transaction&, const call&);
/// The boot service answers.
struct boot_script {};

struct api_route {
  enum class trait {
    none,
    /// A lookup that costs the same in a machine of any size.
    quick,
    takes_file
  };

  std::string_view method;
  /// What follows the service's base. A * stands for one step.
  std::string_view path;
  role needs = role::viewer;
  std::variant<lookup, reading, decision, boot_script> handler;
  trait is = trait::none;
  service of = service::hsm;
};

using route_list = std::vector<api_route>;

/// Probes that several services have. Both answer with status 204.
reply is_alive(const snapshot& view, const call& asked);
reply is_ready(const snapshot& view, const call& asked);

route_list component_reads();
route_list component_changes();
route_list component_patches();
route_list service_routes();
route_list group_routes();
route_list lock_routes();
route_list subscription_routes();
route_list endpoint_routes();
route_list component_endpoint_routes();
route_list interface_routes();
route_list hardware_reads();
route_list hardware_changes();
route_list sls_reads();
route_list sls_changes();
route_list bss_routes();
route_list pcs_routes();

/// The first that fits a request is its route.
const route_list& all_routes();

struct base_path {
  std::string_view path;
  service of;
};

/// PCS also answers at the root, so its own paths have no base.
inline constexpr auto base_paths =
    std::to_array<base_path>({{"/hsm/v2/", service::hsm},
                              {"/apis/smd/hsm/v2/", service::hsm},
                              {"/v1/", service::sls},
                              {"/apis/sls/v1/", service::sls},
                              {"/boot/v1/", service::bss},
                              {"/apis/bss/boot/v1/", service::bss},
                              {"/apis/power-control/v1/", service::pcs},
                              {"/power-control/v1/", service::pcs},
                              {"/v1/", service::pcs}});

bool is_cray_path(std::string_view path);

struct match {
  /// Null if there is no such route.
  const api_route* route = nullptr;
  texts ids;
};

match find_route(std::string_view method, std::string_view path);

}  // namespace muster::cray
