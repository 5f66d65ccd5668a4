#include "tools/sim/servers.hpp"

#include <algorithm>

#include "actors/support/pause.hpp"
#include "runtime/http/fetch.hpp"
#include "runtime/process/system.hpp"
#include "tools/agent/first_boot.hpp"
#include "tools/sim/in_band.hpp"

namespace muster::sim {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_console_lines = 100;

/// The line that boots a kernel, or else the first that says something.
std::string gist_of(std::string_view script) {
  for (const auto* command : {"kernel ", "echo "})
    for (const auto line : split(script, '\n'))
      if (line.starts_with(command))
        return std::string{line.substr(0, line.find(" ||"))};
  return "the boot script boots nothing";
}

}  // namespace

const node* servers::host::machine() const {
  const auto& nodes = owner->held.nodes;
  return owner->started && ordinal < nodes.size() && nodes[ordinal].id != 0 && nodes[ordinal].on
             ? &nodes[ordinal]
             : nullptr;
}

servers::servers(room& place, server_options options, std::string user, in_room run_in_room)
    : room_{place},
      options_{std::move(options)},
      user_{std::move(user)},
      in_room_{std::move(run_in_room)} {
  for (auto* each : room_.sites()) {
    for (std::size_t ordinal = 0; each->is_server && ordinal < each->planned_nodes; ++ordinal) {
      const auto number = hosts_.size() + 1;
      hosts_.push_back({each, ordinal, fmt::format("127.78.{}.{}", number / 256, number % 256)});
    }
  }
}

void servers::follow() {
  room_.settle_addresses();
  write_leases();
  threads_.remove_if([](const boot_thread& one) { return one.has_ended.load(); });
  for (auto& one : hosts_) {
    const auto* machine = one.machine();
    if (machine != nullptr && machine->id == one.id && machine->power.boots == one.boot)
      continue;
    one.running.request_stop();
    one.id = 0;
    if (machine == nullptr || threads_.size() >= boots_at_once)
      continue;
    one.id = machine->id;
    one.boot = machine->power.boots;
    one.running = {};
    one.console.clear();
    auto& started = threads_.emplace_back();
    started.thread = std::jthread{[this, &one, &started, mac = boot_mac_of(*machine, room_.shape()),
                                   id = one.id, stop = one.running.get_token()] {
      boot(one, mac, id, stop);
      started.has_ended = true;
    }};
  }
}

void servers::boot(host& one, const std::string& mac, hardware_id id, const std::stop_token& stop) {
  const auto say = [&](const std::string& line) {
    in_room_([&] {
      if (!stop.stop_requested() && one.console.size() < max_console_lines)
        one.console.push_back(line);
      return news{};
    });
  };
  // It asks again when it is turned away. New hardware has the old one's address, and so gets no
  // ticket until its lease is known.
  std::string gist;
  const auto can_boot = [&] {
    return gist.starts_with("kernel ") &&
           (!gist.contains(" muster.mac=") || gist.contains(" muster.ticket="));
  };
  for (auto patience = 0s; !can_boot() && pause(stop, patience);
       patience = std::min(patience + 1s, 10s)) {
    const auto script = http::fetch(
        {.url = options_.boot_url + "/boot/script?mac=" + mac, .source = one.ip, .timeout = 10s});
    if (const auto before =
            std::exchange(gist, script ? gist_of(script->body) : script.error().message);
        before != gist)
      say(gist);
  }
  const auto parameters = agent::read_parameters(gist);
  if (!parameters || !is_loopback(parse_endpoint(parameters->hub)->host))
    return;
  const auto in_band = [&](agent::ipmi_command command, const agent::bytes& data) {
    result<agent::bytes> reply = fail(error_kind::unavailable, "the node has lost its power");
    in_room_([&] {
      if (stop.stop_requested() || one.machine() == nullptr || one.machine()->id != id)
        return news{};
      reply = answer_in_band(*one.owner, one.ordinal, user_, command, data);
      room_.settle_addresses();
      return one.machine() == nullptr ? news{.changed = {one.owner}} : news{};
    });
    return reply;
  };
  const inventory found{.parts = {{.slot = "system", .serial = serial_of(id)}},
                        .interfaces = {{mac, "eth0"}}};
  const auto ended =
      agent::discover(*parameters, options_.hub_pin,
                      {in_band, found, one.ip, say, [&](auto time) { return pause(stop, time); }});
  if (!ended)
    say(ended.error().message);
}

void servers::write_leases() {
  if (options_.lease_file.empty())
    return;
  std::string leases;
  const auto add = [&](const std::string& mac, const std::string& ip) {
    leases += fmt::format("0 {} {} * *\n", mac, ip);
  };
  for (const auto& one : hosts_) {
    if (const auto* machine = one.machine())
      add(boot_mac_of(*machine, room_.shape()), one.ip);
    if (one.ordinal == 0 && one.owner->held.uses_dhcp && one.owner->started)
      add(mac_of(one.owner->held.id), one.owner->address);
  }
  if (leases != leases_ && write_atomically(options_.lease_file, leases, 0644))
    leases_ = std::move(leases);
}

value servers::consoles(const std::vector<site*>& sites) const {
  value all = value::object{};
  for (const auto& one : hosts_)
    if (std::ranges::count(sites, one.owner) > 0)
      all.set(fmt::format("{}n{}", one.owner->xname, one.ordinal), one.console);
  return all;
}

void servers::stop() {
  for (auto& one : hosts_)
    one.running.request_stop();
  threads_.clear();
}

}  // namespace muster::sim
