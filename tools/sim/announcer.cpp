// Rounds take turns, so that a search of a large room holds up no single announcement.
#include "tools/sim/announcer.hpp"

#include <algorithm>
#include <array>

#include "messages/address.hpp"
#include "runtime/ssdp/message.hpp"

namespace muster::sim {
namespace {

using namespace std::chrono_literals;

/// Together at most 10,000 datagrams a second.
constexpr std::size_t burst = 50;
constexpr auto burst_pause = 5ms;
constexpr auto idle_pause = 25ms;
/// Further searches are ignored while so many are being answered.
constexpr std::ptrdiff_t max_searches = 8;

}  // namespace

result<announcer> announcer::open(const room& place, const std::string& listener,
                                  std::chrono::seconds max_age) {
  auto socket = udp_socket::open({udp_address::resolve("127.0.0.1", 0).value()});
  if (!socket)
    return pass(socket);
  announcer made{place, std::move(*socket), max_age};
  if (listener.empty())
    return made;
  const auto where = parse_endpoint(listener);
  if (!where)
    return pass(where);
  if (!is_loopback(where->host) || where->host.contains(':'))
    return fail("cannot announce to {}: the simulator stays within 127.0.0.0/8", listener);
  const auto address =
      udp_address::resolve(where->host == "localhost" ? "127.0.0.1" : where->host, where->port);
  if (!address)
    return pass(address);
  made.listener_ = *address;
  return made;
}

void announcer::announce(std::vector<const site*> speakers, word what) {
  if (listener_ && !speakers.empty())
    rounds_.push_back({std::move(speakers), what, *listener_});
}

std::chrono::milliseconds announcer::step(std::uint16_t https_port) {
  take_searches();
  for (std::size_t count = 0; count < burst && !rounds_.empty(); ++count) {
    auto current = std::move(rounds_.front());
    rounds_.pop_front();
    if (const auto& speaker = *current.speakers[current.sent++];
        speaker.is_up() && !speaker.is_server)
      socket_.send(datagram(speaker, current.what, https_port), current.to, speaker.address);
    if (current.sent < current.speakers.size())
      rounds_.push_back(std::move(current));
  }
  return rounds_.empty() ? idle_pause : burst_pause;
}

void announcer::take_searches() {
  std::array<char, ssdp::max_datagram_bytes> buffer;
  udp_address from;
  for (std::size_t count = 0; count < burst; ++count) {
    const auto heard = socket_.receive(buffer, from);
    if (!heard)
      return;
    if (ssdp::parse(*heard).what == ssdp::message::kind::search &&
        std::ranges::count(rounds_, word::reply, &round::what) < max_searches)
      rounds_.push_back({{room_->sites().begin(), room_->sites().end()}, word::reply, from});
  }
}

std::string announcer::datagram(const site& speaker, word what, std::uint16_t https_port) const {
  auto text = what == word::reply
                  ? fmt::format("HTTP/1.1 200 OK\r\nEXT:\r\nST: {}\r\n", ssdp::service_type)
                  : fmt::format("NOTIFY * HTTP/1.1\r\nHOST: {}:{}\r\nNT: {}\r\nNTS: ssdp:{}\r\n",
                                ssdp::group_address, ssdp::group_port, ssdp::service_type,
                                what == word::alive ? "alive" : "byebye");
  text += fmt::format("USN: uuid:{}::{}\r\n", uuid_of(speaker.held.id), ssdp::service_type);
  if (what != word::byebye)
    text += fmt::format("CACHE-CONTROL: max-age={}\r\nAL: https://{}:{}/redfish/v1/\r\n",
                        max_age_.count(), speaker.xname, https_port);
  return text + "\r\n";
}

}  // namespace muster::sim
