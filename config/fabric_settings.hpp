// [fabric] in muster.toml.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

namespace muster {

struct subnet_settings {
  std::string name = "ib0";
  /// The local adapter and port. Empty and 0 for the first that is active.
  std::string device;
  std::uint8_t port = 0;
  /// A command that is put before muster-sweep, such as sudo or ssh.
  std::vector<std::string> wrapper;

  /// OpenSM's, and one of two ways to make it read that again.
  std::string partitions = "/etc/opensm/partitions.conf";
  std::string pid_file;
  std::vector<std::string> reload;
};

struct fabric_settings {
  bool enabled = true;
  /// Between light sweeps, and at most between heavy ones, which read the counters.
  std::chrono::microseconds interval = std::chrono::seconds{30};
  std::chrono::microseconds heavy_interval = std::chrono::minutes{5};
  std::chrono::microseconds timeout = std::chrono::minutes{2};

  /// Errors and flaps are counted over this time.
  std::chrono::microseconds window = std::chrono::hours{1};
  std::uint32_t flaps = 3;
  /// By the counter's name, where it is not the usual one.
  std::map<std::string, std::uint32_t, std::less<>> limits;

  std::string node_name_map;
  std::vector<std::string> managers;
  std::vector<std::string> roots;
  /// Kinds of findings.
  std::vector<std::string> ignore;
  bool holds = true;

  /// The one subnet, unless `subnets` lists them.
  subnet_settings only;
  std::vector<subnet_settings> subnets;
};

}  // namespace muster
