// Follows a lease file. It looks at the file ten times a second, which also works for one that does
// not exist yet, is replaced, or lies on another host's disk.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "actors/boot/rules/leases.hpp"

namespace muster::boot {

class lease_watch {
 public:
  /// Gets all leases in force when they have changed, but not for a mere renewal. It may be null.
  using listener = std::function<void(std::vector<lease>)>;

  /// Has read the file once when it returns.
  void start(std::string path, listener changed);
  void stop() { thread_ = {}; }

  /// Any thread may call these. None blocks.
  std::shared_ptr<const lease_table> leases() const;
  /// Calls `then` once the leases are as new as the file is now: at once, or on the watch's thread.
  /// A machine asks for its script within milliseconds of getting its lease.
  void when_current(std::function<void()> then) const;
  /// Why the file cannot be read, if it exists.
  std::string problem() const;

 private:
  void look_and_answer();
  void look();
  void publish(lease_table read);

  std::string path_;
  listener changed_;

  mutable std::mutex mutex_;
  std::shared_ptr<const lease_table> leases_ = std::make_shared<lease_table>();
  std::string problem_;
  /// Of the file as the leases have it. Nothing until a file is followed.
  std::optional<std::string> published_stamp_;
  mutable std::vector<std::function<void()>> waiting_;

  // The thread's own.
  std::string stamp_;
  bool is_settled_ = false;
  timestamp next_expiry_ = timestamp::max();
  std::vector<lease> sent_;

  std::jthread thread_;
};

}  // namespace muster::boot
