// Switches by name.
#include "config/switch_finder.hpp"

#include <algorithm>

#include "messages/address.hpp"
#include "messages/xname.hpp"

namespace muster {
namespace {

/// Made-up positions lie above the top of any rack, and so clash with no real one.
constexpr std::uint32_t highest_real_position = 100;

/// Whether the text starts as x1c0 does, and so is a mistyped xname rather than a name.
bool resembles_xname(std::string_view text) {
  const auto cabinet = cabinet_of(text);
  return !cabinet.empty() && text.substr(cabinet.size()).starts_with('c');
}

}  // namespace

switch_finder::switch_finder(const plan& file, const plan& current) {
  for (const auto* source : {&file, &current}) {
    for (const auto& place : source->locations) {
      if (!is_switch(type_of(place.xname).value_or(xname_type::system)))
        continue;
      taken_.insert(place.xname);
      auto names = place.aliases;
      names.insert(names.end(), {place.name, place.ip, place.address});
      for (const auto& name : names) {
        location entry{.xname = place.xname, .name = place.name};
        if (name != place.name)  // It must be found again by the same word.
          entry = {.xname = place.xname,
                   .name = place.name,
                   .aliases = place.aliases,
                   .ip = place.ip,
                   .address = place.address};
        else if (normalize_ip(name))
          entry.address = place.address;
        if (!name.empty())
          known_.try_emplace(to_lower(name), std::move(entry));
      }
    }
  }
}

void switch_finder::reserve(std::string_view text) {
  if (resembles_xname(to_lower(text)))
    taken_.insert(normalize_xname(text).value_or(""));
}

result<location> switch_finder::find(std::string_view text, std::string_view device) {
  std::string name{text};
  std::ranges::replace(name, ' ', '-');
  const auto key = to_lower(name);
  if (const auto found = known_.find(key); found != known_.end())
    return found->second;
  auto xname = normalize_xname(text);
  if (xname && is_switch(*type_of(*xname)))
    return location{.xname = std::move(*xname)};
  if (resembles_xname(key))
    return xname ? fail("{} is a {}, not a management switch", *xname, name_of(*type_of(*xname)))
                 : pass(xname);
  const std::string cabinet{cabinet_of(device)};
  if (cabinet.empty())
    return fail("the switch '{}' needs an xname, since {} is in no cabinet", printable(text),
                device);
  location fresh{.name = name};
  if (normalize_ip(name))
    fresh.address = name;
  auto& position = last_position_.try_emplace(cabinet, highest_real_position).first->second;
  while (fresh.xname.empty() || taken_.contains(fresh.xname))
    fresh.xname = fmt::format("{}c0w{}", cabinet, ++position);
  return known_.emplace(key, std::move(fresh)).first->second;
}

}  // namespace muster
