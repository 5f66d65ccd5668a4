// One life of the hub, from a start to a crash. Each part has the product's own rules, and does
// for them what their actors do.
#pragma once

#include "actors/remediation/rules/review.hpp"
#include "actors/support/hosting.hpp"
#include "messages/api.hpp"
#include "messages/controller_calls.hpp"
#include "tests/faults/paper_journal.hpp"
#include "tests/faults/paper_room.hpp"

namespace muster::faults {

inline constexpr std::uint64_t repair_budget = 2;

class hub_part {
 public:
  virtual ~hub_part() = default;
  virtual void tick() = 0;
  virtual void follow(const changes& news) = 0;
  /// In what it still differs from a room at rest. Empty once it does not.
  virtual std::string unrest() { return ""; }
};

struct paper_hub {
  world& time;
  paper_room& room;
  paper_journal& journal;
  const remediation::repair_rules& rules;
  /// A signal has reached a controller, or a batch's command has begun.
  std::function<void(std::uint64_t operation, int node, power_signal)> on_signal;
  std::function<void(std::uint64_t batch)> on_command;

  // Parts set these for each other, as subsystems do in `hub_context`.
  std::function<void(visit_request)> request_visit;
  std::function<void(const controller_hint&)> send_hint;
  std::function<posts()> present_posts;
  std::function<cluster::remote_actor(const actor_order&, const cluster::remote_handlers&)>
      host_actor;
  std::function<void(device_call, device_reply, device_performer locally)> delegate;
  std::vector<task> post_watchers;
  /// By the kind of actor: what answers its calls.
  std::map<std::string, device_performer, std::less<>> devices;

  std::vector<std::unique_ptr<hub_part>> parts;
};

/// What a part needs that outlives the hub: devices that no other part sees, and the notes by which
/// its promises are judged.
class scene {
 public:
  virtual ~scene() = default;
  /// Each second, also while the hub is down.
  virtual void live() {}
  virtual std::unique_ptr<hub_part> start(paper_hub& hub) = 0;
};

remediation::repair_rules usual_rules();
/// The plan, the login and the agents' identities.
void set_up(paper_journal& journal);
/// What an operator does about a blade that has come with another certificate.
result<value> trust(transaction& change, const api_call& call);

std::unique_ptr<hub_part> hardware_part(paper_hub& hub);
std::unique_ptr<hub_part> health_part(paper_hub& hub);
std::unique_ptr<hub_part> power_part(paper_hub& hub);
std::unique_ptr<hub_part> repair_part(paper_hub& hub);
std::unique_ptr<hub_part> incident_part(paper_hub& hub);

/// Each adds to the set-up what it needs.
std::unique_ptr<scene> cabling_scene(world& time, paper_room& room, paper_journal& journal);
std::unique_ptr<scene> discovery_scene(world& time, paper_room& room, paper_journal& journal);
std::unique_ptr<scene> fabric_scene(world& time, paper_room& room, paper_journal& journal);
std::unique_ptr<scene> layouts_scene(world& time, paper_room& room, paper_journal& journal);
std::unique_ptr<scene> boot_scene(world& time, paper_room& room, paper_journal& journal);
std::unique_ptr<scene> workers_scene(world& time, paper_room& room, paper_journal& journal);
std::unique_ptr<scene> standby_scene(world& time, paper_room& room, paper_journal& journal);

}  // namespace muster::faults
