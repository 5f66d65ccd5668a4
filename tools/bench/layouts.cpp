// What one leaf update costs in a large layout, against a small one and against a full pass, and
// the memory of a hub that holds the large one.
#include <random>

#include "actors/layouts/rules/loading.hpp"
#include "actors/layouts/rules/updates.hpp"
#include "runtime/http/fetch.hpp"
#include "storage/journal.hpp"
#include "storage/store.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/daemon.hpp"

namespace muster::bench {
namespace {

using namespace layouts;

constexpr int rounds = 15;
constexpr int updates_in_a_round = 2000;
constexpr std::size_t first_watts = 100;
constexpr double mib_in_400_mb = 400e6 / (1 << 20);

/// Ten rooms of ten rows of racks, or with `is_flat` all nodes under the root.
std::string power_file(std::size_t nodes, bool is_flat) {
  const auto racks = std::max<std::size_t>(nodes / 100, 100);
  const auto all = fmt::format("n[1-{}]", nodes);
  const auto inner = is_flat ? all
                             : fmt::format(
                                   "room[1-10]\n"
                                   "Entity=room[1-10] Type=Room Enclosed=row[1-100]\n"
                                   "Entity=row[1-100] Type=Row Enclosed=r[1-{0}]\n"
                                   "Entity=r[1-{0}] Type=Rack BudgetWatts=50000 Enclosed={1}",
                                   racks, all);
  return fmt::format(
      "Root=all\nEntity=all Type=Center Enclosed={}\n"
      "Entity={} Type=Node CurrentPower={} IdleWatts=90 MaxWatts=400 DownWatts=5 "
      "PowerSaveWatts=9\n",
      inner, all, first_watts);
}

/// A layout in a store of its own, and the writer's copy of it.
class subject {
 public:
  subject(std::size_t nodes, bool is_flat) : nodes_{nodes} {
    storage::journal journal{*store_};
    const auto before = store_->latest();
    workbench loading{before, drafts_};
    must(load_layout(loading, {"power", {{"power.conf", power_file(nodes, is_flat)}}}));
    must(journal.update_and_wait<void>("bench", [&](storage::transaction& change) {
      for (const auto& write : loading.out)
        write(change);
      return result<>{};
    }));
  }

  /// From the request's text to the steps of its commit, each time on another node.
  void time_updates() {
    const auto view = store_->latest();
    workbench bench{view, drafts_};
    auto& target = *must(bench.open("power"));
    std::vector<update_request> requests(updates_in_a_round);
    for (auto& asked : requests)
      asked = {fmt::format("n{}", random_() % nodes_ + 1), "CurrentPower+=1"};
    const stopwatch watch;
    for (const auto& asked : requests) {
      must(update_values(bench, target, asked));
      bench.out.clear();
    }
    micros_.push_back(watch.seconds() * 1e6 / updates_in_a_round);
    check_total(*target.view().state);
  }

  double update_micros() const { return median(micros_); }

  double full_pass_micros() const {
    auto copy = *drafts_.at("power").view().state;
    std::vector<double> micros;
    for (int round = 0; round < 5; ++round) {
      const stopwatch watch;
      copy.recompute();
      micros.push_back(watch.seconds() * 1e6);
    }
    check_total(copy);
    return median(micros);
  }

 private:
  void check_total(const layout& whole) const {
    const auto total = whole.get({root_entity, must(whole.keys().require("CurrentSumPower"))});
    expect_count("watts in all", static_cast<std::uint64_t>(as_number(total)),
                 nodes_ * first_watts + micros_.size() * updates_in_a_round);
  }

  std::size_t nodes_;
  workspace files_;
  std::unique_ptr<storage::store> store_ =
      must(storage::store::open(files_ / "data", storage::store::access::write));
  draft_map drafts_;
  std::mt19937_64 random_{1};
  std::vector<double> micros_;
};

double hub_peak_mib(std::size_t nodes) {
  const workspace files;
  daemon hub{
      files, "musterd", {"--data", files / "data", "--listen", "127.0.0.1:0"}, "data/client.json"};
  const auto call = [&](std::string method, std::string_view path, std::string body) {
    const auto& client = hub.description();
    return must(http::fetch({.method = std::move(method),
                             .url = fmt::format("{}/api/v1{}", client["url"].text(), path),
                             .body = std::move(body),
                             .headers = {"Authorization: Bearer " + client["token"].text()},
                             .timeout = std::chrono::minutes{10}}))
        .body;
  };
  call("PUT", "/layouts?name=power", power_file(nodes, false));
  call("POST", "/layouts/update", R"({"name":"power","entity":"n1","values":"CurrentPower+=1"})");
  const auto read = must(parse_json(call("GET", "/layouts/values?name=power&entity=all", "")));
  expect_count("watts that the hub shows",
               read.items().empty() ? 0 : read.items()[0]["values"]["CurrentSumPower"].integer(),
               nodes * first_watts + 1);
  const auto peak = hub.peak_mib();
  hub.stop();
  return peak;
}

}  // namespace

std::vector<figure> layout_updates(effort size) {
  const std::size_t nodes = size == effort::full ? 1'000'000 : 100'000;
  std::vector<figure> figures;
  for (const bool is_flat : {false, true}) {
    subject small{1000, is_flat};
    subject large{nodes, is_flat};
    for (int round = 0; round < rounds; ++round) {
      small.time_updates();
      large.time_updates();
      check_interrupt();
    }
    figure one{.work = fmt::format("Update one of {} leaves {}", nodes,
                                   is_flat ? "under one parent" : "in rooms, rows and racks"),
               .unit = "us",
               .measured = {large.update_micros()},
               .against = "1000 leaves",
               .baseline = {small.update_micros()},
               .goal = {target::kind::times_at_most, 5}};
    figures.push_back(one);
    one.against = "a full pass";
    one.baseline = {large.full_pass_micros()};
    one.goal = {target::kind::times_faster, static_cast<double>(nodes) / 1000};
    figures.push_back(one);
  }
  figures.push_back(
      {.work = fmt::format("The peak resident memory of a hub that loads, updates and "
                           "shows {} leaves",
                           nodes),
       .unit = "MiB",
       .measured = {hub_peak_mib(nodes)},
       .goal = {target::kind::under, mib_in_400_mb}});
  return figures;
}

}  // namespace muster::bench
