// One socket for unicast, and for each interface and family one that hears the group and one that
// searches. Searches leave from ports of their own, so that no other SSDP program gets the replies.
#include "runtime/ssdp/listener.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <map>
#include <thread>
#include <tuple>

#include "messages/address.hpp"
#include "runtime/ssdp/message.hpp"
#include "runtime/udp/udp.hpp"

namespace muster::ssdp {
namespace {

using clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

/// Since the start. Replies take up to two seconds, and the searches should not pile them up.
constexpr std::array search_times{0s, 3s, 9s};
/// From one socket, before the others get a turn. What the kernel cannot hold meanwhile is lost.
constexpr std::size_t max_batch = 1024;

class polling_listener final : public listener {
 public:
  explicit polling_listener(options settings) : settings_{std::move(settings)} {}

  ~polling_listener() override {
    ::eventfd_write(stop_, 1);
    if (thread_.joinable())
      thread_.join();
    ::close(stop_);
  }

  result<> open() {
    // The group's port is shared with our own sockets on the interfaces.
    if (auto bound = add_socket(settings_.host, settings_.port, "", settings_.port == group_port);
        !bound)
      return bound;
    port_ = sockets_.front().address().port();
    for (const auto& interface : settings_.interfaces) {
      if (auto joined = add_group(interface, std::string{group_address}, "0.0.0.0"); !joined)
        return joined;
      // An interface without IPv6 is no fault.
      std::ignore = add_group(interface, std::string{group_address_v6}, "::");
    }
    for (const auto& target : settings_.search_targets)
      if (auto added = add_target(target); !added)
        return added;
    thread_ = std::thread{[this] { run(); }};
    return {};
  }

  std::uint16_t port() const override { return port_; }
  std::uint64_t malformed() const override { return malformed_; }

 private:
  struct search {
    std::size_t socket;
    udp_address to;
  };

  result<> add_socket(const std::string& host, std::uint16_t port, const std::string& interface,
                      bool shared) {
    const auto address = udp_address::resolve(host, port);
    if (!address)
      return pass(address);
    auto opened = udp_socket::open({*address, interface, shared});
    if (!opened)
      return pass(opened);
    sockets_.push_back(std::move(*opened));
    return {};
  }

  /// The socket that hears the group takes unicast on its interface as well.
  result<> add_group(const std::string& interface, const std::string& group,
                     const std::string& any) {
    const auto address = udp_address::resolve(group, group_port);
    if (!address)
      return pass(address);
    auto done = add_socket(any, group_port, interface, true);
    if (done)
      done = sockets_.back().join(*address, interface);
    if (done)
      done = add_socket(any, 0, interface, false);
    if (done)
      searches_.push_back({sockets_.size() - 1, *address});
    return done;
  }

  result<> add_target(const std::string& target) {
    const auto where = parse_endpoint(target);
    if (!where)
      return pass(where);
    const auto address = udp_address::resolve(where->host, where->port);
    if (!address)
      return pass(address);
    const bool v4 = address->family() == AF_INET;
    const auto* own =
        is_loopback(address->ip()) ? (v4 ? "127.0.0.1" : "::1") : (v4 ? "0.0.0.0" : "::");
    const auto [entry, fresh] = searchers_.try_emplace(own, sockets_.size());
    searches_.push_back({entry->second, *address});
    return fresh ? add_socket(own, 0, "", false) : result<>{};
  }

  void run() {
    std::vector<pollfd> watched{{stop_, POLLIN, 0}};
    for (const auto& socket : sockets_)
      watched.push_back({socket.descriptor(), POLLIN, 0});
    while (watched.front().revents == 0) {
      ::poll(watched.data(), watched.size(), search_if_due());
      std::vector<announcement> batch;
      for (std::size_t index = 0; index < sockets_.size(); ++index)
        if (watched[index + 1].revents != 0)
          drain(sockets_[index], batch);
      if (!batch.empty() && settings_.heard)
        settings_.heard(std::move(batch));
    }
  }

  /// Returns the milliseconds until the next search, or -1 after the last.
  int search_if_due() {
    for (; searched_ < search_times.size(); ++searched_) {
      const auto left = started_ + search_times[searched_] - clock::now();
      if (left > 0s)
        return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count());
      for (const auto& [socket, to] : searches_)
        sockets_[socket].send(format_search(to_string(endpoint{to.ip(), to.port()})), to);
    }
    return -1;
  }

  void drain(const udp_socket& socket, std::vector<announcement>& batch) {
    std::array<char, max_datagram_bytes + 1> buffer;
    udp_address from;
    for (std::size_t count = 0; count < max_batch; ++count) {
      const auto datagram = socket.receive(buffer, from);
      if (!datagram)
        return;
      auto [what, said] = parse(*datagram);
      if (what == message::kind::malformed)
        ++malformed_;
      if (what != message::kind::announcement && said.fault.empty())
        continue;
      said.source = from.ip();
      said.zone = from.zone();
      batch.push_back(std::move(said));
    }
  }

  options settings_;
  std::vector<udp_socket> sockets_;
  /// The sockets for unicast searches, by their own addresses.
  std::map<std::string, std::size_t> searchers_;
  std::vector<search> searches_;
  clock::time_point started_ = clock::now();
  std::size_t searched_ = 0;
  std::uint16_t port_ = 0;
  std::atomic<std::uint64_t> malformed_ = 0;
  int stop_ = ::eventfd(0, EFD_CLOEXEC);
  std::thread thread_;
};

}  // namespace

result<std::unique_ptr<listener>> listener::start(options settings) {
  auto started = std::make_unique<polling_listener>(std::move(settings));
  if (const auto opened = started->open(); !opened)
    return pass(opened);
  return started;
}

}  // namespace muster::ssdp
