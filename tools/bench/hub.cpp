// Tells when the hub has finished, at little cost to it, and counts what it has stored.
#include "tools/bench/hub.hpp"

#include <algorithm>

#include "messages/hardware.hpp"
#include "messages/xname.hpp"
#include "storage/database.hpp"
#include "storage/keys.hpp"
#include "storage/plan_index.hpp"
#include "storage/store.hpp"

namespace muster::bench {
namespace {

using namespace std::chrono_literals;

/// With periodic visits, a long discovery would include work that a short one does not.
constexpr std::string_view no_periodic_visits =
    "[redfish]\npoll_interval = \"24h\"\nwalk_interval = \"24h\"\n";
/// A hub that stores nothing for so long will not finish.
constexpr double longest_stall_seconds = 120;

/// About a two-hundredth of the time so far, which bounds the error of the reading.
std::chrono::milliseconds pause_after(double seconds) {
  return std::max(10ms, std::chrono::milliseconds{static_cast<std::int64_t>(seconds * 5)});
}

}  // namespace

hub::hub(const room& place)
    : room_{place},
      process_{files_,
               "musterd",
               {"--data", files_ / "data", "--listen", "127.0.0.1:0", "--config",
                files_.write("muster.toml", no_periodic_visits)},
               "data/client.json"} {
  process_.call("PUT", "/credentials",
                to_json(value::object{
                    {"kind", "factory"}, {"user", place.user()}, {"password", place.password()}}));
}

sequence hub::last_event() const {
  return process_.call("GET", "/journal")["seq"].integer();
}

bool hub::is_idle() const {
  const auto activity = process_.call("GET", "/activity");
  return activity["visits_running"].integer() + activity["visits_due"].integer() == 0;
}

bool hub::has_whole_room() const {
  const auto progress = process_.call("GET", "/discovery");
  return std::cmp_equal(progress["nodes"]["On"].integer(), room_.nodes()) &&
         std::cmp_equal(progress["controllers"]["reachable"].integer(), room_.controllers());
}

double hub::discover() {
  auto plan = room_.plan();
  const stopwatch watch;
  process_.call("PUT", "/plan?format=csv", std::move(plan));
  const auto imported = last_event();
  auto seen = imported;
  for (stopwatch stall; stall.seconds() < longest_stall_seconds;) {
    process_.pause(pause_after(watch.seconds()));
    const bool idle = is_idle();
    const auto seconds = watch.seconds();
    if (const auto last = last_event(); std::exchange(seen, last) != last)
      stall = {};
    // The hub is also idle before its actors start. Only the last of these questions is costly.
    if (idle && seen >= imported + room_.nodes() && has_whole_room())
      return seconds;
  }
  throw failure{"discovery has stalled: " + to_json(process_.call("GET", "/discovery"))};
}

double hub::rescan() {
  const stopwatch watch;
  const auto visited = process_.call("POST", "/rescan", R"({"set": "@all"})");
  const auto seconds = watch.seconds();
  const auto is_clean = [](const value& outcome) {
    return outcome["fault"].is_null() && outcome["problems"].items().empty();
  };
  expect_count("controllers walked again", std::ranges::count_if(visited.items(), is_clean),
               room_.controllers());
  return seconds;
}

void hub::stop_and_verify() {
  process_.stop();
  const auto stopped = must(storage::store::open(files_ / "data", storage::store::access::read));
  std::size_t whole_nodes = 0;
  stopped->latest().each<inventory>([&](std::string_view xname, const inventory& held) {
    whole_nodes += type_of(xname) == xname_type::node && held.parts.size() == parts_per_node;
  });
  expect_count("nodes stored with all their parts", whole_nodes, room_.nodes());
}

std::size_t hub::versions_after(sequence event) const {
  const auto stopped = must(storage::store::open(files_ / "data", storage::store::access::read));
  // Not through a snapshot, beyond which a version that was written without an event would lie.
  const auto& data = stopped->data();
  rocksdb::ReadOptions options;
  options.total_order_seek = true;
  const std::unique_ptr<rocksdb::Iterator> cursor{data.db->NewIterator(options, data.records)};
  std::size_t count = 0;
  for (cursor->SeekToFirst(); cursor->Valid(); cursor->Next())
    count += ~storage::keys::last_number(cursor->key().ToStringView()) > event ? 1 : 0;
  return count;
}

}  // namespace muster::bench
