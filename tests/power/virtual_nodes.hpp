// The power rules and a real store, with nodes that exist only here and a virtual clock.
#pragma once

#include "actors/power/rules/operations.hpp"
#include "storage/store.hpp"
#include "storage/writer.hpp"
#include "tests/support/scratch_dir.hpp"

namespace muster::test {

struct virtual_node {
  power_reading shows{
      .power = state::on,
      .offered = {power_signal::on, power_signal::shut_down, power_signal::force_off,
                  power_signal::restart, power_signal::nmi}};
  std::chrono::milliseconds shutdown_time{0};
  bool ignores_shutdown = false;
  bool is_silent = false;
  receipt answers;

  /// What has reached it, with blanks between.
  std::string got;
  std::optional<instant> off_at;
  instant started_at;
};

class virtual_nodes {
 public:
  /// cn1 to cn8, all on, each with a controller of its own.
  virtual_nodes();

  static std::string xname(int number) { return fmt::format("x1c0s{}b0n0", number); }
  virtual_node& node(int number) { return nodes_[xname(number)]; }

  template <class Decide>
  auto commit(const Decide& decide) {
    storage::transaction change{store->latest(), "alice"};
    auto decided = decide(change);
    write(change);
    return decided;
  }
  /// Puts a node into the plan, or with `from` moves or removes it.
  void replan(const std::optional<location>& place, const std::string& from = "");
  void settle();
  result<value> lock(const std::string& set);
  result<value> unlock(const std::string& set);
  /// The names of the nodes that an operation would be refused for.
  std::string locked() const;

  result<power::stored_operation> begin(const std::string& set, power_order order);
  void cancel();
  /// Loses all that is not stored, as a crash does, and takes the latest operation up.
  void restart();
  /// Carries out one effect, or lets time pass. Returns false once the operation has finished.
  bool step();
  void run_until(const std::function<bool()>& condition);
  /// Runs to the end, and gives "NODES OUTCOME (DETAIL); ...".
  std::string finish();
  std::vector<value> events(std::string_view type) const;
  timestamp wall() const;

  scratch_dir dir;
  std::unique_ptr<storage::store> store;
  power::own_host host;
  instant now;
  std::set<std::string> refreshed;

 private:
  void write(storage::transaction& change);
  void tell(const power::operation_input& input);
  void perform(const power::read_power& asked);
  void perform(const power::carry_out& asked);
  void perform(const power::store_intents& asked);
  void perform(const power::store_outcomes& asked);
  void perform(const power::refresh& asked);
  void perform(power::store_end /*asked*/);

  storage::writer writer_;
  std::map<std::string, virtual_node> nodes_;
  std::uint64_t number_ = 0;
  std::optional<power::operation_machine> machine_;
  std::deque<power::operation_effect> effects_;
  std::multimap<instant, std::string> timeouts_;
};

}  // namespace muster::test
