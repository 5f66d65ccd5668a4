#include "actors/hardware/rules/holders.hpp"

#include <algorithm>

#include "actors/hardware/rules/part_tracking.hpp"
#include "messages/health.hpp"
#include "messages/plan.hpp"
#include "messages/xname.hpp"

namespace muster::hardware {
namespace {

using storage::transaction;

bool is_node(std::string_view holder) {
  return type_of(holder) == xname_type::node;
}

/// One holder's step from what is stored to what is so.
struct transition {
  inventory before;
  inventory after;
  part_changes parts;
  node_record node_before;
  node_record node_after;
  bool replaced = false;
  std::string reason;
  std::vector<std::string> shared_serials;

  bool arrives() const {
    return node_before.power == state::empty && node_after.power != state::empty;
  }
  bool leaves() const {
    return node_before.power != state::empty && node_after.power == state::empty;
  }
  bool changes_hardware() const {
    return arrives() || leaves() || !parts.added.empty() || !parts.removed.empty();
  }
};

transition unchanged(transaction& change, const std::string& holder) {
  transition step{.before = change.get<inventory>(holder).value_or(inventory{})};
  if (is_node(holder))
    step.node_before = change.get<node_record>(holder).value_or(node_record{});
  step.node_after = step.node_before;
  return step;
}

void arrive_at(transition& step, const std::string& holder, inventory after) {
  step.after = std::move(after);
  step.parts = compare_parts_of(step.before, step.after);
  const auto own = std::ranges::find(step.after.parts, holder, &part::location);
  const bool has_own = is_node(holder) && own != step.after.parts.end();
  step.node_after.serial = has_own ? own->serial : "";
  step.node_after.model = has_own ? own->model : "";
}

bool is_doubtful(const observed_node& seen, const part& held) {
  return std::ranges::count(seen.contents.incomplete, held.kind) > 0;
}

/// `held` without the parts that `has_left` picks, whose slots keep their xnames.
inventory without(const inventory& held, const auto& has_left) {
  auto rest = held;
  rest.vacated = emptied(held).vacated;
  std::erase_if(rest.parts, has_left);
  return rest;
}

transition towards(transaction& change, const std::string& holder, const observed_node* seen,
                   bool is_recheck = false) {
  auto step = unchanged(change, holder);
  if (seen == nullptr) {
    step.node_after = {};
    arrive_at(step, holder, emptied(step.before));
    return step;
  }
  step.replaced = is_replacement(step.before, seen->contents, holder);
  if (is_node(holder))
    step.node_after = with_power(step.replaced ? node_record{} : step.node_before, *seen);
  // A part that a walk could not read stays, unless it has been seen elsewhere meanwhile.
  const auto held = !is_recheck ? step.before : without(step.before, [&](const part& was) {
    return is_doubtful(*seen, was) && is_claimed(change, was);
  });
  arrive_at(step, holder, merge_observation(held, seen->contents, holder));
  // The old board has turned up elsewhere already, or the new one has no serial.
  const auto has_board = [&](const auto& parts) {
    return std::ranges::count(parts, holder, &part::location) > 0;
  };
  if (step.node_before.power != state::empty && has_board(step.parts.added))
    step.replaced =
        !own_serial(step.before, holder).empty() ||
        std::ranges::any_of(step.before.vacated, [&](auto& slot) { return slot.second == holder; });
  return step;
}

void store_node(transaction& change, const std::string& holder, const node_record& was,
                const node_record& is) {
  if (was.power != is.power || was.health != is.health)
    change.emit("node.state", holder,
                value::object{{"state", name_of(is.power)},
                              {"flag", name_of(is.health)},
                              {"previous_state", name_of(was.power)},
                              {"previous_flag", name_of(was.health)}});
  if (is.power == state::empty && was.power != state::empty)
    change.erase<agent_record>(holder);
  if (is.power == state::empty)
    change.erase<node_record>(holder);
  else
    change.put(holder, is);
}

/// Emits the event that explains the rest, if the holder as a whole has come or gone.
bool emit_headline(transaction& change, const std::string& holder, const transition& step) {
  const auto was = own_serial(step.before, holder);
  const auto is = own_serial(step.after, holder);
  if (step.replaced)
    change.emit(is_node(holder) ? "node.replaced" : "controller.replaced", holder,
                value::object{{"serial", is}, {"previous_serial", was}});
  else if (step.arrives())
    change.emit("node.discovered", holder,
                value::object{{"serial", is}, {"model", step.node_after.model}});
  else if (step.leaves())
    change.emit("node.removed", holder, value::object{{"serial", was}, {"reason", step.reason}});
  else
    return false;
  change.lead();
  return true;
}

void emit_details(transaction& change, const std::string& holder, const transition& step) {
  auto components = step.before.firmware;
  components.insert(step.after.firmware.begin(), step.after.firmware.end());
  for (const auto& [component, any] : components) {
    const auto version = [&name = component](const inventory& held) {
      return held.firmware.contains(name) ? value{held.firmware.at(name)} : value{};
    };
    if (version(step.before) != version(step.after))
      change.emit("firmware.changed", holder,
                  value::object{{"component", component},
                                {"from", version(step.before)},
                                {"to", version(step.after)}});
  }
  if (step.before.interfaces != step.after.interfaces) {
    value::array macs;
    for (const auto& interface : step.after.interfaces)
      macs.emplace_back(interface.mac);
    change.emit("interfaces.changed", holder, value::object{{"macs", std::move(macs)}});
  }
}

rechecks commit(transaction& change, const std::string& holder, const transition& step) {
  const bool whole = emit_headline(change, holder, step);
  const bool fills_or_empties = step.before.parts.empty() != step.after.parts.empty();
  if (!whole && !fills_or_empties)
    emit_details(change, holder, step);
  auto others = track_parts(change, holder, step.parts, step.shared_serials);
  if (is_node(holder))
    store_node(change, holder, step.node_before, step.node_after);
  if (step.before.parts != step.after.parts || step.before.firmware != step.after.firmware ||
      step.before.interfaces != step.after.interfaces)
    change.put(holder, step.after);
  return others;
}

std::string count_by_kind(const std::vector<part>& parts) {
  std::map<part_kind, std::size_t> counts;
  for (const auto& found : parts)
    ++counts[found.kind];
  std::vector<std::string> phrases;
  phrases.reserve(counts.size());
  for (const auto& [kind, count] : counts)
    phrases.push_back(fmt::format("{} {}", count, name_of(kind)));
  return join(phrases, ", ");
}

void await_approval(transaction& change, const std::string& holder, const transition& step,
                    const observed_node* seen) {
  const auto& [added, removed, changed] = step.parts;
  pending_change wanted{.kind = step.leaves() || (added.empty() && !removed.empty())
                                    ? change_kind::removal
                                : removed.empty() ? change_kind::addition
                                                  : change_kind::replacement};
  if (!added.empty())
    wanted.summary = "adds " + count_by_kind(added) + (removed.empty() ? "" : "; ");
  if (!removed.empty())
    wanted.summary += "removes " + count_by_kind(removed);
  if (const auto serial = own_serial(step.after, holder); serial != own_serial(step.before, holder))
    wanted.summary += serial.empty() ? "" : "; new serial " + serial;
  if (seen != nullptr) {
    wanted.contents = seen->contents;
    wanted.power = seen->power;
    wanted.health = seen->health;
  }
  if (seen != nullptr && !step.replaced && !step.arrives() && is_node(holder))
    store_node(change, holder, step.node_before, with_power(step.node_before, *seen));
  if (change.get<pending_change>(holder) == wanted)
    return;
  change.put(holder, wanted);
  change.emit("approval.requested", holder,
              value::object{{"change", name_of(wanted.kind)}, {"summary", wanted.summary}});
}

void withdraw(transaction& change, const std::string& holder) {
  if (!change.has<pending_change>(holder))
    return;
  change.erase<pending_change>(holder);
  change.emit("approval.withdrawn", holder, {});
}

void apply_poll(transaction& change, const std::string& holder, const observed_node& seen) {
  const auto node = change.get<node_record>(holder);
  // Who has come, gone or been replaced is for a walk to say.
  if (node && seen.power != state::empty &&
      (seen.serial.empty() || node->serial.empty() || seen.serial == node->serial))
    store_node(change, holder, *node, with_power(*node, seen));
}

void release_claimed(transaction& change, const std::string& holder) {
  auto step = unchanged(change, holder);
  arrive_at(step, holder,
            without(step.before, [&](const part& held) { return is_claimed(change, held); }));
  commit(change, holder, step);
}

}  // namespace

node_record with_power(node_record node, const observed_node& seen) {
  // On is the most that a controller can prove, and no news for a node that is known to be running.
  if (seen.power != state::on || node.power < state::on)
    node.power = seen.power;
  node.health = seen.health;
  return node;
}

rechecks apply_news(transaction& change, const std::string& holder, const holder_news& news,
                    bool needs_approval) {
  using kind = holder_news::kind;
  if (!change.has<location>(holder))
    return {};
  if (news.cause != 0)
    change.follow({news.cause});
  if (news.what == kind::polled || news.what == kind::silent) {
    news.what == kind::polled ? apply_poll(change, holder, news.seen)
                              : release_claimed(change, holder);
    return {};
  }
  const bool listed_absent = is_node(holder) && news.seen.power == state::empty;
  const auto* seen = news.what == kind::gone || listed_absent ? nullptr : &news.seen;
  auto step = towards(change, holder, seen, news.what == kind::rechecked);
  step.reason = news.what == kind::gone ? news.reason : "its controller lists it as absent";
  step.shared_serials = news.shared_serials;
  // What a node lists while it is off may be as old as its last start, and confirms nothing.
  if (news.what == kind::rechecked)
    for (const auto& held : step.before.parts)
      if (std::ranges::count(step.parts.removed, held) == 0 && !is_doubtful(news.seen, held))
        confirm_part(change, holder, held);
  if (needs_approval && step.changes_hardware()) {
    await_approval(change, holder, step, seen);
    return {};
  }
  withdraw(change, holder);
  return commit(change, holder, step);
}

rechecks approve(transaction& change, const std::string& holder) {
  const auto wanted = change.get<pending_change>(holder);
  if (!wanted)
    return {};
  change.erase<pending_change>(holder);
  change.follow({});
  change.emit("approval.granted", holder,
              value::object{{"change", name_of(wanted->kind)}, {"summary", wanted->summary}});
  change.lead();
  const observed_node seen{.power = wanted->power,
                           .health = wanted->health,
                           .contents = wanted->contents.value_or(observed_contents{})};
  auto step = towards(change, holder, wanted->contents ? &seen : nullptr);
  step.reason = "its removal was approved";
  return commit(change, holder, step);
}

void restock(transaction& change, const std::string& holder, inventory held) {
  auto step = unchanged(change, holder);
  if (step.before == held)
    return;
  const auto was = own_serial(step.before, holder);
  const auto is = own_serial(held, holder);
  step.replaced = !was.empty() && !is.empty() && !equal_ignoring_case(was, is);
  arrive_at(step, holder, std::move(held));
  commit(change, holder, step);
}

void vacate(transaction& change, const std::string& holder, const std::string& reason) {
  withdraw(change, holder);
  auto step = towards(change, holder, nullptr);
  step.reason = reason;
  commit(change, holder, step);
}

}  // namespace muster::hardware
