// What has changed from one picture of a subnet to another.
#include <algorithm>

#include "messages/fabric/views.hpp"

namespace muster::fabric {
namespace {

std::vector<std::string> nodes_at(std::initializer_list<const device*> devices) {
  std::vector<std::string> nodes;
  for (const auto* one : devices)
    if (!one->node.empty())
      nodes.push_back(one->node);
  return nodes;
}

/// The same cable in another graph, if it is there.
const link* counterpart(const graph& from, const link& one, const graph& in) {
  const auto a = in.find(from[one.a.device].id);
  const auto* other = a == nowhere ? nullptr : in.link_at(a, one.a.number);
  const bool is_same = other != nullptr && !other->missing && other->a.device == a &&
                       in[other->b.device].id == from[one.b.device].id &&
                       other->b.number == one.b.number;
  return is_same ? other : nullptr;
}

std::string differences_in(const device& was, const device& is) {
  std::vector<std::string> all;
  const auto compare = [&](std::string_view what, const auto& old, const auto& now) {
    if (old != now)
      all.push_back(fmt::format("{} '{}' is now '{}'", what, old, now));
  };
  compare("description", trim(was.description), trim(is.description));
  compare("LID", was.lid, is.lid);
  compare("LMC", was.lmc, is.lmc);
  if (!is.node.empty() && !was.node.empty())
    compare("node", was.node, is.node);
  for (const auto& now : is.ports)
    if (const auto* old = was.port_at(now.number); old != nullptr && now.peer != 0) {
      compare("LID", old->lid, now.lid);
      compare("LMC", old->lmc, now.lmc);
    }
  return join(all, ", ");
}

void compare_devices(const graph& before, const graph& after, std::vector<change>& out) {
  const auto add = [&](const graph& in, index place, const char* type, std::string_view text) {
    out.push_back({type, guid_text(in[place].id),
                   fmt::format("{} {}{}", name_of(in[place].kind), in.names[place], text),
                   nodes_at({&in[place]})});
  };
  for (index place = 0; place < before.size(); ++place)
    if (const auto* is = after.net.find(before[place].id);
        !before[place].absent && (is == nullptr || is->absent))
      add(before, place, "device.removed", "");
  for (index place = 0; place < after.size(); ++place) {
    const auto* was = before.net.find(after[place].id);
    if (after[place].absent)
      continue;
    if (was == nullptr || was->absent)
      add(after, place, "device.added", "");
    else if (const auto text = differences_in(*was, after[place]); !text.empty())
      add(after, place, "device.changed", ": " + text);
    else if (was->routes != after[place].routes && !was->routes.empty() &&
             !after[place].routes.empty())
      add(after, place, "routes.changed", " has another forwarding table");
  }
}

void compare_links(const graph& before, const graph& after, std::vector<change>& out) {
  const auto state = [](const link& one, bool with_state) {
    return to_string(one.active) + (with_state ? fmt::format(" {}", name_of(one.state)) : "");
  };
  const auto add = [&](const graph& in, const link& one, const char* type,
                       const std::string& text) {
    out.push_back({type, in.id_of(one), in.text_of(one) + text,
                   nodes_at({&in[one.a.device], &in[one.b.device]})});
  };
  for (const auto& one : before.links)
    if (!one.missing && counterpart(before, one, after) == nullptr)
      add(before, one, "link.down", "");
  for (const auto& one : after.links) {
    if (one.missing)
      continue;
    const auto* was = counterpart(after, one, before);
    const bool has_states =
        was != nullptr && std::min(was->state, one.state) != port_state::unknown;
    if (was == nullptr)
      add(after, one, "link.up", " at " + state(one, false));
    else if (state(*was, has_states) != state(one, has_states))
      add(after, one, "link.changed",
          fmt::format(": {} is now {}", state(*was, has_states), state(one, has_states)));
  }
}

void compare_managers(const graph& before, const graph& after, std::vector<change>& out) {
  if (!before.net.head.managers || !after.net.head.managers)
    return;
  const auto& were = *before.net.head.managers;
  const auto& are = *after.net.head.managers;
  for (const auto& one : were)
    if (std::ranges::count(are, one.port_id, &manager::port_id) == 0)
      out.push_back(
          {"manager.gone", guid_text(one.port_id),
           fmt::format("the manager on {} does not answer", before.name_of(one.device_id))});
  for (const auto& one : are)
    if (std::ranges::count(were, one) == 0)
      out.push_back({"manager.changed", guid_text(one.port_id),
                     fmt::format("the manager on {} is {} at priority {}",
                                 after.name_of(one.device_id), name_of(one.state), one.priority)});
}

}  // namespace

std::vector<change> changes_between(const subnet& before, const subnet& after) {
  const graph old{before};
  const graph now{after};
  std::vector<change> out;
  compare_devices(old, now, out);
  compare_links(old, now, out);
  compare_managers(old, now, out);
  return out;
}

value difference_of(const picture& before, const picture& after) {
  const subnet nothing;
  std::map<std::string, std::pair<const subnet*, const subnet*>> pairs;
  const bool is_one_pair = before.subnets.size() == 1 && after.subnets.size() == 1;
  for (const auto& net : after.subnets)
    pairs[net.name] = {is_one_pair ? before.subnets.data() : &nothing, &net};
  for (const auto& net : before.subnets)
    if (!is_one_pair)
      pairs.try_emplace(net.name, &net, &nothing).first->second.first = &net;
  value rows = value::array{};
  for (const auto& [name, both] : pairs)
    for (const auto& one : changes_between(*both.first, *both.second))
      rows.push(value::object{
          {"subnet", name}, {"change", one.type}, {"subject", one.subject}, {"text", one.text}});
  return rows;
}

}  // namespace muster::fabric
