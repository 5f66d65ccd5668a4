#include "actors/cluster/workforce.hpp"

#include <algorithm>

#include "actors/cluster/membership.hpp"
#include "actors/cluster/rules/relay.hpp"
#include "messages/health.hpp"
#include "messages/nodeset.hpp"
#include "messages/xname.hpp"

namespace muster::cluster {
namespace {

/// A worker's neighbours that an agent falls back to, before it turns to the hub.
constexpr std::size_t other_workers = 2;

/// ZeroMQ's own ids, which the hub's agents have, begin with a zero.
std::string prefix_of(link_id link) {
  return fmt::format("{}/", link);
}

}  // namespace

workforce::workforce(hub_context& hub, sender send) : hub_{hub}, send_{std::move(send)} {
  hub.delegate = [this](device_call call, device_reply reply, device_performer locally) {
    delegate({std::move(call), std::move(reply), std::move(locally)});
  };
  hub.present_posts = std::bind_front(&workforce::present_posts, this);
  hub.host_actor = std::bind_front(&workforce::host, this);
  hub.relay_frames = std::bind_front(&workforce::relay, this);
  hub.agent_addresses = std::bind_front(&workforce::agent_addresses, this);
  hub.image_origin = std::bind_front(&workforce::image_origin, this);
}

void workforce::hold_for(std::set<std::string> workers) {
  const std::scoped_lock lock{mutex_};
  expected_ = std::move(workers);
}

void workforce::release() {
  std::unique_lock lock{mutex_};
  expected_.clear();
  if (!std::exchange(is_released_, true))
    tell_watchers();
  auto held = std::exchange(held_, {});
  lock.unlock();
  for (auto& one : held)
    delegate(std::move(one));
}

bool workforce::expects_workers() const {
  const std::scoped_lock lock{mutex_};
  return !expected_.empty();
}

/// Returns whether the plan was news.
bool workforce::follow(const storage::plan_index& plan) {
  if (plan.revision() <= plan_revision_)
    return false;
  plan_revision_ = plan.revision();
  cabinets_.clear();
  for (const auto& place : plan.content().locations)
    if (const auto cabinet = cabinet_of(place.xname); !cabinet.empty() && cabinet != place.xname)
      cabinets_.emplace(cabinet);
  return true;
}

/// It looks at the plan first, so that the actors of a new cabinet start where they will stay.
posts workforce::present_posts() {
  const std::scoped_lock lock{mutex_};
  posts hosted;
  if (workers_.empty())
    return hosted;
  if (storage::guarded([this] {
        return result<bool>{follow(*hub_.store.latest().plan())};
      }).value_or(false))
    rebalance();
  for (const auto& [name, one] : workers_)
    if (one.last.actors)
      hosted.merge(posts_.share_of(name));
  return hosted;
}

bool workforce::is_in_force(std::string_view cabinet, std::uint64_t generation) const {
  const std::scoped_lock lock{mutex_};
  return posts_.post_of(cabinet).generation == generation;
}

remote_actor workforce::host(const actor_order& order, remote_handlers handlers) const {
  const std::scoped_lock lock{mutex_};
  const auto& [name, generation] = posts_.post_of(cabinet_of(order.xname));
  if (generation != order.generation)
    return {};
  handlers.heard = [this, cabinet = std::string{cabinet_of(order.xname)}, own = generation,
                    heard = std::move(handlers.heard)](const auto& message, const auto& answer) {
    if (is_in_force(cabinet, own))
      heard(message, answer);
  };
  return mesh::in(cluster_folder(hub_.config))
      .spawn(workers_.at(name).link, encode(order), std::move(handlers));
}

void workforce::configure(const member_map& members, std::vector<std::string> hubs) {
  const auto plan = hub_.store.latest().plan();
  const std::scoped_lock lock{mutex_};
  follow(*plan);
  pins_.clear();
  for (const auto& [name, member] : members)
    for (const auto& cabinet : member.cabinets)
      pins_[cabinet] = name;
  hubs_ = std::move(hubs);
  rebalance();
}

void workforce::rebalance() {
  std::set<std::string> names;
  for (const auto& [name, one] : workers_)
    names.insert(name);
  if (posts_.balance(cabinets_, names, pins_)) {
    for (const auto& [name, one] : workers_)
      send_(one.link, {.assignment = assigned{posts_.share_of(name)}});
    if (is_released_)
      tell_watchers();
  }
  tell_health({link_arrival::kind::regrouped});
}

void workforce::tell_watchers() const {
  for (const auto& watcher : hub_.post_watchers)
    watcher();
}

void workforce::tell_health(link_arrival news) const {
  if (!hub_.hear_agents)
    return;
  auto batch = std::make_shared<std::vector<link_arrival>>();
  batch->push_back(std::move(news));
  hub_.hear_agents(std::move(batch));
}

void workforce::keys_changed(const std::vector<std::string>& nodes) {
  const std::scoped_lock lock{mutex_};
  if (workers_.empty())
    return;
  const auto view = hub_.store.latest();
  hub_says news;
  for (const auto& node : nodes)
    news.keys[node] = view.get<identity_record>(node).value_or(identity_record{}).public_key;
  for (const auto& [name, one] : workers_)
    send_(one.link, news);
}

void workforce::images_changed(sequence version) {
  const std::scoped_lock lock{mutex_};
  images_ = version;
}

sequence workforce::images() const {
  const std::scoped_lock lock{mutex_};
  return images_;
}

void workforce::beat(const std::string& name, link_id link, const member_beat& said) {
  std::unique_lock lock{mutex_};
  const auto [place, is_new] = workers_.try_emplace(name, link);
  place->second.last = said;
  if (!is_new)
    return;
  hub_says all;
  hub_.store.latest().each<identity_record>([&](std::string_view node, const auto& identity) {
    all.keys.emplace(node, identity.public_key);
  });
  send_(link, all);
  rebalance();
  const bool was_last = expected_.erase(name) > 0 && expected_.empty();
  lock.unlock();
  if (was_last)
    release();
}

void workforce::delegate(open_call open) {
  std::unique_lock lock{mutex_};
  const auto& [name, generation] = posts_.post_of(cabinet_of(open.call.xname));
  if (!expected_.empty()) {
    held_.push_back(std::move(open));
  } else if (const auto found = workers_.find(name); found != workers_.end()) {
    hub_says order{.generation = generation, .call = open.call};
    order.number = found->second.calls.enter(std::move(open));
    send_(found->second.link, order);
  } else {
    lock.unlock();
    open.locally(std::move(open.call), std::move(open.reply));
  }
}

void workforce::hear(const std::string& name, member_message message) {
  std::unique_lock lock{mutex_};
  const auto found = workers_.find(name);
  if (found == workers_.end())
    return;
  const auto link = found->second.link;
  const auto reply = found->second.calls.close(message.answer ? message.call : 0);
  lock.unlock();
  if (reply)
    reply(std::move(*message.answer));
  if (!message.arrivals.empty())
    hub_.hear_agents(std::make_shared<std::vector<link_arrival>>(
        unfold_arrivals(message.arrivals, prefix_of(link))));
}

void workforce::lose(const std::string& name) {
  std::unique_lock lock{mutex_};
  const auto found = workers_.find(name);
  if (found == workers_.end())
    return;
  auto gone = std::move(workers_.extract(found).mapped());
  tell_health({link_arrival::kind::orphaned, "", prefix_of(gone.link)});
  rebalance();
  lock.unlock();
  gone.calls.lose(name, std::bind_front(&workforce::delegate, this));
}

std::vector<outgoing_frame> workforce::relay(std::vector<outgoing_frame> frames) {
  std::map<link_id, folder> by_link;
  std::vector<outgoing_frame> own;
  for (auto& one : frames) {
    const auto end = one.peer.find('/');
    if (!is_relayed(one.peer))
      own.push_back(std::move(one));
    else
      by_link[parse_unsigned(std::string_view{one.peer}.substr(0, end)).value_or(0)].add(
          std::move(one.frame), 0, std::move(one.node), one.peer.substr(end + 1));
  }
  for (auto& [link, orders] : by_link)
    send_(link, {.orders = orders.take()});
  return own;
}

/// Neighbours differ by node, so that a lost worker's agents spread over the others.
std::vector<std::string> workforce::agent_addresses(std::string_view node) const {
  const std::scoped_lock lock{mutex_};
  std::vector<std::string> addresses;
  const auto& post = posts_.post_of(cabinet_of(node));
  if (const auto own = workers_.find(post.worker); own != workers_.end()) {
    // An agent tries each list once. The mark makes it a new one when the worker has come again.
    addresses.push_back(
        fmt::format("{}#{}.{}", own->second.last.addresses.agents, started_at_, post.generation));
    std::vector<std::pair<std::size_t, const std::string*>> others;
    for (const auto& [name, one] : workers_)
      if (name != own->first)
        others.emplace_back(std::hash<std::string>{}(name + std::string{node}),
                            &one.last.addresses.agents);
    std::ranges::sort(others);
    for (std::size_t rank = 0; rank < std::min(others.size(), other_workers); ++rank)
      addresses.push_back(*others[rank].second);
  }
  addresses.insert(addresses.end(), hubs_.begin(), hubs_.end());
  return addresses;
}

std::string workforce::image_origin(std::string_view node) const {
  const std::scoped_lock lock{mutex_};
  const auto own = workers_.find(posts_.post_of(cabinet_of(node)).worker);
  return own != workers_.end() && own->second.last.images == images_
             ? own->second.last.addresses.images
             : "";
}

void workforce::describe(const std::string& name, value& row) const {
  const std::scoped_lock lock{mutex_};
  const auto found = workers_.find(name);
  if (found == workers_.end())
    return;
  std::vector<std::string> cabinets;
  for (const auto& [cabinet, generation] : posts_.share_of(name))
    cabinets.push_back(cabinet);
  row.set("cabinets", fold(cabinets)).set("calls", found->second.calls.size());
  row.set("agents", found->second.last.agents).set("actors", found->second.last.actors.value_or(0));
}

}  // namespace muster::cluster
