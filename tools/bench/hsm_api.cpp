// HSM's API, on Muster and on any other HSM by the same requests.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "messages/text.hpp"
#include "runtime/process/descriptor.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/load.hpp"
#include "tools/bench/nginx.hpp"
#include "tools/bench/room.hpp"

namespace muster::bench {
namespace {

using namespace std::chrono_literals;
using enum target::kind;

constexpr std::array<std::size_t, 2> connection_counts{2, 32};
/// For an HSM that refuses all in one request.
constexpr std::size_t nodes_per_piece = 1000;

struct timings {
  /// A second, for each count of connections.
  std::array<double, 2> reads{};
  std::array<double, 2> writes{};
  /// In milliseconds.
  double bulk = 0;
  double create = 0;
  double list = 0;
};

/// HSM 2.45 with PostgreSQL 15 and 10,000 nodes, at its best, on two cores.
constexpr timings on_record{{2300, 520}, {1600, 450}, 1400, 1000, 30};

std::string& other_url() {
  static std::string url;
  return url;
}

std::size_t count_of(std::string_view text, std::string_view word) {
  std::size_t count = 0;
  for (auto at = text.find(word); at != text.npos; at = text.find(word, at + 1))
    ++count;
  return count;
}

template <class F>
double median_of(int rounds, const F& measure) {
  std::vector<double> samples(static_cast<std::size_t>(rounds));
  for (auto& sample : samples)
    sample = measure();
  return median(samples);
}

/// Each measurement checks afterwards that its work was done.
class hsm {
 public:
  /// `rest` returns once the server has nothing left to do.
  hsm(load_target target, std::size_t nodes, std::function<void()> rest)
      : target_{std::move(target)}, rest_{std::move(rest)} {
    target_.url += "/State/Components";
    xnames_.reserve(nodes);
    for (std::size_t node = 0; node < nodes; ++node)
      xnames_.push_back(node_xname(node));
    if (count_of(ask({"GET"}).last_body, R"("ID")") > 0)
      throw failure{target_.url + " has components, and the benchmark needs an HSM with none"};
  }

  double create() {
    const auto ms = in_bulk("POST", "", R"({"Components":[)", [&](std::size_t node) {
      return fmt::format(
          R"({{"ID":"{}","State":"Off","Role":"Compute","NID":{},"Arch":"X86","NetType":"Sling","Class":"Mountain"}})",
          xnames_[node], node + 1);
    });
    expect_state("Off", xnames_.size());
    return ms;
  }

  double set_all(std::string_view state) {
    const auto ms =
        in_bulk("PATCH", "/BulkStateData", fmt::format(R"({{"State":"{}","ComponentIDs":[)", state),
                [&](std::size_t node) { return '"' + xnames_[node] + '"'; });
    expect_state(state, xnames_.size());
    return ms;
  }

  double flip_all() { return set_all((is_on_ = !is_on_) ? "On" : "Off"); }

  double list_after_write() {
    const auto word = fmt::format("round{}", ++lists_);
    ask({"PATCH", "/" + xnames_[0] + "/SoftwareStatus",
         fmt::format(R"({{"SoftwareStatus":"{}"}})", word)});
    const auto listed = ask({"GET"});
    expect_count("components in the list", count_of(listed.last_body, R"("ID")"), xnames_.size());
    expect_count("changes in the list", count_of(listed.last_body, word), 1);
    return 1000 * listed.seconds;
  }

  load_result read(std::size_t connections, double seconds) {
    rest_();
    return checked(drive(target_, connections, seconds, [&](std::size_t index) {
      return load_request{"GET", "/" + xnames_[index * 7919 % xnames_.size()]};
    }));
  }

  /// Every request changes its node: they go On in one pass, and Off in the next.
  double write(std::size_t connections, double seconds) {
    set_all("Off");
    rest_();
    const auto nodes = xnames_.size();
    const auto done = checked(drive(target_, connections, seconds, [&](std::size_t index) {
      return load_request{"PATCH", "/" + xnames_[index % nodes] + "/StateData",
                          index / nodes % 2 == 0 ? R"({"State":"On"})" : R"({"State":"Off"})"};
    }));
    expect_state(done.answers / nodes % 2 == 0 ? "Off" : "On", nodes - done.answers % nodes);
    return done.rate();
  }

