#include "actors/health/rules/attendance.hpp"

#include "messages/event.hpp"
#include "messages/hardware.hpp"

namespace muster::health {
namespace {

constexpr std::chrono::milliseconds sweep_interval{500};
const std::string nothing;

void record_state(storage::transaction& change, const std::string& node, const presence_news& news,
                  state undiscovered_state) {
  auto record = change.get<node_record>(node);
  const auto was = record ? record->power : undiscovered_state;
  if (was == news.presence || (was == state::off && !news.is_hello))
    return;
  if (record) {
    record->power = news.presence;
    change.put(node, *record);
  }
  const auto flag = name_of(record.value_or(node_record{}).health);
  change.emit("node.state", node,
              value::object{{"state", name_of(news.presence)},
                            {"flag", flag},
                            {"previous_state", name_of(was)},
                            {"previous_flag", flag}});
}

}  // namespace

void record_presence(storage::transaction& change, const std::string& node,
                     const presence_news& news) {
  const auto before = change.get<agent_record>(node);
  if (!change.has<identity_record>(node) || (!before && news.presence != state::ready))
    return;
  auto after = before.value_or(agent_record{});
  after.presence = news.presence;
  const bool has_booted = !news.boot_id.empty() && news.boot_id != after.boot_id;
  if (!news.boot_id.empty()) {
    after.boot_id = news.boot_id;
    after.version = news.version;
    after.unchecked |= has_booted;
  }
  change.follow({});
  if (after != before) {
    change.put(node, after);
    const auto* type = has_booted                        ? "agent.booted"
                       : news.presence == state::ready   ? "agent.connected"
                       : news.presence == state::standby ? "agent.silent"
                                                         : "agent.stopped";
    change.emit(type, node, value::object{{"boot_id", after.boot_id}, {"version", after.version}});
    change.lead();
  }
  if (news.adapters &&
      *news.adapters != change.get<host_adapters>(node).value_or(host_adapters{})) {
    change.put(node, *news.adapters);
    change.emit("agent.adapters", node, to_value(*news.adapters));
  }
  record_state(change, node, news, before ? before->presence : state::empty);
}

void attendance::learn(const node_facts& facts) {
  const auto [place, is_new] = sessions_.try_emplace(facts.xname);
  auto& known = place->second;
  known.seems_down = facts.power != state::ready && facts.power != state::off;
  // No heartbeat of an agent on a worker would come to put that right.
  if (known.seems_down && is_relayed(known.peer) && !is_storing_ &&
      !unstored_.contains(facts.xname))
    world_.send(facts.xname, known.peer, {.introduce = true});
  const bool was_ready = facts.agent && facts.agent->presence == state::ready;
  if (is_new && was_ready)
    known.due = clock_.awake + silence_limit() + start_up_grace;
  const auto old_key = std::exchange(known.key, facts.key);
  // After a new identity, the agent may have connected before we have heard of its key.
  if (facts.key.empty() && !old_key.empty())
    end(facts.xname, known, state::standby);
}

attendance::standing attendance::hear(const link_arrival& arrival) {
  using kind = link_arrival::kind;
  is_regrouped_ |= arrival.what == kind::regrouped;
  if (arrival.what == kind::orphaned)
    orphan(arrival.peer);
  if (arrival.node.empty())
    return standing::ignored;
  auto& known = sessions_[arrival.node];
  const auto& message = arrival.message;
  if (arrival.what == kind::silent) {
    if (arrival.peer == known.peer)
      end(arrival.node, known, state::standby);
    return standing::ignored;
  }
  if (arrival.what == link_arrival::kind::lost) {
    if (arrival.peer == known.peer && is_relayed(std::exchange(known.peer, {})))
      known.due = clock_.awake + silence_limit();
    return standing::ignored;
  }
  if (message.hello) {
    known.peer = arrival.peer;
    known.hello = *message.hello;
    known.due = due_for(known.peer);
    known.is_orphan = false;
    known.told = addresses_of_ ? addresses_of_(arrival.node) : known.told;
    unstored_[arrival.node] = {state::ready, known.hello.boot_id, known.hello.version, true};
    world_.send(
        arrival.node, known.peer,
        {.heartbeat_ms = static_cast<std::uint64_t>(heartbeat_.count()), .addresses = known.told});
    return standing::new_link;
  }
  if (arrival.peer != known.peer ||
      (!message.heartbeat.empty() && message.heartbeat != known.hello.boot_id))
    return introduce(arrival, known);
  known.due = due_for(known.peer);
  if (message.goodbye)
    end(arrival.node, known, state::halt);
  else if (message.adapters || (!message.heartbeat.empty() && known.seems_down))
    unstored_.try_emplace(arrival.node,
                          presence_news{state::ready, known.hello.boot_id, known.hello.version});
  if (message.adapters)
    unstored_[arrival.node].adapters = message.adapters;
  return standing::known;
}

/// A new connection takes over. An older one that goes on beside it is a second agent, and the two
/// would take turns for ever.
attendance::standing attendance::introduce(const link_arrival& arrival, session& known) {
  if (arrival.what == link_arrival::kind::message && !known.peer.empty() &&
      arrival.peer != known.peer) {
    // A last report may still be on its way through the worker that the agent has left.
    if (!arrival.message.heartbeat.empty() && std::has_single_bit(++duplicates_))
      world_.warn(fmt::format("two agents use the identity of {}", arrival.node));
  } else if (!arrival.message.goodbye) {
    world_.send(arrival.node, arrival.peer, {.introduce = true});
  }
  return standing::ignored;
}

void attendance::orphan(const std::string& prefix) {
  for (auto& [node, known] : sessions_) {
    if (!known.peer.starts_with(prefix))
      continue;
    known.peer.clear();
    known.is_orphan = true;
    known.due = clock_.awake + silence_limit() + start_up_grace;
  }
}

void attendance::regroup() {
  for (auto& [node, known] : sessions_) {
    auto addresses = known.peer.empty() ? known.told : addresses_of_(node);
    if (std::exchange(known.told, addresses) != addresses)
      world_.send(node, known.peer, {.addresses = std::move(addresses)});
  }
}

void attendance::end(const std::string& node, session& known, state presence) {
  known.peer.clear();
  known.due.reset();
  auto& news = unstored_[node];
  news.presence = presence;
  news.is_hello = false;
}

void attendance::tick() {
  if (clock_.awake < next_sweep_)
    return;
  next_sweep_ = clock_.awake + sweep_interval;
  is_pausing_ = false;
  if (std::exchange(is_regrouped_, false) && addresses_of_)
    regroup();
  for (auto& [node, known] : sessions_)
    if (known.due && *known.due <= clock_.awake)
      end(node, known, state::standby);
}

void attendance::store() {
  if (unstored_.empty() || is_storing_ || is_pausing_)
    return;
  is_storing_ = true;
  const auto news = std::make_shared<decltype(unstored_)>(std::exchange(unstored_, {}));
  world_.commit(
      std::string{by_the_hub},
      [news](storage::transaction& change) {
        for (const auto& [node, one] : *news)
          record_presence(change, node, one);
        return result<>{};
      },
      [this, news](const result<>& stored) {
        is_storing_ = false;
        is_pausing_ = !stored;
        if (!stored)
          unstored_.merge(*news);
      });
}

const std::string& attendance::peer_of(const std::string& node) const {
  const auto found = sessions_.find(node);
  return found == sessions_.end() ? nothing : found->second.peer;
}

bool attendance::is_expected(const std::string& node) const {
  const auto found = sessions_.find(node);
  return found != sessions_.end() && found->second.due &&
         (!found->second.peer.empty() || found->second.hello.boot_id.empty() ||
          found->second.is_orphan);
}

std::size_t attendance::connected() const {
  return std::ranges::count_if(sessions_, [](auto& one) { return !one.second.peer.empty(); });
}

}  // namespace muster::health
