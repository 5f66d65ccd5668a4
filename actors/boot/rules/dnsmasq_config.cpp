#include "actors/boot/rules/dnsmasq_config.hpp"

#include <algorithm>

#include "actors/boot/rules/scripts.hpp"
#include "messages/plan_rules.hpp"

namespace muster::boot {
namespace {

struct lines {
  template <class... Args>
  void add(fmt::format_string<Args...> line, Args&&... args) {
    text += fmt::format(line, std::forward<Args>(args)...) + "\n";
  }

  std::string text;
};

std::string mask_of(const ipv4_span& subnet) {
  return ipv4_text(~(subnet.last - subnet.first));
}

/// Made from the range, so that one subnet's lines stay the same when others come and go.
std::string tag_of(const ipv4_span& span) {
  return fmt::format("muster-{:08x}-{:08x}", span.first, span.last);
}

const ipv4_span* subnet_around(const std::vector<ipv4_span>& subnets, const ipv4_span& inner) {
  const auto found = std::ranges::find_if(subnets, [&](const ipv4_span& subnet) {
    return subnet.contains(inner.first) && subnet.contains(inner.last);
  });
  return found == subnets.end() ? nullptr : &*found;
}

/// What concerns the whole process, and so is the site's business if dnsmasq is.
void add_process(lines& out, const dnsmasq_setup& setup) {
  const auto& dhcp = setup.dhcp;
  out.add("user={}\ngroup={}\npid-file={}", dhcp.user, setup.group, dhcp.pid_file);
  for (const auto& name : dhcp.interfaces)
    out.add("interface={}", name);
  if (std::ranges::count(dhcp.interfaces, "lo") == 0)
    out.add("except-interface=lo");
  out.add("bind-dynamic\ndhcp-leasefile={}\ndhcp-lease-max={}", dhcp.lease_file,
          max_plan_locations);
  // A ping stalls dnsmasq for each new lease, and a client must not name itself into DNS.
  out.add("dhcp-authoritative\nno-ping\ndhcp-ignore-names\nno-hosts\nno-resolv\ndomain-needed");
  if (!dhcp.dns)
    out.add("port=0");
  for (const auto& server : dhcp.forwarders)
    out.add("server={}", server);
}

void add_names(lines& out, const dnsmasq_setup& setup) {
  // Firmware, iPXE and the kernel of one machine each give another client id.
  out.add("dhcp-hostsfile={}\ndhcp-ignore-clid", setup.dhcp_hosts_file());
  if (setup.dhcp.dns)
    out.add("addn-hosts={}", setup.hosts_file());
  if (!setup.dhcp.domain.empty())
    out.add("domain={0}\nlocal=/{0}/\nexpand-hosts", setup.dhcp.domain);
}

void add_ranges(lines& out, const dnsmasq_setup& setup, const std::vector<ipv4_span>& subnets) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(setup.dhcp.lease_time).count();
  for (const auto& subnet : subnets) {
    out.add("dhcp-range=set:{},{},static,{},{}", tag_of(subnet), ipv4_text(subnet.first),
            mask_of(subnet), seconds);
    const auto router = std::ranges::find_if(setup.gateways, [&](const std::string& ip) {
      return subnet.contains(parse_ipv4(ip).value_or(0));
    });
    // Without the option, dnsmasq would name the hub as the router.
    out.add("dhcp-option=tag:{},option:router{}", tag_of(subnet),
            router == setup.gateways.end() ? "" : "," + *router);
  }
  for (const auto& pool : pools_of(setup.dhcp)) {
    const auto* subnet = subnet_around(subnets, pool);
    out.add("dhcp-range=set:{},{},{},{}{}", tag_of(subnet != nullptr ? *subnet : pool),
            ipv4_text(pool.first), ipv4_text(pool.last),
            subnet != nullptr ? mask_of(*subnet) + "," : "", seconds);
    if (subnet == nullptr)
      out.add("dhcp-option=tag:{},option:router", tag_of(pool));
  }
}

void add_boot(lines& out, const dnsmasq_setup& setup) {
  // iPXE fills in both names. The next server is dnsmasq's address on the client's network.
  const auto where = is_wildcard(setup.boot.host)
                         ? fmt::format("${{next-server}}:{}", setup.boot.port)
                         : to_string(setup.boot);
  out.add("dhcp-no-override\ndhcp-userclass=set:muster-ipxe,iPXE");
  out.add("dhcp-boot=tag:muster-ipxe,http://{}{}?mac=${{netX/mac}}", where, script_path);
  // Tells iPXE not to wait for ProxyDHCP.
  out.add("dhcp-option=tag:muster-ipxe,encap:175,176,1b");
  if (setup.dhcp.tftp_root.empty())
    return;
  out.add("enable-tftp\ntftp-root={}", setup.dhcp.tftp_root);
  // Firmware for x86-64 calls itself either 7 or 9.
  for (const auto& [kind, architecture] : {std::pair{"bios", 0}, {"uefi", 7}, {"uefi", 9}})
    out.add("dhcp-match=set:muster-{},option:client-arch,{}", kind, architecture);
  out.add("dhcp-boot=tag:!muster-ipxe,tag:muster-bios,{}", bios_loader);
  out.add("dhcp-boot=tag:!muster-ipxe,tag:muster-uefi,{}", uefi_loader);
}

}  // namespace