  void rest() const { rest_(); }
  void clear() const { ask({"DELETE"}); }

 private:
  load_result checked(load_result done) const {
    if (done.refusals > 0)
      throw failure{fmt::format("{} refused {}: {}", target_.url, counted(done.refusals, "request"),
                                printable(done.last_body.substr(0, 300)))};
    return done;
  }

  load_result attempt(const load_request& request) const {
    return drive(target_, 1, 0, [&](std::size_t) { return request; });
  }
  load_result ask(const load_request& request) const { return checked(attempt(request)); }

  void expect_state(std::string_view state, std::size_t count) const {
    const auto listed = ask({"GET", fmt::format("?type=Node&stateonly=true&state={}", state)});
    expect_count(fmt::format("nodes that are {}", state), count_of(listed.last_body, R"("ID")"),
                 count);
  }

  double in_bulk(std::string_view method, const std::string& path, const std::string& head,
                 const auto& entry_of) const {
    const auto piece = [&](std::size_t first, std::size_t count) {
      load_request request{method, path, head};
      for (auto node = first; node < std::min(first + count, xnames_.size()); ++node)
        request.body.append(node == first ? "" : ",").append(entry_of(node));
      request.body += "]}";
      return request;
    };
    rest_();
    if (const auto whole = attempt(piece(0, xnames_.size()));
        whole.refusals == 0 || other_url().empty() || !target_.url.starts_with(other_url()))
      return 1000 * checked(whole).seconds;
    double seconds = 0;
    for (std::size_t first = 0; first < xnames_.size(); first += nodes_per_piece)
      seconds += ask(piece(first, nodes_per_piece)).seconds;
    return 1000 * seconds;
  }

  load_target target_;
  std::function<void()> rest_;
  std::vector<std::string> xnames_;
  bool is_on_ = false;
  int lists_ = 0;
};

struct own_hub {
  explicit own_hub(std::size_t nodes)
      : api{{process.description()["url"].text() + "/hsm/v2",
             process.description()["token"].text()},
            nodes,
            [this] {
              constexpr double idle_seconds = 0.01;
              for (double before = -1; process.processor_seconds() - before > idle_seconds;
                   process.pause(200ms))
                before = process.processor_seconds();
            }} {}

