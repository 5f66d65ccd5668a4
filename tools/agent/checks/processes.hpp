// The node's processes as one run sees them. Each fact is read when a check first asks for it.
#pragma once

#include <cstdint>

#include "tools/agent/checks/crew.hpp"
#include "tools/agent/checks/sources.hpp"

namespace muster::agent {

struct process_status {
  std::string name;
  char state = 'Z';
  int parent = 0;
  bool is_alive = false;
  bool is_kernel = false;
  double cpu_seconds = 0;
  /// Since the boot.
  double start_seconds = 0;
  double virtual_kb = 0;
  double resident_kb = 0;
};

class process {
 public:
  process(int id, std::string folder, crew& helpers)
      : pid{id}, folder_{std::move(folder)}, helpers_{helpers} {}

  const int pid;

  /// One that has ended meanwhile is not alive.
  const process_status& status();
  /// With blanks, and "[name]" where there is none, as `ps` has it.
  const std::string& command_line();
  /// Its first word.
  std::string program();
  /// The effective one.
  std::optional<std::uint32_t> uid();
  /// Its variables SLURM_* and MUSTER_*, each ending in NUL.
  const result<std::string>& environment();
  /// From Slurm's path of its cgroup, or empty.
  const std::string& cgroup_job();
  const std::string& folder() const { return folder_; }

  /// These do nothing to another process that has since got the id.
  bool kill() { return signal(9); }
  bool renice(int increment);
  bool ends_within(std::chrono::milliseconds patience);

 private:
  bool signal(int number);
  bool is_still_there();
  result<std::string> read_its_memory(std::string_view name);

  std::string folder_;
  crew& helpers_;
  once<process_status> status_;
  once<std::string> command_line_;
  once<std::optional<std::uint32_t>> uid_;
  once<result<std::string>> environment_;
  once<std::string> cgroup_job_;
};

struct process_table {
  std::vector<std::unique_ptr<process>> users;
  std::vector<std::unique_ptr<process>> kernel;
  /// Those of users first.
  std::vector<process*> all;

  /// Leaves out this process, and the one with the id `twin`.
  static result<process_table> read(const std::string& proc, int twin, crew& helpers);
  process* find(int pid) const;
};

}  // namespace muster::agent
