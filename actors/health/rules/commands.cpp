#include "actors/health/rules/commands.hpp"

namespace muster::health {

void commands::begin(exec_request request) {
  // An answer to the hub that ran before this one must not pass for one of ours.
  last_number_ = std::max<std::uint64_t>(last_number_ + 1, clock_.wall.time_since_epoch().count());
  auto& one = runs_[last_number_];
  one.request = std::move(request);
  one.connect_by = clock_.awake + margin;
  for (const auto& node : one.request.nodes) {
    if (agents_.peer_of(node).empty())
      one.unsent.insert(node);
    else
      send(last_number_, one, node);
  }
  finish_if_complete(last_number_);
}

void commands::send(std::uint64_t number, run& one, const std::string& node) {
  const auto timeout = one.request.timeout;
  one.sent.emplace(node, clock_.awake + timeout + margin);
  world_.send(node, agents_.peer_of(node),
              {.exec = exec_order{number, one.request.arguments,
                                  static_cast<std::uint64_t>(timeout.count())}});
}

void commands::on_link(const std::string& node) {
  for (auto& [number, one] : runs_)
    if (one.unsent.erase(node) > 0)
      send(number, one, node);
}

void commands::note(run& one, const std::string& node, exec_report report) {
  std::tuple key{std::move(report.fault), report.status, std::move(report.output)};
  auto& [fault, status, output] = key;
  const bool is_new = !one.groups.contains(key);
  one.kept_bytes += is_new ? output.size() : 0;
  if (is_new && !output.empty() && one.kept_bytes > max_kept_bytes) {
    fault = "its output was dropped, since there are too many different ones";
    output.clear();
  }
  one.groups[std::move(key)].push_back(node);
}

void commands::on_report(const std::string& node, exec_report report) {
  const auto found = runs_.find(report.number);
  if (found == runs_.end() || found->second.sent.erase(node) == 0)
    return;
  note(found->second, node, std::move(report));
  finish_if_complete(found->first);
}

void commands::tick() {
  for (auto next = runs_.begin(); next != runs_.end();) {
    auto& [number, one] = *next++;
    if (clock_.awake >= one.connect_by)
      for (const auto& node : std::exchange(one.unsent, {}))
        note(one, node, {.fault = "no agent is connected, so it has not run"});
    std::erase_if(one.sent, [this, &waiting = one](const auto& sent) {
      const auto& [node, due] = sent;
      const bool is_lost =
          clock_.awake >= due || (clock_.awake >= waiting.connect_by && !agents_.is_expected(node));
      if (is_lost)
        note(waiting, node, {.fault = "the agent has not answered; it may have run"});
      return is_lost;
    });
    finish_if_complete(number);
  }
}

void commands::finish_if_complete(std::uint64_t number) {
  if (const auto& one = runs_.at(number); !one.unsent.empty() || !one.sent.empty())
    return;
  auto ended = std::move(runs_.extract(number).mapped());
  std::vector<exec_group> groups;
  groups.reserve(ended.groups.size());
  for (auto& [key, nodes] : ended.groups) {
    const auto& [fault, status, output] = key;
    groups.push_back({{0, status, output, fault}, std::move(nodes)});
  }
  std::ranges::stable_sort(groups, std::greater{}, [](auto& one) { return one.nodes.size(); });
  ended.request.done(std::move(groups));
}

}  // namespace muster::health
