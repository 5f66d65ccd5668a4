// Which agents are there. It turns hellos, heartbeats and silence into Ready, Standby and Halt.
// Heartbeats that change nothing never reach the store.
#pragma once

#include <unordered_map>

#include "actors/health/rules/node_facts.hpp"
#include "actors/health/rules/surroundings.hpp"

namespace muster::health {

struct presence_news {
  state presence = state::ready;
  std::string boot_id;
  std::string version;
  /// A hello also outweighs a controller's Off, which may be a poll's time old.
  bool is_hello = false;
  std::optional<host_adapters> adapters;
};

void record_presence(storage::transaction& change, const std::string& node,
                     const presence_news& news);

class attendance {
 public:
  /// For all agents to find a hub that has started.
  static constexpr std::chrono::seconds start_up_grace{30};

  /// Where a node's agent is to connect. It may be null.
  using directory = std::function<std::vector<std::string>(std::string_view node)>;

  attendance(surroundings& world, const hub_clock& clock, std::chrono::milliseconds heartbeat,
             directory addresses_of = {})
      : world_{world},
        clock_{clock},
        heartbeat_{heartbeat},
        addresses_of_{std::move(addresses_of)} {}

  void learn(const node_facts& facts);

  /// `new_link` means that orders which went out before may be lost.
  enum class standing { ignored, known, new_link };
  standing hear(const link_arrival& arrival);
  void tick();

  /// Empty if nothing can be sent to the node now.
  const std::string& peer_of(const std::string& node) const;
  /// It is connected and beats, or is still given time to find a hub that has started.
  bool is_expected(const std::string& node) const;
  /// Commits what has changed. Call it after each message.
  void store();
  std::size_t connected() const;
  /// Messages from a second agent with the identity of one that is there.
  std::uint64_t duplicates() const { return duplicates_; }

 private:
  struct session {
    std::string key;
    std::string peer;
    agent_hello hello;
    /// Nothing once it is silent or has left.
    std::optional<instant> due;
    /// The store has another state than Ready, and no Off.
    bool seems_down = false;
    /// Its worker is gone, and it is given time to find another.
    bool is_orphan = false;
    /// The addresses that it was last told.
    std::vector<std::string> told;
  };

  instant::duration silence_limit() const { return agent_silence(heartbeat_); }
  /// A worker tells of a silence by itself.
  instant due_for(const std::string& peer) const {
    return is_relayed(peer) ? instant::max() : clock_.awake + silence_limit();
  }
  void orphan(const std::string& prefix);
  void regroup();
  standing introduce(const link_arrival& arrival, session& known);
  void end(const std::string& node, session& known, state presence);

  surroundings& world_;
  const hub_clock& clock_;
  std::chrono::milliseconds heartbeat_;
  directory addresses_of_;
  bool is_regrouped_ = false;
  std::unordered_map<std::string, session> sessions_;
  std::map<std::string, presence_news> unstored_;
  bool is_storing_ = false;
  /// A commit has failed, and is tried again after the next sweep.
  bool is_pausing_ = false;
  instant next_sweep_;
  std::uint64_t duplicates_ = 0;
};

}  // namespace muster::health
