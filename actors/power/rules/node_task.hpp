// One node's way through one power action. Invariants: it wishes for each signal at most once,
// whatever is lost or restarted, and only on a reading that it has just been given.
#pragma once

#include <expected>
#include <variant>

#include "messages/observation.hpp"
#include "messages/power_records.hpp"

namespace muster::power {

/// How long a signal that needs no operating system has to show its effect.
inline constexpr std::chrono::seconds confirm_time{90};

using reading_result = std::expected<power_reading, failure>;
/// Setting the boot device gives one too.
using receipt_result = std::expected<receipt, failure>;

/// Read the power again after so long.
struct look_again {
  std::chrono::milliseconds after{0};
};

/// A record without an outcome is an intent, to be stored and then carried out.
using next_move = std::variant<look_again, power_task>;

class node_task {
 public:
  explicit node_task(const power_order& order) : order_{order} {}

  next_move on_reading(const reading_result& read, instant now);
  /// The intent is durable, so its signal may go out. After a crash it may have.
  void on_stored(const power_task& intent, instant now);
  next_move on_receipt(const receipt_result& answer, instant now);
  /// The outcome of a node that may take no further step.
  power_task stopped(power_outcome outcome, std::string why) const;

  /// It waits for the effect of a signal that needs no operating system.
  bool is_confirming() const { return last_.signal && last_.signal != power_signal::shut_down; }
  /// The controller's id for the node, once it is known.
  const std::string& id() const { return id_; }

 private:
  next_move begin(const power_reading& seen, instant now);
  next_move watch(const power_reading& seen, instant now);
  next_move watch_restart(const power_reading& seen, instant now);
  next_move watch_blindly(const failure& cause, instant now) const;
  std::optional<power_signal> first_signal(const power_reading& seen) const;
  power_task wish(power_signal signal, const power_reading& seen) const;
  power_task end(power_outcome outcome, std::string detail = {}) const;
  look_again pause(instant now) const;
  instant deadline() const;

  power_order order_;
  power_task last_;
  /// Of the last intent, or else of the first reading.
  std::optional<instant> since_;
  receipt receipt_;
  std::optional<state> power_;
  std::string id_;
  bool boot_chosen_ = false;
  bool seen_down_ = false;
  bool was_silent_ = false;
};

}  // namespace muster::power
