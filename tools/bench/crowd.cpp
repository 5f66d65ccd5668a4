#include "tools/bench/crowd.hpp"

#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <span>
#include <utility>

#include "messages/text.hpp"
#include "tools/bench/harness.hpp"

namespace muster::bench {
namespace {

constexpr int patience_ms = 10'000;
/// 127.64.0.1.
constexpr std::uint32_t first_source = 0x7f400001;
constexpr std::size_t max_reply_bytes = 64 << 10;

/// The body, once all of it is there.
std::optional<std::string_view> body_in(std::string_view reply) {
  constexpr std::string_view length_header = "\r\nContent-Length:";
  const auto end = reply.find("\r\n\r\n");
  const auto header = reply.find(length_header);
  if (end == std::string_view::npos || header > end)
    return std::nullopt;
  const auto rest = reply.substr(header + length_header.size());
  const auto body = reply.substr(end + 4);
  return parse_unsigned(trim(rest.substr(0, rest.find('\r')))) == body.size() ? std::optional{body}
                                                                              : std::nullopt;
}

class crowd {
 public:
  crowd(std::uint16_t port, const std::vector<question>& questions)
      : port_{port}, questions_{questions}, callers_(questions.size()) {}
  ~crowd() {
    for (const auto& one : callers_)
      if (one.socket >= 0)
        ::close(one.socket);
    ::close(poller_);
  }
  crowd(const crowd&) = delete;

  /// Returns how many got a good answer.
  std::size_t run(std::size_t at_once) {
    std::array<epoll_event, 256> ready{};
    for (std::size_t next = 0; next < callers_.size() || open_ > 0;) {
      while (next < callers_.size() && open_ < at_once)
        connect(next++);
      const int count =
          open_ == 0 ? 0 : ::epoll_wait(poller_, ready.data(), ready.size(), patience_ms);
      check_interrupt();
      if (count <= 0)
        break;
      for (const auto& event : std::span{ready}.first(static_cast<std::size_t>(count)))
        advance(event.data.u64);
    }
    return answered_;
  }

 private:
  struct caller {
    int socket = -1;
    bool has_asked = false;
    std::string reply;
  };

  void connect(std::size_t index) {
    const int socket = callers_[index].socket =
        ::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (socket < 0)
      throw failure{"the client cannot open enough sockets"};
    ++open_;
    const sockaddr_in from{AF_INET, 0, {htonl(first_source + static_cast<std::uint32_t>(index))}};
    const sockaddr_in to{AF_INET, htons(port_), {htonl(INADDR_LOOPBACK)}};
    // Otherwise bind searches the ports of all earlier rounds, and the client is what is measured.
    constexpr int on = 1;
    ::setsockopt(socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, &on, sizeof on);
    epoll_event wanted{EPOLLIN | EPOLLOUT | EPOLLET, {.u64 = index}};
    if (::bind(socket, reinterpret_cast<const sockaddr*>(&from), sizeof from) != 0 ||
        (::connect(socket, reinterpret_cast<const sockaddr*>(&to), sizeof to) != 0 &&
         errno != EINPROGRESS) ||
        ::epoll_ctl(poller_, EPOLL_CTL_ADD, socket, &wanted) != 0)
      hang_up(callers_[index]);
  }

  void advance(std::size_t index) {
    auto& one = callers_[index];
    if (!std::exchange(one.has_asked, true)) {
      const auto request = fmt::format(
          "GET {} HTTP/1.1\r\nConnection: keep-alive\r\nUser-Agent: iPXE/1.21.1\r\nHost: "
          "127.0.0.1:{}\r\n\r\n",
          questions_[index].target, port_);
      if (std::cmp_not_equal(::send(one.socket, request.data(), request.size(), MSG_NOSIGNAL),
                             request.size()))
        hang_up(one);
      return;
    }
    std::array<char, 4096> buffer;
    while (one.reply.size() < max_reply_bytes) {
      const auto size = ::recv(one.socket, buffer.data(), buffer.size(), 0);
      if (size < 0 && errno == EAGAIN)
        return;
      if (size <= 0)
        break;
      if (const auto body =
              body_in(one.reply.append(buffer.data(), static_cast<std::size_t>(size)))) {
        answered_ +=
            one.reply.starts_with("HTTP/1.1 200 ") && body->contains(questions_[index].expected);
        break;
      }
    }
    hang_up(one);
  }

  void hang_up(caller& one) {
    ::close(std::exchange(one, {}).socket);
    --open_;
  }

  std::uint16_t port_;
  const std::vector<question>& questions_;
  std::vector<caller> callers_;
  int poller_ = ::epoll_create1(EPOLL_CLOEXEC);
  std::size_t open_ = 0;
  std::size_t answered_ = 0;
};

}  // namespace

crowd_result ask_all(std::uint16_t port, const std::vector<question>& questions,
                     std::size_t at_once) {
  crowd all{port, questions};
  const stopwatch watch;
  const auto answered = all.run(at_once);
  return {watch.seconds(), questions.size() - answered};
}

}  // namespace muster::bench
