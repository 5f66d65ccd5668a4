// Matches headings to fields, whatever their case, blanks and punctuation.
#include "config/csv_columns.hpp"

#include <algorithm>

namespace muster {
namespace {

constexpr std::string_view label_mark = "label:";

struct synonyms {
  plan_field field;
  /// Each without blanks or punctuation, and between blanks.
  std::string_view words;
};

constexpr std::array<synonyms, 15> headings{{
    {plan_field::xname, " xnames componentid "},
    {plan_field::name, " hostname host nodename node servername server devicename "},
    {plan_field::nid, " nodeid nodenumber "},
    {plan_field::role, " noderole function "},
    {plan_field::ip, " ipaddress ipaddr ipv4 ipv4address hostip nodeip "},
    {plan_field::mac, " macaddress macaddr hostmac nodemac bootmac pxemac "},
    {plan_field::controller,
     " controlleraddress controllerurl controllerip bmc bmcaddress bmcurl bmcip bmcipaddress "
     "bmchost"
     " bmchostname ipmi ipmiip ipmiaddress ilo iloip idrac idracip redfish redfishurl "},
    {plan_field::switch_name, " switchname mgmtswitch managementswitch bmcswitch "},
    {plan_field::port, " switchport portnumber portno portname "},
    {plan_field::hardware_class, " hardwareclass "},
    {plan_field::groups, " group "},
    {plan_field::aliases, " alias "},
    {plan_field::cname, " cnames "},
    {plan_field::rack, " cabinet rackname racknumber rackno rackid "},
    {plan_field::u, " ru unit racku rackunit uposition upos position rackposition elevation "},
}};

/// Lower case, with one underscore for each run of blanks and punctuation.
std::string label_key(std::string_view heading) {
  std::string key;
  for (const char letter : to_lower(heading)) {
    if ((letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9') ||
        (letter & 0x80) != 0)
      key += letter;
    else if (!key.empty() && !key.ends_with('_'))
      key += '_';
  }
  for (auto at = key.find("\u00a0"); at != std::string::npos; at = key.find("\u00a0", at))
    key.replace(at, 2, "_");
  if (key.ends_with('_'))
    key.pop_back();
  return key;
}

std::string squeezed(std::string_view text) {
  auto word = label_key(text);
  std::erase(word, '_');
  return word;
}

}  // namespace

csv_column column_of(std::string_view heading) {
  if (heading.starts_with(label_mark))
    return {.label = std::string{heading.substr(label_mark.size())}, .declared = true};
  csv_column column{.label = label_key(heading)};
  const auto whole = squeezed(heading);
  const auto bare =
      squeezed(heading.substr(0, heading.find_first_of("([")));  // As in "U (bottom)".
  const auto names = names_of(plan_field{});
  for (const auto& word : {whole, bare}) {
    const auto* const name = std::ranges::find(names, word, squeezed);
    if (name != names.end())
      return {static_cast<plan_field>(name - names.begin()), word == whole, column.label};
    for (const auto& [field, words] : headings)
      if (!word.empty() && words.contains(' ' + word + ' '))
        return {field, false, column.label};
  }
  return column;
}

std::string heading_of_label(const std::string& key) {
  const auto column = column_of(key);
  return !column.field && column.label == key ? key : std::string{label_mark} + key;
}

}  // namespace muster
