#include "actors/health/rules/job_changes.hpp"

#include <algorithm>
#include <set>

#include "messages/nodeset.hpp"
#include "messages/scratch.hpp"
#include "storage/plan_index.hpp"

namespace muster::health {
namespace {

using storage::transaction;
using node_names = std::set<std::string>;

/// One node's epilog may come before another's prolog.
constexpr std::chrono::minutes straggler_time{1};

node_names names_in(std::string_view folded) {
  const auto names = unfold(folded);
  return {names.begin(), names.end()};
}

std::string folded(const node_names& names) {
  return fold({names.begin(), names.end()});
}

class job_change {
 public:
  job_change(transaction& change, const std::string& id) : change_{change} {
    if (const auto latest = change.get<latest_run>(id)) {
      key_ = latest->key;
      record_ = change.get<job_record>(key_).value_or(job_record{});
      nodes_ = names_in(record_.nodes);
      running_ = names_in(record_.running);
      version_ = change.unchecked().find(job_record::table, key_).version;
    }
  }

  void apply(const job_news& news) {
    if (news.from_scheduler && (has_heard_hook_ || news.asked_after < version_))
      return;
    has_heard_hook_ |= !news.from_scheduler;
    // A node has died with no epilog, and the job is queued again before anybody has said so.
    const bool is_restart = news.attempt > record_.attempt && running_.size() < nodes_.size();
    if (is_restart && !running_.empty())
      end_nodes({.from_scheduler = true, .failed = true, .time = news.time, .wants_checks = true});
    if (key_.empty() || is_restart || is_new_run(news))
      begin(news);
    record_.attempt = std::max(record_.attempt, news.attempt);
    news.what == job_news::kind::started ? add_nodes(news) : end_nodes(news);
  }

  /// Returns whether the job is running.
  bool store() {
    if (key_.empty())
      return false;
    record_.nodes = folded(nodes_);
    record_.running = folded(running_);
    record_.ended = running_.empty() ? record_.ended.value_or(latest_) : std::optional<timestamp>{};
    const auto before = change_.get<job_record>(key_);
    if (before == record_ && touched_.empty())
      return !record_.ended;
    change_.put(key_, record_);
    change_.put(record_.job.id, latest_run{key_});
    const bool ends = record_.ended && (!before || !before->ended);
    value data = value::object{{"job", record_.job.id},
                               {"user", record_.user},
                               {"nodes", record_.nodes},
                               {"running", record_.running}};
    if (record_.ended)
      data.set("failed", record_.failed);
    auto about = std::exchange(touched_, {});
    about.push_back("job:" + record_.job.id);
    const auto* type = ends ? "job.ended" : before ? "job.changed" : "job.started";
    change_.emit(type, record_.job.id, data, std::move(about));
    return !record_.ended;
  }

 private:
  /// A job that is queued again keeps its id, and ids begin anew with the scheduler's state.
  bool is_new_run(const job_news& news) const {
    if (news.what != job_news::kind::started || !running_.empty())
      return false;
    const auto ended = record_.ended.value_or(latest_);
    return news.from_scheduler || news.time > ended + straggler_time ||
           (news.time > ended && nodes_.contains(news.nodes.front()));
  }

  void begin(const job_news& news) {
    store();
    constexpr std::int64_t end_of_time = 999'999'999'999'999'999;
    key_ =
        fmt::format("{:018}/{}", end_of_time - news.time.time_since_epoch().count(), news.job.id);
    record_ = {.job = news.job, .user = news.user, .started = news.time};
    latest_ = news.time;
    nodes_.clear();
  }

  void add_nodes(const job_news& news) {
    // A prolog that was held up during an outage, for a job that is over.
    if (record_.ended && news.time <= *record_.ended && news.time + straggler_time < *record_.ended)
      return;
    for (const auto& node : news.nodes) {
      if (!nodes_.insert(node).second)
        continue;
      running_.insert(node);
      auto jobs = change_.get<node_jobs>(node).value_or(node_jobs{});
      jobs.running.push_back(record_.job);
      change_.put(node, jobs);
      touched_.push_back(node);
    }
  }

