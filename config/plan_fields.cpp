// Brings the fields of a location into normal form.
#include "config/plan_fields.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "messages/address.hpp"
#include "messages/xname.hpp"

namespace muster {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t shown_length = 80;

constexpr auto known_subroles = name_list("Master", "Worker", "Storage");
constexpr auto known_classes = name_list("River", "Mountain", "Hill");

std::string shown(std::string_view text) {
  return printable(text.substr(0, shown_length));
}

std::string canonical(std::string_view word, std::span<const std::string_view> known) {
  const auto found =
      std::ranges::find_if(known, [&](auto each) { return equal_ignoring_case(each, word); });
  return std::string{found == known.end() ? word : *found};
}

result<std::string> normal_form(plan_field field, std::string_view text) {
  const auto or_refuse = [&](std::optional<std::string> normal,
                             std::string_view what) -> result<std::string> {
    if (!normal)
      return fail("'{}' is not {}", shown(text), what);
    return std::move(*normal);
  };
  switch (field) {
    case plan_field::role:
      return canonical(text, known_roles);
    case plan_field::subrole:
      return canonical(text, known_subroles);
    case plan_field::hardware_class:
      return canonical(text, known_classes);
    case plan_field::ip:
      return or_refuse(normalize_ip(text), "an IP address");
    case plan_field::mac:
      return or_refuse(normalize_mac(text), "a MAC");
    case plan_field::address:
      return normalize_address(text);
    case plan_field::cname:
      return or_refuse(is_cname(to_lower(text)) ? std::optional{to_lower(text)} : std::nullopt,
                       "a cname such as c0-0c0s0n0");
    case plan_field::mac_prefix:
      return text == "02" || text == "2" ? "" : fmt::format("{:0>2}", to_lower(text));
    default:
      return std::string{text};
  }
}

std::string location::* member_of(plan_field field) {
  switch (field) {
    case plan_field::xname:
      return &location::xname;
    case plan_field::name:
      return &location::name;
    case plan_field::role:
      return &location::role;
    case plan_field::subrole:
      return &location::subrole;
    case plan_field::hardware_class:
      return &location::hardware_class;
    case plan_field::ip:
      return &location::ip;
    case plan_field::mac:
      return &location::mac;
    case plan_field::address:
      return &location::address;
    case plan_field::controller_base:
      return &location::controller_base;
    case plan_field::mac_prefix:
      return &location::mac_prefix;
    default:
      broken_invariant("the field is a text member of a location");
  }
}

/// Needs the sign of the exponent, since 1E2 may well be the name of a rack.
std::optional<std::uint32_t> parse_scientific(std::string_view text) {
  double number = -1;
  const bool whole_text =
      text.contains('+') && std::from_chars(text.begin(), text.end(), number).ptr == text.end();
  if (whole_text && number >= 0 && number <= UINT32_MAX && number == std::floor(number))
    return static_cast<std::uint32_t>(number);
  return std::nullopt;
}

/// Counts a swap of neighbours as one edit.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> older(to.size() + 1);
  std::vector<std::size_t> old(to.size() + 1);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (std::size_t i = 1; i <= from.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      row[j] =
          std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1])
        row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

result<> set_field(location& place, plan_field field, std::string_view text) {
  text = trim(text);
  if (text.empty())
    return {};
  if (field == plan_field::nid) {
    const auto nid = parse_whole_number(text, "nid");
    if (!nid)
      return pass(nid);
    place.nid = *nid;
    return {};
  }
  auto normal = normal_form(field, text);
  if (!normal)
    return pass(normal);
  if (field == plan_field::groups)
    place.groups.push_back(std::move(*normal));
  else if (field == plan_field::aliases || field == plan_field::cname)
    place.aliases.push_back(std::move(*normal));
  else
    place.*member_of(field) = std::move(*normal);
  return {};
}

std::string field_text(const location& place, plan_field field) {
  if (field == plan_field::nid)
    return place.nid ? std::to_string(*place.nid) : "";
  if (field == plan_field::groups || field == plan_field::aliases)
    return join(field == plan_field::groups ? place.groups : place.aliases, " ");
  return place.*member_of(field);
}

result<std::string> normalize_address(std::string_view text) {
  constexpr std::string_view usual_scheme = "https://";
  auto origin = origin_of(text);
  if (origin && origin->starts_with(usual_scheme))
    origin->erase(0, usual_scheme.size());
  return origin;
}

result<std::uint32_t> parse_whole_number(std::string_view text, std::string_view what) {
  auto rest = trim(text);
  if (const auto number = parse_scientific(rest))
    return *number;
  if (const auto mark = rest.find_last_of(".,"); mark != npos) {
    const auto fraction = rest.substr(mark + 1);
    if (fraction.size() == 3 && rest[mark] == '.')
      return fail("the {} '{}' is ambiguous; write it in digits alone", what, shown(text));
    if (fraction.size() != 3 && fraction.find_first_not_of('0') == npos)
      rest = rest.substr(0, mark);
  }
  std::string digits{rest};
  for (auto end = digits.size(); end > 4 && std::string_view{",' "}.contains(digits[end - 4]);
       end -= 4)
    digits.erase(end - 4, 1);
  const auto number = parse_unsigned(digits);
  if (!number || *number > UINT32_MAX)
    return fail("the {} '{}' is not a whole number from 0 to {}", what, shown(text), UINT32_MAX);
  return static_cast<std::uint32_t>(*number);
}

bool names_a_secret(std::string_view key) {
  auto name = to_lower(key);
  std::ranges::replace_if(name, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  name = ' ' + name + ' ';
  return std::ranges::any_of(name_list("passw", "passphrase", "secret", "community", "credential",
                                       " pass ", " pwd ", " pw ", " token "),
                             [&](auto word) { return name.contains(word); });
}

std::string suggestion(std::string_view text, std::span<const std::string_view> words) {
  const auto lowered = to_lower(text.substr(0, shown_length));
  std::string_view best;
  std::size_t least = lowered.size() > 4 ? 3 : 2;
  for (const auto word : words) {
    if (const auto distance = edit_distance(lowered, to_lower(word)); distance < least) {
      least = distance;
      best = word;
    }
  }
  return best.empty() ? "" : fmt::format("; did you mean '{}'?", best);
}

}  // namespace muster
