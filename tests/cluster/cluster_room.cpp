#include "tests/cluster/cluster_room.hpp"

#include <algorithm>
#include <filesystem>

namespace muster::test {

cluster_room::~cluster_room() {
  for (const auto& [name, process] :
       std::uncaught_exceptions() > 0 ? std::move(members) : decltype(members){})
    fmt::print("--- {}\n{}--- hub\n{}", name, content_of(dir / (name + ".err")),
               content_of(dir / "hub.err"));
}

void cluster_room::start_cluster(const std::string& more) {
  start("[cluster]\nname = 'hub'\nlease = '3s'\n" + more);
}

std::string cluster_room::invite(const std::string& name, const std::string& role) {
  auto file = dir / (name + ".json");
  muster(fmt::format("cluster invite {} --role {} --out {}", name, role, file));
  return file;
}

void cluster_room::start_member(const std::string& name) {
  auto line = musterd_of(name);
  line.insert(line.end(), {"--data", dir / name, "--config", dir / "muster.toml"});
  if (name != "hub")
    line.insert(line.end(), {"--join", dir / (name + ".json")});
  (name == "hub" ? hub : members[name]) = spawn(line, name);
}

void cluster_room::join(const std::string& name, const std::string& role) {
  invite(name, role);
  start_member(name);
  await_member(name, role == "worker" ? "up" : "in_step", true);
  wait_until(name + " is ready",
             [&] { return std::filesystem::exists(dir / (name + "/client.json")); });
  if (role == "standby")
    wait_until("the agents know of " + name,
               [&] { return parse_json(sim("stats")).value()["agents_with_fallback"] == 32; });
}

value cluster_room::member(const std::string& name) {
  const auto all = parse_json(attempt("cluster status --json").output).value_or(value{});
  const auto found =
      std::ranges::find(all.items(), value{name}, [](auto& one) { return one["name"]; });
  return found == all.items().end() ? value{} : *found;
}

void cluster_room::await_member(const std::string& name, const std::string& key,
                                const value& wanted) {
  wait_until(fmt::format("{} has {} {}", name, key, to_json(wanted)),
             [&] { return member(name)[key] == wanted; });
}

std::map<std::string, std::int64_t> cluster_room::resets() {
  const auto counts = parse_json(sim("stats")).value();
  std::map<std::string, std::int64_t> totals;
  for (const auto& [node, kinds] : counts["resets"].members())
    for (const auto& [kind, count] : kinds.members())
      totals[node] += count.integer();
  return totals;
}

}  // namespace muster::test
