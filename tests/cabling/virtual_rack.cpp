#include "tests/cabling/virtual_rack.hpp"

#include <algorithm>

#include "actors/cabling/rules/switch_logins.hpp"

namespace muster::test {

using namespace cabling;
using namespace std::chrono_literals;
using storage::transaction;

server::server(const std::string& tag)
    : mac{"02:00:00:00:0a:" + tag},
      controller_mac{"02:00:00:00:0b:" + tag},
      controller{blade("S" + tag)} {
  controller.password = "factory-secret";
  report = {
      .mac = mac, .boot = "boot-" + tag, .controller_ports = {{controller_mac}}, .user = "root"};
  report.found.parts = {{.slot = "system", .serial = "S" + tag}, dimm(7, "in-band-" + tag)};
}

const std::string virtual_rack::usual_plan = R"(
[[networks]]
name = "bmc"
ranges = ["192.0.2.0/24"]
management = true
[[switches]]
xname = "x1c0w[1-2]"
name = "leaf[1-2]"
address = "192.0.2.[2-3]"
[[nodes]]
xname = "x1c0s[11-13]b0n0"
name = "cn[1-3]"
controller = "192.0.2.[11-13]"
switch = "leaf1"
port = "1/1/[1-3]"
[[nodes]]
xname = "x1c0s14b0n0"
name = "cn4"
switch = "leaf1"
port = "1/1/4"
)";

virtual_rack::virtual_rack()
    : policy_{policy.secrets,
              [this] { return fmt::format("first-{}", ++passwords_); },
              [this](auto&, auto&) { return is_locked; },
              {443, 623, {"192.0.2.254"}}} {
  for (const auto* xname : {leaf1, leaf2})
    for (int port = 1; port <= 9; ++port)
      wire(xname, port, {}, link_state::down);
  import(usual_plan);
  decide([&](auto& change, auto& call) { return set_snmp_login(change, call, policy.secrets); },
         {{"password", "lab"}})
      .value();
  crash();
}

void virtual_rack::replan(const std::string& toml) {
  import(toml);
  send(records_changed{{{.table = std::string{revision_record::table}}}});
}

void virtual_rack::wire(const std::string& xname, int port, const std::vector<std::string>& macs,
                        link_state link) {
  auto& reading = switches[xname].value();
  const auto name = fmt::format("ethernet1/1/{}", port);
  if (std::cmp_less(reading.ports.size(), port))
    reading.ports.push_back({.name = name, .mtu = 1500});
  reading.ports.at(port - 1).link = link;
  std::erase_if(reading.macs, [&](auto& learned) { return learned.port == name; });
  for (const auto& mac : macs)
    reading.macs.push_back({mac, name});
}

server& virtual_rack::plug(const std::string& tag, int port) {
  auto& one = servers.try_emplace(tag, tag).first->second;
  if (port != 0)
    wire(leaf1, port, {one.controller_mac});
  return one;
}

void virtual_rack::pull(const std::string& tag) {
  servers.at(tag).is_on = false;
  std::erase_if(devices,
                [&](auto& known) { return known.second.truth.nodes.at(0).serial == "S" + tag; });
}

void virtual_rack::lease_to(const std::string& mac, const std::string& ip) {
  std::erase_if(leases, [&](auto& one) { return one.mac == mac; });
  leases.push_back({mac, ip});
  send(leases_changed{leases});
}

void virtual_rack::accept(const std::string& mac) {
  decide(accept_arrival, {{"mac", mac}}).value();
  send(records_changed{{{std::string{arrival_record::table}, mac}}});
}

void virtual_rack::post(supervisor_input message) {
  letters_.emplace_back([this, message = std::move(message)] { rules_->handle(message, now); });
}

void virtual_rack::send(supervisor_input message) {
  post(std::move(message));
  deliver();
}

