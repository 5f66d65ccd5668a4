// A switch's actor on a worker. For each reading it asks the hub where the switch is and how to be
// let in, reads it from there, and has the hub store the result.
#pragma once

#include "actors/cabling/rules/switch_machine.hpp"
#include "actors/support/hosting.hpp"

namespace muster::cabling {

inline constexpr std::string_view hosted_kind = "switch";

/// On the worker.
outlet host_switch(const actor_order& order, actor_site site);

/// On the hub.
actor_order order_for(const std::string& xname, std::uint64_t generation,
                      std::chrono::microseconds interval);
std::string pack(poke message);

/// What the hub does for one such actor. The first two are those of `request_performer`.
struct switch_liaison {
  using news_taker = std::function<void(result<switch_news>)>;

  std::function<void(std::function<void(const snmp::target&)>, news_taker)> find;
  std::function<void(std::string ip, std::expected<switch_reading, failure>, news_taker)> store;
  std::function<void(switch_read)> report;
  std::function<void(const std::string& why)> failed;
  std::function<instant()> now;
};
cluster::remote_handlers hearing_of(const std::string& xname, const switch_liaison& hub);

}  // namespace muster::cabling
