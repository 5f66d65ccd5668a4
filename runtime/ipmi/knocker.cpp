#include "runtime/ipmi/knocker.hpp"

#include <poll.h>

#include <array>

namespace muster::ipmi {
namespace {

using clock = std::chrono::steady_clock;

constexpr unsigned knocks_in_all = 5;
/// Between two looks at the sockets, so that the answers to a burst fit into their buffers.
constexpr std::size_t burst = 64;

/// Get Channel Authentication Capabilities, which needs no session and begins every login.
constexpr std::array<std::uint8_t, 23> question{0x06, 0x00, 0xff, 0x07, 0x00, 0x00, 0x00, 0x00,
                                                0x00, 0x00, 0x00, 0x00, 0x00, 0x09, 0x20, 0x18,
                                                0xc8, 0x81, 0x00, 0x38, 0x8e, 0x04, 0xb5};
constexpr std::size_t class_byte = 3;

}  // namespace

knocker::knocker(std::chrono::milliseconds patience)
    : interval_{std::chrono::microseconds{patience} / knocks_in_all},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

knocker::~knocker() {
  thread_.request_stop();
  ::eventfd_write(wake_.get(), 1);
}

void knocker::knock(const socket_address& at, handler done) {
  const std::scoped_lock guard{mutex_};
  queued_.emplace_back(at, std::move(done));
  ::eventfd_write(wake_.get(), 1);
}

void knocker::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    int wait = -1;
    if (admit())
      wait = 1;
    else if (!turns_.empty())
      wait = static_cast<int>(std::max<std::int64_t>(
          1,
          std::chrono::ceil<std::chrono::milliseconds>(turns_.front().due - clock::now()).count()));
    std::array<pollfd, 3> watched{
        {{wake_.get(), POLLIN}, {v4_.get(), POLLIN}, {v6_.get(), POLLIN}}};
    ::poll(watched.data(), watched.size(), wait);
    eventfd_t ignored = 0;
    ::eventfd_read(wake_.get(), &ignored);
    receive(v4_.get());
    receive(v6_.get());
    repeat();
  }
}

bool knocker::admit() {
  const std::scoped_lock guard{mutex_};
  for (std::size_t count = 0; count < burst && !queued_.empty(); ++count, queued_.pop_front()) {
    auto& [address, done] = queued_.front();
    const auto [entry, fresh] = doors_.try_emplace(address.text(), address);
    entry->second.waiting.push_back(std::move(done));
    if (!fresh)
      continue;
    entry->second.number = ++last_number_;
    send(entry->first, entry->second);
  }
  return !queued_.empty();
}

void knocker::send(const std::string& key, door& to) {
  // Datagrams for hosts that answer no ARP stay charged to their socket for seconds, and those of a
  // dead cabinet can fill it. Such a knock goes out through a larger buffer or at its next turn.
  const int socket = to.address.bytes.ss_family == AF_INET6 ? v6_.get() : v4_.get();
  const auto knock_once = [&] {
    return ::sendto(socket, question.data(), question.size(), 0, to.address.get(),
                    to.address.size) >= 0;
  };
  if (!knock_once() && errno == EAGAIN) {
    constexpr int larger = 32 << 20;
    if (::setsockopt(socket, SOL_SOCKET, SO_SNDBUFFORCE, &larger, sizeof larger) != 0)
      ::setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &larger, sizeof larger);
    knock_once();
  }
  ++to.knocks;
  turns_.push_back({clock::now() + interval_, key, to.number});
}

void knocker::receive(int socket) {
  for (std::size_t count = 0; count < 16 * burst; ++count) {
    std::array<std::uint8_t, 64> answer{};
    socket_address from;
    if (::recvfrom(socket, answer.data(), answer.size(), 0, from.get(), &from.size) < 0)
      return;
    if (answer[0] == question[0] && answer[class_byte] == question[class_byte])
      conclude(from.text(), true);
  }
}

void knocker::repeat() {
  const auto now = clock::now();
  for (std::size_t sent = 0; sent < burst && !turns_.empty() && turns_.front().due <= now;) {
    const auto next = std::move(turns_.front());
    turns_.pop_front();
    const auto found = doors_.find(next.door);
    if (found == doors_.end() || found->second.number != next.number)
      continue;
    ++sent;
    if (found->second.knocks < knocks_in_all)
      send(found->first, found->second);
    else
      conclude(next.door, false);
  }
}

void knocker::conclude(const std::string& key, bool answered) {
  if (const auto ended = doors_.extract(key))
    for (const auto& done : ended.mapped().waiting)
      done(answered);
}

}  // namespace muster::ipmi
