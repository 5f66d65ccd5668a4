#include "tools/bench/scenarios/trial.hpp"

#include <algorithm>

#include "actors/incidents/rules/casebook.hpp"
#include "actors/layouts/rules/loading.hpp"
#include "messages/hardware.hpp"
#include "messages/jobs.hpp"
#include "messages/nodeset.hpp"
#include "storage/journal.hpp"
#include "storage/node_health.hpp"
#include "storage/repair_queue.hpp"

namespace muster::scenarios {
namespace {

using storage::transaction;
using node_list = std::vector<std::size_t>;

constexpr std::chrono::seconds pass_interval{5};
constexpr incidents::grouping_terms terms;

std::string xname_of(std::size_t node) {
  return fmt::format("x{}c0s{}b0n0", node / rack_nodes, node % rack_nodes);
}

std::string folded(const node_list& nodes) {
  std::vector<std::string> xnames;
  std::ranges::transform(nodes, std::back_inserter(xnames), xname_of);
  return fold(xnames);
}

/// What an incident blames, by its members, and the nodes that it has.
struct verdict {
  node_list blamed;
  std::set<std::size_t> nodes;
};

void add(score& total, const scenario& truth, const std::vector<verdict>& verdicts) {
  ++total.scenarios;
  const std::size_t named = std::ranges::count_if(truth.causes, [&](const shared_thing& cause) {
    return std::ranges::count(verdicts, cause.nodes, &verdict::blamed) > 0;
  });
  total.causes += truth.causes.size();
  total.named += named;
  total.wholly_named += named == truth.causes.size();
  for (const auto& one : verdicts)
    total.false_incidents +=
        std::ranges::count(truth.causes, one.blamed, &shared_thing::nodes) == 0;
  for (const auto& failure : truth.failures) {
    total.lone += failure.is_lone;
    total.lone_pulled_in += failure.is_lone && std::ranges::any_of(verdicts, [&](auto& one) {
                              return one.nodes.contains(failure.node);
                            });
  }
}

std::vector<verdict> group_by_rack(const scenario& hour) {
  std::vector<verdict> runs;
  for (const auto& rack : machine()) {
    auto last = -std::chrono::seconds{terms.window / std::chrono::seconds{1} + 1};
    for (const auto& one : hour.failures) {
      if (rack.cause.type != "Rack" || !std::ranges::binary_search(rack.nodes, one.node))
        continue;
      if (one.at - std::exchange(last, one.at) > terms.window)
        runs.push_back({rack.nodes});
      runs.back().nodes.insert(one.node);
    }
  }
  std::erase_if(runs,
                [](const verdict& run) { return run.nodes.size() < incidents::min_failures; });
  return runs;
}

void plan_machine(transaction& change) {
  std::vector<inventory> held(machine_nodes);
  for (const auto& [cause, nodes] : machine())
    for (const auto node : nodes) {
      if (cause.kind == cause_kind::firmware)
        held[node].firmware[cause.type] = cause.name;
      else if (cause.kind == cause_kind::part)
        held[node].parts.push_back({.kind = part_kind::dimm, .part_number = cause.name});
    }
  for (std::size_t node = 0; node < machine_nodes; ++node) {
    const auto xname = xname_of(node);
    const auto controller = xname.substr(0, xname.size() - 2);
    change.put(xname, location{.xname = xname,
                               .labels = {{"row", std::to_string(node / rack_nodes / 8)}}});
    change.put(controller, location{controller});
    change.put(xname, node_record{state::ready});
    change.put(xname, held[node]);
  }
  change.put("plan", revision_record{1});
}

/// Four entities share one above them, as feeds share a panel.
std::string layout_file(const std::string& name) {
  std::string text;
  std::vector<std::string> names;
  std::string type;
  for (const auto& [cause, nodes] : machine()) {
    if (cause.layout != name)
      continue;
    type = cause.type;
    names.push_back(cause.name);
    text += fmt::format("Entity={} Type={} Enclosed={}\n", cause.name, type, folded(nodes));
  }
  std::map<std::size_t, std::vector<std::string>> uppers;
  for (std::size_t index = 0; index < names.size(); ++index)
    uppers[index / 4].push_back(names[index]);
  for (const auto& [number, inner] : uppers)
    text += fmt::format("Entity={}{} Type=Upper Enclosed={}\n", name, number, fold(inner));
  return fmt::format(
      "Types=Top,Upper,{0},Node\nRoot={1}\nEntity={1} Type=Top Enclosed={1}[0-{2}]\n{3}", type,
      name, uppers.size() - 1, text);
}

class stage {
 public:
  explicit stage(storage::store& store) : store_{store} {}

