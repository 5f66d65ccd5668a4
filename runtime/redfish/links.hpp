// Turns the links that a controller gives into paths on that controller, and on no other.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "messages/value.hpp"

namespace muster::redfish {

inline constexpr std::string_view root_path = "/redfish/v1/";

/// The target of {"@odata.id": ...}, of a bare string, or of the first such item in an array.
std::string_view link_of(const value& field);

/// What to request for a link: as given, escaped once, and without a JSON pointer. Nothing for a
/// link that leaves `origin`, is relative or is absurdly long.
std::optional<std::string> request_path(std::string_view link, std::string_view origin);

/// The same for all spellings of a link: unescaped, with no origin and no closing slash.
std::string key_of(std::string_view link);

/// What the JSON pointer at the end of `link` names in `document`, or all of that if it has none.
const value& pointed_at(const value& document, std::string_view link);

/// The link without its scheme and host.
std::string_view without_origin(std::string_view link);

}  // namespace muster::redfish
