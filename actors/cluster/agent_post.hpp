// The agents' port on a worker.
#pragma once

#include "actors/cluster/hub_line.hpp"
#include "actors/cluster/rules/relay.hpp"
#include "runtime/zmq/agent_port.hpp"

namespace muster::cluster {

/// Any thread may call it.
class agent_post {
 public:
  explicit agent_post(hub_line& line)
      : line_{line}, relay_{std::chrono::milliseconds{line.welcomed().heartbeat_ms}} {}

  result<endpoint> listen(const settings& config);
  void take_keys(std::map<std::string, std::string> keys);
  void pass_on(const std::vector<folded_frame>& orders);
  std::size_t connected() const;

 private:
  void report(const std::stop_token& stop);

  hub_line& line_;
  mutable std::mutex mutex_;
  std::condition_variable_any has_news_;
  std::unordered_map<std::string, std::string> keys_;
  relay relay_;
  folder news_;
  std::unique_ptr<agent_port> port_;
  std::jthread reporting_{std::bind_front(&agent_post::report, this)};
};

}  // namespace muster::cluster
