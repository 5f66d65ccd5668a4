// `muster exec`: one command on many nodes, with equal outcomes kept once.
//
// Invariant: a node is sent a command at most once.
#pragma once

#include <set>

#include "actors/health/rules/attendance.hpp"

namespace muster::health {

struct exec_group {
  exec_report report;
  std::vector<std::string> nodes;
};

struct exec_request {
  std::vector<std::string> nodes;
  std::vector<std::string> arguments;
  std::chrono::milliseconds timeout{};
  std::function<void(std::vector<exec_group>)> done;
};

class commands {
 public:
  /// For an agent that is about to connect, and for an answer to follow the command's timeout.
  static constexpr std::chrono::seconds margin{5};
  /// Of all the different outputs of one command. Those that come later are dropped.
  static constexpr std::size_t max_kept_bytes = 64 << 20;

  commands(surroundings& world, const hub_clock& clock, const attendance& agents)
      : world_{world}, clock_{clock}, agents_{agents} {}

  void begin(exec_request request);
  void on_link(const std::string& node);
  void on_report(const std::string& node, exec_report report);
  void tick();

 private:
  struct run {
    exec_request request;
    instant connect_by;
    std::set<std::string> unsent;
    /// With the time by which each must have answered.
    std::map<std::string, instant> sent;
    std::map<std::tuple<std::string, std::optional<std::int32_t>, std::string>,
             std::vector<std::string>>
        groups;
    std::size_t kept_bytes = 0;
  };

  void send(std::uint64_t number, run& one, const std::string& node);
  static void note(run& one, const std::string& node, exec_report report);
  void finish_if_complete(std::uint64_t number);

  surroundings& world_;
  const hub_clock& clock_;
  const attendance& agents_;
  std::map<std::uint64_t, run> runs_;
  std::uint64_t last_number_ = 0;
};

}  // namespace muster::health
