// A standby with a real store of its own, and etcd's word on whether it may take over. When the hub
// crashes it may do so, and the former hub returns as the standby.
#include <filesystem>

#include "actors/cluster/rules/followers.hpp"
#include "storage/replica.hpp"
#include "tests/faults/paper_hub.hpp"

namespace muster::faults {
namespace {

constexpr auto patience = 3s;
constexpr const char* name = "standby";

struct paper_standby final : scene {
  paper_standby(world& within, paper_journal& hubs)
      : time{within}, journal{hubs}, exists{within.chance(0.25)} {
    journal.is_taken_over = [this] {
      if (!std::exchange(is_listed, false) || time.chance(0.3))
        return false;
      time.note("THE STANDBY TAKES OVER");
      ++time.tally["takeovers"];
      copy.value().raise_epoch().value();
      copy.reset();
      return true;
    };
  }

  void live() override {
    if (exists && time.strikes(fault::delay, 0.005))
      frozen_until = time.now() + time.between(1s, 40s);
  }

  std::unique_ptr<hub_part> start(paper_hub& hub) override;

  world& time;
  paper_journal& journal;
  /// In most seeds there is none, since it doubles the work of the disk.
  bool exists;
  std::optional<storage::replica> copy;
  instant frozen_until;
  /// In etcd. A hub that starts strikes it off.
  bool is_listed = false;
};

class replication_rules final : public hub_part {
 public:
  explicit replication_rules(paper_standby& real)
      : real_{real}, time_{real.time}, followers_{real.journal.latest().seq()} {
    if (!real.exists)
      return;
    real.journal.gate = std::bind_front(&replication_rules::written, this);
    time_.post_later(time_.between(0ms, 20s), [this] {
      if (!real_.copy && std::filesystem::exists(real_.journal.other_dir() + "/store"))
        real_.copy.emplace(storage::replica::open(real_.journal.other_dir()).value());
      ask();
    });
  }

  void tick() override {}
  void follow(const changes& /*news*/) override {}

  std::string unrest() override {
    return real_.exists && !real_.is_listed ? "the standby is not in step" : "";
  }

 private:
  void written(sequence last, const std::string& batch, task acknowledge) {
    followers_.add_batch(last, batch, true);
    acknowledge_ = std::move(acknowledge);
    time_.post_later(patience, [this, last] {
      if (!acknowledge_ || followers_.head() != last)
        return;
      ++time_.tally["standbys struck off"];
      followers_.doubt(name);
      go_on();
    });
    go_on();
  }

  void go_on() {
    if (!is_recording_ && (followers_.in_step() != recorded_ || !followers_.doubted().empty()))
      record();
    if (asked_)
      answer(*asked_);
    if (wants_checkpoint_ && followers_.doubted().empty())
      send_checkpoint();
    if (!acknowledge_ || !followers_.lacking(followers_.head()).empty())
      return;
    require(!real_.is_listed || (real_.copy && real_.copy->end().seq >= followers_.head()),
            "event {} is acknowledged, and the standby that may take over lacks it",
            followers_.head());
    std::exchange(acknowledge_, nullptr)();
  }

  void record() {
    is_recording_ = true;
    const auto wanted = followers_.in_step();
    const auto doubted = followers_.doubted();
    time_.post_later(time_.latency(), [=, this] {
      time_.effect();
      real_.is_listed = !wanted.empty();
      time_.post_later(time_.latency(), [=, this] {
        is_recording_ = false;
        recorded_ = wanted;
        followers_.let_go(doubted);
        go_on();
      });
    });
  }

  void ask() {
    const auto seq = real_.copy ? real_.copy->end().seq : 0;
    const auto mark = real_.copy ? real_.copy->last_event().value() : "";
    time_.post_later(time_.latency(), [=, this] {
      if (seq != 0 && storage::packed_event(real_.journal.store().data(), seq) == mark) {
        followers_.confirm(name, seq);
        asked_ = seq;
      } else {
        want_checkpoint();
      }
      go_on();
    });
  }

  void want_checkpoint() {
    followers_.doubt(name);
    wants_checkpoint_ = true;
  }

  void answer(sequence seq) {
    const auto batches = followers_.batches_after(seq);
    if (batches && batches->empty())
      return;
    asked_.reset();
    if (!batches)
      return time_.post_later({}, [this] {
        want_checkpoint();
        go_on();
      });
    time_.effect();
    const auto frozen = std::chrono::ceil<duration>(real_.frozen_until - time_.now());
    time_.post_later(std::max(time_.latency(), frozen), [this, got = *batches] {
      real_.copy.value().apply(got).value();
      time_.effect();
      ask();
    });
  }

  void send_checkpoint() {
    wants_checkpoint_ = false;
    ++time_.tally["checkpoints"];
    const auto& folder = real_.journal.other_dir();
    real_.copy.reset();
    std::filesystem::remove_all(folder + "/store");
    storage::make_checkpoint(real_.journal.store(), folder + "/store").value();
    real_.copy.emplace(storage::replica::open(folder).value());
    ask();
  }

  paper_standby& real_;
  world& time_;
  cluster::followers followers_;
  std::vector<std::string> recorded_;
  bool is_recording_ = false;
  /// Of the batch that waits.
  task acknowledge_;
  /// The standby waits for what comes after this.
  std::optional<sequence> asked_;
  bool wants_checkpoint_ = false;
};

std::unique_ptr<hub_part> paper_standby::start(paper_hub& /*hub*/) {
  return std::make_unique<replication_rules>(*this);
}

}  // namespace

std::unique_ptr<scene> standby_scene(world& time, paper_room& /*room*/, paper_journal& journal) {
  return std::make_unique<paper_standby>(time, journal);
}

}  // namespace muster::faults
