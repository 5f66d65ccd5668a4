#include "actors/boot/rules/host_files.hpp"

#include <algorithm>
#include <unordered_set>

#include "storage/selection.hpp"

namespace muster::boot {
namespace {

/// dnsmasq cuts a line at 1,024 bytes.
constexpr std::size_t max_macs_per_host = 32;
constexpr std::size_t max_label_bytes = 63;
constexpr std::size_t max_named_text = 200;

bool is_dns_name(std::string_view name) {
  return is_host_name(name) && !normalize_ip(name) &&
         std::ranges::all_of(split(name, '.'), [](auto label) {
           return !label.empty() && label.size() <= max_label_bytes;
         });
}

/// dnsmasq tells the fields of a host by their looks, and takes 12h for the length of a lease.
const std::string& dhcp_name_of(const location& place) {
  const auto& name = place.name;
  const bool is_plain =
      is_dns_name(name) && name[0] > '9' && name != "ignore" && name != "infinite";
  return is_plain ? name : place.xname;
}

std::string ip_of(const storage::plan_index& plan, const location& place) {
  if (!place.ip.empty())
    return normalize_ip(place.ip).value_or("");
  if (place.address.empty())
    return storage::is_controller(place) ? plan.computed_ip_of(place.xname).value_or("") : "";
  return normalize_ip(endpoint_of(place.address).value_or(endpoint{}).host).value_or("");
}

std::string hosts_line(const location& place, const std::string& ip) {
  auto line = ip;
  const auto add = [&](const std::string& name) { line += is_dns_name(name) ? " " + name : ""; };
  add(place.name);
  add(place.xname);
  std::ranges::for_each(place.aliases, add);
  return line + "\n";
}

bool lies_in(const std::vector<ipv4_span>& spans, std::uint32_t address) {
  return std::ranges::any_of(spans, [&](const ipv4_span& span) { return span.contains(address); });
}

void doubt(host_files& files, std::string_view why, const std::vector<const location*>& places) {
  if (!places.empty())
    files.doubts.push_back(
        fmt::format("{}: {}", why, storage::fold_labels(places).substr(0, max_named_text)));
}

}  // namespace

host_files host_files_of(const mac_index& macs, const std::vector<ipv4_span>& subnets,
                         const std::vector<ipv4_span>& pools) {
  host_files files;
  std::unordered_set<std::uint32_t> taken;
  std::vector<const location*> sharing;
  std::vector<const location*> outside;
  for (const auto& place : macs.plan().content().locations) {
    const auto ip = ip_of(macs.plan(), place);
    if (!ip.empty())
      files.hosts += hosts_line(place, ip);
    auto own = macs.macs_of(place);
    own.resize(std::min(own.size(), max_macs_per_host));
    const auto address = parse_ipv4(ip);
    const bool is_first = address && taken.insert(*address).second;
    if (own.empty()) {
      // No client has this id. The line keeps the pool from giving the address away.
      if (is_first && lies_in(pools, *address))
        files.dhcp_hosts += fmt::format("id:muster-keeps-{},{}\n", place.xname, ip);
      continue;
    }
    files.dhcp_hosts +=
        fmt::format("{},{}{}\n", join(own, ","), is_first ? ip + "," : "", dhcp_name_of(place));
    if (address && !is_first)
      sharing.push_back(&place);
    if (is_first && !lies_in(subnets, *address))
      outside.push_back(&place);
    if (is_first)
      files.reserved.emplace(ip, std::move(own));
  }
  doubt(files, "these have the address of another location, and do not get it", sharing);
  doubt(files, "the addresses of these lie in no network of the plan, and may not be served",
        outside);
  return files;
}

std::vector<lease> leases_in_the_way(const host_files& files, const lease_table& leases) {
  std::vector<lease> found;
  for (const auto& [ip, terms] : leases)
    if (const auto owners = files.reserved.find(ip);
        owners != files.reserved.end() && std::ranges::count(owners->second, terms.mac) == 0)
      found.push_back({terms.mac, ip});
  std::ranges::sort(found);
  return found;
}

}  // namespace muster::boot
