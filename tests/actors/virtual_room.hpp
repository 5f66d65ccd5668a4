// The hub's own state machines and store on a virtual clock, with devices that are plain values.
#pragma once

#include <deque>
#include <map>

#include "actors/hardware/rules/controller_machine.hpp"
#include "actors/hardware/rules/node_machine.hpp"
#include "messages/api.hpp"
#include "tests/support/scratch_dir.hpp"

namespace muster::test {

struct device {
  std::string pin;
  std::string password = "site-secret";
  observation truth;
  bool silent = false;
  bool signed_by_ca = false;
  /// It takes a new password, and its reply is lost.
  bool loses_rotation_reply = false;
  /// Every password that it was ever sent.
  std::vector<std::string> offered;
  int walks = 0;
  int polls = 0;

  std::vector<part>& parts(std::size_t node = 0) {
    return truth.nodes.at(node).contents.found.parts;
  }
  part take(const std::string& slot, std::size_t node = 0);
};

part dimm(int index, const std::string& serial);
/// Its nodes share the serial TAG, and have the DIMMs TAG-N0, TAG-N1 and TAG-N2 for each node N.
device blade(const std::string& tag, std::uint32_t nodes = 1);

class virtual_room : private hardware::supervisor_effects {
 public:
  using decision = std::function<result<value>(storage::transaction&, const api_call&)>;

  /// Imports n1 to n3 at x1c0s[1-3]b0n0 with the addresses bmc1 to bmc3, which have blades A to C.
  virtual_room();

  void import(const std::string& toml);
  void set_credentials(const std::string& kind, const std::string& password);
  /// Commits an operator's decision, and lets the actors react.
  result<value> decide(const decision& what, const text_map& parameters);
  visit_results send(hardware::errand::kind what, const std::string& set);
  visit_results rescan(const std::string& set) { return send(hardware::errand::kind::rescan, set); }
  void tell(hardware::supervisor_input message);
  void pass(std::chrono::seconds time);
  /// As after kill -9.
  void restart(bool ticks = true);
  /// Gives all cabinets to the worker of this generation, or with 0 to the hub.
  void move_actors(std::uint64_t next);
  /// The same, once the actors have taken so many more steps.
  void move_actors_after(int steps, std::uint64_t next);

  device& at(const std::string& address) { return devices["https://" + address]; }
  value query(std::string_view path, const text_map& parameters = {}) const;
  value node(const std::string& name) const {
    return query("/nodes", {{"set", name}}).items().at(0);
  }
  std::string status(const std::string& name) const {
    return node(name)["controller_status"].text();
  }
  /// The locations that have the serial, joined by blanks.
  std::string where(const std::string& serial, const std::string& time = "") const;
  /// "TYPE SUBJECT" for each event, joined by "; ".
  std::string history(const std::string& name) const;
  std::string mark() const { return fmt::format("seq:{}", store->latest().seq()); }

  scratch_dir dir;
  std::unique_ptr<storage::store> store;
  std::map<std::string, device> devices;
  hardware::trust_policy policy;
  bool needs_approval = false;
  instant now;
  /// With MUSTER_HOSTED set, any scenario begins on a worker.
  std::uint64_t generation = std::getenv("MUSTER_HOSTED") == nullptr ? 0 : 1;

 private:
  template <class Decide>
  auto commit(const Decide& what, sequence* first = nullptr);
  void settle();
  void carry_out(const std::string& xname, std::uint64_t life,
                 hardware::controller_machine::effects effects);
  void to_life(const std::string& xname, std::uint64_t life, hardware::controller_input message);
  void host(const hardware::saved_controller& saved);
  hardware::controller_input answer(const std::string& xname,
                                    const hardware::controller_request& request);
  std::expected<observation, failure> read(const redfish::target& to);

  void load_roster(std::shared_ptr<const storage::plan_index> known,
                   std::vector<std::string> restarting) override;
  void start_node(hardware::saved_node saved, sequence as_of) override;
  void start_controller(hardware::saved_controller saved) override;
  void stop_actor(const std::string& xname) override;
  bool to_node(const std::string& xname, hardware::node_input message) override;
  bool to_controller(const std::string& xname, hardware::controller_input message) override;
  std::size_t actor_count() const override { return nodes_.size() + controllers_.size(); }
  posts present_posts() override;
  void post(hardware::supervisor_input message);

  /// It has one of the two.
  struct controller_actor {
    std::uint64_t life = 0;
    std::optional<hardware::controller_machine> machine;
    outlet hosted;
  };

  std::unique_ptr<storage::writer> writer_;
  std::unique_ptr<hardware::supervision> supervisor_;
  std::map<std::string, hardware::node_machine> nodes_;
  std::map<std::string, controller_actor> controllers_;
  std::deque<std::function<void()>> mail_;
  int passwords_made_ = 0;
  int steps_to_move_ = 0;
  std::uint64_t next_generation_ = 0;
};

}  // namespace muster::test
