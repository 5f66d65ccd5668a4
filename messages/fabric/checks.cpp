// The checks of names and numbers, of a tree's cabling, of managers and of key tables.
#include "messages/fabric/checks.hpp"

#include <algorithm>
#include <set>

namespace muster::fabric {
namespace {

constexpr std::size_t names_shown = 4;

void check_guids(const graph& whole, findings& out) {
  std::map<guid, std::vector<std::string>> holders;
  for (const auto& one : whole.links)
    for (const auto& [near, far] : {std::pair{one.a, one.b}, std::pair{one.b, one.a}})
      // A dump's reader reports this by line.
      if (far.at == nullptr && !one.missing && whole.net.file.empty())
        if (const auto* other = whole.link_at(far.device, far.number); other != &one)
          holders[whole[far.device].id] = {
              "behind " + whole.text_of(near),
              "behind " + whole.text_of(other->end_beyond(far.device))};
  std::unordered_map<guid, index> owners;
  for (index place = 0; place < whole.size(); ++place)
    for (const auto& one : whole[place].ports)
      if (one.id != 0 && !whole[place].absent)
        if (const auto [known, is_new] = owners.emplace(one.id, place); known->second != place)
          holders[one.id] = {"on " + whole.names[known->second], "on " + whole.names[place]};
  for (auto& [id, places] : holders) {
    std::ranges::sort(places);
    out.push_back({problem::duplicate_guid, guid_text(id),
                   fmt::format("the GUID {} is both {}", guid_text(id), join(places, " and "))});
  }
}

void check_lids(const graph& whole, findings& out) {
  std::vector<link_end> owners(last_unicast_lid + 1);
  std::map<std::uint16_t, std::set<std::string>> clashes;
  std::map<std::uint16_t, std::vector<std::string>> without;
  const auto take = [&](link_end end, std::uint16_t base, std::uint8_t lmc) {
    if (!is_usable(base)) {
      without[base].push_back(whole.names[end.device]);
      return;
    }
    for (std::size_t lid = base; lid < std::min<std::size_t>(base + (1U << lmc), owners.size());
         ++lid) {
      if (owners[lid].device != nowhere) {
        clashes[lid].insert({whole.text_of(owners[lid]), whole.text_of(end)});
        return;
      }
      owners[lid] = end;
    }
  };
  for (index place = 0; place < whole.size(); ++place) {
    const auto& one = whole[place];
    if (one.is_switch() && !one.absent)
      take({place}, one.lid, one.lmc);
    for (const auto& own : one.ports)
      // A port in Init has a finding of its own.
      if (!one.is_switch() && own.peer != 0 && !own.missing && own.state != port_state::init)
        take({place, own.number}, own.lid, own.lmc);
  }
  for (const auto& [lid, names] : clashes)
    out.push_back({problem::duplicate_lid, fmt::format("lid:{}", lid),
                   fmt::format("LID {} is on {}", lid, some_of({names.begin(), names.end()}))});
  for (const auto& [lid, names] : without)
    out.push_back({problem::no_lid, fmt::format("lid:{}", lid),
                   fmt::format("{} with LID {}, which cannot be routed to: {}",
                               counted(names.size(), "port"), lid, some_of(names))});
}

void check_descriptions(const graph& whole, findings& out) {
  std::map<std::string_view, std::vector<std::string>> holders;
  std::vector<std::string> unnamed;
  std::string_view sample;
  for (const auto& one : whole.net.devices) {
    const auto text = trim(one.alias.empty() ? one.description : one.alias);
    if (one.absent || one.is_aggregation_node())
      continue;
    if (!is_factory_text(text)) {
      holders[text].push_back(guid_text(one.id));
    } else if (one.is_host() && one.host.empty()) {
      unnamed.push_back(guid_text(one.id));
      sample = text;
    }
  }
  for (const auto& [text, ids] : holders)
    if (ids.size() > 1)
      out.push_back(
          {problem::duplicate_description, ids[0],
           fmt::format("{} devices are described as '{}': {}", ids.size(), text, some_of(ids))});
  if (!unnamed.empty())
    out.push_back({problem::unnamed, whole.net.name,
                   fmt::format("{} with no host's name, only a duplicate factory description such "
                               "as '{}': {}",
                               counted(unnamed.size(), "adapter"), sample, some_of(unnamed))});
}

/// The cables from a switch to each switch above it.
using uplinks = std::map<index, std::uint32_t>;

std::vector<std::uint32_t> profile_of(const uplinks& own) {
  std::vector<std::uint32_t> counts{0};
  for (const auto& [parent, cables] : own) {
    counts[0] += cables;
    counts.push_back(cables);
  }
  std::sort(counts.begin() + 1, counts.end());
  return counts;
}

/// A switch above that has far fewer cables downward than the others is an annex, and no spine.
std::map<index, uplinks> uplinks_at(const shape& form, index level) {
  std::map<index, uplinks> all;
  std::vector<std::uint32_t> downlinks(form.switches.size());
  for (index own = 0; own < form.switches.size(); ++own)
    for (const auto& up : form.switches.edges_of(own))
      if (form.levels[own] == level && form.levels[up.to] > level)
        downlinks[up.to] += all[own][up.to] = up.cables;
  const auto most = std::ranges::max(downlinks);
  for (auto& [own, cables] : all)
    std::erase_if(cables, [&](const auto& up) { return 4 * downlinks[up.first] < most; });
  std::erase_if(all, [](const auto& one) { return one.second.empty(); });
  return all;
}

/// A switch that has all the parents of `own`, and as many as is usual. Else `own` itself.
uplinks model_for(const uplinks& own, const std::map<index, uplinks>& all, std::size_t parents) {
  for (const auto& [other, cables] : all)
    if (cables.size() == parents &&
        std::ranges::includes(cables, own, {}, &uplinks::value_type::first,
                              &uplinks::value_type::first))
      return cables;
  return own;
}

std::size_t downlinks_of(const shape& form, index own) {
  auto count = form.switches.vertices[own].hosts.size();
  for (const auto& out : form.switches.edges_of(own))
    count += form.levels[out.to] < form.levels[own] ? out.cables : 0;
  return count;
}

void check_uplinks(const graph& whole, const shape& form, index level, findings& out) {
  const auto all = uplinks_at(form, level);
  // By the total, and then the number to each parent.
  std::map<std::vector<std::uint32_t>, std::size_t> profiles;
  std::size_t all_downlinks = 0;
  for (const auto& [own, cables] : all) {
    ++profiles[profile_of(cables)];
    all_downlinks += downlinks_of(form, own);
  }
  std::vector<std::uint32_t> usual;
  std::size_t most = 0;
  for (const auto& [profile, count] : profiles)
    if (count >= most)
      std::tie(usual, most) = std::pair{profile, count};
  for (const auto& [own, cables] : all) {
    const auto profile = profile_of(cables);
    const bool is_lopsided =
        profile[0] == usual[0] && profile.size() == usual.size() && profile[1] < usual[1];
    if (3 * most < all.size() || (profile[0] >= usual[0] && !is_lopsided))
      continue;
    const auto name = [&](index vertex) {
      return whole.names[form.switches.vertices[vertex].device];
    };
    std::vector<std::string> thin;
    for (const auto& [parent, any] : model_for(cables, all, usual.size() - 1))
      if (const auto count = cables.contains(parent) ? cables.at(parent) : 0; count < usual[1])
        thin.push_back(fmt::format("{} to {}", count == 0 ? "no cable" : counted(count, "cable"),
                                   name(parent)));
    // One that also has far less below it is of another design.
    if ((2 * profile[0] < usual[0] || thin.empty()) &&
        2 * all.size() * downlinks_of(form, own) < all_downlinks)
      continue;
    out.push_back({problem::uneven_uplinks, guid_text(whole[form.switches.vertices[own].device].id),
                   fmt::format("{} has {} where its peers have {}, {} to a switch{}", name(own),
                               counted(profile[0], "uplink"), usual[0], usual[1],
                               thin.empty() ? "" : ": " + some_of(thin))});
  }
}

}  // namespace

std::string some_of(std::vector<std::string> names) {
  std::ranges::sort(names, natural_less);
  const auto more = names.size() - std::min(names.size(), names_shown);
  names.resize(names.size() - more);
  return join(names, ", ") + (more == 0 ? "" : fmt::format(" and {} more", more));
}

void check_identities(const graph& whole, findings& out) {
  check_guids(whole, out);
  check_lids(whole, out);
  check_descriptions(whole, out);
}

void check_tree(const graph& whole, const shape& form, findings& out) {
  std::map<index, std::vector<std::string>> high_hosts;
  for (const auto& one : whole.links) {
    const auto level = form.level_of(one.a.device);
    if (one.missing)
      continue;
    if (one.a.device == one.b.device)
      out.push_back(about_link(whole, one, problem::stray_link, "is a loop"));
    else if (form.kind == topology::fat_tree && level > 0 && level == form.level_of(one.b.device))
      out.push_back(about_link(whole, one, problem::stray_link,
                               fmt::format("joins two switches of level {}", level)));
    else if (level > 1 && whole[one.b.device].is_host())
      high_hosts[one.a.device].push_back(whole.text_of(one.b));
  }
  for (const auto& [spine, names] : high_hosts)
    out.push_back({problem::host_on_spine, guid_text(whole[spine].id),
                   fmt::format("{} is a spine, and carries {}: {}", whole.names[spine],
                               counted(names.size(), "adapter"), some_of(names))});
  for (index level = 1; level < form.height(); ++level)
    check_uplinks(whole, form, level, out);
}

bool is_allowed(const graph& whole, const manager& one, const std::vector<std::string>& allowed) {
  return allowed.empty() || std::ranges::any_of(allowed, [&](const std::string& name) {
           return parse_guid(name) == one.port_id ||
                  std::ranges::count(whole.named(name), whole.find(one.device_id)) > 0;
         });
}

void check_managers(const graph& whole, const expectations& wanted, findings& out) {
  const auto& [origin, managers, last_master, failed_master, failed_over, spots] = whole.net.head;
  if (!managers)
    return;
  const auto name = [&](const manager& one) {
    return fmt::format("{} ({})", whole.name_of(one.device_id), guid_text(one.port_id));
  };
  std::vector<std::string> masters;
  bool has_standby = false;
  for (const auto& one : *managers) {
    const bool is_welcome = is_allowed(whole, one, wanted.managers);
    if (one.state == manager_state::master)
      masters.push_back(name(one));
    has_standby |= is_welcome && one.state == manager_state::standby;
    if (!is_welcome)
      out.push_back(
          {problem::rogue_manager, guid_text(one.port_id),
           fmt::format("{} runs a subnet manager, {} at priority {}, and is not allowed to",
                       name(one), name_of(one.state), one.priority)});
  }
  const auto& subject = whole.net.name;
  if (masters.empty())
    out.push_back({problem::no_master, subject,
                   "no subnet manager is master" +
                       (last_master ? "; the last was " + name(*last_master) : "")});
  else if (masters.size() > 1)
    out.push_back({problem::two_masters, subject,
                   fmt::format("{} managers are master: {}", masters.size(), some_of(masters))});
  else if (!has_standby)
    out.push_back({problem::no_standby, subject, "no standby could take over from " + masters[0]});
  if (failed_master && last_master)
    out.push_back({problem::failover, subject,
                   fmt::format("{} has taken over as master from {}, which does not answer",
                               name(*last_master), name(*failed_master))});
}

void check_partitions(const graph& whole, const std::vector<partition>& wanted, findings& out) {
  for (const auto& one : wanted) {
    std::vector<std::string> faults;
    for (index place = 0; place < whole.size(); ++place) {
      const auto member = one.members.find(whole[place].node);
      const std::string_view should = member == one.members.end() ? "no"
                                      : member->second            ? "a full"
                                                                  : "a limited";
      for (const auto& own : whole[place].ports) {
        if (!own.keys || own.state != port_state::active)
          continue;
        const std::string_view is = std::ranges::count(*own.keys, one.key | full_member_bit) > 0
                                        ? "a full"
                                    : std::ranges::count(*own.keys, one.key) > 0 ? "a limited"
                                                                                 : "no";
        if (is != should)
          faults.push_back(fmt::format("{} is {} member and should be {}",
                                       whole.text_of(link_end{place, own.number}), is,
                                       should == "no" ? "none" : fmt::format("{} one", should)));
      }
    }
    if (!faults.empty())
      out.push_back({problem::partition, one.name,
                     fmt::format("the key tables differ from the partition {} ({:#06x}): {}",
                                 one.name, one.key, some_of(faults))});
  }
}

findings check_subnet(const graph& whole, const expectations& wanted) {
  const shape form{whole};
  const auto& net = whole.net;
  findings out;
  for (const auto& [what, line, text] : net.faults)
    if (what != dump_fault::kind::rates)
      out.push_back({what == dump_fault::kind::duplicate_guid ? problem::duplicate_guid
                                                              : problem::contradiction,
                     fmt::format("line:{}", line), fmt::format("{}:{}: {}", net.file, line, text)});
  std::vector<std::string> spots;
  spots.reserve(net.head.dead_spots.size());
  for (const auto& spot : net.head.dead_spots)
    spots.push_back(whole.text_of(spot));
  if (!spots.empty())
    out.push_back({problem::partial, net.name, "the scan is partial: " + some_of(spots)});
  check_links(whole, wanted, out);
  check_identities(whole, out);
  check_tree(whole, form, out);
  check_managers(whole, wanted, out);
  check_routes(whole, form, out);
  check_partitions(whole, wanted.partitions, out);
  for (auto& one : out)
    one.subnet = net.name;
  sort_findings(out);
  return out;
}

}  // namespace muster::fabric
