// What a plan file can say about a location, and how that text becomes a field in normal form.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "messages/error.hpp"
#include "messages/names_of.hpp"
#include "messages/plan.hpp"

namespace muster {

// clang-format off
enum class plan_field {
  xname, name, nid, role, ip, mac, controller, switch_name, port, subrole, hardware_class, groups,
  aliases, cname, address, controller_base, mac_prefix, rack, u
};

/// The keys in TOML and the columns in CSV.
constexpr auto names_of(plan_field) {
  return name_list(
      "xname", "name", "nid", "role", "ip", "mac", "controller", "switch", "port", "subrole", "class",
      "groups", "aliases", "cname", "address", "controller_base", "mac_prefix", "rack", "u");
}
// clang-format on

inline constexpr auto known_roles =
    name_list("Compute", "Service", "System", "Application", "Storage", "Management");

/// Sets a member of the location, or adds one item to its groups or aliases.
result<> set_field(location& place, plan_field field, std::string_view text);

/// The text of a field that is one member of the location. Lists are joined by blanks.
std::string field_text(const location& place, plan_field field);

/// An origin without the https:// that goes without saying.
result<std::string> normalize_address(std::string_view text);

/// Takes a number as spreadsheets write it: 12, 12.0, 12,00, 1,024 or 1E+05.
result<std::uint32_t> parse_whole_number(std::string_view text, std::string_view what);

/// Whether a column or a property of this name would hold a password.
bool names_a_secret(std::string_view key);

/// "; did you mean 'WORD'?" if one of the words is close to `text`, or else nothing.
std::string suggestion(std::string_view text, std::span<const std::string_view> words);

}  // namespace muster
