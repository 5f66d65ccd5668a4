// muster.toml, the hub's settings. Every key has a default, so no file is needed.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "config/cray_settings.hpp"
#include "config/fabric_settings.hpp"
#include "messages/actions.hpp"
#include "messages/address.hpp"
#include "messages/names_of.hpp"
#include "messages/scratch_spec.hpp"

namespace muster {

/// Who runs dnsmasq: nobody, the hub, or the site.
enum class dhcp_mode { off, managed, external };
constexpr auto names_of(dhcp_mode /*tag*/) {
  return name_list("off", "managed", "external");
}

struct dhcp_settings {
  dhcp_mode mode = dhcp_mode::off;
  std::vector<std::string> interfaces;
  /// FIRST-LAST, for machines that have no planned address.
  std::vector<std::string> pools;
  std::chrono::microseconds lease_time = std::chrono::hours{1};

  bool dns = true;
  std::string domain;
  /// The name servers that are asked for all other names.
  std::vector<std::string> forwarders;

  /// Empty for dhcp in the data directory.
  std::string directory;
  /// Empty for the usual one of the mode. If it is set, it is watched in every mode.
  std::string lease_file;
  /// Empty for the folder of the system's iPXE.
  std::string tftp_root;
  /// Further options of the site, in dnsmasq's own form.
  std::string include;

  /// For `managed`. Empty for the system's dnsmasq, and for the hub's own user.
  std::string program;
  std::string user;
  /// Required for `external`.
  std::string pid_file;
};

struct health_settings {
  /// For agents.
  std::optional<endpoint> listen;
  std::chrono::microseconds heartbeat = std::chrono::seconds{5};
  /// Files of either dialect. Empty for the built-in checks.
  std::vector<std::string> checks;
  /// Between periodic rounds, or 0 for none.
  std::chrono::microseconds interval = std::chrono::minutes{5};
  /// A node that the checks have made admindown returns when it passes them.
  bool auto_release = true;
};

struct slurm_settings {
  bool enabled = false;
  /// Empty for PATH, and for Slurm's own choice.
  std::string programs;
  std::string config_file;
  std::chrono::microseconds interval = std::chrono::seconds{30};
};

struct remediation_settings {
  /// A dumpd.conf. Empty for the built-in actions alone.
  std::string actions;
  std::string partition = "p0";
  /// In repair at once.
  node_limit budget{100, 5};
  /// Taken out of service by the checks within the window.
  node_limit breaker{100, 10};
  std::chrono::microseconds breaker_window = std::chrono::minutes{10};
  /// Automatic reboots of one node for one check within the window.
  std::uint64_t attempts = 2;
  std::chrono::microseconds attempt_window = std::chrono::days{1};
  std::chrono::microseconds boot_timeout = std::chrono::minutes{20};
  std::uint64_t dump_quota = std::uint64_t{100} << 30U;
  std::chrono::microseconds dump_retention = std::chrono::days{30};
};

struct cluster_settings {
  /// Of the first hub, as a member. Empty for the host's.
  std::string name;
  std::optional<endpoint> listen;
  /// What others are told for a listener on all addresses. Empty for the host's name.
  std::string address;
  std::vector<std::string> etcd;
  std::string etcd_ca_file;
  std::optional<std::chrono::microseconds> lease;
};

struct store_settings {
  /// How far back all of the history is kept, or 0 for ever.
  std::chrono::microseconds retention{0};
  /// Set aside for a full disk.
  std::uint64_t reserve = std::uint64_t{128} << 20U;
};

/// A listener that is not set takes its usual port on loopback, or a free one if that is in use.
struct settings {
  using duration = std::chrono::microseconds;

  /// From the command line, not from the file.
  std::string data_dir;
  std::string file;

  store_settings store;

  endpoint api_listen{"127.0.0.1", 7470};
  std::string api_certificate;
  std::string api_key;

  std::optional<endpoint> events_listen;
  std::optional<endpoint> replay_listen;

  bool approval = false;
  std::optional<endpoint> ssdp_listen;
  std::vector<std::string> ssdp_interfaces;
  std::vector<std::string> ssdp_search;

  std::string ca_file;
  std::optional<endpoint> redfish_event_listen;
  duration poll_interval = std::chrono::minutes{1};
  duration walk_interval = std::chrono::hours{1};
  duration connect_timeout = std::chrono::seconds{5};
  duration request_timeout = std::chrono::seconds{30};

  /// For controllers whose address comes from a lease or from the discovery image.
  std::uint16_t redfish_port = 443;
  std::uint16_t ipmi_port = 623;

  duration switch_poll_interval = std::chrono::minutes{1};
  duration switch_timeout = std::chrono::seconds{6};
  /// How long a port is down and its controller silent before the hardware counts as removed.
  duration removal_after = std::chrono::minutes{15};
  std::optional<endpoint> trap_listen;
  /// The default is the boot service's host.
  std::optional<endpoint> report_listen;

  std::optional<endpoint> boot_listen;
  /// Names of the plan's networks, or ranges, on which unknown machines get the discovery image.
  std::vector<std::string> discovery_networks;

  /// Each is the router of the network that it lies in.
  std::vector<std::string> gateways;
  dhcp_settings dhcp;

  std::size_t power_chunk = 50;
  duration power_stagger = std::chrono::seconds{1};
  /// How long a node has to shut down before it is forced off.
  duration power_grace = std::chrono::minutes{2};

  fabric_settings fabric;
  health_settings health;
  slurm_settings slurm;
  remediation_settings remediation;
  cluster_settings cluster;
  scratch_policy scratch;
  cray_settings cray;

  /// A power reading is stored if it differs from the stored one by this many watts.
  std::uint32_t layout_dead_band = 10;
  /// The least time between two commits of power readings.
  duration layout_min_interval = std::chrono::seconds{10};

  /// Failures with no longer gap between them may be one incident.
  duration incident_window = std::chrono::minutes{2};
  bool incidents_suspend_reboots = true;

  bool log_json = false;
  /// The events that go into the log.
  std::vector<std::string> log_topics;

  /// Empty for secret.key in the data directory.
  std::string key_file;
};

std::string key_file_of(const settings& config);

/// The error lists every fault as FILE:LINE: CAUSE. Relative paths start at the file's folder.
result<settings> read_settings(std::string_view text, const std::string& file_name);

/// [scratch] in agent.toml.
struct node_scratch_settings {
  /// Where `disk` keeps its data, and the device that belongs there.
  std::string directory;
  std::string device;
  /// What a blank device is formatted as.
  std::string filesystem = "xfs";
  /// If it is set, only a node that has this attribute takes part.
  std::string attribute;
  std::string genders = "/etc/genders";
  /// An interface, a range or an address. Empty for the address from which the hub is reached.
  std::string network;
  /// A folder that is searched before the usual ones.
  std::string programs;
  /// The one that `prepare` checks.
  scratch_backend backend = scratch_backend::glusterfs;
};

/// agent.toml.
struct agent_settings {
  bool allow_exec = false;
  /// Files on the node, which run beside the hub's.
  std::vector<std::string> checks;
  node_scratch_settings scratch;
};

result<agent_settings> read_agent_settings(std::string_view text, const std::string& file_name);

inline constexpr const char* usual_agent_settings = "/etc/muster/agent.toml";

/// An empty path is for `usual_agent_settings`, which need not exist.
result<agent_settings> load_agent_settings(const std::string& path);

}  // namespace muster
