// One decision: what it read from a snapshot, and the records and events that it wants committed.
// It sees its own writes, except in scans.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/snapshot.hpp"

namespace muster::storage {

class transaction {
 public:
  /// An event as the cause of others. The default is none.
  struct cause {
    sequence number = 0;
    /// The number counts from the commit's first event.
    bool within_commit = false;
  };

  transaction(snapshot base, std::string by) : base_{std::move(base)}, by_{std::move(by)} {}

  template <class T>
  std::optional<T> get(std::string_view key) {
    const auto& bytes = touch(T::table, key).current();
    return bytes.empty() ? std::nullopt : std::optional{decode_stored<T>(bytes)};
  }

  template <class T>
  bool has(std::string_view key) {
    return !touch(T::table, key).current().empty();
  }

  /// Writes nothing if the record is as it was. Whoever changes a record also emits an event.
  template <class T>
  void put(std::string_view key, const T& record) {
    touch(T::table, key).wanted = encode(record);
  }

  template <class T>
  void erase(std::string_view key) {
    touch(T::table, key).wanted = "";
  }

  /// The snapshot, for reading a whole table: any later write to that table is a conflict.
  template <class T>
  const snapshot& whole() {
    whole_tables_.push_back(T::table);
    return base_;
  }

  /// The snapshot, for reads on which the outcome need not depend.
  const snapshot& unchecked() const { return base_; }

  std::shared_ptr<const plan_index> plan();

  /// `history` finds the event under each term in `about`; with none, under its subject.
  void emit(std::string_view type, std::string_view subject, const value& data,
            std::vector<std::string> about = {});
  /// Makes the event that was emitted last the cause of those that follow.
  cause lead();
  /// Makes an earlier event the cause of those that follow.
  void follow(cause earlier) { cause_ = earlier; }

  /// Names who asked for the events that follow, where one commit serves several callers.
  void act_for(std::string by) { by_ = std::move(by); }

  bool changes_anything() const;
  /// Calls `visit(type, packed data)` for the events so far.
  void each_event(const std::function<void(std::string_view, std::string_view)>& visit) const;
  /// Roughly what the commit takes on disk.
  std::size_t bytes() const;

  enum class family { index, records, events };
  /// Takes one of the keys of storage/keys.hpp out of the past. Only retention does.
  void discard(family from, std::string key) { discarded_.emplace_back(from, std::move(key)); }

 private:
  friend class writer;

  struct entry {
    /// From `keys::record`.
    std::string key;
    std::size_t hash = 0;
    sequence version = 0;
    std::string stored;
    std::optional<std::string> wanted;

    const std::string& current() const { return wanted ? *wanted : stored; }
    bool changed() const { return wanted && *wanted != stored; }
  };

  struct draft {
    std::string type;
    std::string subject;
    std::string data;
    std::vector<std::string> about;
    cause why;
    std::string by;
  };

  struct slot {
    std::uint32_t hash = 0;
    /// The entry's place, counted from 1.
    std::uint32_t number = 0;
  };

  /// The result lasts until the next call.
  entry& touch(std::string_view table, std::string_view key);
  /// The one with that key, or else a free one.
  slot& slot_for(std::size_t hash, std::string_view record_key);

  snapshot base_;
  std::string by_;
  cause cause_;
  /// With an index that is at most half full. A change to a whole machine has a million entries,
  /// and in a map of nodes each step through them would miss the cache.
  std::vector<entry> entries_;
  std::vector<slot> index_;
  std::vector<std::string_view> whole_tables_;
  std::vector<draft> events_;
  std::vector<std::pair<family, std::string>> discarded_;
};

}  // namespace muster::storage
