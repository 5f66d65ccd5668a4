#include "actors/health/rules/job_machine.hpp"
#include "actors/health/rules/supervision.hpp"
#include "tests/faults/paper_hub.hpp"

namespace muster::faults {
namespace {

using namespace health;

supervision_options options_for(paper_hub& hub) {
  return {.heartbeat = 5s,
          .interval = 1min,
          .seed = static_cast<std::uint64_t>(hub.time.between(0, 1000)),
          .breaker = {{.nodes = 5}, 5min},
          .scratch = {{.stop_timeout = 20s}, [](const scratch_id&) { return "secret"; }, true}};
}

class health_rules final : public hub_part, private surroundings {
 public:
  explicit health_rules(paper_hub& hub) : hub_{hub}, options_{options_for(hub)} {
    const auto view = hub.journal.latest();
    tell(check_config{1,
                      {{"file", "text"}},
                      {.remediate = true,
                       .connect_time = 15s,
                       .recheck_interval = 20s,
                       .suspect_time = 40s,
                       .longest_run = 10s}});
    tell(facts_changed{nodes_to_watch(view)});
    scratch_restored stored;
    view.each<scratch_record>([&](auto, auto one) { stored.records.push_back(std::move(one)); });
    view.each<scratch_debt>(
        [&](auto node, auto one) { stored.debts.emplace(node, std::move(one)); });
    tell(std::move(stored));
    hub.room.to_hub = [this](const link_arrival& arrival) {
      tell(std::make_shared<std::vector<link_arrival>>(1, arrival));
    };
  }

  void tick() override {
    tell(health::tick{});
    if (hub_.time.now() < next_listing_)
      return;
    next_listing_ = hub_.time.now() + 30s;
    hub_.time.post_later(
        hub_.time.latency(), [this, listed = hub_.room.listing(), asked = hub_.time.wall(),
                              seq = hub_.journal.latest().seq()] {
          tell(jobs_differ{compare_jobs(hub_.journal.latest(), listed, asked, seq)});
        });
  }

  void follow(const changes& news) override {
    if (auto facts = facts_among(news); !facts.nodes.empty() || !facts.hardware.empty())
      tell(std::move(facts));
  }

 private:
  struct job_actor {
    job_machine machine;
    std::map<std::uint64_t, continuation> waiting;
    std::shared_ptr<scratch_machine> scratch;
  };

  void tell(const health_input& input) {
    hub_.time.post("health",
                   [=, this] { rules_.handle(input, hub_.time.now(), hub_.time.wall()); });
  }

  void send(const std::string& node, const std::string& peer, const hub_message& message) override {
    hub_.room.send(number_of(node), peer, message);
  }

  void commit(std::string by, decision decide, continuation then) override {
    hub_.journal.update<void>(std::move(by), std::move(decide),
                              [this, then = std::move(then)](const result<>& stored, sequence) {
                                tell(resumption{[=] { then(stored); }});
                              });
  }

  void tell_job(job_news news, continuation then) override {
    const auto id = news.job.id;
    jobs_[id].waiting.emplace(++last_ticket_, std::move(then));
    to_job(id, job_told{std::move(news), last_ticket_});
  }

  void to_job(const std::string& id, const job_input& input) {
    hub_.time.post("job " + id, [=, this] {
      const auto effects = jobs_[id].machine.handle(input);
      if (effects.answer)
        tell(resumption{[this, id, answer = *effects.answer] {
          for (const auto ticket : answer.tickets)
            jobs_[id].waiting.extract(ticket).mapped()(answer.is_running ? result<>{}
                                                                         : pass(answer.is_running));
        }});
      if (!effects.store.empty())
        hub_.journal.update<bool>(
            "muster", [news = effects.store](auto& change) { return record_job(change, news); },
            [=, this](const result<bool>& runs, sequence) { to_job(id, job_stored{runs}); });
    });
  }

  void tell_scratch(const std::string& job, scratch_input input) override {
    auto& machine = jobs_[job].scratch;
    if (!machine)
      machine = std::make_shared<scratch_machine>(options_.scratch.site);
    to_scratch(job, machine, input);
  }

  void to_scratch(const std::string& job, const std::weak_ptr<scratch_machine>& target,
                  const scratch_input& input) {
    hub_.time.post("scratch " + job, [=, this] {
      const auto machine = target.lock();
      auto effects = machine ? machine->handle(input) : scratch_machine::effects{};
      if (effects.says)
        tell(std::move(*effects.says));
      if (effects.decide)
        hub_.journal.update<scratch_record>(
            effects.by, effects.decide, [=, this](result<scratch_record> stored, sequence) {
              to_scratch(job, target, scratch_stored{std::move(stored)});
            });
    });
  }

  void end_scratch(const std::string& job) override { jobs_[job].scratch.reset(); }

  void await_scheduler(continuation then) override {
    hub_.time.post_later(hub_.time.latency(), [=, this] { tell(resumption{[=] { then({}); }}); });
  }

  void warn(const std::string& text) override { hub_.time.note(text); }

  paper_hub& hub_;
  supervision_options options_;
  supervision rules_{*this, options_};
  std::map<std::string, job_actor> jobs_;
  std::uint64_t last_ticket_ = 0;
  instant next_listing_;
};

}  // namespace

std::unique_ptr<hub_part> health_part(paper_hub& hub) {
  return std::make_unique<health_rules>(hub);
}

}  // namespace muster::faults
