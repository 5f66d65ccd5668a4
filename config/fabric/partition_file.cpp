#include "config/fabric/partition_file.hpp"

#include "config/fabric/cursor.hpp"

namespace muster::fabric {
namespace {

constexpr std::string_view first_mark = "# BEGIN Muster";
constexpr std::string_view last_mark = "# END Muster";

/// What OpenSM does without a file, and with a file that has no default rule.
constexpr std::string_view open_default = "Default=0x7fff, ipoib : ALL=full ;";
constexpr std::string_view closed_default = "Default=0x7fff, ipoib : ALL=limited, SELF=full ;";

/// `[name][=key][,flags]`.
result<site_rule> rule_from(std::string_view definition, std::uint32_t line) {
  const auto first = trim(definition.substr(0, definition.find(',')));
  const auto equals = first.find('=');
  const bool is_bare_key =
      equals == first.npos && std::isdigit(first.empty() ? 0 : first[0] & 0xff) != 0;
  site_rule rule{is_bare_key ? "" : std::string{trim(first.substr(0, equals))}, 0, line};
  if (cursor at{first.substr(equals + 1)}; equals != first.npos || is_bare_key)
    if (!at.number(rule.key) || !trim(at.rest).empty())
      return fail("'{}' has no key of 16 bits", first);
  rule.key = rule.key == 0 && rule.name == "Default" ? default_key : rule.key & default_key;
  return rule;
}

}  // namespace

result<partition_file> read_partition_file(std::string_view text, const std::string& file) {
  partition_file read;
  fault_list faults{file};
  auto* kept = &read.before;
  std::string pending;
  std::uint32_t start = 0;
  std::uint32_t mark = 0;
  std::uint32_t number = 0;
  auto lines = split(text, '\n');
  lines.resize(lines.size() - (lines.back().empty() ? 1 : 0));
  for (const auto line : lines) {
    ++number;
    if (trim(line).starts_with(first_mark)) {
      kept = nullptr;
      mark = number;
    } else if (kept == nullptr) {
      kept = trim(line).starts_with(last_mark) ? &read.after : nullptr;
      if (trim(line).starts_with("Default="))
        read.default_rule = trim(line);
      else if (line.contains('='))
        read.ours.emplace(trim(line.substr(0, line.find('='))));
    } else {
      kept->append(line) += '\n';
      for (const char letter : line.substr(0, line.find('#'))) {
        start = trim(pending).empty() ? number : start;
        if (letter != ';') {
          pending += letter;
        } else if (const auto rule = rule_from(pending.substr(0, pending.find(':')), start);
                   !trim(pending).empty()) {
          if (rule && pending.contains(':'))
            read.rules.push_back(*rule);
          else
            faults.add(start, rule ? "a rule needs ':' before its members" : rule.error().message);
          pending.clear();
        }
      }
    }
  }
  if (kept == nullptr)
    faults.add(mark, fmt::format("'{}' has no '{}' after it", first_mark, last_mark));
  if (!trim(pending).empty())
    faults.add(start, "the rule does not end with ';'");
  const auto outcome = faults.outcome();
  return outcome ? result<partition_file>{std::move(read)} : pass(outcome);
}

std::string write_partition_file(const partition_file& old, const std::vector<partition>& ours,
                                 const subnet& net) {
  auto text = fmt::format("{}{}: `muster fabric partition` rewrites what is between these marks.\n",
                          old.before, first_mark);
  if (std::ranges::count(old.rules, default_key, &site_rule::key) == 0)
    text += fmt::format("{}\n", !old.default_rule.empty() ? std::string_view{old.default_rule}
                                : old.rules.empty()       ? open_default
                                                          : closed_default);
  for (const auto& one : ours) {
    // A rule for each port: OpenSM merges them, and takes only lines of limited length.
    const auto head = fmt::format("{}={:#06x}{} :", one.name, one.key, one.ipoib ? ", ipoib" : "");
    const auto start = text.size();
    for (const auto& adapter : net.devices)
      if (const auto member = one.members.find(adapter.node); member != one.members.end())
        for (const auto& own : adapter.ports)
          if (own.id != 0)
            text += fmt::format("{} {}={} ;  # {}\n", head, guid_text(own.id),
                                member->second ? "full" : "limited", adapter.host);
    if (text.size() == start)
      text += head + " ;\n";
  }
  return fmt::format("{}{}\n{}", text, last_mark, old.after);
}

}  // namespace muster::fabric
