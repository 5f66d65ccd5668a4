// A switch's actor on a worker. For each reading it asks the hub where the switch is and how to be
// let in, reads it from there, and has the hub store the result.
#pragma once

#include "actors/cabling/rules/switch_machine.hpp"
#include "actors/support/hosting.hpp"

namespace muster::cabling {

inline constexpr std::string_view hosted_kind = "switch";

/// From the hub: a poke, unless it answers.
struct to_hosted_switch {
  bool is_trusted = false;
  std::optional<snmp::target> target;
  /// The reading is over, with or without a target.
  std::optional<reach> stored;

  static void fields(auto& self, auto&& field) {
    field("is_trusted", self.is_trusted);
    field("target", self.target);
    field("stored", self.stored);
  }
};

/// To the hub: a wish for the target, unless it has what came of it.
struct from_hosted_switch {
  std::optional<switch_reading> reading;
  std::optional<failure> fault;

  static void fields(auto& self, auto&& field) {
    field("reading", self.reading);
    field("fault", self.fault);
  }
};

/// On the worker.
outlet host_switch(const actor_order& order, actor_site site);

/// On the hub.
actor_order order_for(const std::string& xname, std::uint64_t generation,
                      std::chrono::microseconds interval);
std::string pack(const to_hosted_switch& message);
result<from_hosted_switch> read_from_hosted_switch(std::string_view bytes);

}  // namespace muster::cabling
