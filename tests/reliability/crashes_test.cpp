// The real hub under load, against kill -9, power cuts and a full disk. MUSTER_ROUNDS sets how many
// crashes of each kind there are.
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <random>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "runtime/process/descriptor.hpp"
#include "storage/disk_reserve.hpp"
#include "storage/store.hpp"
#include "tests/end_to_end/real_room.hpp"
#include "tests/reliability/direct_client.hpp"

using namespace muster;
using namespace muster::test;
namespace fs = std::filesystem;

namespace {

constexpr int writers = 4;

std::uint64_t rounds() {
  const char* asked = std::getenv("MUSTER_ROUNDS");
  return asked == nullptr ? 8 : parse_unsigned(asked).value();
}

struct fixture : real_room {
  ~fixture() {
    hub.reset();
    if (is_mounted)
      ::umount2((dir / "hub").c_str(), MNT_DETACH);
  }

  /// Each writer gives the holds of two nodes its next number, in one commit.
  void load_and_kill(std::uint64_t acknowledgements) {
    const direct_client client{client_info()};
    std::atomic<std::uint64_t> count = 0;
    std::vector<std::jthread> threads;
    threads.reserve(writers);
    for (int own = 0; own < writers; ++own)
      threads.emplace_back([&, own] {
        for (auto& last = acknowledged.at(own);; ++last, ++count) {
          const auto reply = client.call("POST", "/health/down",
                                         fmt::format(R"({{"set": "cn[{}-{}]", "reason": "{}"}})",
                                                     2 * own + 1, 2 * own + 2, last + 1));
          if (!reply || reply->status != 200)
            return;
        }
      });
    wait_until("the load runs", [&] { return count >= acknowledgements; });
    stop_hub(SIGKILL);
  }

  void check_holds() {
    const auto nodes = json("health status");
    for (std::size_t own = 0; own < writers; ++own) {
      const auto number = [&](std::size_t index) {
        const auto& holds = nodes.items().at(index)["holds"].items();
        return holds.empty() ? 0 : parse_unsigned(holds[0]["reason"].text()).value();
      };
      const auto stored = number(2 * own);
      BOOST_REQUIRE_EQUAL(stored, number(2 * own + 1));
      // The one that was under way may or may not be there.
      BOOST_REQUIRE_GE(stored, acknowledged.at(own));
      BOOST_REQUIRE_LE(stored, acknowledged.at(own) + 1);
      acknowledged.at(own) = stored;
    }
  }

  void crash_often(const std::function<void()>& while_down) {
    start_hub();
    muster("plan import " + dir.write("plan.toml", usual_plan));
    std::mt19937 random{1};
    for (auto left = rounds(); left > 0; --left) {
      load_and_kill(1 + random() % 300);
      while_down();
      // A crash within the recovery, at some moment of it.
      if (left % 3 == 0) {
        spawn({"musterd", "--data", dir / "hub", "--listen", "127.0.0.1:0"}, "brief")
            ->wait(std::chrono::milliseconds{random() % 60});
        while_down();
      }
      start_hub();
      check_holds();
    }
    BOOST_TEST(json("store verify")["whole"].boolean());
    BOOST_TEST_MESSAGE(rounds() << " rounds, "
                                << std::accumulate(acknowledged.begin(), acknowledged.end(), 0UL)
                                << " commits");
  }

  /// An ext4 of the hub's own, in a mount namespace of this process.
  bool has_own_disk() {
    if (::geteuid() != 0 || !fs::exists("/dev/loop-control") || !fs::exists("/sbin/mkfs.ext4") ||
        ::unshare(CLONE_NEWNS) != 0) {
      BOOST_TEST_MESSAGE("SKIPPED: this test needs root, loop devices and e2fsprogs");
      return false;
    }
    BOOST_REQUIRE(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0);
    fs::create_directory(dir / "hub");
    BOOST_REQUIRE(run({"/sbin/mkfs.ext4", "-q", "-m0", "-b4096", dir / "disk", "400M"}).status ==
                  0);
    mount();
    return true;
  }

  void mount() {
    const auto mounted = run({"/bin/mount", "-o", "loop", dir / "disk", dir / "hub"});
    BOOST_REQUIRE_MESSAGE(mounted.status == 0, mounted.errors);
    is_mounted = true;
  }

  /// ext4's own switch for testing: it stops at once, and writes nothing that is still in memory.
  void cut_power() {
    std::ofstream{dir / "hub/unsynced"} << "lost";
    {
      const descriptor folder{::open((dir / "hub").c_str(), O_RDONLY | O_CLOEXEC)};
      const std::uint32_t without_log_flush = 2;
      BOOST_REQUIRE(::ioctl(folder.get(), _IOR('X', 125, std::uint32_t), &without_log_flush) == 0);
    }
    wait_until("the disk is unmounted", [this] { return ::umount((dir / "hub").c_str()) == 0; });
    mount();
    BOOST_REQUIRE_EQUAL(content_of(dir / "hub/unsynced"), "");
    fs::remove(dir / "hub/unsynced");
  }

