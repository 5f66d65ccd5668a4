// The cabling's own state machines beside those of the hardware, on the virtual room's clock, with
// switches and machines that are plain values.
#pragma once

#include "actors/cabling/rules/supervision.hpp"
#include "tests/actors/virtual_room.hpp"

namespace muster::test {

/// An ordinary server that runs the discovery image while it is on.
struct server {
  /// TAG is two hex digits, in which the MACs of its host and its controller end.
  explicit server(const std::string& tag);

  std::string mac;
  std::string controller_mac;
  device controller;
  machine_report report;
  bool is_on = true;
  bool has_ticket = true;
  bool has_redfish = true;
  /// It is told a password, and sets none.
  bool is_stuck = false;

  bool is_asking = false;
  std::vector<controller_setup> setups;
  std::string console;
};

class virtual_rack : public virtual_room, private cabling::supervisor_effects {
 public:
  /// cn1 to cn4 on ports 1/1/[1-4] of leaf1. The first three have the planned addresses 192.0.2.1N.
  static const std::string usual_plan;

  virtual_rack();

  void replan(const std::string& toml);
  /// Sets a port's link, and its MACs. No trap is sent.
  void wire(const std::string& xname, int port, const std::vector<std::string>& macs,
            link_state link = link_state::up);
  /// Racks a server with its controller on a port of leaf1, or on none for 0, and powers it on.
  server& plug(const std::string& tag, int port);
  /// Takes it out, and leaves the port as it is.
  void pull(const std::string& tag);
  void lease_to(const std::string& mac, const std::string& ip);
  void send(cabling::supervisor_input message);
  void accept(const std::string& mac);
  /// Lets all clocks run.
  void run(std::chrono::seconds time);
  /// As after kill -9.
  void crash();

  /// "STEP: REASON", or nothing if `muster discovery` does not list it.
  std::string arrival(const std::string& mac) const;
  /// "KIND NAME: DETAIL" for each finding of `plan verify`, but for the locations that are just
  /// empty.
  std::string findings() const;

  static constexpr const char* leaf1 = "x1c0w1";
  static constexpr const char* leaf2 = "x1c0w2";
  std::map<std::string, std::expected<switch_reading, failure>> switches;
  std::map<std::string, int> readings;
  std::map<std::string, server> servers;
  std::vector<lease> leases;
  bool is_locked = false;

 private:
  void deliver();
  void step(server& one);
  void obey(server& one, const verdict& told);
  void drive(const std::string& xname, cabling::switch_input input);

  void load_switches() override;
  void start_switch(const std::string& xname) override;
  void stop_switch(const std::string& xname) override { machines_.erase(xname); }
  void to_switch(const std::string& xname, cabling::poke message) override {
    drive(xname, message);
  }
  void advance(cabling::claim_id id, cabling::claim asked, cabling::findings found) override;
  void visit(std::optional<cabling::claim_id> id, visit_request wanted) override;
  void probe(cabling::claim_id id, std::string origin) override;
  void drop(std::string mac, std::string why) override;
  void post(cabling::supervisor_input message);

  cabling::claim_policy policy_;
  std::unique_ptr<cabling::supervision> rules_;
  std::map<std::string, cabling::switch_machine> machines_;
  std::deque<std::function<void()>> letters_;
  int passwords_ = 0;
};

}  // namespace muster::test
