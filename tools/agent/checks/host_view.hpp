// The node as one run sees it: each source is read once, by the first check that needs it. What
// cannot be read throws `inconclusive`. Any thread may ask.
#pragma once

#include <sys/statvfs.h>

#include "tools/agent/checks/processes.hpp"
#include "tools/agent/checks/xid_log.hpp"

namespace muster::agent {

/// What lasts from run to run.
struct host {
  std::string name;
  std::string root;
  xid_log xids;
  /// A process that is part of this program.
  int twin = 0;
  std::shared_ptr<crew> helpers = std::make_shared<crew>();
};

struct mount {
  std::string source;
  std::string folder;
  std::string type;
  std::string options;

  bool has_option(std::string_view option) const;
  bool is_remote() const;
};

/// Reads /proc/mounts or /etc/fstab. Of several mounts on one folder, the last counts.
std::vector<mount> parse_mounts(std::string_view text);

struct processors {
  /// As LBNL counts them.
  unsigned sockets = 0;
  unsigned cores = 0;
  unsigned threads = 0;
  /// 0 where /proc/cpuinfo has no ids.
  unsigned online_cores = 0;
};

class host_view {
 public:
  host_view(std::shared_ptr<host> seen, check_request asked)
      : node{std::move(seen)}, request{std::move(asked)} {}

  const std::shared_ptr<host> node;
  const check_request request;
  /// For what a few checks share among themselves.
  once_each<result<std::string>> outputs;

  /// Puts /proc, /sys, /dev and /etc under the root.
  std::string path(const std::string& plain) const;
  const result<std::string>& file(const std::string& plain);
  /// Trimmed.
  std::string text(const std::string& plain);
  /// The file's first word.
  double number(const std::string& plain);
  std::vector<std::string> folder(const std::string& plain) const;

  /// A line of /proc/meminfo.
  double memory_kb(std::string_view key);
  double free_memory_kb();
  const processors& cpus();
  const std::vector<mount>& mounts();
  const result<struct statvfs>& space(const std::string& plain);
  const process_table& processes();
  /// The number if it has no name.
  const std::string& user_name(std::uint32_t uid);
  /// Jobs that run and have not ended.
  bool is_busy() const;

 private:
  once_each<result<std::string>> files_;
  once<processors> cpus_;
  once<std::vector<mount>> mounts_;
  once_each<result<struct statvfs>> spaces_;
  once<result<process_table>> processes_;
  once_each<std::string> user_names_;
};

/// Finds one by its folder, however many slashes end that.
const mount* mount_on(const std::vector<mount>& mounts, std::string_view folder);

}  // namespace muster::agent
