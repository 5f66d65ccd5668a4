#include "tests/ipmi/bmc/serial_port.hpp"

#include <netinet/in.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include <boost/test/unit_test.hpp>

namespace muster::test {
namespace {

bool becomes_readable(int socket) {
  pollfd watched{socket, POLLIN};
  return ::poll(&watched, 1, 60'000) == 1;
}

}  // namespace

serial_port::serial_port() : listener_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)} {
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  BOOST_REQUIRE(::bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) ==
                0);
  BOOST_REQUIRE(::listen(listener_, 4) == 0);
}

serial_port::~serial_port() {
  ::close(listener_);
  if (connection_ >= 0)
    ::close(connection_);
}

std::string serial_port::config_line() const {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  ::getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size);
  return "sol \"tcp:127.0.0.1:" + std::to_string(ntohs(address.sin_port)) + "\" 115200";
}

int serial_port::connection() {
  if (connection_ < 0 && becomes_readable(listener_))
    connection_ = ::accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
  BOOST_REQUIRE_MESSAGE(connection_ >= 0, "ipmi_sim connects to the serial port");
  return connection_;
}

void serial_port::print(std::string_view text) {
  BOOST_REQUIRE(::send(connection(), text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text));
}

void serial_port::expect(std::string_view text) {
  while (!received_.contains(text)) {
    std::array<char, 256> bytes{};
    const auto size =
        becomes_readable(connection()) ? ::recv(connection_, bytes.data(), bytes.size(), 0) : 0;
    BOOST_REQUIRE_MESSAGE(size > 0, "the node gets '" << text << "', not '" << received_ << "'");
    received_.append(bytes.data(), size);
  }
  received_.clear();
}

}  // namespace muster::test
