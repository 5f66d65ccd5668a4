// The health rules with a real store, on a virtual clock, against agents that are only data.
#pragma once

#include <deque>

#include "actors/health/rules/supervision.hpp"
#include "messages/api.hpp"
#include "storage/writer.hpp"
#include "tests/support/scratch_dir.hpp"

namespace muster::test {

struct paper_agent {
  bool is_running = false;
  std::string boot_id;
  /// What its checks find.
  std::vector<check_result> failures;
  std::vector<check_order> orders;
  std::vector<hook_reply> replies;
  /// It takes orders, and does not answer them.
  bool hangs = false;
};

check_result failure_of(const std::string& check, check_action action, std::uint32_t retry = 30);

class virtual_cluster : private health::surroundings {
 public:
  /// The nodes are n1 and so on. All are on and enrolled, and their agents have booted.
  explicit virtual_cluster(int nodes = 8);

  static std::string xname(int number) { return fmt::format("x1c0s{}b0n0", number); }
  paper_agent& agent(int number) { return agents_[xname(number)]; }
  void for_each(const std::string& set, const std::function<void(int number)>& act) const;
  void fail(const std::string& set, const check_result& failure);
  void boot(int number);
  void say(int number, agent_message message);

  void configure(const health_policy& policy);
  /// Loses all that is not stored, and starts the hub again after so long.
  virtual void restart(instant::duration downtime = {});
  /// Handles every message that is waiting.
  void settle();
  void pass(instant::duration time);
  /// Time passes, and the hub handles nothing.
  void stall(instant::duration time) { now += time; }
  std::vector<health::node_outcome> run(const std::string& set, const std::string& job = "");

  /// Commits a decision, and lets the hub hear of it.
  template <class F>
  auto change(const F& decide, const std::string& by = "alice") {
    storage::transaction decided{store->latest(), by};
    auto outcome = decide(decided);
    if (outcome)
      write(decided);
    return outcome;
  }

  /// "n[1-2] suspect; n[3-8] up", and likewise for the states.
  std::string healths() const;
  std::string states() const;
  /// The open requests, as in "n1 halt,dump; n[2-8] reboot".
  std::string queue() const;
  health_record record(int number) const;
  std::size_t count_events(std::string_view type) const;
  timestamp wall() const;

  scratch_dir dir;
  std::unique_ptr<storage::store> store;
  instant now;
  health::supervision_options options{std::chrono::seconds{5}};
  /// What waits for the scheduler, if `scheduler_is_slow`.
  std::vector<continuation> awaiting;
  bool scheduler_is_slow = false;
  bool disk_is_full = false;
  std::size_t syncs = 0;

 protected:
  void write(storage::transaction& decided);
  /// For the other rules that a test runs beside these.
  virtual void on_changes(const std::vector<storage::record_change>& /*changes*/) {}
  virtual void on_tick() {}
  void post(std::function<void()> task) { tasks_.push_back(std::move(task)); }
  std::string grouped(const std::function<std::string(const std::string& xname)>& text_of) const;

 private:
  void tell(health::health_input input);
  void arrive(const std::string& node, link_arrival::kind what, agent_message message = {});

  void send(const std::string& node, const std::string& peer, const hub_message& message) override;
  void commit(std::string by, decision decide, continuation then) override;
  void tell_job(health::job_news news, continuation then) override;
  void tell_scratch(const std::string& /*job*/, health::scratch_input /*input*/) override {}
  void end_scratch(const std::string& /*job*/) override {}
  void await_scheduler(continuation then) override;
  void warn(const std::string& /*text*/) override {}

  storage::writer writer_;
  std::map<std::string, paper_agent> agents_;
  health::check_config config_{1};
  std::optional<health::supervision> hub_;
  std::deque<std::function<void()>> tasks_;
  int restarts_ = 0;
  instant next_beat_;
};

}  // namespace muster::test
