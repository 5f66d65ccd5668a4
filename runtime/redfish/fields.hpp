// Reads the fields of Redfish resources, which are often padded, mistyped or filled with nonsense.
// A field that cannot be used reads as empty, and costs nothing else.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "messages/inventory.hpp"
#include "messages/value.hpp"

namespace muster::redfish {

/// Trimmed, printable and bounded. Takes a number too. Empty for a word such as "N/A".
std::string text_of(const value& field);

/// Also empty for a filler such as 00000000 or 0123456789.
std::string serial_of(const value& field);

/// A number above zero, which may be written as text or with a fraction.
std::optional<std::int64_t> amount_of(const value& field);

/// In normal form; empty unless it is a MAC that an interface can have.
std::string mac_of(const value& field);

/// Whether `text` holds one of `words`, which are in lower case, in any case.
bool mentions(std::string_view text, std::initializer_list<std::string_view> words);

/// A resource without a status is present.
bool is_absent(const value& resource);
state power_of(const value& system);
flag health_of(const value& resource);

/// A part with the maker, model and numbers that most resources give under the same names.
part part_from(const value& resource, part_kind kind, std::string location, std::string slot);

/// These add a detail, unless it is empty.
void note(part& to, std::string_view name, std::string text);
void note(part& to, std::string_view name, std::optional<std::int64_t> amount);

}  // namespace muster::redfish