result<> check_setup(const dnsmasq_setup& setup) {
  const auto& dhcp = setup.dhcp;
  if (dhcp.mode == dhcp_mode::managed && dhcp.interfaces.empty())
    return fail("[dhcp] needs interfaces, so that dnsmasq answers only where it should");
  if (dhcp.mode == dhcp_mode::external && dhcp.pid_file.empty())
    return fail("[dhcp] needs the pid_file of the site's dnsmasq, to have it read its files again");
  for (const auto& path :
       {dhcp.directory, dhcp.lease_file, dhcp.tftp_root, dhcp.include, dhcp.pid_file})
    if (printable(path) != path || path.find_first_of("\"#,\\") != std::string::npos ||
        path.contains("  ") || path.ends_with(' '))
      return fail("[dhcp] cannot use the path '{}', which dnsmasq would misread", printable(path));
  if (!is_host_name(setup.boot.host) && !normalize_ip(setup.boot.host))
    return fail("[dhcp] cannot send machines to the host '{}' of [boot] listen",
                printable(setup.boot.host));
  return {};
}

std::vector<ipv4_span> subnets_of(const plan& whole) {
  std::vector<ipv4_span> subnets;
  const auto add = [&](const std::string& cidr) {
    if (const auto span = parse_subnet(cidr);
        span && span->first != 0 && span->last - span->first > 1)
      subnets.push_back(*span);
  };
  for (const auto& net : whole.networks)
    std::ranges::for_each(net.ranges, add);
  for (const auto& place : whole.locations)
    if (!place.controller_base.empty())
      add(place.controller_base);
  std::ranges::sort(subnets, {}, [](const ipv4_span& span) {
    return std::pair{span.last - span.first, span.first};
  });
  subnets.erase(std::ranges::unique(subnets).begin(), subnets.end());
  return subnets;
}

std::vector<ipv4_span> pools_of(const dhcp_settings& dhcp) {
  std::vector<ipv4_span> pools;
  for (const auto& text : dhcp.pools)
    if (const auto pool = parse_pool(text))
      pools.push_back(*pool);
  return pools;
}

std::string config_text(const dnsmasq_setup& setup, const std::vector<ipv4_span>& subnets) {
  lines out;
  out.add("# Written by musterd, which overwrites any change.");
  if (setup.dhcp.mode == dhcp_mode::managed)
    add_process(out, setup);
  add_names(out, setup);
  add_ranges(out, setup, subnets);
  add_boot(out, setup);
  if (!setup.dhcp.include.empty())
    out.add("conf-file={}", setup.dhcp.include);
  return out.text;
}

std::vector<std::string> doubts_about(const dnsmasq_setup& setup,
                                      const std::vector<ipv4_span>& subnets) {
  std::vector<std::string> doubts;
  if (is_loopback(setup.boot.host))
    doubts.emplace_back("no machine can reach the boot service on loopback; set [boot] listen");
  if (subnets.empty() && setup.dhcp.pools.empty())
    doubts.emplace_back(
        "nobody gets an address: the plan has no IPv4 network, and there is no pool");
  for (const auto& gateway : setup.gateways)
    if (const auto ip = parse_ipv4(gateway); ip && subnet_around(subnets, {*ip, *ip}) == nullptr)
      doubts.push_back(fmt::format("the gateway {} lies in no network of the plan", gateway));
  return doubts;
}

}  // namespace muster::boot
