// A fabric on the real ibsim, managed by the real OpenSM. All of it lives in one folder:
//
//   net              the fabric as it was generated
//   run              runs a command on the fabric, from its last host
//   ready.json       is there while the fabric is up
//   console, log     ibsim's input and output
//   managers/HOST    while this file is there, an OpenSM runs on HOST at the priority in it
//   HOST.pid         that OpenSM's id; master.pid is the first one's
//   partitions.conf  what all of them read
#pragma once

#include <map>
#include <thread>

#include "messages/fabric/graph.hpp"
#include "runtime/process/child.hpp"

namespace muster::sim {

struct manager_options {
  /// OpenSM's name for one, or empty for its default.
  std::string routing;
  /// They run on the last hosts.
  unsigned count = 2;
};

class running_fabric {
 public:
  /// Returns once the subnet is up. The calling thread must outlive it.
  static result<std::unique_ptr<running_fabric>> start(const std::string& folder,
                                                       fabric::subnet net,
                                                       const manager_options& options);
  ~running_fabric();

 private:
  running_fabric(std::string folder, fabric::subnet net, std::string routing);
  result<> start_simulator();
  /// False if they had to be killed again.
  result<bool> start_managers(unsigned count) const;
  void keep_managers(const std::stop_token& stop);
  void start_manager(const std::string& host, const std::string& priority);
  void free_dead_clients() const;

  std::string folder_;
  fabric::subnet net_;
  std::string routing_;
  std::unique_ptr<child> simulator_;
  int console_ = -1;
  std::map<std::string, std::unique_ptr<child>> managers_;
  std::jthread keeper_;
};

/// As ibsim's console and SIM_HOST name it.
std::string simulator_id(const fabric::device& one);
/// Gives ibsim these commands, and returns what it has printed once it has run them.
result<std::string> tell_simulator(const std::string& folder, const std::string& commands);
/// Starts a manager, or with no priority kills it, and waits until that is done.
result<> set_manager(const std::string& folder, const std::string& host,
                     std::optional<unsigned> priority);

}  // namespace muster::sim
