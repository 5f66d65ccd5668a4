#include "storage/writer.hpp"

#include <algorithm>

#include <rocksdb/write_batch.h>

#include "messages/event.hpp"
#include "storage/database.hpp"
#include "storage/disk_reserve.hpp"
#include "storage/keys.hpp"

namespace muster::storage {
namespace {

constexpr std::size_t slots = 1 << 18;
/// With its share of the records and the index.
constexpr std::size_t usual_bytes_per_event = 384;

std::size_t slot_of(std::string_view key) {
  return std::hash<std::string_view>{}(key) % slots;
}

/// The table and the key in what `keys::record` made.
std::pair<std::string_view, std::string_view> parts_of(std::string_view record_key) {
  const auto end = record_key.find('\0');
  return {record_key.substr(0, end), record_key.substr(end + 1, record_key.size() - end - 2)};
}

}  // namespace

writer::writer(store& target)
    : store_{target}, head_{target.head_at_open_}, written_(slots), eras_{target.eras_} {
  head_.epoch = target.epoch();
}

writer::~writer() = default;

void writer::begin(clock_reading now) {
  batch_ = std::make_unique<rocksdb::WriteBatch>();
  next_ = head_;
  // Across a restart only a step back shows: a step forward looks like time spent stopped.
  const auto expected = last_reading_ ? last_reading_->wall + (now.elapsed - last_reading_->elapsed)
                                      : std::max(now.wall, head_.time);
  last_reading_ = now;
  const bool stepped = std::chrono::abs(now.wall - expected) > step_tolerance ||
                       head_.time - now.wall > step_tolerance;
  const bool is_first = head_.seq == 0;
  next_.time = stepped || is_first ? now.wall : std::max(now.wall, head_.time);
  time_text_ = to_string(next_.time);
  if (is_first) {
    eras_ = {{.start = now.wall}};
    batch_->Put(store_.data().index, keys::era(0), encode(eras_[0]));
  } else if (stepped) {
    begin_era(now.wall, std::max(expected, head_.time));
  }
}

void writer::begin_era(timestamp start, timestamp expected) {
  eras_.back().end = expected;
  eras_.push_back({.start = start, .follows = head_.seq});
  for (const auto index : {eras_.size() - 2, eras_.size() - 1})
    batch_->Put(store_.data().index, keys::era(index), encode(eras_[index]));
  transaction notice{store_.latest(), std::string{by_the_hub}};
  notice.emit("clock.stepped", "hub",
              value::object{{"from", to_string(expected)}, {"to", to_string(start)}});
  add(notice);
}

bool writer::is_in_batch(const std::string& record_key) const {
  for (; indexed_ < changes_.size(); ++indexed_)
    keys_in_batch_.insert(keys::record(changes_[indexed_].table, changes_[indexed_].key));
  return keys_in_batch_.contains(record_key);
}

bool writer::conflicts(const transaction& decided) const {
  const auto is_suspect = [&](std::size_t slot) { return written_[slot] > decided.base_.seq(); };
  const auto durable = store_.latest();
  return std::ranges::any_of(decided.whole_tables_, is_suspect, slot_of) ||
         std::ranges::any_of(decided.entries_, [&](const auto& read) {
           if (!is_suspect(read.hash % slots))
             return false;
           const auto [table, key] = parts_of(read.key);
           return is_in_batch(read.key) || durable.find(table, key).version != read.version;
         });
}

sequence writer::add(const transaction& decided) {
  const auto& data = store_.data();
  const auto first = next_.seq + 1;
  if (batch_->Count() == 0)
    batch_ = std::make_unique<rocksdb::WriteBatch>(usual_bytes_per_event * decided.events_.size());
  std::vector<std::pair<std::string_view, sequence>> about;
  about.reserve(decided.events_.size());
  for (const auto& event : decided.events_) {
    const event_header header{.epoch = next_.epoch,
                              .seq = ++next_.seq,
                              .time = time_text_,
                              .type = event.type,
                              .subject = event.subject,
                              .cause = event.why.number + (event.why.within_commit ? first : 0),
                              .by = event.by,
                              .commit = first};
    batch_->Put(data.events, keys::number(header.seq), pack_event(header, event.data));
    for (const auto& term : event.about)
      about.emplace_back(term, header.seq - first);
  }
  // RocksDB takes keys that come in order at less than half the cost.
  std::ranges::stable_sort(about, {}, [](const auto& mention) { return mention.first; });
  std::vector<sequence> offsets;
  for (auto next = about.begin(); next != about.end(); offsets.clear()) {
    const auto term = next->first;
    for (; next != about.end() && next->first == term; ++next)
      offsets.push_back(next->second);
    batch_->Put(data.index, keys::about(term) + keys::number(first), encode(offsets));
  }
  std::vector<std::pair<std::string_view, std::string_view>> records;
  records.reserve(decided.entries_.size());
  for (const auto& entry : decided.entries_)
    if (entry.changed())
      records.emplace_back(entry.key, *entry.wanted);
  std::ranges::sort(records, {}, [](const auto& record) { return record.first; });
  if (changes_.empty())
    changes_.reserve(records.size());
  for (const auto& [key, content] : records) {
    batch_->Put(data.records, keys::version(std::string{key}, first), content);
    const auto [table, name] = parts_of(key);
    written_[slot_of(key)] = written_[slot_of(table)] = first;
    changes_.push_back({std::string{table}, std::string{name}, first});
  }
  const std::array families{data.index, data.records, data.events};
  for (const auto& [from, key] : decided.discarded_)
    batch_->Delete(families.at(std::to_underlying(from)), key);
  return first;
}

std::size_t writer::bytes() const {
  return batch_->GetDataSize();
}

result<> writer::write(rocksdb::WriteBatch& batch, commit_gate* gate) {
  if (auto allowed = gate == nullptr ? result<>{} : gate->may_write(); !allowed)
    return allowed;
  const auto& data = store_.data();
  batch.Put(data.index, keys::time(eras_.size() - 1, next_.time), keys::number(next_.seq));
  batch.Put(data.index, keys::head, encode(next_));
  if (lacked_space_)
    data.db->Resume().PermitUncheckedError();
  rocksdb::WriteOptions options;
  options.sync = true;
  const auto status = data.db->Write(options, &batch);
  lacked_space_ = status.IsNoSpace();
  if (lacked_space_)
    return fail(error_kind::unavailable, "{}; try again in a few seconds: {}", disk_is_full,
                status.ToString());
  if (!status.ok())
    return fail(error_kind::unavailable,
                "cannot write the journal: {}; mend that and restart musterd", status.ToString());
  data.note_end(next_.seq);
  return gate == nullptr ? result<>{} : gate->written(next_.seq, batch.Data());
}

result<std::vector<record_change>> writer::finish(commit_gate* gate) {
  const auto batch = std::move(batch_);
  auto changes = std::exchange(changes_, {});
  keys_in_batch_ = decltype(keys_in_batch_){};
  indexed_ = 0;
  if (const auto stored = has_commits() && !broken_ ? write(*batch, gate) : result<>{}; !stored) {
    eras_ = store_.eras_;
    if (stored.error().message.starts_with(disk_is_full))
      return pass(stored);
    broken_ = stored.error();
  }
  if (broken_)
    return std::unexpected{*broken_};
  if (has_commits()) {
    const std::scoped_lock lock{store_.eras_mutex_};
    store_.eras_ = eras_;
    store_.durable_ = next_.seq;
    head_ = next_;
  }
  return changes;
}

}  // namespace muster::storage
