// The hub reads a room's switches over SNMPv3, some of them dead, against snmpbulkwalk.
#include <unistd.h>

#include <algorithm>
#include <future>

#include "runtime/snmp/tables.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/daemon.hpp"

namespace muster::bench {
namespace {

namespace mib = snmp::mib;

constexpr std::size_t ports = 48;
constexpr std::string_view user = "muster";
constexpr std::string_view password = "simulated";

/// Every tenth is a spare, which is dead in half of the rounds.
bool is_spare(std::size_t index) {
  return index % 10 == 0;
}

std::string address_of(std::size_t index) {
  return fmt::format("127.80.{}.{}:{}", ::getpid() % 256, index + 1, 16000 + ::getpid() % 1000);
}

std::string plan_of(std::size_t count) {
  std::string plan;
  for (std::size_t index = 0; index < count; ++index)
    plan += fmt::format(R"([[switches]]
xname = "x{0}c0w1"
name = "{1}{0}"
address = "{2}"
[[nodes]]
xname = "x{0}c0s[1-{3}]b0n0"
switch = "x{0}c0w1"
port = "1/1/[1-{3}]"
)",
                        index + 1, is_spare(index) ? "spare" : "leaf", address_of(index), ports);
  return plan;
}

std::size_t values_in(const std::string& walked) {
  return std::ranges::count(walked, '\n');
}

class switch_room {
 public:
  explicit switch_room(std::size_t count)
      : count_{count},
        plan_{files_.write("plan.toml", plan_of(count))},
        simulator_{files_,
                   "muster-sim",
                   {"--dir", files_ / "sim", "serve", "--plan", plan_},
                   "sim/sim.json"},
        hub_{files_,
             "musterd",
             {"--data", files_ / "data", "--listen", "127.0.0.1:0", "--config",
              files_.write("muster.toml", "[switches]\npoll_interval = \"24h\"\n")},
             "data/client.json"} {
    for (std::size_t index = 0; index < count; ++index)
      (is_spare(index) ? spares_ : leaves_).push_back(fmt::format("x{}c0w1", index + 1));
    hub_.call("PUT", "/credentials/snmp",
              to_json(value::object{{"user", user}, {"password", password}}));
    hub_.call("PUT", "/plan?format=toml", files_.read("plan.toml"));
    hub_.call("POST", "/switches/poll", "{}");
  }

  /// The seconds until the leaves' readings are stored, while the spares are being read too.
  double poll(bool spares_are_dead) {
    std::vector<std::string> order{sibling("muster-sim"), "--dir", files_ / "sim", "silence-switch",
                                   join(spares_, ",")};
    if (!spares_are_dead)
      order.emplace_back("--undo");
    output_of(order);
    const auto read = [this](const std::vector<std::string>& names) {
      hub_.call("POST", "/switches/poll", to_json(value::object{{"set", join(names, ",")}}));
    };
    const stopwatch watch;
    auto spares = std::async(std::launch::async, read, std::cref(spares_));
    read(leaves_);
    const auto seconds = watch.seconds();
    spares.get();
    const auto all = hub_.call("GET", "/switches");
    expect_count("switches that were read whole",
                 std::ranges::count_if(all.items(),
                                       [](const value& one) {
                                         return one["reason"].is_null() &&
                                                one["problems"].items().empty() &&
                                                one["ports_up"] == ports + 1;
                                       }),
                 spares_are_dead ? leaves_.size() : count_);
    const auto listed = hub_.call("GET", "/switches/ports");
    expect_count("ports with one MAC",
                 std::ranges::count_if(listed.items(),
                                       [](auto& one) { return one["macs"].items().size() == 1; }),
                 count_ * ports);
    return seconds;
  }

  /// One process for each leaf walks all that it has, which is just what the hub reads.
  double walk() const {
    std::string addresses;
    for (std::size_t index = 0; index < count_; ++index)
      addresses += is_spare(index) ? "" : address_of(index) + "\n";
    const auto sample = walk_of(address_of(1) + "\n");
    expect_count("port names that snmpbulkwalk read",
                 std::ranges::count_if(
                     split(sample, '\n'),
                     [](auto line) { return line.contains(fmt::format("{}.1", mib::if_name.id)); }),
                 ports + 1);
    const stopwatch watch;
    const auto walked = walk_of(addresses);
    const auto seconds = watch.seconds();
    // The processes share one output, in which they break each other's lines.
    expect_count("values that snmpbulkwalk read", values_in(walked),
                 leaves_.size() * values_in(sample));
    return seconds;
  }

 private:
  std::string walk_of(const std::string& addresses) const {
    std::vector<std::string> words{"env", "MIBS=", "MIBDIRS=" + files_ / "none",
                                   "SNMP_PERSISTENT_DIR=" + files_ / "snmp"};
    const auto line = fmt::format(
        "xargs -P8 -I@ snmpbulkwalk -v3 -l authPriv -u {0} -a SHA -A {1} -x AES -X {1} -On -Ox -Oq "
        "-Cr50 @ .1.3",
        user, password);
    for (const auto word : split(line, ' '))
      words.emplace_back(word);
    return output_of(words, files_.write("addresses", addresses));
  }

  std::size_t count_;
  workspace files_;
  std::string plan_;
  daemon simulator_;
  daemon hub_;
  std::vector<std::string> leaves_;
  std::vector<std::string> spares_;
};

}  // namespace

std::vector<figure> switches(effort size) {
  const std::size_t count = size == effort::full ? 200 : 20;
  switch_room room{count};
  std::vector<double> all_alive;
  std::vector<double> some_dead;
  std::vector<double> walked;
  for (int round = 0; round < (size == effort::full ? 7 : 1); ++round) {
    all_alive.push_back(room.poll(false));
    some_dead.push_back(room.poll(true));
    walked.push_back(room.walk());
  }
  const auto work = fmt::format(
      "Read the live ones of {} switches of {} ports, a tenth of them dead", count, ports);
  return {{work,
           "s",
           {median(some_dead)},
           "the same switches with none dead",
           {median(all_alive)},
           {target::kind::times_at_most, 1.2}},
          {work,
           "s",
           {median(some_dead)},
           "snmpbulkwalk, 8 at a time, on the live ones alone",
           {median(walked)},
           {target::kind::times_faster, 1}}};
}

}  // namespace muster::bench
