// A room that never rests, and whether the hub's memory, threads and descriptors stay level in it.
#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <random>

#include "tools/bench/benchmarks.hpp"
#include "tools/bench/room.hpp"

namespace muster::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view busy_settings =
    "[redfish]\npoll_interval = \"10m\"\n[health]\ninterval = \"1m\"\n[power]\nstagger = \"0s\"\n";

struct usage {
  double mib = 0;
  double threads = 0;
  double descriptors = 0;
};

usage usage_of(const daemon& hub) {
  const auto folder = fmt::format("/proc/{}/", hub.description()["pid"].integer());
  const auto entries = [&](const char* name) {
    return static_cast<double>(
        std::ranges::distance(std::filesystem::directory_iterator{folder + name}));
  };
  double size = 0;
  double pages = 0;
  std::ifstream{folder + "statm"} >> size >> pages;
  return {pages * 4 / 1024, entries("task"), entries("fd")};
}

class churn {
 public:
  churn(const room& place, const workspace& files, daemon& hub)
      : room_{place}, files_{files}, hub_{hub}, with_agents_{place.nodes() / 5} {
    hub.call("PUT", "/credentials",
             to_json(value::object{
                 {"kind", "factory"}, {"user", place.user()}, {"password", place.password()}}));
    hub.call("PUT", "/plan?format=csv", place.plan());
    while (hub.call("GET", "/status")["states"]["On"] != place.nodes()) {
      check_interrupt();
      hub.pause(1s);
    }
    muster({"agent", "enroll", set_of(0, with_agents_), "--out", files / "ids"});
    room_.order({"agents", files / "ids"});
  }

  void step() {
    const auto node = random_() % room_.nodes();
    const auto some = set_of(node, 20);
    const auto controller = controller_xname(node / nodes_per_controller);
    switch (++steps_ % 8) {
      case 0:
        room_.order({"swap", node_xname(node) + "d1"});
        return post("/rescan", {{"set", controller}});
      case 1:
        room_.order({"swap", controller});
        return post("/rescan", {{"set", controller}});
      case 2:
        return post("/power", {{"set", set_of(random_() % with_agents_, 20)}, {"action", "cycle"}});
      case 3:
        post("/health/up", {{"set", held_.empty() ? some : held_}});
        held_ = some;
        return post("/health/down", {{"set", some}, {"reason", "a soak"}});
      case 4:
        return post("/queue",
                    {{"set", set_of(random_() % with_agents_, 4)}, {"actions", "reboot"}});
      case 5:
        return room_.order({"kill-agent", node_name(random_() % with_agents_)});
      case 6:
        return muster({"nodes", "--at", "1m ago"});
      default:
        muster({"why", node_name(node)});
        return muster({"status"});
    }
  }

 private:
  std::string set_of(std::size_t first, std::size_t count) const {
    return fmt::format("cn[{:06}-{:06}]", first + 1, std::min(first + count, room_.nodes()));
  }

  void post(std::string_view path, value::object body) const {
    hub_.call("POST", path, to_json(std::move(body)));
  }

  void muster(std::vector<std::string> words) const {
    words.insert(words.begin(), {"env", "MUSTER_URL=", "MUSTER_TOKEN=",
                                 "MUSTER_DATA=" + files_ / "data", sibling("muster")});
    output_of(std::move(words));
  }

  const room& room_;
  const workspace& files_;
  daemon& hub_;
  /// Each takes two of the simulator's descriptors.
  std::size_t with_agents_;
  std::mt19937_64 random_{1};
  std::uint64_t steps_ = 0;
  std::string held_;
};

}  // namespace

std::vector<figure> soak(effort size) {
  const std::size_t nodes = size == effort::full ? 10'000 : 200;
  const double seconds = size == effort::full ? 1800 : 30;
  const room place{nodes / nodes_per_controller};
  const workspace files;
  daemon hub{files,
             "musterd",
             {"--data", files / "data", "--listen", "127.0.0.1:0", "--config",
              files.write("muster.toml", busy_settings)},
             "data/client.json"};
  churn life{place, files, hub};
  const auto before = hub.call("GET", "/journal")["seq"].real();
  std::array<std::vector<usage>, 3> thirds;
  for (const stopwatch clock; clock.seconds() < seconds; hub.pause(250ms)) {
    check_interrupt();
    thirds.at(static_cast<std::size_t>(std::min(3 * clock.seconds() / seconds, 2.0)))
        .push_back(usage_of(hub));
    life.step();
  }
  const auto events = hub.call("GET", "/journal")["seq"].real() - before;
  if (!hub.call("GET", "/store/verify")["whole"].boolean())
    throw failure{"the store is not whole"};
  hub.stop();

  // The first third fills the caches.
  const auto level = [&](std::string work, std::string unit, double usage::* part) {
    const auto median_of = [&](const std::vector<usage>& samples) {
      std::vector<double> values(samples.size());
      std::ranges::transform(samples, values.begin(), part);
      return reading{median(std::move(values))};
    };
    return figure{std::move(work),    std::move(unit),      median_of(thirds[2]),
                  "the middle third", median_of(thirds[1]), {target::kind::times_at_most, 1.1}};
  };
  return {{.work = fmt::format("Events of {} nodes in {} s", nodes, seconds), .measured = {events}},
          level("Resident memory in the last third", "MiB", &usage::mib),
          level("Threads", "", &usage::threads),
          level("Descriptors", "", &usage::descriptors)};
}

}  // namespace muster::bench
