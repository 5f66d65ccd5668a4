#include "storage/journal.hpp"

#include "messages/authority.hpp"
#include "messages/metrics/metrics.hpp"
#include "messages/worker_pool.hpp"
#include "storage/disk_reserve.hpp"

namespace muster::storage {
namespace {

constexpr std::size_t deciding_threads = 2;
/// An update that has lost this many conflicts is decided on the writing thread, where it cannot
/// lose. A change to 10,000 nodes would otherwise never get past a stream of small ones.
constexpr int conflicts_before_priority = 2;
constexpr std::size_t max_batch_bytes = 4 << 20;
constexpr std::chrono::seconds clock_check_interval{1};

const metrics::timing commit_time{"muster_commit_seconds",
                                  "From asking for a change until it is on disk."};

struct update_job {
  std::string by;
  journal::decision<void> decide;
  std::function<void(result<sequence>)> done;
  int conflicts = 0;
  /// Missing if the writing thread is to decide.
  std::optional<transaction> decided;
  sequence first = 0;
};

using job_pointer = std::shared_ptr<update_job>;

}  // namespace

clock_reading read_clocks() {
  return {wall_clock(), authority::now()};
}

struct journal::implementation {
  implementation(store& target, std::function<clock_reading()> read_clock)
      : source{target}, clock{std::move(read_clock)}, output{target} {}

  /// Returns whether there is something to commit. If not, the job has been answered.
  bool decide(update_job& job) {
    auto& change = job.decided.emplace(source.latest(), job.by);
    const auto outcome = guarded([&] { return job.decide(change); });
    if (outcome && change.changes_anything())
      return true;
    job.done(outcome ? result<sequence>{0} : pass(outcome));
    return false;
  }

  void start(const job_pointer& job) {
    deciders.post([this, job] {
      if (decide(*job))
        enqueue(job);
    });
  }

  void enqueue(const job_pointer& job) {
    {
      const std::scoped_lock lock{mutex};
      ready.push_back(job);
    }
    wake.notify_one();
  }

  /// A job without a decision needs a snapshot with nothing unwritten, so it begins a batch.
  job_pointer take(bool batch_is_empty) {
    const std::scoped_lock lock{mutex};
    if (ready.empty() || (!ready.front()->decided && !batch_is_empty))
      return nullptr;
    auto job = std::move(ready.front());
    ready.pop_front();
    return job;
  }

  void write_batch() {
    std::vector<job_pointer> added;
    std::vector<job_pointer> losers;
    const auto space = reserve.load();
    if (space)
      space->look();
    output.begin(clock());
    while (output.bytes() < max_batch_bytes) {
      const auto job = take(added.empty());
      if (!job)
        break;
      if (!job->decided && !decide(*job))
        continue;
      const auto lost = guarded([&] { return result<bool>{output.conflicts(*job->decided)}; });
      if (!lost) {
        job->done(pass(lost));
      } else if (*lost) {
        losers.push_back(job);
      } else if (const auto room = space ? space->admit(*job->decided) : result<>{}; !room) {
        job->done(pass(room));
      } else {
        job->first = output.add(*job->decided);
        // Its transaction is freed after the answer, which a large one would delay.
        added.push_back(job);
        continue;
      }
      job->decided.reset();
    }
    const bool has_commits = output.has_commits();
    const auto changes = output.finish(gate.load().get());
    if (!changes && space && changes.error().message.starts_with(disk_is_full))
      space->make_room();
    if (has_commits || !space || space->has_that_room()) {
      const std::scoped_lock lock{mutex};
      last_write = changes ? result<>{} : pass(changes);
    }
    if (changes && has_commits) {
      const std::scoped_lock lock{listeners_mutex};
      for (const auto& heard : listeners)
        heard(*changes);
    }
    for (const auto& job : added)
      job->done(changes ? result<sequence>{job->first} : pass(changes));
    for (const auto& job : losers)
      ++job->conflicts < conflicts_before_priority ? start(job) : enqueue(job);
  }

  void write_until(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      write_batch();
      std::unique_lock lock{mutex};
      wake.wait_for(lock, stop, clock_check_interval, [this] { return !ready.empty(); });
    }
  }

  store& source;
  std::function<clock_reading()> clock;
  writer output;
  std::atomic<std::shared_ptr<commit_gate>> gate;
  std::atomic<std::shared_ptr<disk_reserve>> reserve;
  std::atomic<std::size_t> waiting = 0;
  std::mutex mutex;
  std::condition_variable_any wake;
  std::deque<job_pointer> ready;
  result<> last_write;
  std::mutex listeners_mutex;
  std::vector<listener> listeners;
  worker_pool deciders{deciding_threads};
  std::jthread writing{[this](const std::stop_token& stop) { write_until(stop); }};
};

journal::journal(store& target, std::function<clock_reading()> clock)
    : self_{std::make_unique<implementation>(target, std::move(clock))} {}

journal::~journal() {
  stop();
}

void journal::submit(std::string by, decision<void> decide,
                     std::function<void(result<sequence>)> done) {
  ++self_->waiting;
  auto timed = [this, asked = std::chrono::steady_clock::now(),
                done = std::move(done)](result<sequence> first) {
    --self_->waiting;
    if (first.value_or(0) != 0)
      commit_time.observe(std::chrono::steady_clock::now() - asked);
    done(std::move(first));
  };
  self_->start(std::make_shared<update_job>(std::move(by), std::move(decide), std::move(timed)));
}

void journal::guard_with(std::shared_ptr<commit_gate> gate) {
  self_->gate = std::move(gate);
}

void journal::draw_on(std::shared_ptr<disk_reserve> reserve) {
  self_->reserve = std::move(reserve);
}

result<> journal::readiness() const {
  const auto gate = self_->gate.load();
  if (auto allowed = gate ? gate->may_write() : result<>{}; !allowed)
    return allowed;
  const auto reserve = self_->reserve.load();
  const std::scoped_lock lock{self_->mutex};
  return self_->last_write && reserve ? reserve->readiness() : self_->last_write;
}

bool journal::takes_changes() const {
  return readiness().has_value();
}

std::size_t journal::waiting() const {
  return self_->waiting;
}

void journal::listen(listener heard) {
  const std::scoped_lock lock{self_->listeners_mutex};
  self_->listeners.push_back(std::move(heard));
}

void journal::stop() {
  self_->deciders.stop();
  self_->writing = {};
  const std::scoped_lock lock{self_->mutex, self_->listeners_mutex};
  self_->ready.clear();
  self_->listeners.clear();
}

}  // namespace muster::storage
