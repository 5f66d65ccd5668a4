// The building blocks of Redfish resources.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "messages/http.hpp"
#include "messages/value.hpp"
#include "tools/sim/room.hpp"

namespace muster::sim {

inline constexpr std::string_view service_root = "/redfish/v1";

struct product {
  std::string_view model;
  std::string_view part_number;
};

/// A path below the service root, and the resource that is being made for it.
class page {
 public:
  /// `path` starts with `service_root`, has no closing slash, and outlives the page.
  explicit page(std::string_view path);

  /// Whether the steps are these. A step such as "DIMM#" takes a number, and "#" is a number alone.
  bool is(std::initializer_list<std::string_view> pattern) const;
  /// Whether the steps begin with these.
  bool is_under(std::initializer_list<std::string_view> pattern) const;
  /// The number that ends a step.
  std::size_t number(std::size_t step) const;
  std::string_view path() const { return path_; }

  /// A link to something below this page, or below the root if `name` starts with a slash.
  value link(std::string_view name) const;
  value resource(std::string_view type, value::object fields) const;
  /// A resource with a maker and a serial, or only a status if the hardware is absent.
  value part(std::string_view type, hardware_id id, const product& made,
             value::object fields) const;
  value collection(std::string_view type, const std::vector<std::string>& ids) const;

 private:
  std::string_view path_;
  std::vector<std::string_view> steps_;
};

/// PREFIX0, PREFIX1 and so on.
std::vector<std::string> numbered(std::string_view prefix, std::size_t count);
http_reply refusal(unsigned status, std::string_view message);
value status_of(hardware_id id);
std::string_view firmware_of(const room& place, hardware_id id);

}  // namespace muster::sim
