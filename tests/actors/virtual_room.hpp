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
  void restart();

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

 private:
  template <class Decide>
  auto commit(const Decide& what, sequence* first = nullptr);
  void settle();
  void carry_out(const std::string& xname, hardware::controller_machine::effects effects);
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
  void post(hardware::supervisor_input message);

  std::unique_ptr<storage::writer> writer_;
  std::unique_ptr<hardware::supervision> supervisor_;
  std::map<std::string, hardware::node_machine> nodes_;
  std::map<std::string, hardware::controller_machine> controllers_;
  std::deque<std::function<void()>> mail_;
  int passwords_made_ = 0;
};

}  // namespace muster::test
