#include "actors/cluster/rules/relay.hpp"

#include "messages/codec.hpp"

namespace muster::cluster {
namespace {

using kind = link_arrival::kind;

/// The one part in which the reports of a round differ while all is well.
std::uint64_t* number_in(agent_message& message) {
  return message.checked    ? &message.checked->number
         : message.executed ? &message.executed->number
                            : nullptr;
}

}  // namespace

void relay::sift(std::vector<link_arrival>& arrivals, instant now) {
  std::erase_if(arrivals, [&](const link_arrival& one) {
    const auto& message = one.message;
    if (message.hello)
      sessions_[one.node] = {one.peer, message.hello->boot_id};
    const auto known = sessions_.find(one.node);
    if (one.what != kind::message || known == sessions_.end() || known->second.peer != one.peer)
      return false;
    known->second.due = now + silence_;
    const bool is_plain_beat = message.heartbeat == known->second.boot_id;
    if (message.goodbye)
      sessions_.erase(known);
    return is_plain_beat;
  });
}

std::vector<link_arrival> relay::sweep(instant now) {
  std::vector<link_arrival> silent;
  std::erase_if(sessions_, [&](const auto& one) {
    if (one.second.due <= now)
      silent.push_back({kind::silent, one.first, one.second.peer});
    return one.second.due <= now;
  });
  return silent;
}

void folder::add(std::string frame, std::uint32_t sort, std::string node, std::string peer,
                 std::uint64_t number) {
  const auto [place, is_new] = frames_.try_emplace(frame + static_cast<char>(sort));
  auto& latest = nodes_[node];
  if (is_new || place->second < latest) {
    place->second = folded_.size();
    folded_.push_back({std::move(frame), sort});
  }
  latest = place->second;
  auto& group = folded_[latest];
  group.nodes.push_back(std::move(node));
  group.peers.push_back(std::move(peer));
  group.numbers.push_back(number);
}

void folder::add(link_arrival arrival) {
  auto* own = number_in(arrival.message);
  const auto number = own == nullptr ? 0 : std::exchange(*own, 0);
  add(arrival.what == kind::message ? encode(arrival.message) : "",
      static_cast<std::uint32_t>(arrival.what), std::move(arrival.node), std::move(arrival.peer),
      number);
}

std::vector<folded_frame> folder::take() {
  frames_.clear();
  nodes_.clear();
  return std::exchange(folded_, {});
}

std::vector<link_arrival> unfold_arrivals(const std::vector<folded_frame>& folded,
                                          const std::string& prefix) {
  std::vector<link_arrival> arrivals;
  for (const auto& [frame, sort, nodes, peers, numbers] : folded) {
    const auto what = static_cast<kind>(sort);
    const auto message = what == kind::message ? read_agent_message(frame) : agent_message{};
    if (!message || what > kind::silent || peers.size() != nodes.size() ||
        numbers.size() != nodes.size())
      continue;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
      auto& one = arrivals.emplace_back(what, nodes[index], prefix + peers[index], *message);
      if (auto* number = number_in(one.message))
        *number = numbers[index];
    }
  }
  return arrivals;
}

}  // namespace muster::cluster
