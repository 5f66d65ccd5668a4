#include "actors/cray/rules/component_filter.hpp"

#include <algorithm>

#include "actors/cray/rules/groups.hpp"

namespace muster::cray {
namespace {

template <auto Parse>
result<std::string> enum_word(std::string_view text) {
  const auto found = Parse(text);
  return found ? result<std::string>{name_of(*found)} : pass(found);
}

result<std::string> truth_named(std::string_view text) {
  if (text == "1" || text == "0")
    return text == "1" ? "true" : "false";
  return word_among(name_list("true", "false"), text, "truth value");
}

std::string_view truth(bool holds) {
  return holds ? "true" : "false";
}

}  // namespace

choice::choice(form& given, std::string_view key,
               const std::function<result<std::string>(std::string_view)>& normalize) {
  for (const auto& word : given.words(key)) {
    const bool excludes = word.starts_with('!');
    if (!word.empty())
      (excludes ? excluded_ : wanted_)
          .insert(to_lower(given.take(normalize(std::string_view{word}.substr(excludes ? 1 : 0)))));
  }
}

bool choice::holds_for(std::string_view text) const {
  const auto lowered = to_lower(text);
  return (wanted_.empty() || wanted_.contains(lowered)) && !excluded_.contains(lowered);
}

result<std::string> any_word(std::string_view text) {
  return std::string{text};
}

result<std::string> type_named(std::string_view text) {
  if (const auto type = parse_enum<xname_type>(text))
    return std::string{name_of(*type)};
  return fail("'{}' is no type; service/values/type lists them", printable(text.substr(0, 60)));
}

component_filter::component_filter(form& given, const snapshot& view,
                                   const storage::plan_index& plan, const cray_settings& config)
    : id_{given, "id", normalize_xname},
      type_{given, "type", type_named},
      state_{given, "state", enum_word<state_named>},
      flag_{given, "flag", enum_word<flag_named>},
      software_{given, "softwarestatus", any_word},
      subtype_{given, "subtype", any_word},
      arch_{given, "arch", [](auto text) { return word_among(known_archs, text, "arch"); }},
      class_{given, "class", [](auto text) { return word_among(known_classes, text, "class"); }},
      enabled_{given, "enabled", truth_named},
      locked_{given, "locked", truth_named},
      refuses_{given, "reservationdisabled", truth_named} {
  role_words words{config, plan.content()};
  role_ = {given, "role", [&](auto text) { return words.role(text); }};
  subrole_ = {given, "subrole", [&](auto text) { return words.subrole(text); }};
  read_nids(given);
  for (const bool of_partitions : {false, true}) {
    const auto names = given.words(of_partitions ? "partition" : "group");
    if (names.empty())
      continue;
    auto& one = memberships_.emplace_back();
    if (std::ranges::count(names, "NULL") > 0)
      one.unless_among.emplace();
    for (const auto& [name, group] : groups_in(view, plan, of_partitions)) {
      if (is_among(names, name))
        one.members.insert(group.members.begin(), group.members.end());
      if (one.unless_among)
        one.unless_among->insert(group.members.begin(), group.members.end());
    }
  }
  is_given_ =
      !nids_.empty() || !memberships_.empty() ||
      std::ranges::any_of(std::array{&id_, &type_, &state_, &flag_, &role_, &subrole_, &software_,
                                     &subtype_, &arch_, &class_, &enabled_, &locked_, &refuses_},
                          &choice::is_given);
}

void component_filter::read_nids(form& given) {
  const auto number = [&](std::string_view key, std::string_view text) {
    const auto parsed = parse_unsigned(trim(text));
    if (!parsed)
      given.refuse(key, "made of whole numbers");
    return parsed.value_or(0);
  };
  for (const auto& nid : given.words("nid"))
    nids_.emplace_back(number("nid", nid), number("nid", nid));
  for (const auto& range : given.words("NIDRanges")) {
    const auto dash = range.find('-');
    nids_.emplace_back(number("NIDRanges", range.substr(0, dash)),
                       number("NIDRanges", range.substr(dash + 1)));
  }
  const auto starts = given.words("nid_start");
  const auto ends = given.words("nid_end");
  for (std::size_t index = 0; index < std::max(starts.size(), ends.size()); ++index)
    nids_.emplace_back(index < starts.size() ? number("nid_start", starts[index]) : 0,
                       index < ends.size() ? number("nid_end", ends[index]) : UINT64_MAX);
  // Each range then reaches as far as any before it, so that one search decides.
  std::ranges::sort(nids_);
  for (std::size_t index = 1; index < nids_.size(); ++index)
    nids_[index].second = std::max(nids_[index].second, nids_[index - 1].second);
}

bool component_filter::admits_nid(std::optional<std::uint32_t> nid) const {
  if (nids_.empty() || !nid)
    return nids_.empty();
  const auto after =
      std::ranges::upper_bound(nids_, std::pair<std::uint64_t, std::uint64_t>{*nid, UINT64_MAX});
  return after != nids_.begin() && std::prev(after)->second >= *nid;
}

bool component_filter::membership::admits(const std::string& xname) const {
  return members.contains(xname) || (unless_among && !unless_among->contains(xname));
}

bool component_filter::admits(const location& place, const component& one) const {
  if (!is_given_)
    return true;
  const auto is = one.now();
  const auto& details = one.details();
  return type_.admits(name_of(one.type)) && id_.admits(place.xname) &&
         state_.admits(name_of(is.state)) && flag_.admits(name_of(is.flag)) &&
         role_.admits(place.role) && subrole_.admits(place.subrole) &&
         class_.admits(place.hardware_class) && software_.admits(details.software_status) &&
         subtype_.admits(details.subtype) && arch_.admits(details.arch) &&
         enabled_.admits(truth(!details.disabled)) && locked_.admits(truth(one.locked)) &&
         refuses_.admits(truth(details.refuses_reservations)) && admits_nid(place.nid) &&
         std::ranges::all_of(memberships_, [&](auto& group) { return group.admits(place.xname); });
}

projection projection_in(form& given) {
  using enum projection;
  for (const auto& [key, shown] :
       {std::pair{"stateonly", state}, {"flagonly", flag}, {"roleonly", role}, {"nidonly", nid}})
    if (given.flag(key).value_or(false))
      return shown;
  return all;
}

}  // namespace muster::cray
