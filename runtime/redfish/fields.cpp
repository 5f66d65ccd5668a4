// The coercions, and the fillers that firmware writes where it knows nothing.
#include "runtime/redfish/fields.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "messages/address.hpp"
#include "messages/text.hpp"

namespace muster::redfish {
namespace {

constexpr std::size_t max_text_bytes = 256;
constexpr std::size_t shortest_counting_filler = 8;

constexpr auto filler_words = name_list(
    "-", "-*", "default string", "empty", "n/a", "na", "nil", "no dimm", "none", "not applicable",
    "not available", "not installed", "not present", "not provided", "not specified", "null",
    "system serial number", "to be filled by o.e.m.", "unavailable", "undefined", "unknown");
constexpr auto counting_fillers =
    name_list("01234567890123456789AB", "0123456789ABCDEF", "12345678901234567890");

}  // namespace

std::string text_of(const value& field) {
  if (field.is_number())
    return to_json(field);
  const std::string_view raw = field.text();
  const auto text = trim(raw.substr(0, std::min(raw.find('\0'), max_text_bytes)));
  const auto is_text = [&](std::string_view word) { return equal_ignoring_case(word, text); };
  return text.empty() || std::ranges::any_of(filler_words, is_text) ? "" : printable(text);
}

std::string serial_of(const value& field) {
  auto text = text_of(field);
  const auto digits = std::string_view{text}.substr(text.starts_with("0x") ? 2 : 0);
  const auto only = [&](std::string_view letters) {
    return digits.find_first_not_of(letters) == std::string_view::npos;
  };
  const auto counts = [&](std::string_view run) {
    return digits.size() >= shortest_counting_filler && run.starts_with(digits);
  };
  if (only("0.-_*? ") || only("fF-") || only("xX") || std::ranges::any_of(counting_fillers, counts))
    return {};
  return text;
}

std::optional<std::int64_t> amount_of(const value& field) {
  auto amount = field.integer();
  if (const auto text = trim(field.text()); !text.empty()) {
    double number = 0;
    if (std::from_chars(text.begin(), text.end(), number).ptr == text.end())
      amount = value{number}.integer();
  }
  return amount > 0 ? std::optional{amount} : std::nullopt;
}

std::string mac_of(const value& field) {
  auto mac = normalize_mac(trim(field.text())).value_or("");
  return mac == "00:00:00:00:00:00" || mac == "ff:ff:ff:ff:ff:ff" ? "" : mac;
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  const auto lower = to_lower(text);
  return std::ranges::any_of(words, [&](std::string_view word) { return lower.contains(word); });
}

bool is_absent(const value& resource) {
  return equal_ignoring_case(resource["Status"]["State"].text(), "Absent");
}

state power_of(const value& system) {
  if (is_absent(system))
    return state::empty;
  const auto power = to_lower(trim(system["PowerState"].text()));
  if (power == "on" || power == "poweringoff" || power == "paused")
    return state::on;
  if (power == "off" || power == "poweringon")
    return state::off;
  const bool enabled = system["Status"]["State"].text() == "Enabled";
  return enabled && health_of(system) == flag::ok ? state::on : state::populated;
}

flag health_of(const value& resource) {
  const auto& health = resource["Status"]["Health"].text();
  if (is_absent(resource))
    return flag::ok;
  if (equal_ignoring_case(health, "Critical"))
    return flag::alert;
  return equal_ignoring_case(health, "Warning") ? flag::warning : flag::ok;
}

part part_from(const value& resource, part_kind kind, std::string location, std::string slot) {
  return {.kind = kind,
          .location = std::move(location),
          .slot = std::move(slot),
          .manufacturer = text_of(resource["Manufacturer"]),
          .model = text_of(resource["Model"]),
          .part_number = serial_of(resource["PartNumber"]),
          .serial = serial_of(resource["SerialNumber"])};
}

void note(part& to, std::string_view name, std::string text) {
  if (!text.empty())
    to.details.set(name, std::move(text));
}

void note(part& to, std::string_view name, std::optional<std::int64_t> amount) {
  if (amount)
    to.details.set(name, *amount);
}

}  // namespace muster::redfish
