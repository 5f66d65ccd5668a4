// Reality: blades, their agents, and a scheduler. It knows nothing of the hub but its messages.
#pragma once

#include <set>

#include "messages/agent_link.hpp"
#include "messages/jobs.hpp"
#include "messages/observation.hpp"
#include "messages/power.hpp"
#include "tests/faults/world.hpp"

namespace muster::faults {

inline constexpr int node_count = 8;
inline constexpr std::string_view site_password = "site-secret";

std::string xname_of(int number);
/// Of a node's or a controller's xname, or of a controller's address.
int number_of(std::string_view name);

struct paper_node {
  enum class life { off, booting, running, halted };

  /// What moves with the blade.
  std::string pin;
  std::vector<part> parts;
  std::string mac;
  std::string controller_mac;
  /// It has come as an ordinary server, and stays where it is.
  bool is_server = false;
  /// It boots nothing but the discovery image.
  bool is_new = false;
  bool is_pulled = false;
  instant silent_until;

  life phase = life::running;
  /// Counts changes of the phase, by which a timer knows that it is out of date.
  int changes = 0;
  int boots = 1;
  std::vector<check_result> failures;
  bool is_incurable = false;
  std::set<scratch_id> scratch;
  std::string job;

  /// The agent's connection. Like TCP, it keeps the order, and a loss is its end.
  std::string peer;
  instant next_beat;
  instant last_up;
  instant last_down;
  std::map<std::uint64_t, std::pair<hook_call, instant>> hooks;
};

class paper_room {
 public:
  explicit paper_room(world& within);

  paper_node& node(int number) { return nodes_.at(number - 1); }

  /// Each second: heartbeats, jobs, and mishaps.
  void live();
  /// People put back what they have pulled, and start what is down.
  void mend();
  void cut_links();
  /// A new server takes the place of what is there.
  void replace(int number);
  /// The discovery image has been told that all is done.
  void end_discovery(int number, bool powers_off);

  void send(int number, const std::string& peer, const hub_message& message);
  /// `work` runs if the request arrives, and `reply` in the hub, with whether an answer came.
  void call(int number, task work, std::function<void(bool)> reply);
  observation observe(int number);
  power_reading read_power(int number);
  receipt signal(int number, power_signal sent);
  std::vector<scheduler_job> listing() const;
  bool has_jobs() const;

  /// Empty while the hub is down.
  std::function<void(link_arrival)> to_hub;
  /// Whether the scheduler has been told to drain a node.
  std::function<bool(int)> is_drained;

 private:
  void build(int number);
  void enter(int number, paper_node::life next);
  void boot(int number);
  void beat(int number);
  void say(int number, link_arrival::kind what, const agent_message& message = {});
  void say(int number, const agent_message& message);
  bool loses(int number);
  void hear(int number, const hub_message& message);
  void work_on(int number, const scratch_order& order);
  void run_hook(int number, hook_call call);
  void start_job();
  void end_job(const std::string& id, bool failed);
  void mishap(int number);

  world& world_;
  std::vector<paper_node> nodes_;
  std::map<std::string, scheduler_job> jobs_;
  int last_number_ = 0;
  int last_blade_ = 0;
};

}  // namespace muster::faults
