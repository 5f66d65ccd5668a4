// Holds a subnet against its planned cables.
#include <algorithm>
#include <set>

#include "messages/fabric/checks.hpp"

namespace muster::fabric {
namespace {

/// A host's name stands for each of its adapters.
std::vector<index> candidates_for(const graph& whole, const planned_end& end) {
  const auto same = end.id == 0 ? nowhere : whole.find(end.id);
  if (same != nowhere && !whole[same].absent)
    return {same};
  auto named = whole.named(end.name);
  if (same != nowhere && named.empty())
    named.push_back(same);
  return named;
}

std::string text_of(const planned_end& end) {
  return fmt::format("{} port {}", end.name.empty() ? guid_text(end.id) : end.name, end.number);
}

struct located_cable {
  located_cable(const graph& whole, const planned_cable& source)
      : cable{source}, a{candidates_for(whole, source.a)}, b{candidates_for(whole, source.b)} {
    for (const auto from : a) {
      const auto* one = whole.link_at(from, cable.a.number);
      if (one == nullptr)
        continue;
      const auto& far = one->a.device == from && one->a.number == cable.a.number ? one->b : one->a;
      if (far.number == cable.b.number && std::ranges::count(b, far.device) > 0)
        found = one;
    }
  }

  const planned_cable& cable;
  std::vector<index> a;
  std::vector<index> b;
  const link* found = nullptr;
};

void check_length(const graph& whole, const located_cable& one, findings& out) {
  const auto& cable = one.cable;
  const auto lane = cable.wanted.lane != speed::unknown || one.found == nullptr
                        ? cable.wanted.lane
                        : one.found->active.lane;
  const auto longest = longest_cable(lane, cable.kind);
  if (!longest || cable.length_cm <= *longest)
    return;
  out.push_back({problem::cable_too_long,
                 one.found != nullptr ? whole.id_of(*one.found)
                                      : fmt::format("{}:{}", cable.a.name, cable.a.number),
                 fmt::format("{} to {} is planned as {:g} m of {}, which carries {} for {:g} m",
                             text_of(cable.a), text_of(cable.b), cable.length_cm / 100.0,
                             name_of(cable.kind), name_of(lane), *longest / 100.0)});
}

/// The link that is in one of the cable's ports instead, and the end at which it should be.
std::pair<const link*, const planned_end*> usurper_of(const graph& whole,
                                                      const located_cable& one) {
  for (const auto& [devices, near, far] : {std::tuple{&one.a, &one.cable.a, &one.cable.b},
                                           std::tuple{&one.b, &one.cable.b, &one.cable.a}})
    if (devices->size() == 1)
      if (const auto* other = whole.link_at(devices->front(), near->number); other != nullptr)
        return {other, near};
  return {};
}

void report_missing(const graph& whole, const located_cable& one, const expectations& wanted,
                    findings& out) {
  const auto& cable = one.cable;
  finding made{
      problem::missing,
      fmt::format("{}:{}", one.a.size() == 1 ? guid_text(whole[one.a[0]].id) : cable.a.name,
                  cable.a.number),
      fmt::format("{} to {} is planned, and missing", text_of(cable.a), text_of(cable.b))};
  for (const auto& [devices, end] : {std::pair{&one.a, &cable.a}, std::pair{&one.b, &cable.b}})
    if (auto node = !devices->empty()   ? whole[devices->front()].node
                    : wanted.node_named ? wanted.node_named(host_in(end->name))
                                        : "";
        !node.empty())
      made.nodes.push_back(std::move(node));
  // What lies behind a dead spot is not known to be missing.
  const bool is_hidden = std::ranges::any_of(whole.net.head.dead_spots, [&](const dead_spot& spot) {
    const auto at = whole.find(spot.device_id);
    return (one.a.empty() && one.b.empty()) ||
           (std::ranges::count(one.a, at) > 0 && spot.number == cable.a.number) ||
           (std::ranges::count(one.b, at) > 0 && spot.number == cable.b.number);
  });
  if (!is_hidden && !(wanted.is_off && std::ranges::any_of(made.nodes, wanted.is_off)))
    out.push_back(std::move(made));
}

}  // namespace

std::vector<const planned_cable*> check_plan(const graph& whole, const expectations& wanted,
                                             findings& out) {
  std::vector<const planned_cable*> planned(whole.links.size());
  std::set<const link*> reported;
  for (const auto& cable : wanted.plan) {
    const located_cable one{whole, cable};
    check_length(whole, one, out);
    if (one.found != nullptr) {
      planned[one.found - whole.links.data()] = &cable;
    } else if (const auto [other, near] = usurper_of(whole, one); other == nullptr) {
      report_missing(whole, one, wanted, out);
    } else if (!other->missing && reported.insert(other).second) {
      out.push_back(
          about_link(whole, *other, problem::miscabled,
                     fmt::format("is against the plan, in which {} leads to {}", text_of(*near),
                                 text_of(near == &cable.a ? cable.b : cable.a))));
    }
  }
  for (index place = 0; place < whole.links.size() && !wanted.plan.empty(); ++place)
    if (const auto& one = whole.links[place];
        planned[place] == nullptr && !one.missing && !one.is_virtual && !reported.contains(&one))
      out.push_back(about_link(whole, one, problem::unplanned, "is not in the plan"));
  return planned;
}

std::vector<planned_cable> plan_from(const graph& whole, const std::vector<planned_cable>& before) {
  findings ignored;
  const expectations earlier{before};
  const auto planned = check_plan(whole, earlier, ignored);
  const auto end_of = [&](const link_end& end) {
    return planned_end{whole.names[end.device], whole[end.device].id, end.number};
  };
  std::vector<planned_cable> cables;
  for (index place = 0; place < whole.links.size(); ++place) {
    const auto& one = whole.links[place];
    if (one.missing || one.is_virtual)
      continue;
    const auto known = planned[place] == nullptr ? planned_cable{} : *planned[place];
    cables.push_back(
        {end_of(one.a), end_of(one.b), one.active, known.kind, known.length_cm, whole.net.name});
  }
  return cables;
}

}  // namespace muster::fabric
