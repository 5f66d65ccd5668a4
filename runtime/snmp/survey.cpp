#include "runtime/snmp/survey.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "runtime/snmp/mapping.hpp"

namespace muster::snmp {
namespace {

constexpr std::size_t max_problems = 20;

/// The value, and what follows it to show that the walk has ended.
constexpr unsigned scalar_repetitions = 2;

bool operator==(const column& left, const column& right) {
  return left.name == right.name;
}

bool is_scalar(const column& which) {
  return which == mib::system_type || which == mib::system_name;
}

/// IOS always lists these for FDDI and Token Ring, and has no context for them.
bool is_reserved_by_cisco(std::uint32_t vlan) {
  return vlan >= 1002 && vlan <= 1005;
}

}  // namespace

survey::survey(survey_limits limits, bool visits_vlan_contexts)
    : limits_{limits}, visits_vlan_contexts_{visits_vlan_contexts} {
  // Names come before MACs, so that whatever MACs a reading gets to are of use.
  walk_next({mib::system_type, mib::system_name, mib::if_name, mib::if_description,
             mib::port_interface, mib::q_bridge_port, mib::bridge_port, mib::if_status,
             mib::if_wanted_status, mib::if_mtu, mib::if_alias, mib::peer_chassis});
  begin_walk();
}

request survey::next() const {
  auto asked = walk_->next();
  asked.vlan = steps_.front().vlan;
  return asked;
}

void survey::take(reply answer) {
  if (answer) {
    silences_ = 0;
    has_answered_ = has_answered_ || answer->status == error_status::none;
  }
  walk_->take(std::move(answer));
  if (!walk_->has_ended())
    return;
  const auto fault = walk_->fault();
  end_walk(fault);
  if (fault && fault->kind == failure_kind::unreachable && ++silences_ >= limits_.silences)
    abandon("the switch has stopped answering");
  if (rows_ >= limits_.rows_in_all)
    abandon("the switch has too many rows");
  if (!has_ended())
    begin_walk();
}

void survey::run_out_of_time() {
  end_walk(failure{failure_kind::unreachable, "the time for the reading is up"});
  abandon("the time for the reading is up");
}

void survey::begin_walk() {
  const auto& wanted = steps_.front().wanted;
  walk_.emplace(parse_id(wanted.id), is_scalar(wanted) ? scalar_repetitions : limits_.repetitions,
                std::min(limits_.rows_in_column, limits_.rows_in_all - rows_));
}

void survey::end_walk(const std::optional<failure>& fault) {
  if (fault && !has_answered_) {
    failure_ = fault;
    steps_.clear();
    return;
  }
  const auto done = steps_.front();
  steps_.pop_front();
  if (!is_scalar(done.wanted))
    limits_.repetitions = walk_->repetitions();
  auto walked = walk_->release();
  rows_ += walked.size();
  (done.vlan ? found_.by_vlan[*done.vlan] : found_.main)
      .put(done.wanted, std::move(walked), !fault);
  if (fault && problems_.size() < max_problems)
    problems_.push_back(fmt::format("{}{}: {}", done.wanted.name,
                                    done.vlan ? fmt::format(" in VLAN {}", *done.vlan) : "",
                                    fault->reason));
  follow_up(done);
}

void survey::follow_up(const step& done) {
  const auto& context = done.vlan ? found_.by_vlan[*done.vlan] : found_.main;
  if (context[done.wanted].empty()) {
    if (done.wanted == mib::q_bridge_port && visits_vlan_contexts_)
      steps_.push_back({mib::cisco_vlan_state});
  } else if (done.wanted == mib::q_bridge_port) {
    if (context.is_from_juniper())
      walk_next({mib::juniper_vlan, mib::juniper_database, mib::juniper_ex_vlan});
    walk_next({mib::q_bridge_status, mib::vlan_database});
  } else if (done.wanted == mib::bridge_port) {
    walk_next({mib::bridge_status}, done.vlan);
    if (done.vlan)
      walk_next({mib::port_interface}, done.vlan);
  } else if (done.wanted == mib::peer_chassis) {
    walk_next({mib::peer_chassis_kind, mib::peer_port_kind, mib::peer_port,
               mib::peer_port_description, mib::peer_name, mib::lldp_port,
               mib::lldp_port_description});
  } else if (done.wanted == mib::cisco_vlan_state) {
    plan_vlan_contexts();
  }
}

void survey::walk_next(std::initializer_list<column> columns, std::optional<std::uint16_t> vlan) {
  auto place = steps_.begin();
  for (const auto& wanted : columns)
    place = std::next(steps_.insert(place, {wanted, vlan}));
}

void survey::plan_vlan_contexts() {
  constexpr std::int64_t operational = 1;
  std::set<std::uint16_t> vlans;
  for (const auto& [index, state] : found_.main[mib::cisco_vlan_state])
    if (!index.empty() && is_vlan(index.back()) && !is_reserved_by_cisco(index.back()) &&
        number_in(state) == operational)
      vlans.insert(static_cast<std::uint16_t>(index.back()));
  for (const auto vlan : vlans)
    steps_.push_back({mib::bridge_port, vlan});
}

void survey::abandon(std::string_view why) {
  if (!steps_.empty())
    problems_.push_back(fmt::format("the other tables were not read: {}", why));
  steps_.clear();
}

std::expected<switch_reading, failure> survey::outcome() const {
  if (failure_)
    return std::unexpected{*failure_};
  switch_reading reading{.system_name = text_in(found_.main.at(mib::system_name, {0})),
                         .ports = ports_in(found_.main),
                         .partial = !problems_.empty(),
                         .problems = problems_};
  const port_names names{found_.main, reading.ports};
  reading.neighbours = neighbours_in(found_.main, names);
  auto forwarding = macs_in(found_, names);
  reading.macs = std::move(forwarding.macs);
  if (forwarding.has_unnamed_ports)
    reading.problems.emplace_back("MACs on ports that have no name were left out");
  if (!reading.partial && reading.macs.empty() && found_.main[mib::port_interface].empty())
    reading.problems.emplace_back("no bridge ports: it is no switch, or its view hides BRIDGE-MIB");
  return reading;
}

}  // namespace muster::snmp
