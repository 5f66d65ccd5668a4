#include "storage/snapshot.hpp"

#include "storage/database.hpp"
#include "storage/keys.hpp"
#include "storage/retention.hpp"

namespace muster::storage {
namespace {

/// A scan steps over this many unwanted versions of a record before it seeks past them.
constexpr int steps_before_seek = 8;

using iterator = std::unique_ptr<rocksdb::Iterator>;

iterator whole_order(const database& data, rocksdb::ColumnFamilyHandle* family) {
  rocksdb::ReadOptions options;
  options.total_order_seek = true;
  return iterator{data.db->NewIterator(options, family)};
}

iterator one_record(const database& data) {
  rocksdb::ReadOptions options;
  options.prefix_same_as_start = true;
  return iterator{data.db->NewIterator(options, data.records)};
}

stored_version version_at(const rocksdb::Iterator& cursor, std::string_view table) {
  auto key = cursor.key().ToStringView();
  const auto version = ~keys::last_number(key);
  key.remove_prefix(table.size() + 1);
  key.remove_suffix(keys::number_size + 1);
  return {key, version, cursor.value().ToStringView()};
}

void advance_to(rocksdb::Iterator& cursor, const std::string& target) {
  for (int step = 0; step < steps_before_seek; ++step) {
    cursor.Next();
    if (!cursor.Valid() || cursor.key().compare(target) >= 0)
      return;
  }
  cursor.Seek(target);
}

read_failure missing_event(sequence seq) {
  return read_failure{fmt::format("the store is damaged: event {} is missing", seq)};
}

}  // namespace

snapshot::snapshot(const store& source, sequence seq) : store_{source}, seq_{seq} {}
snapshot::snapshot(snapshot&& other) noexcept = default;
snapshot::~snapshot() = default;

stored_version snapshot::find(std::string_view table, std::string_view key) const {
  if (!finder_)
    finder_ = one_record(store_.data());
  const auto target = keys::version(keys::record(table, key), seq_);
  finder_->Seek(target);
  const auto record = std::string_view{target}.substr(0, target.size() - keys::number_size);
  return is_within(*finder_, record) ? version_at(*finder_, table) : stored_version{};
}

void snapshot::scan(std::string_view table, std::string_view prefix,
                    const version_visitor& visit) const {
  const auto range = keys::records(table, prefix);
  const auto cursor = whole_order(store_.data(), store_.data().records);
  for (cursor->Seek(range); is_within(*cursor, range);) {
    const auto found = version_at(*cursor, table);
    const bool too_new = found.version > seq_;
    if (!too_new && !found.bytes.empty() && !visit(found))
      return;
    // No record has version 0, so its key lies between this record and the next.
    advance_to(*cursor, keys::version(keys::record(table, found.key), too_new ? seq_ : 0));
  }
}

void snapshot::versions(std::string_view table, std::string_view key,
                        const version_visitor& visit) const {
  const auto record = keys::record(table, key);
  const auto cursor = one_record(store_.data());
  cursor->Seek(keys::version(record, seq_));
  while (is_within(*cursor, record) && visit(version_at(*cursor, table)))
    cursor->Next();
}

void snapshot::events_after(sequence seq,
                            const std::function<bool(std::string_view)>& visit) const {
  if (seq >= seq_)
    return;
  const auto cursor = whole_order(store_.data(), store_.data().events);
  for (cursor->Seek(keys::number(seq + 1)); seq < seq_; cursor->Next()) {
    const auto next =
        is_within(*cursor, "") ? keys::last_number(cursor->key().ToStringView()) : seq_ + 1;
    if (next != seq + 1 && next > horizon_of(store_))
      throw missing_event(seq + 1);
    seq = next;
    if (seq > seq_ || !visit(cursor->value().ToStringView()))
      return;
  }
}

value snapshot::event(sequence seq) const {
  std::string bytes;
  const auto status = store_.data().db->Get({}, store_.data().events, keys::number(seq), &bytes);
  if (status.IsNotFound() && seq >= horizon_of(store_))
    throw missing_event(seq);
  if (status.IsNotFound())
    return {};
  check(status);
  return decode_stored<value>(bytes);
}

std::vector<sequence> snapshot::events_about(std::string_view term) const {
  return events_under(std::string{term} + '\0');
}

std::vector<sequence> snapshot::events_under(std::string_view prefix) const {
  std::vector<sequence> found;
  const auto horizon = horizon_of(store_);
  const auto range = keys::about_any(prefix);
  const auto cursor = whole_order(store_.data(), store_.data().index);
  for (cursor->Seek(range); is_within(*cursor, range); cursor->Next()) {
    const auto commit = keys::last_number(cursor->key().ToStringView());
    if (commit > seq_)
      continue;
    for (const auto offset : decode_stored<std::vector<sequence>>(cursor->value().ToStringView()))
      if (commit + offset >= horizon || store_.data().has_event(commit + offset))
        found.push_back(commit + offset);
  }
  return found;
}

std::shared_ptr<const plan_index> snapshot::plan() const {
  return store_.plan_as_of(*this);
}

layout_cache& snapshot::layouts() const {
  return *store_.layouts_;
}

}  // namespace muster::storage