  void end_nodes(const job_news& news) {
    // The epilogs of a job that was cancelled say that it ended well, and have had no checks.
    const bool corrects_hooks = news.from_scheduler && news.failed && !record_.failed;
    record_.failed |= news.failed;
    latest_ = std::max(latest_, news.time);
    auto ending = corrects_hooks ? nodes_ : news.from_scheduler ? running_ : node_names{};
    ending.insert(news.nodes.begin(), news.nodes.end());
    for (const auto& node : ending) {
      const bool is_new = nodes_.insert(node).second;
      const bool was_running = running_.erase(node) > 0;
      if (!is_new && !was_running && !corrects_hooks)
        continue;
      auto jobs = change_.get<node_jobs>(node).value_or(node_jobs{});
      std::erase_if(jobs.running, [&](const auto& job) { return job.id == record_.job.id; });
      const auto identity = change_.get<identity_record>(node);
      if (news.wants_checks && identity && !identity->public_key.empty() &&
          std::ranges::count(jobs.unchecked, record_.job) == 0)
        jobs.unchecked.push_back(record_.job);
      jobs.empty() ? change_.erase<node_jobs>(node) : change_.put(node, jobs);
      touched_.push_back(node);
    }
  }

  transaction& change_;
  /// Empty until there is a run.
  std::string key_;
  job_record record_;
  sequence version_ = 0;
  bool has_heard_hook_ = false;
  node_names nodes_;
  node_names running_;
  timestamp latest_;
  std::vector<std::string> touched_;
};

std::optional<job_record> latest_of(const storage::snapshot& view, const std::string& id) {
  const auto latest = view.get<latest_run>(id);
  return latest ? view.get<job_record>(latest->key) : std::nullopt;
}

}  // namespace

bool record_job(transaction& change, const std::vector<job_news>& news) {
  job_change job{change, news.front().job.id};
  for (const auto& one : news)
    job.apply(one);
  return job.store();
}

std::vector<std::string> planned_nodes(const storage::plan_index& plan, std::string_view names) {
  std::vector<std::string> nodes;
  for (const auto& name : names_in(names))
    if (const auto* place = plan.find(name); place != nullptr && storage::is_node(*place))
      nodes.push_back(place->xname);
  return nodes;
}

std::vector<job_news> compare_jobs(const storage::snapshot& view,
                                   const std::vector<scheduler_job>& listed, timestamp time,
                                   sequence asked_after) {
  using enum job_news::kind;
  using phase = scheduler_job::phase;
  std::map<std::string, job_on_node> unlisted;
  view.each<node_jobs>([&](auto, const node_jobs& jobs) {
    for (const auto& job : jobs.running)
      unlisted[job.id] = job;
  });
  const auto plan = view.plan();
  std::vector<job_news> news;
  for (const auto& one : listed) {
    const bool is_open = unlisted.erase(one.job.id) > 0;
    const auto known = latest_of(view, one.job.id);
    const bool is_settled = known && !is_open && (known->failed || one.now == phase::completed);
    if (one.now == phase::ending || (one.now != phase::running && is_settled))
      continue;
    auto nodes = planned_nodes(*plan, one.nodes);
    if (!is_open && nodes.empty())
      continue;
    if (one.now != phase::running)
      news.push_back(
          {ended, one.job, one.user, std::move(nodes), true, one.now == phase::failed, time});
    else if (!is_open || (!nodes.empty() && fold(nodes) != known->nodes))
      news.push_back({started, one.job, one.user, std::move(nodes), true, false, time});
  }
  // The scheduler has forgotten how these ended, so they may have left anything behind.
  for (const auto& [id, job] : unlisted)
    news.push_back({ended, job, "", {}, true, true, time});
  for (auto& one : news)
    one.asked_after = asked_after;
  return news;
}

}  // namespace muster::health
