#include "actors/health/rules/supervision.hpp"

#include "messages/event.hpp"
#include "messages/nodeset.hpp"

namespace muster::health {
namespace {

constexpr std::chrono::seconds pause_after_failed_read{1};
constexpr std::chrono::days oldest_hook{365};

std::string trouble_in(const health_record& record) {
  const auto* hold = record.hold_of(checks_owner);
  return hold == nullptr ? "" : fmt::format("{}: {}", name_of(hold->health), hold->reason);
}

/// Only the node that is to blame is told so. One that has failed the start is held already, and
/// its epilog need not fail too.
scratch_answer answer_for(const std::string& node, bool starts,
                          const result<scratch_record>& record) {
  if (!record)
    return {.trouble = starts ? record.error().message : ""};
  if (const auto fault = record->faults.find(node);
      fault != record->faults.end() &&
      (starts || nodeset::parse(record->owing).value_or(nodeset{}).contains(node)))
    return {.trouble = fault->second, .is_at_fault = true};
  if (!starts)
    return {.trouble = record->state == scratch_state::kept ? record->reason : ""};
  if (record->state == scratch_state::ready)
    return {.mount = record->plan.mount};
  return {.trouble = trouble_of(*record)};
}

}  // namespace

supervision::supervision(surroundings& world, const supervision_options& options)
    : world_{world},
      interval_{options.interval},
      agents_{world, clock_, options.heartbeat, options.addresses_of},
      rounds_{world,
              clock_,
              agents_,
              {.releases_admindown = options.releases_admindown, .breaker = options.breaker},
              options.seed},
      scratch_terms_{options.scratch},
      next_periodic_{clock_.awake + interval_} {
  // A RAM disk that is still full would fail a check of free memory.
  rounds_.postpone_while(std::bind_front(&scratch_desk::is_about_to_go, &scratch_));
}

void supervision::handle(health_input input, instant steady, timestamp wall) {
  clock_.advance(steady, wall);
  std::visit([this](auto& message) { this->on(std::move(message)); }, input);
  agents_.store();
  rounds_.store();
  scratch_.flush();
  read_facts_again();
}

void supervision::on(tick /*passed*/) {
  agents_.tick();
  rounds_.tick();
  commands_.tick();
  scratch_.tick();
  if (std::erase_if(late_passes_, [this](instant due) { return due <= clock_.awake; }) > 0)
    world_.await_scheduler([](const result<>&) {});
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
      scratch_.on_link(node, message.hello->scratch);
    }
    if (message.checked)
      rounds_.on_report(node, std::move(*message.checked));
    if (message.executed)
      commands_.on_report(node, std::move(*message.executed));
    if (message.scratch)
      scratch_.on_report(node, std::move(*message.scratch));
    if (message.holdings)
      scratch_.on_holdings(node, *message.holdings);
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
  for (const auto& job : differences.ending)
    scratch_.job_ending(job);
}

void supervision::on(const status_request& request) const {
  request.answer(value::object{{"connected", agents_.connected()},
                               {"checking", rounds_.running()},
                               {"duplicates", agents_.duplicates()}});
}

void supervision::tell_job(job_news news, surroundings::continuation then) {
  news.wants_checks = news.failed || checks_after_every_job_;
  auto job = news.job.id;
  world_.tell_job(std::move(news),
                  [this, job = std::move(job), then = std::move(then)](const result<>& stored) {
                    scratch_.job_changed(job);
                    then(stored);
                  });
}

/// An epilog is answered only once a sick node is drained, so that no job gets there first.
void supervision::take_hook(const std::string& node, const hook_call& call) {
  auto& open = open_hooks_[node];
  if (open.size() >= max_open_hooks || !open.insert(call.number).second)
    return;
  if (call.what == hook_kind::health)
    return rounds_.begin({.nodes = {node}, .done = [this, node, number = call.number](const auto&) {
                            answer_when_drained(node, {number});
                          }});
  const bool starts = call.what == hook_kind::prolog;
  const std::chrono::milliseconds age{
      std::min<std::uint64_t>(call.age_ms, std::chrono::milliseconds{oldest_hook}.count())};
  tell_job({.what = starts ? job_news::kind::started : job_news::kind::ended,
            .job = call.job,
            .user = call.user,
            .nodes = {node},
            .failed = call.failed,
            .time = clock_.wall - age,
            .attempt = call.scratch ? call.scratch->attempt : 0},
           [=, this](const result<>& stored) {
             if (!stored)
               answer_hook(node, {call.number, stored.error().message});
             else if (starts ? call.scratch.has_value() : scratch_.has(call.job.id))
               await_scratch(node, call);
             else if (starts)
               answer_hook(node, {call.number});
             else
               answer_when_drained(node, {call.number});
           });
}

void supervision::await_scratch(const std::string& node, const hook_call& call) {
  const bool starts = call.what == hook_kind::prolog;
  const auto done = [=, this, number = call.number](const result<scratch_record>& record) {
    auto answer = answer_for(node, starts, record);
    answer.hub_drains = scratch_terms_.has_scheduler;
    const hook_reply reply{number, "", answer};
    if (!starts)
      answer_when_drained(node, reply);
    else if (answer.is_at_fault)
      world_.await_scheduler([=, this](const result<>&) { answer_hook(node, reply); });
    else
      answer_hook(node, reply);
  };
  scratch_.take({.job = call.job,
                 .up = starts ? call.scratch : std::nullopt,
                 .node = node,
                 .by = std::string{by_the_hub},
                 .done = done});
}

void supervision::answer_when_drained(const std::string& node, hook_reply reply) {
  rounds_.when_settled(node, [this, node, reply = std::move(reply)](const health_record& record) {
    auto whole = reply;
    whole.trouble = trouble_in(record);
    if (record.holds.empty() && !(reply.scratch && reply.scratch->is_at_fault))
      return answer_hook(node, std::move(whole));
    world_.await_scheduler([=, this](const result<>&) { answer_hook(node, whole); });
  });
}

void supervision::answer_hook(const std::string& node, hook_reply reply) {
  if (auto& open = open_hooks_[node]; open.erase(reply.number) > 0 && open.empty())
    open_hooks_.erase(node);
  if (reply.scratch && reply.scratch->is_at_fault)
    for (const int seconds : {1, 4})
      late_passes_.insert(clock_.awake + std::chrono::seconds{seconds});
  if (const auto& peer = agents_.peer_of(node); !peer.empty())
    world_.send(node, peer, {.hook = std::move(reply)});
}

}  // namespace muster::health