  result<> build() {
    commit(plan_machine);
    for (const auto* name : {"power", "management", "infiniband"}) {
      const auto view = store_.latest();
      layouts::draft_map drafts;
      layouts::workbench loading{view, drafts};
      if (const auto loaded = load_layout(loading, {name, {{name, layout_file(name)}}}); !loaded)
        return pass(loaded);
      commit([&](transaction& change) {
        for (const auto& write : loading.out)
          write(change);
      });
    }
    return {};
  }

  std::vector<verdict> play(const scenario& hour) {
    start_ += std::chrono::hours{2};
    commit([&](transaction& change) { run_jobs(change, hour.jobs); });
    for (std::span rest{hour.failures}; !rest.empty();) {
      const auto due = rest.front().at + pass_interval;
      const auto end = std::ranges::find_if(rest, [&](auto& one) { return one.at >= due; });
      set_health({rest.begin(), end}, due,
                 {.failures = {{.id = "1", .check = "Test", .action = check_action::admindown}}});
      rest = {end, rest.end()};
    }
    auto found = verdicts(hour);
    set_health(hour.failures, std::chrono::minutes{90}, {});
    return found;
  }

 private:
  void commit(const std::function<void(transaction&)>& write) {
    journal_
        .update_and_wait<void>("scenario",
                               [&](transaction& change) {
                                 write(change);
                                 change.emit("scenario.step", "s0", {});
                                 return result<>{};
                               })
        .value();
  }

  static void run_jobs(transaction& change, const std::vector<shared_thing>& jobs) {
    for (std::size_t node = 0; node < machine_nodes; ++node)
      change.erase<node_jobs>(xname_of(node));
    for (const auto& [job, nodes] : jobs) {
      change.put(job.name, latest_run{job.name});
      change.put(job.name, job_record{.job = {job.name}, .nodes = folded(nodes)});
      for (const auto node : nodes)
        change.put(xname_of(node), node_jobs{{{job.name}}});
    }
  }

  void set_health(std::span<const planted_failure> failures, std::chrono::seconds at,
                  const health_record& health) {
    incidents::agenda due;
    commit([&](transaction& change) {
      for (const auto& one : failures)
        storage::store_health(change, *due.places.insert(xname_of(one.node)).first, health);
    });
    incidents::recent_failures next;
    commit([&](transaction& change) {
      next = review(change, due, recent_, traits_, terms, start_ + at);
    });
    recent_ = std::move(next);
  }

  std::vector<verdict> verdicts(const scenario& hour) const {
    const auto view = store_.latest();
    std::vector<verdict> found;
    view.each<open_incident>([&](std::string_view key, const auto&) {
      const auto incident = view.get<incident_record>(key).value();
      auto& one = found.emplace_back();
      for (const auto* things : {&machine(), &hour.jobs})
        for (const auto& thing : *things)
          if (thing.cause == incident.cause)
            one.blamed = thing.nodes;
      const auto nodes = nodeset::parse(incident.nodes).value();
      for (const auto& failure : hour.failures)
        if (nodes.contains(xname_of(failure.node)))
          one.nodes.insert(failure.node);
    });
    return found;
  }

  storage::store& store_;
  storage::journal journal_{store_};
  incidents::census traits_;
  incidents::recent_failures recent_;
  timestamp start_;
};

}  // namespace

result<trial> play(const std::string& data_dir, std::uint64_t first_seed, std::size_t count) {
  const auto store = storage::store::open(data_dir, storage::store::access::write);
  if (!store)
    return pass(store);
  stage room{**store};
  if (const auto built = room.build(); !built)
    return pass(built);
  trial scores;
  for (auto seed = first_seed; seed < first_seed + count; ++seed) {
    const auto hour = make_scenario(seed);
    add(scores.muster, hour, room.play(hour));
    add(scores.by_rack, hour, group_by_rack(hour));
  }
  return scores;
}

}  // namespace muster::scenarios
