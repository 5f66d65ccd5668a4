// The console's map of a large room in a real browser: how long it takes to load, and whether the
// page stays alive under a burst of changes.
#include <filesystem>

#include "messages/hardware.hpp"
#include "messages/plan.hpp"
#include "storage/journal.hpp"
#include "tools/bench/benchmarks.hpp"
#include "tools/bench/room.hpp"
#include "tools/browser/browser.hpp"

namespace muster::bench {
namespace {

constexpr int rounds = 7;

constexpr std::string_view page_helpers = R"(
  const frame = () => new Promise(requestAnimationFrame);
  const until = async (test) => { while (!test()) await frame(); };
  const chip = (key) => document.querySelector(`.chip[data-key="${key}"] b`)?.textContent.replace(/,/g, '');
)";

/// From the hub's side that is the same request, without the page around it.
constexpr std::string_view fetch_only = R"(
  const began = performance.now();
  const reply = await fetch('/api/v1/room',
      {headers: {Authorization: 'Bearer ' + localStorage.getItem('muster.session')}});
  const room = await reply.json();
  return [performance.now() - began, room.xnames.length];
)";

/// It runs in a page that is still loading, whose clock began with the navigation.
constexpr std::string_view await_map = R"(
  await until(() => performance.getEntriesByName('map drawn').length > 0);
  return [performance.getEntriesByName('map drawn')[0].startTime, Number(chip('up'))];
)";

constexpr std::string_view watch_frames = R"(
  window.longest = 0;
  (async () => {
    for (let last = performance.now(); ; last = performance.now()) {
      await frame();
      longest = Math.max(longest, performance.now() - last);
    }
  })();
  await new Promise((resolve) => setTimeout(resolve, 3000));
  return [longest, longest = 0];
)";

void fill_store(const std::string& data_dir, std::size_t nodes) {
  const auto store = must(storage::store::open(data_dir, storage::store::access::write));
  must(storage::journal{*store}.update_and_wait<void>("bench", [&](storage::transaction& change) {
    for (std::size_t index = 0; index < nodes; ++index) {
      const auto xname = node_xname(index);
      const auto controller = controller_xname(index / nodes_per_controller);
      change.put(controller, location{controller});
      change.put(xname, location{xname, node_name(index)});
      change.put(xname, node_record{state::on, flag::ok, fmt::format("S{:09}", index), "Example"});
    }
    change.put("plan", revision_record{1});
    change.emit("plan.changed", "s0", {});
    return result<>{};
  }));
}

}  // namespace

std::vector<figure> console(effort size) {
  const std::size_t nodes = size == effort::full ? 100'000 : 20'000;
  const std::size_t changes = 10'000;
  const workspace files;
  fill_store(files / "data", nodes);
  daemon hub{
      files, "musterd", {"--data", files / "data", "--listen", "127.0.0.1:0"}, "data/client.json"};
  const browser page{files / "."};
  const auto run = [&](std::string_view script) {
    return page.run(fmt::format("{}{}", page_helpers, script)).items();
  };
  const auto& url = hub.description()["url"].text();
  page.open(url + hub.call("POST", "/console/link")["path"].text());
  run(await_map);
  std::vector<double> fetches;
  std::vector<double> loads;
  for (int round = 0; round < rounds; ++round) {
    for (auto* samples : {&fetches, &loads}) {
      hub.pause(std::chrono::seconds{2});
      if (samples == &loads)
        page.open(fmt::format("{}/?{}#/room", url, round));
      const auto got = run(samples == &loads ? await_map : fetch_only);
      expect_count("nodes", got.at(1).integer(), nodes);
      samples->push_back(got.at(0).real());
    }
  }
  const auto at_rest = run(watch_frames).at(0).real();
  // In a hundred commits, spread over the room so that every cabinet in sight changes.
  for (std::size_t commit = 0; commit < 100; ++commit) {
    std::vector<std::string> names;
    for (auto index = commit; index < changes; index += 100)
      names.push_back(node_name(index * (nodes / changes)));
    hub.call("POST", "/health/down",
             to_json(value::object{{"set", join(names, ",")}, {"reason", "burst"}}));
  }
  const auto in_burst =
      run(fmt::format("await until(() => chip('admindown') === '{}'); await frame(); await "
                      "frame(); return [longest];",
                      changes));
  return {{fmt::format("Load the page with its map of {} nodes", nodes),
           "ms",
           {median(loads)},
           "fetch and parse its data",
           {median(fetches)},
           {target::kind::times_at_most, 3}},
          {fmt::format("The longest wait for a frame while {} nodes change", changes),
           "ms",
           {in_burst.at(0).real()},
           "at rest",
           {at_rest},
           {target::kind::under, 200}}};
}

}  // namespace muster::bench
