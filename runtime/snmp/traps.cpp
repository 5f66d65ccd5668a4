#include "runtime/snmp/traps.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "runtime/snmp/ber.hpp"
#include "runtime/udp/udp.hpp"

namespace muster::snmp {
namespace {

constexpr std::uint8_t response_pdu = 0xa2;
constexpr std::uint8_t trap_v1_pdu = 0xa4;
constexpr std::uint8_t inform_pdu = 0xa6;
constexpr std::uint8_t trap_v2_pdu = 0xa7;
/// The generic traps begin with coldStart, warmStart, linkDown and linkUp.
constexpr std::uint32_t generic_traps_that_matter = 4;

constexpr std::size_t max_datagram_bytes = 8192;
constexpr std::size_t max_batch = 4096;
constexpr int pause_ms = 50;

class polling_listener final : public trap_listener {
 public:
  polling_listener(udp_socket socket, std::function<void(std::set<std::string>)> heard)
      : socket_{std::move(socket)}, heard_{std::move(heard)} {}

  ~polling_listener() override {
    ::eventfd_write(stop_, 1);
    thread_.join();
    ::close(stop_);
  }

  endpoint address() const override { return {socket_.address().ip(), socket_.address().port()}; }

 private:
  void run() {
    std::array<pollfd, 2> watched{{{stop_, POLLIN, 0}, {socket_.descriptor(), POLLIN, 0}}};
    while (watched[0].revents == 0) {
      ::poll(watched.data(), watched.size(), -1);
      if (auto senders = drain(); !senders.empty())
        heard_(std::move(senders));
      ::poll(watched.data(), 1, pause_ms);
    }
  }

  std::set<std::string> drain() {
    std::set<std::string> senders;
    std::array<char, max_datagram_bytes + 1> buffer;
    udp_address from;
    for (std::size_t count = 0; count < max_batch; ++count) {
      const auto datagram = socket_.receive(buffer, from);
      if (!datagram)
        break;
      const auto [matters, acknowledgement] = read_trap(*datagram);
      if (matters)
        senders.insert(from.ip());
      if (!acknowledgement.empty())
        socket_.send(acknowledgement, from);
    }
    return senders;
  }

  udp_socket socket_;
  std::function<void(std::set<std::string>)> heard_;
  int stop_ = ::eventfd(0, EFD_CLOEXEC);
  std::thread thread_{[this] { run(); }};
};

}  // namespace

trap read_trap(std::string_view datagram) {
  if (datagram.size() > max_datagram_bytes)
    return {};
  auto message = ber::read(datagram);
  const auto version = message.take();
  if (message.tag != ber::sequence || version.tag != ber::integer)
    return {};
  if (const auto second = message.take(); version.number() == 3)
    return {.matters = second.tag == ber::sequence};
  const auto pdu_start = static_cast<std::size_t>(message.content.data() - datagram.data());
  auto pdu = message.take();
  pdu.take();
  pdu.take();
  const auto third = pdu.take();
  if (pdu.tag == trap_v1_pdu)
    return {third.tag == ber::integer && third.number() >= 0 &&
            third.number() < generic_traps_that_matter};
  if (pdu.tag != trap_v2_pdu && pdu.tag != inform_pdu)
    return {};
  // The first binding is the sender's uptime, and the second names the trap.
  auto bindings = pdu.take();
  bindings.take();
  auto naming = bindings.take();
  naming.take();
  const auto name = naming.take().id();
  trap read;
  for (std::uint32_t generic = 1; generic <= generic_traps_that_matter; ++generic)
    read.matters =
        read.matters || name == std::vector<std::uint32_t>{1, 3, 6, 1, 6, 3, 1, 1, 5, generic};
  if (pdu.tag == inform_pdu)
    (read.acknowledgement = datagram)[pdu_start] = static_cast<char>(response_pdu);
  return read;
}

result<std::unique_ptr<trap_listener>> trap_listener::start(
    const endpoint& where, std::function<void(std::set<std::string>)> heard) {
  const auto address = udp_address::resolve(where.host, where.port);
  if (!address)
    return pass(address);
  auto socket = udp_socket::open({.address = *address, .purpose = "SNMP traps"});
  if (!socket)
    return pass(socket);
  return std::make_unique<polling_listener>(std::move(*socket), std::move(heard));
}

}  // namespace muster::snmp
