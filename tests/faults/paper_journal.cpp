#include "tests/faults/paper_journal.hpp"

#include <numeric>

#include "storage/disk_reserve.hpp"

namespace muster::faults {
namespace {

std::uint64_t hash_of(std::string_view bytes) {
  return std::hash<std::string_view>{}(bytes);
}

std::uint64_t mixed(std::uint64_t sum, std::uint64_t next) {
  return sum * 1'000'003 + next;
}

std::uint64_t hash_of(const storage::snapshot& view) {
  std::uint64_t sum = 0;
  for (const auto* table :
       {"node", "inventory", "health", "lock", "request", "power_task", "job", "scratch", "failure",
        "switch", "placement", "unexpected", "fabric_finding", "layout_values", "boot"})
    view.scan(table, "", [&](const storage::stored_version& found) {
      sum = mixed(mixed(sum, hash_of(found.key)), hash_of(found.bytes));
      return true;
    });
  return sum;
}

struct batch_tap final : storage::commit_gate {
  result<> may_write() const override { return {}; }
  result<> written(sequence /*last*/, std::string_view batch) override {
    bytes = batch;
    return {};
  }

  std::string bytes;
};

}  // namespace

paper_journal::paper_journal(world& within) : world_{within} {
  open();
}

void paper_journal::open() {
  writer_.reset();
  store_.reset();
  auto opened = storage::store::open(dirs_.at(own_dir_).path(), storage::store::access::write);
  require(opened.has_value(), "the store does not open: {}", opened ? "" : opened.error().message);
  store_ = std::move(*opened);
  writer_ = std::make_unique<storage::writer>(*store_);
}

storage::snapshot paper_journal::latest() const {
  return shown_ ? store_->latest().earlier(*shown_) : store_->latest();
}

storage::clock_reading paper_journal::clocks() const {
  return {world_.wall(), duration_cast<duration>(world_.now().time_since_epoch())};
}

void paper_journal::commit_now(const std::function<void(transaction&)>& decide) {
  transaction change{latest(), "set-up"};
  decide(change);
  writer_->begin(clocks());
  writer_->add(change);
  writer_->finish().value();
}

void paper_journal::submit(job asked) {
  world_.effect();
  world_.post_later(world_.between(0ms, 4ms), [this, asked = std::move(asked)]() mutable {
    asked.decided = std::make_shared<transaction>(latest(), asked.by);
    const auto outcome = asked.decide(*asked.decided);
    if (!outcome || !asked.decided->changes_anything())
      return asked.done(outcome ? result<sequence>{0} : pass(outcome));
    ready_.push_back(std::move(asked));
    if (ready_.size() == 1)
      write_soon();
  });
}

void paper_journal::write_soon() {
  world_.post_later(
      world_.strikes(fault::disk, 0.01) ? world_.between(100ms, 5s) : world_.between(1ms, 6ms),
      [this] { write_batch(); });
}

void paper_journal::write_batch() {
  if (shown_ || ready_.empty())
    return;
  world_.effect();
  std::vector<std::pair<job, result<sequence>>> answers;
  std::vector<job> losers;
  writer_->begin(clocks());
  for (auto& one : std::exchange(ready_, {})) {
    const auto decided = std::move(one.decided);
    if (writer_->conflicts(*decided))
      losers.push_back(std::move(one));
    else if (is_full && !storage::is_essential(*decided))
      answers.emplace_back(std::move(one), fail(error_kind::unavailable, "the disk is full"));
    else
      answers.emplace_back(std::move(one), writer_->add(*decided));
  }
  world_.tally["conflicts"] += losers.size();
  shown_ = latest().seq();
  batch_tap tap;
  const auto then = [=, this, written = writer_->finish(&tap).value()] {
    acknowledge(written);
    for (const auto& [one, first] : answers) {
      world_.effect();
      one.done(first);
    }
    for (const auto& one : losers)
      submit(one);
  };
  gate && !tap.bytes.empty() ? gate(store_->latest().seq(), tap.bytes, then) : then();
}

void paper_journal::acknowledge(const changes& written) {
  shown_.reset();
  if (!ready_.empty())
    write_soon();
  latest().events_after(events_.size(), [this](std::string_view packed) {
    events_.push_back(hash_of(packed));
    if (world_.is_traced) {
      const auto event = decode<value>(packed).value();
      world_.note(fmt::format("  {} {} {} {}", event["seq"].integer(), event["type"].text(),
                              event["subject"].text(), to_json(event["data"])));
    }
    return true;
  });
  witness(written);
  world_.effect();
  listener(written);
}

void paper_journal::recover() {
  ready_.clear();
  shown_.reset();
  gate = nullptr;
  const bool moves = is_taken_over();
  own_dir_ = moves ? 1 - own_dir_ : own_dir_;
  // Opening takes as long as a minute of the room's life does.
  if (moves || world_.chance(0.1))
    open();
  require(latest().seq() >= events_.size(), "the journal ends at {}, and had acknowledged {}",
          latest().seq(), events_.size());
}

void paper_journal::remember() {
  moments_.emplace(latest().seq(), hash_of(latest()));
}

void paper_journal::check_past() const {
  std::size_t count = 0;
  latest().events_after(0, [&](std::string_view packed) {
    require(events_.at(count) == hash_of(packed), "event {} has changed", count + 1);
    return ++count < events_.size();
  });
  require(count == events_.size(), "the events after {} are lost", count);
  for (const auto& [seq, hash] : moments_)
    require(hash_of(latest().earlier(seq)) == hash, "the past as of event {} has changed", seq);
}

std::uint64_t paper_journal::digest() const {
  return std::accumulate(events_.begin(), events_.end(), std::uint64_t{}, mixed);
}

}  // namespace muster::faults
