// Collects a plan's records and faults, and ties the records together.
#include "config/plan_draft.hpp"

#include <algorithm>
#include <unordered_set>

#include "config/plan_fields.hpp"
#include "config/sls_entries.hpp"
#include "config/switch_finder.hpp"
#include "messages/address.hpp"
#include "messages/plan_rules.hpp"

namespace muster {
namespace {

void tidy_lists(location& place) {
  std::ranges::sort(place.groups);
  place.groups.erase(std::unique(place.groups.begin(), place.groups.end()), place.groups.end());
  if (place.aliases.empty())
    return;
  std::unordered_set<std::string> seen{to_lower(place.name)};
  std::erase_if(place.aliases,
                [&](const auto& alias) { return !seen.insert(to_lower(alias)).second; });
}

/// Removes the secrets that are more than a reference, and appends their keys to `dropped`.
value without_secrets(const value& content, std::vector<std::string>& dropped) {
  if (content.is_array()) {
    value::array items;
    for (const auto& item : content.items())
      items.push_back(without_secrets(item, dropped));
    return items;
  }
  if (!content.is_object())
    return content;
  value::object members;
  for (const auto& [key, member] : content.members()) {
    const bool harmless =
        member.is_text() && (member.text().empty() || member.text().starts_with("vault://"));
    if (!harmless && names_a_secret(key))
      dropped.push_back(key);
    else
      members.push_back({key, without_secrets(member, dropped)});
  }
  return members;
}

std::string secret_notice(std::string_view key) {
  return fmt::format("'{}' is left out, since a plan holds no secrets; use 'muster credentials'",
                     printable(key));
}

}  // namespace

plan_draft::plan_draft(std::string_view file_name, const plan& current)
    : file_name_{printable(file_name)}, current_{current} {}

std::size_t plan_draft::room() const {
  // Faults count too, or a short file could repeat one large range without end.
  const auto used = std::max({content_.locations.size(), cables_.size(), faults_.size()});
  return max_plan_locations - std::min(used, max_plan_locations);
}

bool plan_draft::afford(std::size_t line, std::size_t bytes) {
  if (bytes > bytes_left_) {
    refuse(line, fmt::format("with its ranges written out, the plan has more than {} bytes",
                             max_plan_bytes));
    return false;
  }
  bytes_left_ -= bytes;
  return true;
}

void plan_draft::refuse(std::size_t line, std::string cause) {
  faults_.push_back({line, std::move(cause)});
}

void plan_draft::notice(std::size_t line, std::string text, std::string_view topic) {
  const auto [entry, fresh] =
      topics_.try_emplace(topic.empty() ? text : std::string{topic}, notices_.size());
  if (fresh)
    notices_.push_back({line, std::move(text)});
  else if (!topic.empty())
    ++notices_[entry->second].repeats;
}

void plan_draft::drop_secrets(value& extra, std::size_t line) {
  std::vector<std::string> dropped;
  extra = normalize_properties(without_secrets(extra, dropped));
  for (const auto& key : dropped)
    notice(line, secret_notice(key));
}

void plan_draft::add(location place, std::size_t line) {
  const auto [first, fresh] = lines_[location::table].try_emplace(place.xname, line);
  if (!fresh)
    return refuse(line,
                  fmt::format("duplicate location {}{}", place.xname, on_line(first->second)));
  if (!place.role.empty() && roles_.insert(place.role).second &&
      std::ranges::count(known_roles, place.role) == 0)
    notice(line, fmt::format("the role '{}' is kept as the site's own{}", printable(place.role),
                             suggestion(place.role, known_roles)));
  tidy_lists(place);
  drop_secrets(place.extra, line);
  std::erase_if(place.labels, [&](const auto& label) {
    const bool secret = names_a_secret(label.first);
    if (secret)
      notice(line, secret_notice(label.first));
    return secret;
  });
  positions_.emplace(place.xname, content_.locations.size());
  content_.locations.push_back(std::move(place));
}

void plan_draft::add(cable link, std::size_t line) {
  drop_secrets(link.extra, line);
  cables_.emplace_back(std::move(link), line);
}

void plan_draft::add(network net, std::size_t line) {
  drop_secrets(net.extra, line);
  for (auto& range : net.ranges)
    if (const auto parsed = ip_range::parse(range))
      range = parsed->to_string();
  lines_[network::table][net.name] = line;
  content_.networks.push_back(std::move(net));
}

void plan_draft::mention(location place, std::size_t line) {
  mentions_.emplace_back(std::move(place), line);
}

void plan_draft::apply_mentions() {
  for (auto& [given, line] : std::exchange(mentions_, {})) {
    const auto found = positions_.find(given.xname);
    if (found == positions_.end()) {
      add(std::move(given), line);
      continue;
    }
    auto& place = content_.locations[found->second];
    if (!given.address.empty() && !place.address.empty() && given.address != place.address)
      refuse(line, fmt::format("{} has two addresses: {} and {}{}", place.xname, given.address,
                               place.address, on_line(lines_[location::table][place.xname])));
    for (const auto member : {&location::name, &location::hardware_class, &location::address})
      if ((place.*member).empty())
        place.*member = given.*member;
  }
}

void plan_draft::place_cables() {
  if (cables_.empty())
    return;
  switch_finder switches{content_, current_};
  for (const auto& [link, line] : cables_)
    switches.reserve(link.switch_xname);
  // In a fixed order, so that the order of the rows decides no xname.
  std::ranges::stable_sort(cables_, natural_less, [](const auto& each) -> std::string_view {
    return each.first.switch_xname;
  });
  std::unordered_map<std::string, std::pair<std::string, std::size_t>> ports;
  for (auto& [link, line] : cables_) {
    auto found = switches.find(link.switch_xname, link.device);
    if (!check(line, found))
      continue;
    const auto written = std::exchange(link.switch_xname, found->xname);
    if (!positions_.contains(found->xname)) {
      if (!found->name.empty() && find_location(current_, found->xname) == nullptr)
        notice(line, fmt::format("the switch {} becomes {}", printable(found->name), found->xname),
               "new switch");
      add(std::move(*found), line);
    }
    const auto [port, fresh] = ports.try_emplace(to_lower(key_of(link)), link.device, line);
    const auto& [device, first_line] = port->second;
    if (fresh) {
      lines_[cable::table].emplace(key_of(link), line);
      content_.cables.push_back(std::move(link));
    } else if (device != link.device) {
      refuse(std::max(line, first_line),
             fmt::format("two devices on port {} of {}: {} and {}{}", printable(link.port),
                         printable(written), device, link.device,
                         on_line(std::min(line, first_line))));
    }
  }
}

void plan_draft::check_rules() {
  for (const auto& found : validate(content_)) {
    auto& lines = lines_[found.table];
    const auto one = std::max<std::size_t>(lines[found.key], 1);
    const auto other = found.other_key.empty() ? one : lines[found.other_key];
    refuse(std::max(one, other), found.cause + (one == other ? "" : on_line(std::min(one, other))));
  }
}

std::string plan_draft::on_line(std::size_t line) const {
  return file_name_.empty() ? "" : fmt::format(" (see line {})", line);
}

std::vector<std::string> plan_draft::to_lines(std::vector<remark> remarks) const {
  std::ranges::stable_sort(remarks, {}, &remark::line);
  std::vector<std::string> lines;
  for (const auto& [line, text, repeats] : remarks) {
    const auto start = file_name_.empty() ? "" : fmt::format("{}:{}: ", file_name_, line);
    if (lines.size() == max_listed_faults) {
      lines.push_back(
          fmt::format("{}and {} more from here on", start, remarks.size() - lines.size()));
      break;
    }
    lines.push_back(start + text +
                    (repeats > 0 ? fmt::format(" (and {} more like it)", repeats) : ""));
  }
  return lines;
}

result<plan_file> plan_draft::finish() {
  apply_mentions();
  place_cables();
  complete(content_);
  check_rules();
  if (faults_.empty() && content_ == plan{})
    refuse(1, "the file holds no location and no network");
  if (!faults_.empty())
    return fail("{}", join(to_lines(std::move(faults_)), "\n"));
  return plan_file{std::move(content_), to_lines(std::move(notices_))};
}

}  // namespace muster
