#include "actors/cluster/agent_post.hpp"

#include "actors/support/pause.hpp"
#include "actors/support/subsystem.hpp"
#include "messages/authority.hpp"

namespace muster::cluster {
namespace {

/// The answers to one order wait so long for each other.
constexpr std::chrono::milliseconds gathering_time{10};
constexpr std::chrono::milliseconds sweep_interval{500};

}  // namespace

result<endpoint> agent_post::listen(const settings& config) {
  const auto key_of = [this](const std::string& node) {
    const std::scoped_lock lock{mutex_};
    return keys_[node];
  };
  const auto take = [this](const std::shared_ptr<std::vector<link_arrival>>& arrivals) {
    const std::scoped_lock lock{mutex_};
    relay_.sift(*arrivals, std::chrono::steady_clock::now());
    for (auto& one : *arrivals)
      news_.add(std::move(one));
    if (!news_.empty())
      has_news_.notify_one();
  };
  const auto& given = line_.welcomed();
  const curve_keys keys{.public_key = given.agents_public_key,
                        .secret_key = given.agents_secret_key};
  endpoint where;
  auto opened = listen_at_kept(config, "agents", config.health.listen, usual_agents_port,
                               [&](const endpoint& at) {
                                 where = at;
                                 return agent_port::start({at, keys, key_of, take}, {});
                               });
  if (!opened)
    return pass(opened);
  port_ = std::move(*opened);
  where.port = port_->port();
  return where;
}

void agent_post::take_keys(std::map<std::string, std::string> keys) {
  const std::scoped_lock lock{mutex_};
  for (auto& [node, key] : keys) {
    keys_[node] = std::move(key);
    port_->key_changed(node);
  }
}

void agent_post::pass_on(const std::vector<folded_frame>& orders) {
  std::vector<outgoing_frame> frames;
  for (const auto& one : orders)
    for (std::size_t index = 0; index < std::min(one.nodes.size(), one.peers.size()); ++index)
      frames.push_back({one.nodes[index], one.peers[index], one.frame});
  port_->send(std::move(frames));
}

std::size_t agent_post::connected() const {
  const std::scoped_lock lock{mutex_};
  return relay_.connected();
}

/// A worker that was frozen would find all its agents silent, but has then lost its authority.
void agent_post::report(const std::stop_token& stop) {
  for (instant next_sweep; !stop.stop_requested();) {
    std::unique_lock lock{mutex_};
    if (has_news_.wait_for(lock, stop, sweep_interval, [this] { return !news_.empty(); })) {
      lock.unlock();
      pause(stop, gathering_time);
      lock.lock();
    }
    if (const auto now = std::chrono::steady_clock::now(); now >= next_sweep) {
      next_sweep = now + sweep_interval;
      for (auto& one : relay_.sweep(now))
        news_.add(std::move(one));
    }
    auto folded = news_.take();
    lock.unlock();
    if (!folded.empty() && authority::holds())
      line_.send({.arrivals = std::move(folded)});
  }
}

}  // namespace muster::cluster
