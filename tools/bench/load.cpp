#include "tools/bench/load.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <charconv>
#include <deque>
#include <future>
#include <span>

#include "messages/address.hpp"
#include "messages/text.hpp"
#include "runtime/http/engine.hpp"
#include "runtime/process/descriptor.hpp"
#include "tools/bench/harness.hpp"

namespace muster::bench {
namespace {

using request_maker = std::function<load_request(std::size_t)>;

constexpr std::chrono::milliseconds patience = std::chrono::minutes{10};

/// Nothing until the last chunk is there.
std::optional<std::string> unchunked(std::string_view rest) {
  if (!rest.ends_with("0\r\n\r\n"))
    return std::nullopt;
  std::string body;
  for (std::size_t size = 1; size > 0; rest.remove_prefix(size + 2)) {
    std::from_chars(rest.begin(), rest.end(), size, 16);
    const auto line = rest.find("\r\n");
    if (line == rest.npos || rest.size() < line + size + 4)
      return std::nullopt;
    rest.remove_prefix(line + 2);
    body += rest.substr(0, size);
  }
  return body;
}

class link {
 public:
  explicit link(const endpoint& peer) {
    addrinfo* found = nullptr;
    const addrinfo hints{.ai_socktype = SOCK_STREAM};
    if (::getaddrinfo(peer.host.c_str(), std::to_string(peer.port).c_str(), &hints, &found) != 0)
      throw failure{"cannot resolve " + peer.host};
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned{found, ::freeaddrinfo};
    socket_ = descriptor{::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    constexpr int on = 1;
    ::setsockopt(socket(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (::connect(socket(), found->ai_addr, found->ai_addrlen) != 0)
      throw failure{"cannot connect to " + to_string(peer)};
  }

  int socket() const { return socket_.get(); }

  void send(std::string_view bytes) {
    reply_.clear();
    while (!bytes.empty()) {
      const auto sent = ::send(socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (sent <= 0)
        throw failure{"the server has closed the connection"};
      bytes.remove_prefix(static_cast<std::size_t>(sent));
    }
  }

  /// Returns whether the reply is whole, and then counts it.
  bool receive(load_result& into) {
    std::array<char, 256 << 10> buffer;
    const auto size = ::recv(socket(), buffer.data(), buffer.size(), 0);
    if (size <= 0)
      throw failure{"the server has closed the connection: " + printable(reply_.substr(0, 300))};
    const auto end = reply_.append(buffer.data(), static_cast<std::size_t>(size)).find("\r\n\r\n");
    if (end == std::string::npos)
      return false;
    const auto header = to_lower(std::string_view{reply_}.substr(0, end + 2));
    constexpr std::string_view length_header = "\r\ncontent-length: ";
    std::size_t length = 0;
    if (const auto at = header.find(length_header); at != header.npos)
      std::from_chars(&header[at + length_header.size()], &header.back(), length);
    reply_.reserve(end + 4 + length);
    if (reply_.size() < end + 4 + length)
      return false;
    const bool is_good = header.starts_with("http/1.1 2");
    if (header.contains("\r\ntransfer-encoding: chunked")) {
      auto body = unchunked(std::string_view{reply_}.substr(end + 4));
      if (!body)
        return false;
      into.last_body = std::move(*body);
    } else {
      into.last_body.swap(reply_.erase(0, end + 4));
    }
    ++into.answers;
    into.refusals += is_good ? 0 : 1;
    return true;
  }

 private:
  descriptor socket_;
  std::string reply_;
};

load_result drive_plain(const load_target& target, std::size_t connections, double seconds,
                        const request_maker& request) {
  const auto slash = std::min(target.url.find('/', target.url.find("//") + 2), target.url.size());
  const auto peer = must(endpoint_of(target.url.substr(0, slash)));
  const auto base = target.url.substr(slash);
  const auto headers =
      fmt::format("Host: {}\r\n{}", to_string(peer),
                  target.token.empty() ? "" : "Authorization: Bearer " + target.token + "\r\n");
  const auto bytes_of = [&](const load_request& one) {
    return fmt::format("{} {}{} HTTP/1.1\r\n{}{}\r\n{}", one.method, base, one.path, headers,
                       one.body.empty()
                           ? ""
                           : fmt::format("Content-Type: application/json\r\nContent-Length: {}\r\n",
                                         one.body.size()),
                       one.body);
  };
  const descriptor poller{::epoll_create1(EPOLL_CLOEXEC)};
  std::deque<link> links;
  std::vector<std::string> first;
  first.reserve(connections);
  for (std::size_t index = 0; index < connections; ++index) {
    epoll_event wanted{EPOLLIN, {.u64 = index}};
    ::epoll_ctl(poller.get(), EPOLL_CTL_ADD, links.emplace_back(peer).socket(), &wanted);
    first.push_back(bytes_of(request(index)));
  }
  load_result done;
  const stopwatch watch;
  std::size_t sent = 0;
  for (; sent < connections; ++sent)
    links[sent].send(first[sent]);
  for (std::array<epoll_event, 64> ready{}; done.answers < sent;) {
    const int count = ::epoll_wait(poller.get(), ready.data(), ready.size(), patience.count());
    check_interrupt();
    if (count == 0)
      throw failure{target.url + " does not answer"};
    for (const auto& event : std::span{ready}.first(static_cast<std::size_t>(std::max(count, 0))))
      if (auto& one = links[event.data.u64]; one.receive(done) && watch.seconds() < seconds)
        one.send(bytes_of(request(sent++)));
  }
  done.seconds = watch.seconds();
  return done;
}

load_result drive_secure(const load_target& target, std::size_t connections, double seconds,
                         const request_maker& request) {
  load_result done;
  std::size_t sent = 0;
  std::string fault;
  std::promise<void> ended;
  std::function<void()> send;
  http::engine client{connections};
  const stopwatch watch;
  const auto count = [&](http::outcome got) {
    ++done.answers;
    done.refusals += got && got->reply.status / 100 == 2 ? 0 : 1;
    (got ? done.last_body : fault) = got ? std::move(got->reply.body) : got.error().reason;
    if (fault.empty() && watch.seconds() < seconds)
      send();
    else if (done.answers == sent)
      ended.set_value();
  };
  send = [&] {
    auto one = request(sent++);
    http::outgoing out{.method = std::string{one.method},
                       .url = target.url + one.path,
                       .body = std::move(one.body),
                       .headers = {"Content-Type: application/json"},
                       .peer = http::trust::authority,
                       .timeout = patience,
                       .max_reply_bytes = std::size_t{1} << 30U};
    if (!target.token.empty())
      out.headers.push_back("Authorization: Bearer " + target.token);
    client.send(std::move(out), count);
  };
  client.post([&] {
    for (std::size_t index = 0; index < connections; ++index)
      send();
  });
  ended.get_future().get();
  done.seconds = watch.seconds();
  if (!fault.empty())
    throw failure{target.url + ": " + fault};
  return done;
}

}  // namespace

load_result drive(const load_target& target, std::size_t connections, double seconds,
                  const request_maker& request) {
  return (target.url.starts_with("https://") ? drive_secure : drive_plain)(target, connections,
                                                                           seconds, request);
}

}  // namespace muster::bench
