// The journal runs on a clock of ours, which moves a minute between commits.
#include "tools/bench/long_history.hpp"

#include <atomic>
#include <random>

#include "messages/event.hpp"
#include "messages/hardware.hpp"
#include "messages/plan.hpp"
#include "messages/xname.hpp"
#include "storage/journal.hpp"
#include "tools/bench/room.hpp"

namespace muster::bench {
namespace {

using storage::transaction;

constexpr std::size_t changes_per_commit = 100;
/// One more change is a new DIMM, and the rest are changes of power.
constexpr std::size_t controller_changes = 5;
constexpr std::chrono::days age{365};

std::string random_serial(std::mt19937_64& random) {
  return fmt::format("{:016X}", random());
}

inventory make_inventory(const std::string& node, std::mt19937_64& random) {
  inventory held{.firmware = {{"BIOS", "1.6.2"}}};
  const auto add = [&](part_kind kind, std::string_view letters, int count, const value& details) {
    for (int bay = 0; bay < count; ++bay)
      held.parts.push_back(
          {.kind = kind,
           .location = letters.empty() ? node : fmt::format("{}{}{}", node, letters, bay),
           .slot = fmt::format("{}{}", name_of(kind), bay),
           .manufacturer = "Example Systems",
           .model = fmt::format("Example {}", name_of(kind)),
           .part_number = fmt::format("EX-{}-001", name_of(kind)),
           .serial = random_serial(random),
           .details = details});
  };
  add(part_kind::node, "", 1, {});
  add(part_kind::cpu, "p", 2, value::object{{"cores", 64}});
  add(part_kind::gpu, "a", 2, value::object{{"firmware", "2.1"}});
  add(part_kind::drive, "g0k", 1, value::object{{"firmware", "1.0"}});
  add(part_kind::nic, "i", 2, value::object{{"firmware", "14.2"}});
  add(part_kind::dimm, "d", 12, value::object{{"capacity_mib", 32768}});
  return held;
}

void emit_part(transaction& change, std::string_view type, const part& found,
               const std::string& node) {
  change.emit(type, found.location, to_value(found), {node});
}

void plan_node(transaction& change, std::size_t index) {
  const location node{.xname = node_xname(index),
                      .name = node_name(index),
                      .nid = static_cast<std::uint32_t>(index + 1),
                      .role = "Compute"};
  for (const auto& place : {location{.xname = std::string{parent_of(node.xname)}}, node}) {
    if (change.has<location>(place.xname))
      continue;
    change.put(place.xname, place);
    change.emit("location.added", place.xname, to_value(place));
  }
}

void discover_node(transaction& change, const std::string& node, std::mt19937_64& random) {
  const auto held = make_inventory(node, random);
  const auto& board = held.parts.front();
  change.put(parent_of(node), controller_record{.status = reach::reachable,
                                                .origin = "https://127.0.0.1:443",
                                                .pin = std::string(64, 'a'),
                                                .login = login_source::site});
  change.put(node, node_record{state::on, flag::ok, board.serial, board.model});
  change.put(node, held);
  for (const auto& found : held.parts)
    emit_part(change, "part.added", found, node);
}

void flip_power(transaction& change, const std::string& node) {
  auto record = change.get<node_record>(node).value();
  const auto was = std::exchange(record.power, record.power == state::on ? state::off : state::on);
  change.put(node, record);
  change.emit("node.state", node,
              value::object{{"state", name_of(record.power)}, {"previous_state", name_of(was)}});
}

void flip_reach(transaction& change, std::string_view controller) {
  auto record = change.get<controller_record>(controller).value();
  record.status = record.status == reach::reachable ? reach::unreachable : reach::reachable;
  change.put(controller, record);
  change.emit(fmt::format("controller.{}", name_of(record.status)), controller, to_value(record));
}

void replace_dimm(transaction& change, const std::string& node, std::mt19937_64& random) {
  auto held = change.get<inventory>(node).value();
  emit_part(change, "part.removed", held.parts.back(), node);
  held.parts.back().serial = random_serial(random);
  emit_part(change, "part.added", held.parts.back(), node);
  change.put(node, held);
}

/// The fact is about the node that got a new DIMM and changed its power.
known_fact change_some(transaction& change, std::size_t nodes, std::mt19937_64& random) {
  const auto watched = random() % nodes;
  const auto xname = node_xname(watched);
  replace_dimm(change, xname, random);
  flip_power(change, xname);
  for (std::size_t done = 0; done < controller_changes; ++done)
    flip_reach(change, parent_of(node_xname(random() % nodes)));
  for (auto done = controller_changes + 2; done < changes_per_commit; ++done)
    flip_power(change, node_xname(random() % nodes));
  return {.node = watched,
          .power = change.get<node_record>(xname)->power,
          .last_dimm_serial = change.get<inventory>(xname)->parts.back().serial};
}

}  // namespace

std::vector<known_fact> write_history(const std::string& data_dir, std::size_t nodes,
                                      sequence events) {
  const auto store = must(storage::store::open(data_dir, storage::store::access::write));
  const auto origin = storage::wall_clock() - age;
  std::atomic<std::int64_t> minutes = 0;
  const auto clock = [&] {
    const std::chrono::minutes elapsed{minutes.load()};
    return storage::clock_reading{origin + elapsed, elapsed};
  };
  storage::journal journal{*store, clock};
  const auto commit = [&](const std::function<void(transaction&)>& write) {
    check_interrupt();
    ++minutes;
    must(journal.update_and_wait<void>(std::string{by_the_hub}, [&](transaction& change) {
      write(change);
      return result<>{};
    }));
  };

  commit([&](transaction& change) {
    change.put("plan", revision_record{1});
    for (std::size_t index = 0; index < nodes; ++index)
      plan_node(change, index);
  });
  std::mt19937_64 random{1};
  for (std::size_t first = 0; first < nodes; first += changes_per_commit)
    commit([&](transaction& change) {
      for (auto index = first; index < std::min(nodes, first + changes_per_commit); ++index)
        discover_node(change, node_xname(index), random);
    });
  std::vector<known_fact> facts;
  while (store->latest().seq() < events) {
    auto& fact = facts.emplace_back();
    commit([&](transaction& change) { fact = change_some(change, nodes, random); });
    fact.when = clock().wall;
  }
  return facts;
}

}  // namespace muster::bench
