#include "storage/store.hpp"

#include "messages/hardware.hpp"
#include "storage/database.hpp"
#include "storage/keys.hpp"
#include "storage/layout_cache.hpp"
#include "storage/plan_index.hpp"
#include "storage/retention.hpp"

namespace muster::storage {

using iterator = std::unique_ptr<rocksdb::Iterator>;

namespace {

/// A lost log or table takes events with it, from the start or from where another table ends.
void check_seams(const database& data, sequence horizon, sequence last) {
  const auto first = std::max<sequence>(horizon, 1);
  std::vector<sequence> seams{first};
  std::vector<rocksdb::LiveFileMetaData> tables;
  data.db->GetLiveFilesMetaData(&tables);
  for (const auto& table : tables)
    if (table.column_family_name == data.events->GetName())
      seams.push_back(keys::last_number(table.largestkey) + 1);
  for (const auto seq : seams)
    if (seq >= first && seq <= last && !data.has_event(seq))
      throw read_failure{
          fmt::format("the store is damaged: event {} is missing\nrestore a backup", seq)};
}

}  // namespace

timestamp wall_clock() {
  return std::chrono::floor<timestamp::duration>(std::chrono::system_clock::now());
}

result<std::unique_ptr<store>> store::open(const std::string& data_dir, access wanted) {
  auto data = database::open(data_dir, wanted == access::write);
  if (!data)
    return pass(data);
  return guarded([&]() -> result<std::unique_ptr<store>> {
    std::unique_ptr<store> opened{new store};
    opened->data_ = std::move(*data);
    opened->layouts_ = std::make_shared<layout_cache>();
    opened->load();
    return opened;
  });
}

store::~store() = default;

void store::load() {
  std::string bytes;
  const auto status = data_->db->Get({}, data_->index, keys::head, &bytes);
  if (!status.IsNotFound()) {
    check(status);
    head_at_open_ = decode_stored<head>(bytes);
    epoch_ = head_at_open_.epoch;
    durable_ = head_at_open_.seq;
  }

  const iterator events{data_->db->NewIterator({}, data_->events)};
  events->SeekToLast();
  const auto last = is_within(*events, "") ? keys::last_number(events->key().ToStringView()) : 0;
  if (last != durable_)
    throw read_failure{fmt::format("the store is damaged: its events end at {}, and its head at {}",
                                   last, durable_.load())};
  data_->check_end(last);
  check_seams(*data_, horizon_of(*this), last);

  const iterator index{data_->db->NewIterator({}, data_->index)};
  for (index->Seek(keys::eras); is_within(*index, keys::eras); index->Next())
    eras_.push_back(decode_stored<clock_era>(index->value().ToStringView()));
}

result<snapshot> store::at(moment when, timestamp now) const {
  const sequence durable = durable_;
  const auto as_of = [this](sequence seq) -> result<snapshot> {
    if (const auto horizon = horizon_of(*this); seq < horizon)
      return fail("that moment has been pruned: the store reaches back to {} (seq:{})",
                  latest().event(horizon)["time"].text(), horizon);
    return snapshot{*this, seq};
  };
  if (const auto* seq = std::get_if<sequence>(&when)) {
    if (*seq > durable)
      return fail("there is no event {} yet: the journal ends at seq:{}", *seq, durable);
    return as_of(*seq);
  }
  const auto time = std::get<timestamp>(when);
  std::unique_lock lock{eras_mutex_};
  const auto era = era_of(eras_, time, now);
  if (!era)
    return as_of(0);
  auto seq = eras_[*era].follows;
  lock.unlock();

  const iterator index{data_->db->NewIterator({}, data_->index)};
  index->SeekForPrev(keys::time(*era, time));
  if (is_within(*index, keys::times(*era)))
    seq = keys::last_number(index->value().ToStringView());
  return as_of(std::min(seq, durable));
}

result<snapshot> store::at(std::string_view when) const {
  if (when.empty() || when == "now")
    return latest();
  const auto now = wall_clock();
  const auto parsed = parse_moment(when, now);
  if (!parsed)
    return pass(parsed);
  return at(*parsed, now);
}

std::shared_ptr<const plan_index> store::plan_as_of(const snapshot& view) const {
  const auto revision = view.get<revision_record>("plan").value_or(revision_record{}).number;
  // Built under the lock: those who wait here want the same plan, and would each build it too.
  const std::scoped_lock lock{plans_mutex_};
  for (const auto* cached : {&newest_plan_, &older_plan_})
    if (*cached && (*cached)->revision() == revision)
      return *cached;
  auto& slot = newest_plan_ && newest_plan_->revision() > revision ? older_plan_ : newest_plan_;
  return slot = std::make_shared<const plan_index>(view, revision);
}

}  // namespace muster::storage