  void fill_disk() {
    const descriptor file{
        ::open((dir / "hub/other").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
    for (off_t piece = 64 << 20; piece >= 4096;)
      if (::fallocate(file.get(), 0, ::lseek(file.get(), 0, SEEK_END), piece) != 0)
        piece /= 2;
    BOOST_REQUIRE_LT(fs::space(dir / "hub").available, 64U << 10U);
  }

  unsigned readiness() const {
    return http::fetch({.url = client_info()["url"].text() + "/readyz"}).value().status;
  }

  std::array<std::uint64_t, writers> acknowledged{};
  bool is_mounted = false;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(crashes_test, fixture)

BOOST_AUTO_TEST_CASE(kill_9_loses_nothing_that_was_acknowledged) {
  crash_often([] {});
}

BOOST_AUTO_TEST_CASE(neither_does_a_disk_that_drops_unsynced_writes) {
  if (has_own_disk())
    crash_often([this] { cut_power(); });
}

BOOST_AUTO_TEST_CASE(on_a_full_disk_nodes_can_be_held_and_turned_off) {
  if (!has_own_disk())
    return;
  discover();
  fill_disk();
  const auto refused = attempt("group add red cn1");
  BOOST_TEST(refused.status == 1);
  BOOST_TEST(refused.errors.contains("the hub's disk is full: until 193 MiB are free"));
  BOOST_TEST(attempt("power cycle cn3 --yes").errors.contains("disk is full"));
  BOOST_TEST(readiness() == 507U);
  BOOST_TEST(attempt("doctor").output.contains("fault: journal: the hub's disk is full"));
  muster("health down cn1 --reason smoke");
  muster("lock cn4");
  fill_disk();
  muster("power off cn2 --force --yes");
  BOOST_TEST(json("power status cn2").items().at(0)["state"].text() == "Off");

  stop_hub(SIGKILL);
  fill_disk();
  start_hub();
  BOOST_TEST(node("cn1")["health"].text() == "admindown");
  BOOST_TEST(attempt("group add red cn1").errors.contains("disk is full"));
  muster("health down cn5 --reason smoke");

  fs::remove(dir / "hub/other");
  wait_until("the hub is ready again", [this] { return readiness() == 200; });
  muster("group add red cn1");
  BOOST_TEST(fs::file_size(dir / "hub/reserve") == 128U << 20U);
  BOOST_TEST(json("store verify")["whole"].boolean());
}

BOOST_AUTO_TEST_CASE(on_a_full_disk_the_mends_that_the_doctor_names_work) {
  if (!has_own_disk())
    return;
  start_hub("[store]\nreserve = '8MiB'");
  muster("image add --name large " + dir.write("kernel", std::string(16 << 20, 'k')));
  fill_disk();
  wait_until("the hub knows", [this] { return readiness() == 507; });
  dir.write("muster.toml", "[store]\nreserve = '8MiB'\nretention = '30d'");
  fs::resize_file(dir / "hub.err", 0);
  hub->signal(SIGHUP);
  wait_until("it has reloaded", [this] { return content_of(dir / "hub.err").contains("serving"); });
  BOOST_TEST(readiness() == 507U);
  muster("image remove large --yes");
  wait_until("the hub is ready again", [this] { return readiness() == 200; });
}

BOOST_AUTO_TEST_CASE(pruning_leaves_half_of_the_reserve) {
  if (!has_own_disk())
    return;
  const auto store = storage::store::open(dir.path(), storage::store::access::write).value();
  storage::disk_reserve reserve{dir / "hub", 8 << 20};
  const auto admits = [&](std::string_view type) {
    fill_disk();
    reserve.look();
    storage::transaction change{store->latest(), "test"};
    change.emit(type, "hub", {});
    return reserve.admit(change).has_value();
  };
  reserve.look();
  BOOST_TEST(admits("store.pruned"));
  wait_until("pruning is refused", [&] { return !admits("store.pruned"); });
  BOOST_TEST(fs::file_size(dir / "hub/reserve") >= 4U << 20U);
  BOOST_TEST(admits("node.health"));
}

BOOST_AUTO_TEST_CASE(a_write_that_finds_no_space_is_no_reason_to_restart) {
  if (!has_own_disk())
    return;
  start_hub("[store]\nreserve = 0");
  muster("plan import " + dir.write("plan.toml", usual_plan));
  fill_disk();
  const direct_client client{client_info()};
  int last = 0;
  const auto hold = [&] {
    return client
        .call("POST", "/health/down", fmt::format(R"({{"set": "cn1", "reason": "{}"}})", ++last))
        .value();
  };
  // The log's last block has some room.
  wait_until("a write fails", [&] { return hold().body.contains("disk is full"); });
  BOOST_TEST(json("nodes").items().size() == 8U);
  fs::remove(dir / "hub/other");
  wait_until("a write succeeds", [&] { return hold().status == 200; });
  stop_hub(SIGKILL);
  start_hub();
  BOOST_TEST(muster("health status cn1 --json").contains(fmt::format("\"{}\"", last)));
  BOOST_TEST(json("store verify")["whole"].boolean());
}

BOOST_AUTO_TEST_SUITE_END()
