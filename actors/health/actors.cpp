#include "actors/health/actors.hpp"

#include <random>

#include "actors/health/job_actor.hpp"
#include "messages/authority.hpp"

namespace muster::health {
namespace {

/// From the actor of a job.
struct job_says {
  std::string id;
  job_answer answer;
};
using supervisor_input = std::variant<health_input, job_says>;
using supervisor_actor = actor_of<supervisor_input>;

constexpr std::chrono::milliseconds tick_interval{100};
/// The port begins to send a large round while the rest of it is being made.
constexpr std::size_t frames_per_flush = 256;

supervision_options options_in(const hub_context& hub) {
  const auto& config = hub.config;
  const auto secret_of = [&keys = hub.keys](const scratch_id& id) {
    return crypto::to_hex(keys.derive(fmt::format("scratch {} of job {}", id.generation, id.job)));
  };
  using std::chrono::ceil;
  using std::chrono::milliseconds;
  return {ceil<milliseconds>(config.health.heartbeat),
          ceil<milliseconds>(config.health.interval),
          config.health.auto_release,
          std::random_device{}(),
          {config.remediation.breaker, config.remediation.breaker_window},
          {config.scratch, secret_of, config.slurm.enabled},
          hub.agent_addresses};
}

class supervisor final : public supervisor_actor::base, private surroundings {
 public:
  supervisor(caf::actor_config& config, hub_context* hub, actor_services services)
      : supervisor_actor::base{config},
        journal_{hub->journal},
        site_{hub->config.scratch},
        services_{std::move(services)},
        rules_{*this, options_in(*hub)} {}

  behavior_type make_behavior() override {
    never_fail(this);
    set_down_handler([this](const caf::down_msg& down) { forget_failed(down.source.id()); });
    return {[this](envelope<supervisor_input>& input) {
      if (auto* said = std::get_if<job_says>(&input.content))
        return take(*said);
      auto& message = std::get<health_input>(input.content);
      if (std::holds_alternative<tick>(message))
        delayed_send(this, tick_interval, envelope<supervisor_input>{health_input{tick{}}});
      deliver(std::move(message));
    }};
  }

  void on_exit() override {
    for (const auto& [id, child] : std::exchange(jobs_, {}))
      send_exit(child.actor, caf::exit_reason::user_shutdown);
  }

 private:
  struct job_child {
    job_actor actor;
    std::map<std::uint64_t, continuation> waiting;
    bool is_running = false;
    bool has_scratch = false;
  };

  void deliver(health_input message) {
    rules_.handle(std::move(message), std::chrono::steady_clock::now(), storage::wall_clock());
    for (auto* frames : {&relayed_, &frames_})
      if (!frames->empty() || !authority::holds())
        services_.send(std::exchange(*frames, {}));
  }

  /// For another thread to call.
  continuation later(continuation then) {
    return [me = supervisor_actor{this}, then = std::move(then)](const result<>& outcome) {
      tell(me, health_input{resumption{[then, outcome] { then(outcome); }}});
    };
  }

  void send(const std::string& node, const std::string& peer, const hub_message& message) override {
    // What is for a worker waits, and goes to it as one message.
    (is_relayed(peer) ? relayed_ : frames_).push_back({node, peer, encode(message)});
    if (frames_.size() == frames_per_flush)
      services_.send(std::exchange(frames_, {}));
  }

  void commit(std::string by, decision decide, continuation then) override {
    journal_.update<void>(std::move(by), std::move(decide),
                          [then = later(std::move(then))](const result<>& done, sequence) {
                            if (!done)
                              log::warn("health: {}", done.error().message);
                            then(done);
                          });
  }

  job_child& child_of(const std::string& id) {
    auto& child = jobs_[id];
    if (child.actor)
      return child;
    const supervisor_actor me{this};
    child.actor = spawn_job(
        system(), {&journal_, &site_,
                   [me, id](job_answer answer) { tell(me, job_says{id, std::move(answer)}); },
                   [me](scratch_says said) { tell(me, health_input{std::move(said)}); }});
    monitor(child.actor);
    return child;
  }

  void tell_job(job_news news, continuation then) override {
    auto& child = child_of(news.job.id);
    child.waiting.emplace(++last_ticket_, std::move(then));
    tell(child.actor, job_input{job_told{std::move(news), last_ticket_}});
  }

  void tell_scratch(const std::string& job, scratch_input input) override {
    auto& child = child_of(job);
    child.has_scratch = true;
    tell(child.actor, std::move(input));
  }

  void end_scratch(const std::string& job) override {
    auto& child = child_of(job);
    child.has_scratch = false;
    tell(child.actor, scratch_over{});
    retire_if_idle(job);
  }

  void retire_if_idle(const std::string& id) {
    const auto& child = jobs_.at(id);
    if (!child.waiting.empty() || child.is_running || child.has_scratch)
      return;
    demonitor(child.actor.address());
    send_exit(child.actor, caf::exit_reason::user_shutdown);
    jobs_.erase(id);
  }

  void await_scheduler(continuation then) override {
    services_.await_scheduler([then = later(std::move(then))] { then({}); });
  }

  void warn(const std::string& text) override { log::warn("{}", text); }

  void take(const job_says& said) {
    const auto found = jobs_.find(said.id);
    if (found == jobs_.end())
      return;
    auto& waiting = found->second.waiting;
    const auto& [tickets, is_running] = said.answer;
    std::vector<continuation> due;
    for (const auto ticket : tickets)
      if (auto one = waiting.extract(ticket))
        due.push_back(std::move(one.mapped()));
    found->second.is_running = is_running.value_or(false);
    retire_if_idle(said.id);
    carry_on(std::move(due), is_running ? result<>{} : pass(is_running));
  }

  /// A job's actor has no state but its record, so its next message starts another.
  void forget_failed(caf::actor_id id) {
    const auto found =
        std::ranges::find(jobs_, id, [](auto& one) { return one.second.actor.id(); });
    if (found == jobs_.end())
      return;
    log::warn("the actor of job {} has failed", found->first);
    std::vector<continuation> due;
    for (auto& [ticket, then] : found->second.waiting)
      due.push_back(std::move(then));
    jobs_.erase(found);
    carry_on(std::move(due), fail(error_kind::unavailable, "the job's actor has failed"));
  }

  void carry_on(std::vector<continuation> due, const result<>& outcome) {
    deliver(resumption{[&] {
      for (const auto& then : due)
        then(outcome);
    }});
  }

  storage::journal& journal_;
  const scratch_policy& site_;
  actor_services services_;
  supervision rules_;
  std::vector<outgoing_frame> frames_;
  std::vector<outgoing_frame> relayed_;
  std::map<std::string, job_child> jobs_;
  std::uint64_t last_ticket_ = 0;
};

}  // namespace

supervisor_handle start_supervisor(hub_context& hub, actor_services services) {
  const supervisor_actor actor = hub.actors.spawn<supervisor>(&hub, std::move(services));
  tell(actor, health_input{tick{}});
  return {[actor](health_input message) { tell(actor, std::move(message)); },
          [actor] { caf::anon_send_exit(actor, caf::exit_reason::user_shutdown); }};
}

}  // namespace muster::health