void virtual_rack::deliver() {
  for (int delivered = 0; !letters_.empty(); letters_.pop_front()) {
    ensure(++delivered < 10'000, "the actors come to rest");
    letters_.front()();
  }
}

void virtual_rack::run(std::chrono::seconds time) {
  for (; time > 0s; --time) {
    pass(1s);
    for (const auto& [xname, machine] : machines_)
      drive(xname, alarm{});
    send(tick{});
    for (auto& [tag, one] : servers)
      step(one);
  }
}

void virtual_rack::crash() {
  restart();
  machines_.clear();
  for (auto& [tag, one] : servers)
    one.is_asking = false;
  rules_ = std::make_unique<supervision>(static_cast<cabling::supervisor_effects&>(*this), 15min);
  rules_->restore(store->latest(), now);
  send(leases_changed{leases});
}

void virtual_rack::step(server& one) {
  if (!one.is_on || std::exchange(one.is_asking, true))
    return;
  send(report_heard{one.report, "198.51.100." + one.mac.substr(15), one.has_ticket,
                    [this, &one](const result<verdict>& told) {
                      one.is_asking = false;
                      one.report.knows = one.console = told ? told->summary : told.error().message;
                      if (told && one.is_on)
                        obey(one, *told);
                    }});
}

void virtual_rack::obey(server& one, const verdict& told) {
  one.is_on = !told.done;
  if (told.power_off)
    devices.at((one.has_redfish ? "https://" : "ipmi://") + one.report.controller_ports[0].ip)
        .truth.nodes[0]
        .power = state::off;
  if (!told.setup)
    return;
  one.setups.push_back(*told.setup);
  one.report.fault = one.is_stuck ? "the controller refuses" : "";
  if (one.is_stuck)
    return;
  const auto& address = told.setup->address;
  const auto& ip = one.report.controller_ports[0].ip =
      address.empty() ? "192.0.2.1" + one.mac.substr(15) : address.substr(0, address.find('/'));
  one.report.configured = told.setup->id;
  auto& placed = devices[(one.has_redfish ? "https://" : "ipmi://") + ip] = one.controller;
  placed.password = told.setup->password;
  if (!one.has_redfish) {
    placed.pin.clear();
    placed.parts().resize(1);
  }
}

void virtual_rack::drive(const std::string& xname, switch_input input) {
  letters_.emplace_back([this, xname, input = std::move(input)] {
    if (!machines_.contains(xname))
      return;
    const auto effects = machines_.at(xname).handle(input, now);
    if (effects.report)
      post(*effects.report);
    if (!effects.read)
      return;
    ++readings[xname];
    result<switch_news> news;
    decide(
        [&](transaction& change, auto&) {
          news = record_reading(change, xname, switches.at(xname));
          return value{};
        },
        {})
        .value();
    news->ip = xname;
    drive(xname, reading_stored{news});
  });
}

void virtual_rack::load_switches() {
  post(result<switch_roster>{roster_in(store->latest())});
}

void virtual_rack::start_switch(const std::string& xname) {
  machines_.try_emplace(xname, xname, 1min);
  drive(xname, alarm{});
}

void virtual_rack::advance(claim_id id, claim asked, cabling::findings found) {
  result<progress> outcome;
  const auto before = store->latest().get<arrival_record>(id.mac);
  decide(
      [&](transaction& change, auto&) {
        outcome = cabling::advance(change, policy_, asked, found);
        return value{};
      },
      {})
      .value();
  // The journal tells its listeners before it answers.
  if (before != store->latest().get<arrival_record>(id.mac))
    post(records_changed{{{std::string{arrival_record::table}, id.mac}}});
  post(claim_advanced{id, outcome});
}

void virtual_rack::visit(std::optional<claim_id> id, visit_request wanted) {
  if (id)
    wanted.done = [this, id](const visit_results& results) {
      post(claim_visited{*id, results.begin()->second});
    };
  tell(hardware::errand_for(std::move(wanted)));
}

void virtual_rack::probe(claim_id id, std::string origin) {
  post(claim_visited{id, {.fault = devices.contains(origin) ? "" : "no answer"}});
}

void virtual_rack::drop(std::string mac, std::string why) {
  decide(
      [&](transaction& change, auto&) {
        drop_arrival(change, mac, why);
        return value{};
      },
      {})
      .value();
}

std::string virtual_rack::arrival(const std::string& mac) const {
  const auto progress = query("/discovery");
  for (const auto& one : progress["arrivals"].items())
    if (one["mac"] == mac)
      return one["step"].text() + ": " + one["reason"].text();
  return "";
}

std::string virtual_rack::findings() const {
  const auto all = query("/plan/verify");
  std::vector<std::string> lines;
  for (const auto& one : all.items())
    if (one["detail"] != "nothing has been discovered there" &&
        (one["kind"] != "missing" || !one["detail"].text().ends_with("is down")))
      lines.push_back(
          fmt::format("{} {}: {}", one["kind"].text(), one["name"].text(), one["detail"].text()));
  return join(lines, "\n");
}

}  // namespace muster::test
