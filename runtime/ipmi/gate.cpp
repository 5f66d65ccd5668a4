#include "runtime/ipmi/gate.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>

namespace muster::ipmi {
namespace {

using datagram = std::array<char, 2048>;
/// So that a flood cannot keep the gate from closing.
constexpr int max_datagrams_at_once = 64;

}  // namespace

gate::gate(const socket_address& controller)
    : outer_{open_udp(controller.bytes.ss_family)},
      wake_{::eventfd(0, EFD_CLOEXEC)},
      entrance_{resolve({"127.0.0.1", 0}, false).value_or(socket_address{})} {
  if (wake_.get() >= 0 && ::bind(inner_.get(), entrance_.get(), entrance_.size) == 0 &&
      ::getsockname(inner_.get(), entrance_.get(), &entrance_.size) == 0 &&
      ::connect(outer_.get(), controller.get(), controller.size) == 0)
    thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
}

gate::~gate() {
  thread_.request_stop();
  ::eventfd_write(wake_.get(), 1);
}

void gate::pass_all() {
  const std::scoped_lock guard{forwarding_};
  forward();
  mode_ = mode::all;
}

void gate::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::array<pollfd, 3> watched{
        {{wake_.get(), POLLIN}, {inner_.get(), POLLIN}, {outer_.get(), POLLIN}}};
    ::poll(watched.data(), watched.size(), -1);
    const std::scoped_lock guard{forwarding_};
    forward();
    datagram bytes;
    if (const auto size = ::recv(outer_.get(), bytes.data(), bytes.size(), 0); size > 0 && library_)
      ::sendto(inner_.get(), bytes.data(), size, 0, library_->get(), library_->size);
  }
}

void gate::forward() {
  for (int count = 0; count < max_datagrams_at_once; ++count) {
    datagram bytes;
    socket_address from;
    const auto size =
        ::recvfrom(inner_.get(), bytes.data(), bytes.size(), 0, from.get(), &from.size);
    if (size < 0)
      return;
    library_ = from;
    auto was = mode::one;
    if (mode_.compare_exchange_strong(was, mode::none) || was == mode::all)
      ::send(outer_.get(), bytes.data(), size, 0);
  }
}

}  // namespace muster::ipmi
