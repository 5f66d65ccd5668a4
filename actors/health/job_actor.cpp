#include "actors/health/job_actor.hpp"

#include "messages/event.hpp"
#include "runtime/process/log.hpp"

namespace muster::health {
namespace {

using scratch_actor = actor_of<scratch_input>;

constexpr std::chrono::seconds first_pause{1};
constexpr std::chrono::seconds longest_pause{60};

scratch_actor::behavior_type run_scratch(scratch_actor::pointer self,
                                         const job_services& services) {
  return {[=, machine = std::make_shared<scratch_machine>(*services.site)](
              envelope<scratch_input>& input) {
    auto effects = machine->handle(std::move(input.content));
    if (effects.says)
      services.say(std::move(*effects.says));
    if (effects.decide)
      services.journal->update<scratch_record>(
          std::move(effects.by), std::move(effects.decide),
          [me = scratch_actor{self}](result<scratch_record> stored, sequence) {
            if (!stored)
              log::warn("scratch: {}", stored.error().message);
            tell(me, scratch_stored{std::move(stored)});
          });
  }};
}

class running_job final : public job_actor::base {
 public:
  running_job(caf::actor_config& config, job_services services)
      : job_actor::base{config}, services_{std::move(services)} {}

  behavior_type make_behavior() override {
    set_down_handler([this](const caf::down_msg& down) {
      if (scratch_ && down.source == scratch_.address())
        pause_after_failure();
    });
    return {[this](envelope<job_actor_input>& input) {
      std::visit([this](auto& message) { this->on(std::move(message)); }, input.content);
    }};
  }

  void on_exit() override { on(scratch_over{}); }

 private:
  void on(job_input input) {
    auto effects = machine_.handle(std::move(input));
    if (effects.answer)
      services_.answer(std::move(*effects.answer));
    if (effects.store.empty())
      return;
    services_.journal->update<bool>(
        std::string{by_the_hub},
        [news = std::move(effects.store)](auto& change) { return record_job(change, news); },
        [me = job_actor{this}](result<bool> is_running, sequence) {
          tell(me, job_input{job_stored{std::move(is_running)}});
        });
  }

  /// What is dropped during a pause is not missed: a new actor reads the record, and orders again.
  void on(scratch_input input) {
    if (!scratch_ && !is_pausing_)
      scratch_ = spawn<caf::monitored>(run_scratch, services_);
    if (scratch_)
      tell(scratch_, std::move(input));
  }

  void on(scratch_over /*ended*/) {
    if (scratch_)
      send_exit(std::exchange(scratch_, nullptr), caf::exit_reason::user_shutdown);
  }

  void on(pause_over /*passed*/) { is_pausing_ = false; }

  void pause_after_failure() {
    log::warn("the actor of a job's scratch has failed; starting another in {} s", pause_.count());
    scratch_ = nullptr;
    is_pausing_ = true;
    delayed_send(this, pause_, envelope<job_actor_input>{pause_over{}});
    pause_ = std::min(2 * pause_, longest_pause);
  }

  job_services services_;
  job_machine machine_;
  scratch_actor scratch_;
  bool is_pausing_ = false;
  std::chrono::seconds pause_ = first_pause;
};

}  // namespace

job_actor spawn_job(caf::actor_system& system, job_services services) {
  return system.spawn<running_job>(std::move(services));
}

}  // namespace muster::health
