// The node's sockets, in the words of `netstat -an`.
#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "tools/agent/checks/probe.hpp"

namespace muster::agent {
namespace {

constexpr auto tcp_states = std::to_array<std::string_view>(
    {"", "ESTABLISHED", "SYN_SENT", "SYN_RECV", "FIN_WAIT1", "FIN_WAIT2", "TIME_WAIT", "CLOSE",
     "CLOSE_WAIT", "LAST_ACK", "LISTEN", "CLOSING"});

struct open_socket {
  std::string protocol;
  std::string local;
  std::string remote;
  std::string state;
  std::string type;
  std::optional<std::uint32_t> uid;
  std::string inode;
};

std::size_t hex(std::string_view digits) {
  return static_cast<std::size_t>(parse_integer(std::string{digits}, 16).value_or(0));
}

/// The kernel prints an address as 32-bit numbers.
std::string address_text(std::string_view word) {
  const auto digits = word.substr(0, word.find(':'));
  std::array<std::uint32_t, 4> address{};
  for (std::size_t index = 0; index < address.size() && index * 8 < digits.size(); ++index)
    address[index] = hex(digits.substr(index * 8, 8));
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(digits.size() > 8 ? AF_INET6 : AF_INET, address.data(), text.data(), text.size());
  const auto port = hex(word.substr(word.find(':') + 1));
  return fmt::format("{}:{}", text.data(), port == 0 ? "*" : std::to_string(port));
}

std::optional<open_socket> socket_in(const std::string& protocol, std::string_view line) {
  const auto words = arguments_in(line);
  if (words.size() < (protocol == "unix" ? 7U : 10U) || !words[0].ends_with(':'))
    return std::nullopt;
  if (protocol == "unix") {
    constexpr std::size_t accepts = 0x10000;
    const auto type = hex(words[4]);
    return open_socket{.protocol = protocol,
                       .local = words.size() > 7 ? words[7] : "",
                       .state = (hex(words[3]) & accepts) != 0 ? "LISTENING"
                                : hex(words[5]) == 3           ? "CONNECTED"
                                                               : "",
                       .type = type == SOCK_STREAM  ? "STREAM"
                               : type == SOCK_DGRAM ? "DGRAM"
                                                    : "SEQPACKET",
                       .inode = words[6]};
  }
  const auto state = hex(words[3]);
  const bool has_state = state < tcp_states.size() && (protocol.starts_with("tcp") || state == 1);
  return open_socket{protocol,
                     address_text(words[1]),
                     address_text(words[2]),
                     std::string{has_state ? tcp_states[state] : ""},
                     "",
                     parse_unsigned(words[7]),
                     words[9]};
}

/// Those of the processes that -d names.
std::vector<std::string> sockets_of_daemon(const probe& at) {
  const auto wanted = at.pattern(at.call.option('d'));
  std::vector<std::string> links;
  for (const auto& one : at.view->processes().users) {
    if (!wanted(one->status().name))
      continue;
    const auto names = list_folder(one->folder() + "/fd");
    for (const auto& name : must(names)) {
      std::array<char, 64> link{};
      if (::readlink(fmt::format("{}/fd/{}", one->folder(), name).c_str(), link.data(),
                     link.size() - 1) > 0)
        links.emplace_back(link.data());
    }
  }
  std::ranges::sort(links);
  return links;
}

std::size_t count_sockets(const probe& at) {
  const auto field = [&](char letter) { return at.pattern(at.call.option(letter, "*")); };
  const auto protocol = field('p');
  const auto local = field('l');
  const auto remote = field('r');
  const auto state = field('s');
  const auto type = field('t');
  const auto owner = at.owner_filter(at.call.option('u'));
  const bool names_daemon = !at.call.option('d').empty();
  const auto links = names_daemon ? sockets_of_daemon(at) : std::vector<std::string>{};
  std::size_t count = 0;
  for (const std::string name : {"tcp", "tcp6", "udp", "udp6", "raw", "raw6", "unix"}) {
    // "tcp" stands for "tcp6" too.
    if (!protocol(name) && (protocol.is_negated() || !protocol(name.substr(0, name.find('6')))))
      continue;
    const auto& text = at.view->file("/proc/net/" + name);
    if (!text && text.error().kind == error_kind::not_found && name != "tcp")
      continue;
    for (const auto line : split(must(text), '\n'))
      if (const auto one = socket_in(name, line);
          one && local(one->local) && remote(one->remote) && state(one->state) && type(one->type) &&
          owner(one->uid) &&
          (!names_daemon || std::ranges::binary_search(links, "socket:[" + one->inode + "]")))
        ++count;
  }
  return count;
}

finding net_socket(const probe& at) {
  const auto count = count_sockets(at);
  if (const auto action = at.call.option(count == 0 ? 'e' : 'E'); !action.empty())
    at.run_in_background(action);
  std::vector<std::string> traits;
  for (const auto& [letter, text] : at.call.options)
    if (std::string_view{"pslrtud"}.contains(letter))
      traits.push_back(text);
  return judged(
      (count == 0) == at.call.has('!'),
      fmt::format("{} like {}", counted(count, "socket"), at.call.option('n', join(traits, " "))),
      at.call.has('!') ? "none" : "one");
}

constexpr auto table = std::to_array<native_check>({{"check_net_socket", net_socket}});

}  // namespace

native_checks socket_checks() {
  return table;
}

}  // namespace muster::agent