  workspace files;
  daemon process{
      files, "musterd", {"--data", files / "data", "--listen", "127.0.0.1:0"}, "data/client.json"};
  hsm api;
};

struct scale_of_run {
  std::size_t nodes;
  int rounds;
  double seconds;
};

void measure_bulk(timings& into, hsm& api, int rounds) {
  into.bulk = median_of(rounds, [&] { return api.flip_all(); });
  api.rest();
  into.list = median_of(5 * rounds, [&] { return api.list_after_write(); });
}

/// Leaves the last of its hubs running, with the nodes.
timings measure_own(std::optional<own_hub>& hub, std::size_t nodes, int rounds) {
  timings ours{.create = median_of(rounds, [&] { return hub.emplace(nodes).api.create(); })};
  measure_bulk(ours, hub->api, rounds);
  return ours;
}

timings measure_other(const scale_of_run& run) {
  const char* token = std::getenv("MUSTER_HSM_TOKEN");
  hsm api{{other_url(), token == nullptr ? "" : token}, run.nodes, [] {}};
  timings theirs{.create = api.create()};
  measure_bulk(theirs, api, run.rounds);
  for (std::size_t index = 0; index < connection_counts.size(); ++index) {
    theirs.reads[index] = api.read(connection_counts[index], run.seconds).rate();
    theirs.writes[index] = api.write(connection_counts[index], run.seconds);
  }
  api.clear();
  return theirs;
}

double sync_microseconds() {
  const workspace files;
  const descriptor file{
      ::open((files / "log").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)};
  return median_of(201, [&, record = std::string(512, 'x')] {
    const stopwatch watch;
    if (::write(file.get(), record.data(), record.size()) < 0 || ::fdatasync(file.get()) != 0)
      throw failure{"cannot sync a file under TMPDIR"};
    return 1e6 * watch.seconds();
  });
}

/// Muster and nginx take turns, so that both meet the same load. Returns nginx's rates.
std::array<double, 2> measure_single(timings& ours, hsm& api, const scale_of_run& run) {
  const auto sample = api.read(1, 0).last_body;
  const nginx baseline{"component", sample};
  const load_target file{fmt::format("http://127.0.0.1:{}", baseline.port())};
  std::array<double, 2> served{};
  for (std::size_t index = 0; index < connection_counts.size(); ++index) {
    const auto connections = connection_counts[index];
    std::vector<double> rates;
    ours.reads[index] = median_of(run.rounds, [&] {
      const auto copied = drive(file, connections, run.seconds,
                                [](auto) { return load_request{"GET", "/component"}; });
      expect_count("refusals by nginx", copied.refusals, 0);
      rates.push_back(copied.rate());
      return api.read(connections, run.seconds).rate();
    });
    served[index] = median(rates);
    ours.writes[index] = median_of(run.rounds, [&] { return api.write(connections, run.seconds); });
  }
  return served;
}

std::vector<figure> judge(const timings& ours, const timings& theirs,
                          const std::array<double, 2>& nginx_rates, std::size_t nodes) {
  const std::string name =
      other_url().empty() ? "HSM 2.45 at 10,000 nodes, on record" : other_url();
  std::vector<figure> found;
  const auto add_rate = [&](std::string_view work, std::size_t index, double rate,
                            std::string against, double other, double times) {
    found.push_back({fmt::format("{}, {} connections", work, connection_counts[index]),
                     "a second",
                     {rate},
                     std::move(against),
                     {other},
                     {times_at_least, times}});
  };
  const auto better = ", its better figure";
  for (const std::size_t index : {0, 1}) {
    add_rate("Read one component", index, ours.reads[index], name + better,
             std::ranges::max(theirs.reads), 10);
    add_rate("The same", index, ours.reads[index], "nginx on a static file", nginx_rates[index],
             0.5);
  }
  add_rate("Change one state durably", 0, ours.writes[0], name, theirs.writes[0], 1);
  add_rate("Change one state durably", 1, ours.writes[1], name + better,
           std::ranges::max(theirs.writes), 10);
  found.push_back({"Append to a file and sync it", "µs", {sync_microseconds()}});
  found.push_back({fmt::format("Change {} states in one request", nodes),
                   "ms",
                   {ours.bulk},
                   name,
                   {theirs.bulk},
                   {times_faster, 10}});
  found.push_back({fmt::format("Create {} components in one request", nodes),
                   "ms",
                   {ours.create},
                   name,
                   {theirs.create},
                   {times_faster, 4}});
  found.push_back({"List them all, right after a write",
                   "ms",
                   {ours.list},
                   name,
                   {theirs.list},
                   {times_faster, 5}});
  return found;
}

}  // namespace

void compare_with_hsm(std::string url) {
  while (url.ends_with('/'))
    url.pop_back();
  other_url() = url.ends_with("/hsm/v2") ? url : url + "/hsm/v2";
}

std::vector<figure> hsm_api(effort size) {
  const auto run = size == effort::full ? scale_of_run{10'000, 5, 1} : scale_of_run{1000, 1, 0.3};
  const auto theirs = other_url().empty() ? on_record : measure_other(run);
  std::optional<own_hub> hub;
  auto ours = measure_own(hub, run.nodes, run.rounds);
  const auto nginx_rates = measure_single(ours, hub->api, run);
  auto found = judge(ours, theirs, nginx_rates, run.nodes);
  const auto large = measure_own(hub, 10 * run.nodes, std::min(run.rounds, 3));
  for (const auto& [work, time] : {std::pair{"Change the states of", &timings::bulk},
                                   {"Create", &timings::create},
                                   {"List", &timings::list}})
    found.push_back({fmt::format("{} {} components", work, 10 * run.nodes),
                     "ms",
                     {large.*time},
                     fmt::format("{} components", run.nodes),
                     {ours.*time},
                     {times_at_most, 12}});
  hub->process.stop();
  return found;
}

}  // namespace muster::bench
