// Watches one subnet, on a thread of its own, since it mostly waits for muster-sweep. It alone
// writes that subnet's records.
#pragma once

#include <atomic>
#include <condition_variable>
#include <future>
#include <thread>

#include "actors/fabric/rules/subnet_watch.hpp"
#include "actors/fabric/switch_actors.hpp"
#include "actors/support/subsystem.hpp"

namespace muster::fabric {

struct sweep_wish {
  forgetting forgets = forgetting::nothing;
  /// Writes OpenSM's file and reads the key tables, even if no partition is left.
  bool keeps_partitions = false;
};

/// With its counters and key tables.
using swept_subnet = result<std::shared_ptr<const subnet>>;

class subnet_keeper {
 public:
  subnet_keeper(hub_context& hub, subnet_settings where);

  void start();
  void stop();

  const subnet_settings& where() const { return where_; }
  /// A heavy sweep that begins after this call. Wishes that wait together share one.
  std::shared_future<swept_subnet> sweep(sweep_wish wish);
  /// From the journal's thread.
  void hear(const std::vector<storage::record_change>& changes) { watch_.hear(changes); }
  value status() const;

 private:
  struct request {
    sweep_wish wish;
    std::promise<swept_subnet> promise;
    std::shared_future<swept_subnet> answer = promise.get_future();
  };

  void run(const std::stop_token& stop);
  bool has_changed(const std::stop_token& stop);
  swept_subnet sweep_heavily(sweep_wish wish, const std::stop_token& stop);
  void read_names();
  result<> keep_partitions(const subnet& net, const storage::snapshot& view,
                           const std::stop_token& stop);
  void note_sweep(std::optional<double>& seconds, instant began, const std::string& fault);

  hub_context& hub_;
  const fabric_settings& config_;
  subnet_settings where_;
  subnet_watch watch_;

  // For the thread alone.
  name_map names_;
  std::string names_fault_;
  std::string partitions_fault_;
  std::unique_ptr<switch_actors> switches_;
  /// At first too, since the hub may have died between writing the file and telling OpenSM.
  bool owes_reload_ = true;

  std::atomic<bool> is_partial_ = false;
  std::atomic<bool> has_adapter_ = true;

  mutable std::mutex mutex_;
  std::condition_variable_any asked_;
  std::optional<request> request_;
  bool is_stopped_ = false;
  std::optional<double> light_seconds_;
  std::optional<double> heavy_seconds_;
  std::uint64_t sweeps_ = 0;
  std::uint64_t failures_ = 0;
  std::optional<timestamp> last_good_;
  std::string fault_;

  std::jthread thread_;
};

}  // namespace muster::fabric
