// The store as of one event. Versions never change, so a snapshot is only a sequence number, and
// a read of the past is the same seek as a read of the present.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "messages/codec.hpp"
#include "messages/time.hpp"

namespace rocksdb {
class Iterator;
}

namespace muster::storage {

class layout_cache;
class plan_index;
class store;

/// The disk failed, or what it holds is damaged. `guarded` turns it into an error value.
struct read_failure : std::runtime_error {
  using runtime_error::runtime_error;
};

auto guarded(const auto& read) -> decltype(read()) {
  try {
    return read();
  } catch (const read_failure& cause) {
    return fail(error_kind::unavailable, "{}", cause.what());
  }
}

template <class T>
T decode_stored(std::string_view bytes) {
  auto record = decode<T>(bytes);
  if (!record)
    throw read_failure{"the store holds a damaged record: " + record.error().message};
  return std::move(*record);
}

struct stored_version {
  std::string_view key;
  sequence version = 0;
  /// Empty if this version removes the record.
  std::string_view bytes;
};

/// For one thread at a time. A visitor returns false to stop.
class snapshot {
 public:
  using version_visitor = std::function<bool(const stored_version&)>;

  snapshot(const store& source, sequence seq);
  snapshot(snapshot&& other) noexcept;
  ~snapshot();

  sequence seq() const { return seq_; }
  snapshot earlier(sequence seq) const { return {store_, std::min(seq, seq_)}; }

  template <class T>
  std::optional<T> get(std::string_view key) const {
    const auto bytes = find(T::table, key).bytes;
    return bytes.empty() ? std::nullopt : std::optional{decode_stored<T>(bytes)};
  }

  /// Calls `visit(key, record)` for the records whose keys begin with `prefix`, in byte order.
  template <class T>
  void each(const auto& visit, std::string_view prefix = "") const {
    scan(T::table, prefix, [&](const stored_version& found) {
      visit(found.key, decode_stored<T>(found.bytes));
      return true;
    });
  }

  /// The result has version 0 if there never was such a record. It lasts until the next `find`.
  stored_version find(std::string_view table, std::string_view key) const;
  void scan(std::string_view table, std::string_view prefix, const version_visitor& visit) const;
  /// Newest first.
  void versions(std::string_view table, std::string_view key, const version_visitor& visit) const;

  /// Packed events, in order. Those that retention has taken are left out.
  void events_after(sequence seq, const std::function<bool(std::string_view)>& visit) const;
  /// Null if retention has taken it.
  value event(sequence seq) const;
  /// The events that were filed under `term`, in order.
  std::vector<sequence> events_about(std::string_view term) const;
  /// Those filed under any term that begins with `prefix`, in the order of the terms.
  std::vector<sequence> events_under(std::string_view prefix) const;

  std::shared_ptr<const plan_index> plan() const;
  /// For storage/layouts.hpp, through which layouts are read.
  layout_cache& layouts() const;

 private:
  const store& store_;
  sequence seq_;
  mutable std::unique_ptr<rocksdb::Iterator> finder_;
};

}  // namespace muster::storage
