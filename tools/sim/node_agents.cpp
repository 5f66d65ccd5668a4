#include "tools/sim/node_agents.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>

#include "actors/support/pause.hpp"
#include "config/files.hpp"
#include "messages/address.hpp"
#include "messages/xname.hpp"
#include "runtime/zmq/agent_socket.hpp"
#include "tools/agent/send_dump.hpp"

namespace muster::sim {
namespace {

constexpr std::size_t max_identity_bytes = 64 << 10;

constexpr std::array<command, 6> agent_commands{{
    {"agents", "DIR", "", "Run an agent on each node that has an identity in a folder"},
    {"fail-check", "SET CHECK", "--lasting",
     "Make a check fail until a reboot, or with --lasting beyond"},
    {"hang-check", "SET CHECK", "--lasting", "Make a check hang until its timeout"},
    {"flap-check", "SET CHECK", "--lasting", "Make a check fail every other time"},
    {"heal", "SET", "", "Undo the faults of checks"},
    {"kill-agent", "SET", "", "End agents without a word, until their nodes boot again"},
}};

unsigned count_of(const node& machine, const char* reset) {
  const auto found = machine.power.resets.find(reset);
  return found == machine.power.resets.end() ? 0 : found->second;
}

}  // namespace

std::span<const command> node_agents::commands() {
  return agent_commands;
}

result<> node_agents::enrol(const std::string& folder) {
  std::error_code fault;
  std::vector<agent_identity> identities;
  for (const auto& entry : std::filesystem::directory_iterator{folder, fault}) {
    if (entry.path().extension() != ".json")
      continue;
    const auto text = read_file(entry.path(), max_identity_bytes);
    auto identity = text ? read_identity(*text) : pass(text);
    if (!identity)
      return fail("{}: {}", entry.path().string(), identity.error().message);
    if (!is_loopback(parse_endpoint(identity->hub)->host))
      return fail("{}: the hub is not on loopback", entry.path().string());
    if (type_of(identity->node) != xname_type::node || room_.sites_of(identity->node).empty())
      return fail("{}: the room has no node {}", entry.path().string(), printable(identity->node));
    identities.push_back(std::move(*identity));
  }
  if (identities.empty())
    return fail("there is no identity in {}", printable(folder));
  const auto all = hosts_.size() + std::ranges::count_if(identities, [&](auto& one) {
                     return !hosts_.contains(one.node);
                   });
  // Controllers need some too.
  if (rlimit files{}; ::getrlimit(RLIMIT_NOFILE, &files) == 0 && 2 * all > files.rlim_cur / 10 * 9)
    return fail("{} agents need {} file descriptors, and the limit of {} leaves no room for that",
                all, 2 * all, files.rlim_cur);
  for (const auto& one : identities)
    hosts_.try_emplace(one.node, host{room_.sites_of(one.node).front(), ordinal_of(one.node)})
        .first->second.dumps = one.dumps;
  if (!crowd_)
    crowd_ = agent_crowd::start();
  crowd_->add(std::move(identities));
  follow();
  return {};
}

result<std::vector<std::string>> node_agents::nodes_in(const std::string& set) const {
  const auto places = xnames_in(room_, set);
  if (!places)
    return places;
  std::vector<std::string> nodes;
  for (const auto& place : *places)
    for (auto next = hosts_.lower_bound(place);
         next != hosts_.end() && next->first.starts_with(place); ++next)
      if (is_within(next->first, place))
        nodes.push_back(next->first);
  if (nodes.empty())
    return fail(error_kind::not_found, "no node in {} has an agent; see `muster-sim agents`",
                printable(set));
  return nodes;
}

result<> node_agents::obey(const order& given) {
  using enum check_fault::kind;
  if (given.name == "agents")
    return enrol(given.arguments[0]);
  const auto nodes = nodes_in(given.arguments[0]);
  if (!nodes)
    return pass(nodes);
  if (given.name == "heal")
    crowd_->heal(*nodes);
  else if (given.name == "kill-agent")
    crowd_->stop(*nodes, agent_crowd::ending::silent);
  else
    crowd_->inject(*nodes, {given.name == "fail-check"   ? fails
                            : given.name == "hang-check" ? hangs
                                                         : flaps,
                            given.arguments[1], given.flag});
  return {};
}

void node_agents::begin_kdump(const std::string& xname, host& one) {
  kdumps_.remove_if([](const kdump_thread& old) { return old.has_ended.load(); });
  const auto hub = parse_endpoint(one.dumps.hub);
  if (kdumps_.size() >= dumps_at_once || !hub || !is_loopback(hub->host))
    return;
  const auto open = [text = fmt::format("The core of {} in its boot {}\n", xname, one.boots)] {
    return http::body_source{.read = [rest = text](std::span<char> buffer) mutable {
      const auto size = rest.copy(buffer.data(), buffer.size());
      rest.erase(0, size);
      return size;
    }};
  };
  one.dumping.request_stop();
  auto& started = kdumps_.emplace_back();
  started.thread = std::jthread{[=, access = one.dumps, &started](const std::stop_token& stop) {
    std::ignore = agent::send_dump(
        {xname, access, open, [](auto&) {}, [&](auto time) { return pause(stop, time); }});
    started.has_ended = true;
  }};
  one.dumping = started.thread.get_stop_source();
}

void node_agents::follow() {
  std::vector<std::string> booted;
  std::vector<std::string> shut_down;
  std::vector<std::string> silenced;
  for (auto& [xname, one] : hosts_) {
    const auto& nodes = one.owner->held.nodes;
    const auto* machine = one.ordinal < nodes.size() ? &nodes[one.ordinal] : nullptr;
    const auto id = machine != nullptr && machine->on ? machine->id : 0;
    const auto shutdowns =
        machine == nullptr ? 0 : count_of(*machine, "GracefulShutdown") + count_of(*machine, "Off");
    const bool has_booted = id != 0 && (id != one.id || machine->power.boots != one.boots);
    if (one.id != 0 && (id == 0 || has_booted))
      (shutdowns > one.shutdowns ? shut_down : silenced).push_back(xname);
    else if (id != 0 && !has_booted && count_of(*machine, "Nmi") > one.interrupts)
      begin_kdump(silenced.emplace_back(xname), one);
    if (id == 0 || has_booted)
      one.dumping.request_stop();
    one.id = id;
    one.interrupts = id == 0 ? 0 : count_of(*machine, "Nmi");
    if (!has_booted)
      continue;
    booted.push_back(xname);
    one.boots = machine->power.boots;
    one.shutdowns = shutdowns;
  }
  if (!crowd_)
    return;
  crowd_->stop(std::move(shut_down), agent_crowd::ending::shut_down);
  crowd_->stop(std::move(silenced), agent_crowd::ending::silent);
  crowd_->boot(std::move(booted));
}

}  // namespace muster::sim
