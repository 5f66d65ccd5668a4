#include "tools/sim/switch_bank.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "runtime/snmp/ber.hpp"
#include "runtime/snmp/tables.hpp"

namespace muster::sim {
namespace {

namespace ber = snmp::ber;
namespace columns = snmp::mib;

/// Interfaces, bridge ports and VLANs are all numbered differently, as on real switches.
constexpr std::uint32_t first_interface = 1001;
constexpr std::uint32_t database = 2;
constexpr std::uint32_t vlan = 10;
constexpr std::uint8_t gauge = 0x42;
/// An uplink shows this many of the MACs that are on other switches.
constexpr std::size_t macs_on_uplink = 16;

}  // namespace

switch_bank::switch_bank() : stop_{::eventfd(0, EFD_CLOEXEC)} {}

switch_bank::~switch_bank() {
  ::eventfd_write(stop_, 1);
  if (thread_.joinable())
    thread_.join();
  ::close(stop_);
}

result<std::unique_ptr<switch_bank>> switch_bank::start(const room& place,
                                                        const switch_options& options) {
  if (options.user.password.size() < 8)
    return fail("an SNMPv3 password has at least 8 characters");
  std::unique_ptr<switch_bank> bank{new switch_bank};
  if (!options.traps_to.empty()) {
    const auto where = parse_endpoint(options.traps_to);
    if (!where || !where->host.starts_with("127.") || !is_loopback(where->host))
      return fail("traps go to a HOST:PORT in 127.0.0.0/8, not to '{}'",
                  printable(options.traps_to));
    bank->traps_to_ = udp_address::resolve(where->host, where->port).value();
  }
  const auto key = snmp_agent::key_from(options.user.password);
  for (const auto& box : place.switches()) {
    const auto at = udp_address::resolve(box.address.host, box.address.port);
    auto socket = at ? udp_socket::open({.address = *at, .purpose = "SNMP"}) : pass(at);
    if (!socket)
      return pass(socket);
    bank->switches_.push_back({std::move(*socket), {box.xname, options.user.user, key}});
  }
  bank->follow(place);
  bank->thread_ = std::thread{&switch_bank::run, bank.get()};
  return bank;
}

mib switch_bank::tables_of(const switch_box& box, const std::vector<port_view>& ports) {
  mib content;
  const auto put = [&](const snmp::column& column, const object_id& index, std::string encoded) {
    auto name = snmp::parse_id(column.id);
    name.insert(name.end(), index.begin(), index.end());
    content[std::move(name)] = std::move(encoded);
  };
  const auto text = [](std::string_view words) { return ber::write(ber::octets, words); };
  put(columns::system_type, {0}, ber::write_id({1, 3, 6, 1, 4, 1, 32473, 1}));
  put(columns::system_name, {0}, text(box.name));
  put(columns::vlan_database, {0, vlan}, ber::write_number(database, gauge));
  for (std::uint32_t number = 1; number <= ports.size(); ++number) {
    const auto& [is_up, mtu, macs] = ports[number - 1];
    const auto& port = box.ports[number - 1];
    const auto interface = first_interface + number - 1;
    put(columns::if_name, {interface}, text(port.name));
    put(columns::if_description, {interface}, text("Port " + port.name));
    put(columns::if_alias, {interface}, text(""));
    put(columns::if_mtu, {interface}, ber::write_number(mtu));
    put(columns::if_wanted_status, {interface}, ber::write_number(1));
    put(columns::if_status, {interface}, ber::write_number(is_up ? 1 : 2));
    put(columns::port_interface, {number}, ber::write_number(interface));
    for (const auto& mac : macs) {
      object_id index{database};
      for (const auto byte : split(mac, ':'))
        index.push_back(std::stoul(std::string{byte}, nullptr, 16));
      put(columns::q_bridge_port, index, ber::write_number(number));
      put(columns::q_bridge_status, index, ber::write_number(3));
    }
    if (is_up && !port.neighbour.empty())
      for (const auto& column : {columns::peer_chassis, columns::peer_name})
        put(column, {0, number, 1}, text(port.neighbour));
  }
  return content;
}

void switch_bank::follow(const room& place) {
  const auto& boxes = place.switches();
  std::vector<std::vector<port_view>> views(boxes.size());
  for (std::size_t index = 0; index < boxes.size(); ++index) {
    for (const auto& port : boxes[index].ports) {
      auto& view = views[index].emplace_back(port.plugged && !port.neighbour.empty(), port.mtu);
      if (auto mac = port.mac(place); !mac.empty())
        view = {true, port.mtu, {std::move(mac)}};
    }
    views[index].back().is_up = true;
  }
  for (std::size_t index = 0; boxes.size() > 1 && index < boxes.size(); ++index) {
    auto& uplink = views[index].back().macs;
    const auto& others = views[(index + 1) % boxes.size()];
    for (std::size_t port = 0; port + 1 < others.size() && uplink.size() < macs_on_uplink; ++port)
      uplink.insert(uplink.end(), others[port].macs.begin(), others[port].macs.end());
  }
  for (std::size_t index = 0; index < boxes.size(); ++index) {
    auto& one = switches_[index];
    if (views[index] == one.ports && boxes[index].on == (one.content != nullptr))
      continue;
    const auto before = std::exchange(one.ports, std::move(views[index]));
    auto content =
        boxes[index].on ? std::make_shared<const mib>(tables_of(boxes[index], one.ports)) : nullptr;
    {
      const std::scoped_lock lock{mutex_};
      one.content.swap(content);
    }
    for (std::uint32_t port = 0; traps_to_ && boxes[index].on && port + 1 < before.size(); ++port)
      if (before[port].is_up != one.ports[port].is_up || before[port].macs != one.ports[port].macs)
        one.socket.send(link_trap(first_interface + port, one.ports[port].is_up), *traps_to_);
  }
}

void switch_bank::run() {
  const auto began = std::chrono::steady_clock::now();
  std::vector<pollfd> watched{{stop_, POLLIN, 0}};
  watched.reserve(1 + switches_.size());
  for (const auto& one : switches_)
    watched.push_back({one.socket.descriptor(), POLLIN, 0});
  std::array<char, 2048> buffer;
  while (watched[0].revents == 0) {
    ::poll(watched.data(), watched.size(), -1);
    const auto uptime =
        std::chrono::floor<std::chrono::seconds>(std::chrono::steady_clock::now() - began);
    for (std::size_t index = 0; index < switches_.size(); ++index) {
      auto& one = switches_[index];
      udp_address from;
      const auto datagram =
          watched[index + 1].revents != 0 ? one.socket.receive(buffer, from) : std::nullopt;
      if (!datagram)
        continue;
      std::unique_lock lock{mutex_};
      const auto content = one.content;
      lock.unlock();
      if (const auto reply = content ? one.agent.answer(*datagram, *content, uptime.count()) : "";
          !reply.empty())
        one.socket.send(reply, from);
    }
  }
}

}  // namespace muster::sim
