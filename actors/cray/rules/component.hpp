// A component is a location as HSM shows it. Every node of the plan is one. Any other location is
// one once it has been posted, or, if it is a controller, has answered.
#pragma once

#include "actors/cray/rules/call.hpp"
#include "messages/hardware.hpp"
#include "messages/health.hpp"
#include "messages/xname.hpp"

namespace muster::cray {

/// Muster's own, in the same order, and then those that only HSM has.
enum class hsm_state { empty, populated, off, on, standby, halt, ready, unknown };
constexpr auto names_of(hsm_state /*tag*/) {
  return name_list("Empty", "Populated", "Off", "On", "Standby", "Halt", "Ready", "Unknown");
}

enum class hsm_flag { ok, warning, alert, locked, unknown };
constexpr auto names_of(hsm_flag /*tag*/) {
  return name_list("OK", "Warning", "Alert", "Locked", "Unknown");
}

inline constexpr auto known_subroles = name_list("Master", "Worker", "Storage");
inline constexpr auto known_classes = name_list("River", "Mountain", "Hill");
inline constexpr auto known_archs = name_list("X86", "ARM", "Other", "UNKNOWN");
inline constexpr auto known_net_types = name_list("Sling", "Infiniband", "Ethernet", "OEM", "None");

/// Under an xname: what HSM knows of a component and neither the plan nor the node's record holds.
struct component_record {
  static constexpr std::string_view table = "component";

  /// A node's count only where its own record cannot say so.
  std::optional<hsm_state> stated;
  std::optional<hsm_flag> flagged;
  /// A controller's status when its state was stated. The statement lapses when that changes.
  std::optional<reach> basis;
  bool disabled = false;
  bool refuses_reservations = false;
  /// For a controller that stays in the plan.
  bool deleted = false;
  std::string software_status;
  std::string subtype;
  std::string net_type;
  std::string arch;

  bool operator==(const component_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("state", self.stated);
    field("flag", self.flagged);
    field("basis", self.basis);
    field("disabled", self.disabled);
    field("refuses_reservations", self.refuses_reservations);
    field("deleted", self.deleted);
    field("software_status", self.software_status);
    field("subtype", self.subtype);
    field("net_type", self.net_type);
    field("arch", self.arch);
  }
};

struct condition {
  hsm_state state = hsm_state::empty;
  hsm_flag flag = hsm_flag::ok;

  bool operator==(const condition&) const = default;
};

/// What the store has on one location, but for its entry in the plan.
struct component {
  xname_type type = xname_type::node;
  /// From a node's record.
  std::optional<condition> observed;
  /// From its agent, which counts where no controller has shown the node.
  state presence = state::empty;
  reach status = reach::unseen;
  bool has_answered = false;
  bool locked = false;
  std::optional<component_record> own;

  bool is_listed() const;
  /// More than the plan speaks of it.
  bool is_known() const;
  condition now() const;
  const component_record& details() const;

  /// `source` is a snapshot or a transaction.
  void read(auto& source, std::string_view table, std::string_view xname) {
    if (table == node_record::table) {
      const auto node = source.template get<node_record>(xname);
      observed = node ? std::optional{condition{hsm_state(node->power), hsm_flag(node->health)}}
                      : std::nullopt;
      const auto agent = node ? std::nullopt : source.template get<agent_record>(xname);
      presence = agent ? agent->presence : state::empty;
    } else if (table == controller_record::table) {
      const auto seen = source.template get<controller_record>(xname).value_or(controller_record{});
      status = seen.status;
      has_answered =
          status == reach::reachable || status == reach::absent ||
          (status != reach::unseen && (!seen.pin.empty() || seen.login != login_source::none));
    } else if (table == lock_record::table) {
      locked = source.template get<lock_record>(xname).value_or(lock_record{}).locked;
    } else {
      own = source.template get<component_record>(xname);
    }
  }
};

/// Without `locked`. The xname is valid.
component read_component(auto& source, std::string_view xname) {
  component found{.type = type_of(xname).value_or(xname_type::system)};
  if (found.type == xname_type::node)
    found.read(source, node_record::table, xname);
  else if (is_controller(found.type))
    found.read(source, controller_record::table, xname);
  found.read(source, component_record::table, xname);
  return found;
}

/// Nothing unless it is in the plan and listed.
std::optional<component> find_component(transaction& change, std::string_view xname);

enum class projection { all, state, flag, role, nid };
void append_component(std::string& out, const location& place, const component& one,
                      projection shown = projection::all);

/// Whether a state may follow another without force.
bool may_follow(hsm_state from, const condition& to);

/// Stores what differs from `was`, with its events. `was` is what the transaction holds now.
void store_component(transaction& change, const std::string& xname, const component& was,
                     const condition& wanted, component_record details);

result<hsm_state> state_named(std::string_view text);
result<hsm_flag> flag_named(std::string_view text);
/// Gives the word as `known` spells it. Empty stays empty.
result<std::string> word_among(std::span<const std::string_view> known, std::string_view text,
                               std::string_view what);

/// The roles and subroles that a request may name: HSM's, the site's and those in the plan.
class role_words {
 public:
  role_words(const cray_settings& config, const plan& whole) : config_{config}, plan_{whole} {}

  texts roles() const;
  texts subroles() const;
  result<std::string> role(std::string_view text);
  result<std::string> subrole(std::string_view text);

 private:
  const cray_settings& config_;
  const plan& plan_;
  texts roles_;
  texts subroles_;
};

}  // namespace muster::cray
