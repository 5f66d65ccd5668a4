// A machine room: which hardware is where, and what hands can do to it. No I/O and no protocol.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "messages/names_of.hpp"
#include "messages/plan.hpp"
#include "tools/sim/hardware.hpp"
#include "tools/sim/wiring.hpp"

namespace muster::sim {

/// Where a controller lists its reset types. A Cray card also has fewer, and no boot override.
enum class reset_style { listed, linked, unlisted, cray };
constexpr auto names_of(reset_style /*tag*/) {
  return name_list("listed", "linked", "unlisted", "cray");
}

/// A controller's location. What is here stays when the card is moved.
struct site {
  std::string xname;
  /// In 127.0.0.0/8. An ordinary server's is what its card is set to, and may be none.
  std::string address;
  bool is_server = false;
  /// What DHCP gives to a server's card here.
  std::string leased_address;
  /// A server's controller refuses every change that its host asks for.
  bool refuses_setup = false;
  std::size_t planned_nodes = 0;
  card held;
  /// False until a staggered start reaches it.
  bool started = true;
  bool silent = false;
  /// False while the controller's cable is out.
  bool plugged = true;
  std::chrono::milliseconds delay{0};
  reset_style style = reset_style::listed;

  bool is_up() const { return held.id != 0 && started && !silent && plugged; }
};

struct delayed_reset {
  site* controller = nullptr;
  hardware_id machine = 0;
  unsigned number = 0;
  std::chrono::milliseconds delay{0};
};

/// What a change makes controllers say.
struct news {
  /// These have just started, and announce themselves.
  std::vector<const site*> arrived;
  /// These say that they leave.
  std::vector<const site*> leaving;
  /// These send an event to their subscribers.
  std::vector<site*> changed;
  std::vector<delayed_reset> delayed;
  /// The request that made the change is never answered.
  bool loses_reply = false;
};

class room {
 public:
  /// `with_servers`, a node's controller that is cabled to a simulated switch is in an ordinary
  /// server.
  static result<room> build(const plan& design, const node_shape& shape, bool with_servers = false);

  const node_shape& shape() const { return shape_; }
  /// In the order of the plan.
  const std::vector<site*>& sites() const { return in_order_; }
  const std::vector<switch_box>& switches() const { return switches_; }
  std::vector<switch_box>& switches() { return switches_; }
  /// Has the servers' controllers answer at the addresses that their cards are set to.
  void settle_addresses();
  site* at_address(const std::string& address) const;
  /// The controllers in a place such as a slot or a cabinet, or the one that a node belongs to.
  std::vector<site*> sites_of(std::string_view xname) const;
  /// Takes an xname, or a name from the plan.
  result<std::string> locate(std::string_view name) const;
  /// Empty while the hardware has the version that it came with.
  std::string_view firmware_of(hardware_id id) const;

  // A location is the xname of a blade slot, a controller, a node or a part.
  result<news> pull(const std::string& location);
  result<news> insert(const std::string& location, bool new_hardware);
  result<news> swap(const std::string& location);
  result<news> move(const std::string& from, const std::string& to);
  result<news> set_firmware(const std::string& location, const std::string& version);
  /// The nodes in a place of any size.
  news power(std::string_view xname, bool on) const;

 private:
  using thing = std::variant<card, node, loose_part>;
  /// One place for one thing.
  struct bay {
    std::string xname;
    site* owner = nullptr;
    std::variant<card*, node*, loose_part*> content;
    hardware_id id() const;
  };

  result<> add_sites(const plan& design);
  result<> assign_addresses(const plan& design);
  void add_servers();
  /// Several only for a blade slot with several controllers.
  result<std::vector<bay>> bays_at(const std::string& location) const;
  result<bay> bay_in_node(const std::string& location, site& owner) const;
  void fill_with_new(const bay& place);
  void report(const bay& place, news& into) const;

  node_shape shape_;
  std::map<std::string, std::unique_ptr<site>, std::less<>> sites_;
  std::vector<site*> in_order_;
  std::vector<site*> servers_;
  std::vector<switch_box> switches_;
  std::unordered_map<std::string, site*> by_address_;
  std::unordered_map<std::string, std::string> xnames_;
  /// What was last pulled from each location.
  std::map<std::string, thing> shelf_;
  std::map<std::string, unsigned> replacements_;
  std::unordered_map<hardware_id, std::string> firmware_;
};

}  // namespace muster::sim
