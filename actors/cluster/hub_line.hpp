// A member's link to the hub: it finds the hub among the addresses that it knows, says hello,
// beats, and asks questions one at a time.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "actors/cluster/membership.hpp"
#include "runtime/cluster/mesh.hpp"

namespace muster::cluster {

class hub_line {
 public:
  /// They run on other threads, and must not block. Any may be null.
  struct listeners {
    /// Gets all but welcomes and replies.
    std::function<void(hub_says)> heard;
    std::function<member_beat()> beat;
    link_handlers::host_function host;
  };

  /// Tries each address once. An error of the kind `forbidden` will not go away by itself.
  static result<std::unique_ptr<hub_line>> open(const settings& config, const membership& self,
                                                std::uint64_t epoch);
  ~hub_line();

  const welcome& welcomed() const { return *welcome_; }
  /// What came since the welcome is passed on first.
  void begin(listeners given);
  void send(const member_message& message) const { mesh_.send(link_, pack(message)); }
  /// It waits for the reply, or fails with the link or on a request to stop.
  result<reply> ask(question asked, const std::stop_token& stop);

  /// Why the link is over, once it is.
  std::optional<error> fault() const;
  /// Until there is a newer grant than the last one that this gave, the link is over, or a stop.
  std::optional<grant> next_grant(const std::stop_token& stop);

 private:
  hub_line(mesh& links, const lease_terms& lease) : mesh_{links}, silence_{silence_limit(lease)} {}

  result<> greet(const endpoint& where, const member_hello& hello);
  void hear(const std::string& bytes);
  void end(error cause);
  void keep_beating(const std::stop_token& stop);

  mesh& mesh_;
  link_id link_ = 0;
  std::chrono::milliseconds silence_;
  /// Held while a listener runs, which keeps the hub's messages in order.
  std::mutex delivery_;
  std::optional<listeners> listeners_;
  std::vector<hub_says> early_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<welcome> welcome_;
  std::optional<grant> grant_;
  std::optional<reply> reply_;
  std::optional<error> fault_;
  std::uint64_t last_question_ = 0;
  instant last_heard_;
  std::jthread beating_;
};

/// Opens a line, and tries again until it is open, a refusal is final, or a stop. It stores what
/// the welcome says of the cluster.
result<std::unique_ptr<hub_line>> await_hub(const settings& config, membership& self,
                                            std::uint64_t epoch, const std::stop_token& stop);

/// Stores the addresses of the hub and the standbys. Returns whether they were news.
bool learn_hubs(const settings& config, membership& self, const grant& granted);

}  // namespace muster::cluster
