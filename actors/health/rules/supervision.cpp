#include "actors/health/rules/supervision.hpp"

#include "messages/event.hpp"

namespace muster::health {
namespace {

constexpr std::chrono::seconds pause_after_failed_read{1};
constexpr std::chrono::days oldest_hook{365};

std::string trouble_in(const health_record& record) {
  const auto* hold = record.hold_of(checks_owner);
  return hold == nullptr ? "" : fmt::format("{}: {}", name_of(hold->health), hold->reason);
}

}  // namespace

supervision::supervision(surroundings& world, const supervision_options& options)
    : world_{world},
      interval_{options.interval},
      agents_{world, clock_, options.heartbeat},
      rounds_{world,
              clock_,
              agents_,
              {.releases_admindown = options.releases_admindown, .breaker = options.breaker},
              options.seed},
      next_periodic_{clock_.awake + interval_} {}

void supervision::handle(health_input input, instant steady, timestamp wall) {
  clock_.advance(steady, wall);
  std::visit([this](auto& message) { this->on(std::move(message)); }, input);
  agents_.store();
  rounds_.store();
  read_facts_again();
}

void supervision::on(tick /*passed*/) {
  agents_.tick();
  rounds_.tick();
  commands_.tick();
  if (interval_.count() > 0 && clock_.awake >= next_periodic_) {
    next_periodic_ = clock_.awake + interval_;
    rounds_.begin_periodic();
  }
}

void supervision::on(const facts_changed& news) {
  for (const auto& node : news.nodes)
    if (stale_.insert(node).second)
      rounds_.doubt(node);
  for (const auto& node : news.hardware)
    if (rounds_.watches(node) && stale_.insert(node).second)
      rounds_.doubt(node);
}

void supervision::read_facts_again() {
  if (stale_.empty() || is_reading_ || clock_.awake < read_not_before_)
    return;
  is_reading_ = true;
  struct reading {
    std::set<std::string> nodes;
    std::vector<node_facts> facts;
  };
  const auto read = std::make_shared<reading>(std::exchange(stale_, {}));
  world_.commit(
      std::string{by_the_hub},
      [read](storage::transaction& change) {
        for (const auto& node : read->nodes)
          read->facts.push_back(read_facts(change.unchecked(), node));
        return result<>{};
      },
      [this, read](const result<>& done) {
        is_reading_ = false;
        if (!done) {
          stale_.merge(read->nodes);
          read_not_before_ = clock_.awake + pause_after_failed_read;
          return;
        }
        for (auto& facts : read->facts) {
          const bool is_current = !stale_.contains(facts.xname);
          agents_.learn(facts);
          rounds_.learn(std::move(facts), is_current);
        }
      });
}

void supervision::on(const link_news& arrivals) {
  for (auto& arrival : *arrivals) {
    const auto standing = agents_.hear(arrival);
    const auto& node = arrival.node;
    auto& message = arrival.message;
    if (standing == attendance::standing::ignored)
      continue;
    if (standing == attendance::standing::new_link) {
      rounds_.on_link(node);
      commands_.on_link(node);
    }
    if (message.checked)
      rounds_.on_report(node, std::move(*message.checked));
    if (message.executed)
      commands_.on_report(node, std::move(*message.executed));
    if (message.hook)
      take_hook(node, *message.hook);
  }
}

void supervision::on(check_config config) {
  checks_after_every_job_ = config.policy.always;
  rounds_.configure(std::move(config));
}

void supervision::on(round_order order) {
  rounds_.begin(std::move(order));
}

void supervision::on(jobs_differ differences) {
  for (auto& news : differences.news)
    tell_job(std::move(news), [](const result<>&) {});
}

void supervision::on(const status_request& request) const {
  request.answer(value::object{{"connected", agents_.connected()},
                               {"checking", rounds_.running()},
                               {"duplicates", agents_.duplicates()}});
}

void supervision::tell_job(job_news news, surroundings::continuation then) {
  news.wants_checks = news.failed || checks_after_every_job_;
  world_.tell_job(std::move(news), std::move(then));
}

/// An epilog is answered only once a sick node is drained, so that no job gets there first.
void supervision::take_hook(const std::string& node, const hook_call& call) {
  auto& open = open_hooks_[node];
  if (open.size() >= max_open_hooks || !open.insert(call.number).second)
    return;
  const auto settle = [this, node, number = call.number] {
    rounds_.when_settled(node,
                         [=, this](auto& record) { answer_when_drained(node, number, record); });
  };
  if (call.what == hook_kind::health)
    return rounds_.begin({.nodes = {node}, .done = [settle](const auto&) { settle(); }});
  const bool starts = call.what == hook_kind::prolog;
  const std::chrono::milliseconds age{
      std::min<std::uint64_t>(call.age_ms, std::chrono::milliseconds{oldest_hook}.count())};
  tell_job({.what = starts ? job_news::kind::started : job_news::kind::ended,
            .job = call.job,
            .user = call.user,
            .nodes = {node},
            .failed = call.failed,
            .time = clock_.wall - age},
           [=, this, number = call.number](const result<>& stored) {
             if (stored && !starts)
               settle();
             else
               answer_hook(node, number, stored ? "" : stored.error().message);
           });
}

void supervision::answer_when_drained(const std::string& node, std::uint64_t number,
                                      const health_record& record) {
  if (record.holds.empty())
    return answer_hook(node, number, "");
  world_.await_scheduler([=, this, trouble = trouble_in(record)](const result<>&) {
    answer_hook(node, number, trouble);
  });
}

void supervision::answer_hook(const std::string& node, std::uint64_t number, std::string trouble) {
  if (auto& open = open_hooks_[node]; open.erase(number) > 0 && open.empty())
    open_hooks_.erase(node);
  if (const auto& peer = agents_.peer_of(node); !peer.empty())
    world_.send(node, peer, {.hook = hook_reply{number, std::move(trouble)}});
}

}  // namespace muster::health
