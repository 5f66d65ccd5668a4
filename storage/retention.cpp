#include "storage/retention.hpp"

#include <algorithm>
#include <ranges>

#include "messages/event.hpp"
#include "storage/database.hpp"
#include "storage/journal.hpp"
#include "storage/keys.hpp"

namespace muster::storage {
namespace {

using family = transaction::family;

constexpr std::size_t keys_per_commit = 20'000;

/// Where each part has been, and under which name a location went, are kept for good.
constexpr std::string_view lasting_events[] = {"part.",     "node.replaced", "controller.replaced",
                                               "location.", "place.",        "image.added"};
constexpr std::string_view lasting_tables[] = {"inventory", "serial", "location", "failure",
                                               "hardware_note"};

bool lasts(std::string_view packed_event) {
  const auto topic = topic_of(packed_event);
  return std::ranges::any_of(lasting_events, [&](auto start) { return topic.starts_with(start); });
}

class sweep {
 public:
  sweep(const store& source, journal& writes, sequence horizon, std::stop_token stop)
      : source_{source}, writes_{writes}, horizon_{horizon}, stop_{std::move(stop)} {}

  result<> run(sequence swept) {
    events(swept);
    terms();
    times();
    records();
    commit(true);
    return outcome_;
  }

 private:
  bool goes_on(const rocksdb::Iterator& cursor, std::string_view prefix) const {
    return outcome_ && !stop_.stop_requested() && is_within(cursor, prefix);
  }

  void events(sequence swept) {
    const auto cursor = data_.scan(data_.events);
    for (cursor->Seek(keys::number(swept)); goes_on(*cursor, ""); cursor->Next()) {
      if (keys::last_number(cursor->key().ToStringView()) >= horizon_)
        break;
      if (!lasts(cursor->value().ToStringView()))
        take(family::events, cursor->key().ToString());
    }
    // `terms` looks at what is left.
    commit(false);
  }

  void terms() {
    const auto view = source_.latest();
    const auto range = keys::about_any("");
    const auto cursor = data_.scan(data_.index);
    for (cursor->Seek(range); goes_on(*cursor, range); cursor->Next()) {
      const auto first = keys::last_number(cursor->key().ToStringView());
      if (first < horizon_ &&
          std::ranges::none_of(
              decode_stored<std::vector<sequence>>(cursor->value().ToStringView()),
              [&](sequence offset) { return data_.has_event(first + offset); }))
        take(family::index, cursor->key().ToString());
    }
  }

  void times() {
    const auto cursor = data_.scan(data_.index);
    for (cursor->Seek(keys::all_times); goes_on(*cursor, keys::all_times); cursor->Next())
      if (keys::last_number(cursor->value().ToStringView()) < horizon_)
        take(family::index, cursor->key().ToString());
  }

  void records() {
    const auto cursor = data_.scan(data_.records);
    for (cursor->SeekToFirst(); goes_on(*cursor, "");) {
      auto record = cursor->key().ToString();
      record.resize(record.size() - keys::number_size);
      const auto table = std::string_view{record}.substr(0, record.find('\0'));
      if (std::ranges::count(lasting_tables, table) > 0)
        cursor->Seek(std::string{table} + '\1');
      else
        versions(*cursor, record);
    }
  }

  /// The version that was in force at the horizon stays, unless it is a removal. The others go
  /// oldest first, so that what is left is always the end of the record's story.
  void versions(rocksdb::Iterator& cursor, const std::string& record) {
    std::vector<sequence> old;
    bool has_met_horizon = false;
    for (; is_within(cursor, record) && cursor.key().size() == record.size() + keys::number_size;
         cursor.Next()) {
      const auto version = ~keys::last_number(cursor.key().ToStringView());
      if (version <= horizon_ && (std::exchange(has_met_horizon, true) || cursor.value().empty()))
        old.push_back(version);
    }
    for (const auto version : std::views::reverse(old))
      take(family::records, keys::version(record, version));
  }

  void take(family from, std::string key) {
    taken_.emplace_back(from, std::move(key));
    if (taken_.size() >= keys_per_commit)
      commit(false);
  }

  void commit(bool is_last) {
    const auto taken = std::exchange(taken_, {});
    if (!outcome_ || stop_.stop_requested() || (taken.empty() && !is_last))
      return;
    outcome_ = writes_.update_and_wait<void>(std::string{by_the_hub}, [&](transaction& change) {
      for (const auto& [from, key] : taken)
        change.discard(from, key);
      if (is_last)
        change.put(retention_record::key, retention_record{horizon_, horizon_});
      change.emit("store.pruned", "hub",
                  value::object{{"horizon", horizon_}, {"keys", taken.size()}, {"done", is_last}});
      return result<>{};
    });
  }

  const store& source_;
  const database& data_ = source_.data();
  journal& writes_;
  sequence horizon_;
  std::stop_token stop_;
  std::vector<std::pair<family, std::string>> taken_;
  result<> outcome_;
};

}  // namespace

sequence horizon_of(const store& source) {
  return source.latest()
      .get<retention_record>(retention_record::key)
      .value_or(retention_record{})
      .horizon;
}

sequence last_event_older_than(const store& source, std::chrono::microseconds age, timestamp now) {
  const auto cursor = source.data().scan(source.data().index);
  std::vector<clock_era> eras;
  for (cursor->Seek(keys::eras); is_within(*cursor, keys::eras); cursor->Next())
    eras.push_back(decode_stored<clock_era>(cursor->value().ToStringView()));
  for (auto index = eras.size(); index-- > 0;) {
    const auto& era = eras[index];
    const auto end = std::max(era.end.value_or(now), era.start);
    if (age > end - era.start) {
      age -= end - era.start;
      continue;
    }
    cursor->SeekForPrev(keys::time(index, end - age));
    return std::min(source.latest().seq(), is_within(*cursor, keys::times(index))
                                               ? keys::last_number(cursor->value().ToStringView())
                                               : era.follows);
  }
  return 0;
}

result<> prune(const store& source, journal& writes, sequence horizon,
               const std::stop_token& stop) {
  const auto kept = writes.update_and_wait<retention_record>(
      std::string{by_the_hub}, [horizon](transaction& change) -> result<retention_record> {
        auto record =
            change.get<retention_record>(retention_record::key).value_or(retention_record{});
        if (horizon > record.horizon) {
          record.horizon = horizon;
          change.put(retention_record::key, record);
          change.emit("store.pruned", "hub",
                      value::object{{"horizon", horizon}, {"keys", 0}, {"done", false}});
        }
        return record;
      });
  if (!kept || kept->swept == kept->horizon)
    return kept ? result<>{} : pass(kept);
  return guarded([&] { return sweep{source, writes, kept->horizon, stop}.run(kept->swept); });
}

}  // namespace muster::storage
