#include "config/settings.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "config/settings_file.hpp"
#include "config/toml_keys.hpp"
#include "messages/fabric/counters.hpp"
#include "messages/fabric/records.hpp"
#include "messages/ipv4.hpp"
#include "messages/scratch/recipe.hpp"
#include "messages/text.hpp"
#include "messages/time.hpp"

namespace muster {
namespace {

using namespace toml_keys;

result<settings::duration> interval(const std::string& text) {
  const auto length = parse_duration(text);
  if (length && *length < std::chrono::milliseconds{10})
    return fail("must be 10ms or more");
  return length;
}

result<settings::duration> interval_or_off(const std::string& text) {
  if (text == "0" || equal_ignoring_case(text, "off") ||
      parse_duration(text) == settings::duration{})
    return settings::duration{};
  return interval(text);
}

/// Controllers are told this address, so it has to be one.
result<endpoint> own_address(const std::string& text) {
  const auto where = parse_endpoint(text);
  if (where && (where->host == "0.0.0.0" || where->host == "::"))
    return fail("must be the address at which controllers reach the hub, not a wildcard");
  return where;
}

result<> ip_address(const std::string& text) {
  if (normalize_ip(text) != text)
    return fail("'{}' is not an IP address in its usual form", printable(text));
  return {};
}

result<> network_or_range(const std::string& text) {
  if (!text.contains('/'))
    return text.empty() ? fail("a network's name cannot be empty") : result<>{};
  const auto range = ip_range::parse(text);
  return range ? result<>{} : pass(range);
}

result<> interface_name(const std::string& text) {
  constexpr std::size_t longest = 15;
  if (!is_host_name(text) || text.size() > longest)
    return fail("'{}' is not the name of an interface", printable(text));
  return {};
}

result<std::string> plain_name(const std::string& text) {
  if (!is_host_name(text))
    return fail("'{}' must be made of letters, digits, '-', '_' and '.'", printable(text));
  return text;
}

result<dhcp_mode> mode_of_dhcp(const std::string& text) {
  if (const auto mode = parse_enum<dhcp_mode>(text))
    return *mode;
  return fail("must be off, managed or external");
}

result<std::string> host(const std::string& text) {
  return normalize_ip(text) ? text : plain_name(text);
}

/// It takes the final slash off.
result<> etcd_url(std::string& text) {
  if (text.ends_with('/'))
    text.pop_back();
  if ((!text.starts_with("http://") && !text.starts_with("https://")) || !origin_of(text))
    return fail("'{}' is not a URL such as http://192.0.2.1:2379", printable(text));
  return {};
}

result<settings::duration> hub_lease(const std::string& text) {
  const auto length = parse_duration(text);
  if (length && (*length < std::chrono::seconds{2} || *length > std::chrono::minutes{10}))
    return fail("must be from 2s to 10m");
  return length;
}

result<bool> is_json_format(const std::string& text) {
  if (!equal_ignoring_case(text, "json") && !equal_ignoring_case(text, "text"))
    return fail("must be text or json");
  return equal_ignoring_case(text, "json");
}

result<settings::duration> lease_time(const std::string& text) {
  const auto length = parse_duration(text);
  if (length && (*length < std::chrono::minutes{2} || *length > std::chrono::days{365}))
    return fail("must be from 2 minutes to 365 days");
  return length;
}

result<scratch_backend> backend_name(const std::string& text) {
  if (const auto backend = parse_enum<scratch_backend>(text))
    return *backend;
  return fail("must be glusterfs, beegfs7 or beegfs8");
}

result<std::string> plain_path(std::string text) {
  while (text.ends_with('/'))
    text.pop_back();
  if (!scratch::is_plain_path(text))
    return fail("must be an absolute path below /, of letters, digits, '-', '_' and '.'");
  return text;
}

result<std::string> any_text(const std::string& text) {
  return text;
}

/// BeeGFS shifts its ports up from 8000.
reader first_port(std::uint16_t& target) {
  return [&target](const toml::node& given) -> result<> {
    if (!number(target, 60'000)(given) || target < 8000)
      return fail("must be a whole number from 8000 to 60000");
    return {};
  };
}

result<std::string> disk_format(const std::string& text) {
  auto name = to_lower(text);
  return name == "xfs" || name == "ext4" ? result<std::string>{std::move(name)}
                                         : fail("must be xfs or ext4");
}

result<std::string> scratch_network(const std::string& text) {
  if (!ip_range::parse(text) && !interface_name(text))
    return fail("must be an interface, a range or an address");
  return text;
}

result<> kind_of_finding(const std::string& text) {
  const auto names = names_of(fabric::problem{});
  if (parse_enum<fabric::problem>(text))
    return {};
  return fail("'{}' is none of {}", printable(text), join({names.begin(), names.end()}, ", "));
}

key_table subnet_readers(subnet_settings& into, const auto& path) {
  const auto any = [](const std::string&) { return result<>{}; };
  return {{"name", from_text(into.name, plain_name)},
          {"device", from_text(into.device, plain_name)},
          {"port", number(into.port, 254)},
          {"wrapper", list(into.wrapper, any)},
          {"partitions", from_text(into.partitions, path)},
          {"pid_file", from_text(into.pid_file, path)},
          {"reload", list(into.reload, any)}};
}

reader subnets(std::vector<subnet_settings>& target, const auto& path) {
  return tables("fabric.subnets", [&target, path](const toml::node& item, std::size_t line) {
    subnet_settings one{.name = fmt::format("ib{}", target.size())};
    if (auto read = read_table(item, subnet_readers(one, path)); !read)
      return read;
    for (const auto& other : target)
      if (other.name == one.name || std::tie(other.device, other.port, other.wrapper) ==
                                        std::tie(one.device, one.port, one.wrapper))
        return result<>{
            fail("the one in line {} has the name or the port of {}", line, other.name)};
    target.push_back(std::move(one));
    return result<>{};
  });
}

key_table fabric_readers(fabric_settings& into, const auto& path) {
  const auto any = [](const std::string&) { return result<>{}; };
  key_table limits;
  for (const auto& kind : fabric::counter_kinds)
    if (kind.limit > 0)
      limits.emplace(kind.name, [&into, kind](const toml::node& given) {
        return number(into.limits[std::string{kind.name}], 1'000'000)(given);
      });
  key_table all{
      {"fabric.enabled", boolean(into.enabled)},
      {"fabric.interval", from_text(into.interval, interval)},
      {"fabric.heavy_interval", from_text(into.heavy_interval, interval)},
      {"fabric.timeout", from_text(into.timeout, interval)},
      {"fabric.window", from_text(into.window, interval)},
      {"fabric.flaps", number(into.flaps, 255)},
      {"fabric.limits", [limits](const toml::node& given) { return read_table(given, limits); }},
      {"fabric.node_name_map", from_text(into.node_name_map, path)},
      {"fabric.managers", list(into.managers, any)},
      {"fabric.roots", list(into.roots, any)},
      {"fabric.ignore", list(into.ignore, kind_of_finding)},
      {"fabric.holds", boolean(into.holds)},
      {"fabric.subnets", subnets(into.subnets, path)}};
  for (auto& [key, read] : subnet_readers(into.only, path))
    all.emplace("fabric." + key, std::move(read));
  return all;
}

key_table cray_readers(cray_settings& into, const auto& path) {
  const auto word = [](const std::string& text) {
    return text.empty() ? fail("cannot hold an empty text") : result<>{};
  };
  const auto key_source = [path](const std::string& text) -> result<std::string> {
    if (!text.contains("://"))
      return path(text);
    const auto peer = endpoint_of(text.substr(0, text.find('/', text.find("://") + 3)));
    if (peer &&
        (text.starts_with("https://") || (text.starts_with("http://") && is_loopback(peer->host))))
      return text;
    return fail("must be a file, an https URL, or an http URL on loopback");
  };
  return {{"cray.enabled", boolean(into.enabled)},
          {"cray.anonymous_reads", boolean(into.anonymous_reads)},
          {"cray.jwks", from_text(into.jwks, key_source)},
          {"cray.jwks_ca_file", from_text(into.jwks_ca_file, path)},
          {"cray.issuer", from_text(into.issuer, any_text)},
          {"cray.audience", from_text(into.audience, any_text)},
          {"cray.role_claims", list(into.role_claims, word)},
          {"cray.viewers", list(into.viewers, word)},
          {"cray.operators", list(into.operators, word)},
          {"cray.admins", list(into.admins, word)},
          {"cray.roles", list(into.roles, plain_name)},
          {"cray.subroles", list(into.subroles, plain_name)}};
}

key_table readers(settings& into, const std::filesystem::path& folder) {
  const auto path = [folder](const std::string& text) {
    return result<std::string>{text.empty() ? "" : (folder / text).string()};
  };
  const auto any = [](const std::string&) { return result<>{}; };
  auto all = fabric_readers(into.fabric, path);
  all.merge(cray_readers(into.cray, path));
  all.insert({
      {"api.listen", from_text(into.api_listen, parse_endpoint)},
      {"api.certificate", from_text(into.api_certificate, path)},
      {"api.key", from_text(into.api_key, path)},
      {"events.listen", from_text(into.events_listen, parse_endpoint)},
      {"events.replay_listen", from_text(into.replay_listen, parse_endpoint)},
      {"cluster.name", from_text(into.cluster.name, plain_name)},
      {"cluster.listen", from_text(into.cluster.listen, parse_endpoint)},
      {"cluster.address", from_text(into.cluster.address, host)},
      {"cluster.etcd", list(into.cluster.etcd, etcd_url)},
      {"cluster.etcd_ca_file", from_text(into.cluster.etcd_ca_file, path)},
      {"cluster.lease", from_text(into.cluster.lease, hub_lease)},
      {"discovery.approval", boolean(into.approval)},
      {"discovery.listen", from_text(into.ssdp_listen, parse_endpoint)},
      {"discovery.interfaces", list(into.ssdp_interfaces, any)},
      {"discovery.search", list(into.ssdp_search, parse_endpoint)},
      {"redfish.ca_file", from_text(into.ca_file, path)},
      {"redfish.event_listen", from_text(into.redfish_event_listen, own_address)},
      {"redfish.poll_interval", from_text(into.poll_interval, interval)},
      {"redfish.walk_interval", from_text(into.walk_interval, interval)},
      {"redfish.connect_timeout", from_text(into.connect_timeout, interval)},
      {"redfish.request_timeout", from_text(into.request_timeout, interval)},
      {"redfish.port", number(into.redfish_port, 65535)},
      {"ipmi.port", number(into.ipmi_port, 65535)},
      {"switches.poll_interval", from_text(into.switch_poll_interval, interval)},
      {"switches.timeout", from_text(into.switch_timeout, interval)},
      {"switches.trap_listen", from_text(into.trap_listen, parse_endpoint)},
      {"discovery.removal_after", from_text(into.removal_after, interval)},
      {"discovery.report_listen", from_text(into.report_listen, parse_endpoint)},
      {"boot.listen", from_text(into.boot_listen, parse_endpoint)},
      {"boot.discovery_networks", list(into.discovery_networks, network_or_range)},
      {"dhcp.mode", from_text(into.dhcp.mode, mode_of_dhcp)},
      {"dhcp.interfaces", list(into.dhcp.interfaces, interface_name)},
      {"dhcp.pools", list(into.dhcp.pools, parse_pool)},
      {"dhcp.gateways", list(into.gateways, ip_address)},
      {"dhcp.lease_time", from_text(into.dhcp.lease_time, lease_time)},
      {"dhcp.dns", boolean(into.dhcp.dns)},
      {"dhcp.domain", from_text(into.dhcp.domain, plain_name)},
      {"dhcp.forwarders", list(into.dhcp.forwarders, ip_address)},
      {"dhcp.directory", from_text(into.dhcp.directory, path)},
      {"dhcp.lease_file", from_text(into.dhcp.lease_file, path)},
      {"dhcp.tftp_root", from_text(into.dhcp.tftp_root, path)},
      {"dhcp.include", from_text(into.dhcp.include, path)},
      {"dhcp.program", from_text(into.dhcp.program, path)},
      {"dhcp.user", from_text(into.dhcp.user, plain_name)},
      {"dhcp.pid_file", from_text(into.dhcp.pid_file, path)},
      {"layouts.dead_band", number(into.layout_dead_band, 1'000'000)},
      {"layouts.min_interval", from_text(into.layout_min_interval, interval)},
      {"power.chunk", number(into.power_chunk, 1'000'000)},
      {"power.stagger", from_text(into.power_stagger, parse_duration)},
      {"power.grace", from_text(into.power_grace, parse_duration)},
      {"agents.listen", from_text(into.health.listen, parse_endpoint)},
      {"agents.heartbeat", from_text(into.health.heartbeat, interval)},
      {"health.checks", paths(into.health.checks, folder)},
      {"health.interval", from_text(into.health.interval, interval_or_off)},
      {"health.auto_release", boolean(into.health.auto_release)},
      {"slurm.enabled", boolean(into.slurm.enabled)},
      {"slurm.programs", from_text(into.slurm.programs, path)},
      {"slurm.conf", from_text(into.slurm.config_file, path)},
      {"slurm.interval", from_text(into.slurm.interval, interval)},
      {"remediation.actions", from_text(into.remediation.actions, path)},
      {"remediation.partition", from_text(into.remediation.partition, plain_name)},
      {"remediation.budget", limit(into.remediation.budget)},
      {"remediation.breaker", limit(into.remediation.breaker)},
      {"remediation.breaker_window", from_text(into.remediation.breaker_window, interval)},
      {"remediation.attempts", number(into.remediation.attempts, 100)},
      {"remediation.attempt_window", from_text(into.remediation.attempt_window, interval)},
      {"remediation.boot_timeout", from_text(into.remediation.boot_timeout, interval)},
      {"remediation.dump_quota", size(into.remediation.dump_quota)},
      {"remediation.dump_retention", from_text(into.remediation.dump_retention, interval)},
      {"scratch.backend", from_text(into.scratch.backend, backend_name)},
      {"scratch.other_backends", list(into.scratch.other_backends, backend_name)},
      {"scratch.default", from_text(into.scratch.defaults, parse_scratch_spec)},
      {"scratch.nodes", from_text(into.scratch.nodes, any_text)},
      {"scratch.forbid", list(into.scratch.forbidden, check_forbiddable)},
      {"scratch.max_ram", size(into.scratch.max_ram)},
      {"scratch.max_nodes", number(into.scratch.max_nodes, 1'000'000)},
      {"scratch.max_storage", number(into.scratch.max_storage, 1'000'000)},
      {"scratch.max_meta", number(into.scratch.max_metadata, 1'000'000)},
      {"scratch.mounts", from_text(into.scratch.mounts, plain_path)},
      {"scratch.first_port", first_port(into.scratch.first_port)},
      {"scratch.trust_one_hook", boolean(into.scratch.trust_one_hook)},
      {"scratch.start_timeout", from_text(into.scratch.start_timeout, interval)},
      {"scratch.stop_timeout", from_text(into.scratch.stop_timeout, interval)},
      {"scratch.stage_timeout", from_text(into.scratch.stage_timeout, interval)},
      {"scratch.keep", from_text(into.scratch.keep, interval)},
      {"incidents.window", from_text(into.incident_window, interval)},
      {"incidents.suspend_reboots", boolean(into.incidents_suspend_reboots)},
      {"log.format", from_text(into.log_json, is_json_format)},
      {"log.events", list(into.log_topics, any)},
      {"store.retention", from_text(into.store.retention, interval_or_off)},
      {"store.reserve", size(into.store.reserve)},
      {"secrets.key_file", from_text(into.key_file, path)},
  });
  return all;
}

}  // namespace

std::string key_file_of(const settings& config) {
  return config.key_file.empty() ? config.data_dir + "/secret.key" : config.key_file;
}

result<settings> read_settings(std::string_view text, const std::string& file_name) {
  settings read;
  const auto done =
      read_keys(text, file_name, readers(read, std::filesystem::path{file_name}.parent_path()));
  if (const auto usual = apply_policy({}, read.scratch); done && !usual)
    return fail("{}: scratch.default: {}", file_name, usual.error().message);
  return done ? result<settings>{std::move(read)} : pass(done);
}

result<agent_settings> read_agent_settings(std::string_view text, const std::string& file_name) {
  agent_settings read;
  const auto done =
      read_keys(text, file_name,
                {{"allow_exec", boolean(read.allow_exec)},
                 {"checks", paths(read.checks, std::filesystem::path{file_name}.parent_path())},
                 {"scratch.directory", from_text(read.scratch.directory, plain_path)},
                 {"scratch.device", from_text(read.scratch.device, any_text)},
                 {"scratch.filesystem", from_text(read.scratch.filesystem, disk_format)},
                 {"scratch.attribute", from_text(read.scratch.attribute, plain_name)},
                 {"scratch.genders", from_text(read.scratch.genders, plain_path)},
                 {"scratch.network", from_text(read.scratch.network, scratch_network)},
                 {"scratch.programs", from_text(read.scratch.programs, plain_path)},
                 {"scratch.backend", from_text(read.scratch.backend, backend_name)}});
  const auto& device = read.scratch.device;
  if (done && !device.empty() && (!device.starts_with('/') || read.scratch.directory.empty()))
    return fail("{}: scratch.device: must be an absolute path, and needs scratch.directory",
                file_name);
  return done ? result<agent_settings>{std::move(read)} : pass(done);
}

result<agent_settings> load_agent_settings(const std::string& path) {
  if (std::error_code ignored;
      path.empty() && !std::filesystem::exists(usual_agent_settings, ignored))
    return agent_settings{};
  const auto file = path.empty() ? usual_agent_settings : path;
  const auto text = settings_text(file);
  return text ? read_agent_settings(*text, file) : pass(text);
}

}  // namespace muster
