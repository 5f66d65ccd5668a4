#include "tests/boot/wire.hpp"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include <boost/test/unit_test.hpp>

namespace muster::test {
namespace {

constexpr std::string_view on_lease = R"(#!/bin/sh
[ "$1" = bound ] || exit 0
/bin/busybox ip address add "$ip/$mask" dev "$interface"
env
)";

int own_namespace() {
  return ::open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
}

words with_words(words first, const std::string& line) {
  for (const auto word : split(line, ' '))
    if (!word.empty())
      first.emplace_back(word);
  return first;
}

}  // namespace

bool wire::is_possible() {
  bool possible = false;
  std::thread{[&] { possible = ::unshare(CLONE_NEWNET) == 0; }}.join();
  for (const auto* file :
       {"/usr/sbin/dnsmasq", "/bin/busybox", "/bin/ip", "/usr/bin/nsenter", "/usr/lib/ipxe"})
    possible = possible && std::filesystem::exists(file);
  if (!possible)
    fmt::print(stderr,
               "SKIPPED: this test needs root, dnsmasq-base, busybox-static, iproute2 and ipxe\n");
  return possible;
}

wire::wire(real_room& room) : room_{room}, home_{own_namespace()} {
  BOOST_REQUIRE(::unshare(CLONE_NEWNET) == 0);
  machine_ = own_namespace();
  BOOST_REQUIRE(::unshare(CLONE_NEWNET) == 0);
  for (const auto& line :
       words{"link set lo up", "link add hub0 type veth peer name eth0 netns " + machine_path(),
             "address add 192.0.2.1/24 dev hub0", "link set hub0 up"}) {
    const auto ran = room_.run(with_words({"/bin/ip"}, line));
    BOOST_REQUIRE_MESSAGE(ran.status == 0, line << ": " << ran.errors);
  }
  std::filesystem::permissions(room_.dir.write("on-lease", on_lease),
                               std::filesystem::perms::owner_all);
}

wire::~wire() {
  ::setns(home_, CLONE_NEWNET);
  ::close(home_);
  ::close(machine_);
}

std::string wire::machine_path() const {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), machine_);
}

finished wire::on_machine(const std::string& line) {
  return room_.run(
      with_words({"/usr/bin/nsenter", "--net=" + machine_path(), "/bin/busybox"}, line));
}

offer wire::ask(const std::string& mac, const std::string& udhcpc_options) {
  for (const auto& line :
       words{"ip address flush dev eth0", "ip link set eth0 address " + mac + " up"})
    BOOST_REQUIRE_MESSAGE(on_machine(line).status == 0, line);
  BOOST_REQUIRE(room_.run(with_words({"/bin/ip"}, "neighbour flush dev hub0")).status == 0);
  const auto ran = on_machine("udhcpc -i eth0 -f -q -n -t 3 -T 1 -s " + room_.dir / "on-lease" +
                              " " + udhcpc_options);
  offer learnt;
  for (const auto line : split(ran.output, '\n'))
    if (const auto mark = line.find('='); mark != std::string_view::npos)
      learnt.emplace(line.substr(0, mark), line.substr(mark + 1));
  return learnt;
}

}  // namespace muster::test
