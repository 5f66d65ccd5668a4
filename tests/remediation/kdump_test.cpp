// A real kernel under QEMU: an NMI, the kdump image, makedumpfile, and a reboot.
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "tests/health/agent_room.hpp"

using namespace muster;
using namespace muster::test;
using namespace std::chrono_literals;
namespace fs = std::filesystem;

namespace {

/// The node's own system, which runs in the same files as the kdump image.
constexpr std::string_view node_init = R"(#!/bin/sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs devtmpfs /dev
modprobe e1000
ip link set eth0 up; ip address add 10.0.2.15/24 dev eth0
PATH=/own:/bin /kdump/load-kdump /kdump /identity.json console=ttyS0 quiet
exec muster-agent run --identity /identity.json --state /tmp/state
)";

constexpr std::string_view build_node = R"(set -e
"$MUSTER_SOURCE/tools/discovery-image" --kdump kdump
mkdir -p tree/own
cp -r kdump tree; cp ids/cn1.json tree/identity.json; cp /usr/sbin/kexec tree/own
ldd /usr/sbin/kexec | grep -o '/[^ ]*' | xargs cp --dereference --parents -t tree
install node-init tree
(cd tree; find . | cpio --quiet -o -H newc) | cat - kdump/initrd >initrd
)";

/// QEMU's monitor stands in for the controller, which the other tests cover.
constexpr std::string_view monitor_actions = R"(
[halt]
command: echo nmi >{0}/monitor.in
[reboot]
command: echo system_reset >{0}/monitor.in
)";

boost::test_tools::assertion_result can_run(boost::unit_test::test_unit_id /*suite*/) {
  bool possible = true;
  for (const auto* file :
       {"/usr/bin/qemu-system-x86_64", "/usr/sbin/kexec", "/usr/bin/makedumpfile"})
    possible = possible && fs::exists(file);
  if (!possible)
    fmt::print(stderr,
               "SKIPPED: this test needs the packages of `tools/install-packages test image`\n");
  return possible;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(kdump_test, agent_room, *boost::unit_test::precondition(can_run))

BOOST_AUTO_TEST_CASE(a_halted_kernel_sends_its_core_and_the_node_returns_after_its_reboot) {
  const auto shell = [&](std::string_view script, const std::string& name) {
    return spawn({"/bin/sh", "-c", fmt::format("cd {}\n{}", dir.path(), script)}, name);
  };
  dir.write("dumpd.conf", fmt::format(fmt::runtime(monitor_actions), dir.path()));
  start("# none\n", "[remediation]\nactions = 'dumpd.conf'\n");
  muster("agent enroll cn1 --hub 10.0.2.2 --out " + dir / "ids");
  dir.write("node-init", node_init);
  BOOST_REQUIRE_MESSAGE(shell(build_node, "image")->wait(5min) == 0, content_of(dir / "image.err"));
  // QEMU's own network leads 10.0.2.2 to our loopback.
  const auto machine = shell(
      "mkfifo monitor.in monitor.out; exec qemu-system-x86_64 -accel tcg -m 1536 -nodefaults "
      "-display none "
      "-serial file:console -monitor pipe:monitor -nic user,model=e1000,ipv6=off -kernel "
      "kdump/vmlinuz -initrd initrd "
      "-append 'console=ttyS0 quiet crashkernel=512M rdinit=/node-init'",
      "qemu");
  const auto await_slowly = [&](const std::function<bool()>& condition) {
    for (const auto deadline = std::chrono::steady_clock::now() + 7min; !condition();)
      if (machine->wait(1s) || std::chrono::steady_clock::now() > deadline)
        BOOST_FAIL(content_of(dir / "console") << content_of(dir / "qemu.err"));
  };
  await_slowly([&] { return node("cn1")["state"] == "Ready"; });
  muster("request halt,dump,reboot cn1 -y");
  await_slowly([&] { return json("queue").items().empty(); });
  BOOST_TEST_MESSAGE(muster("queue show cn1") << muster("dumps list"));
  BOOST_TEST(json("queue show cn1")["status"].text() == "done");
  await("cn1", "up");

  muster("dumps get cn1 --out " + dir / "flat");
  BOOST_TEST(shell("makedumpfile -R core <flat", "core")->wait(1min).value_or(1) == 0);
  const auto core = content_of(dir / "core");
  BOOST_TEST(core.starts_with("KDUMP"));
  BOOST_TEST(core.contains("CRASHTIME="));
}

BOOST_AUTO_TEST_SUITE_END()
