// The open RocksDB instance. Only the storage folder's own sources and a benchmark include this.
#pragma once

#include <memory>
#include <string>

#include <rocksdb/db.h>

#include "messages/error.hpp"

namespace muster::storage {

class database {
 public:
  /// Holds `data_dir` against other processes for as long as it lives.
  static result<std::unique_ptr<database>> open(const std::string& data_dir, bool writable);
  ~database();

  /// In the order of whole keys. What it reads stays out of the cache.
  std::unique_ptr<rocksdb::Iterator> scan(rocksdb::ColumnFamilyHandle* family) const;
  bool has_event(std::uint64_t seq) const;

  /// The file END says how far the journal has certainly come, since RocksDB cannot tell a log that
  /// has lost its end from one that never had it. It is written after a sync and has none of its
  /// own, so it may be behind and is never ahead.
  void note_end(std::uint64_t seq) const;
  /// Throws `read_failure` if the journal had come further.
  void check_end(std::uint64_t seq) const;

  std::unique_ptr<rocksdb::DB> db;
  rocksdb::ColumnFamilyHandle* index = nullptr;
  rocksdb::ColumnFamilyHandle* records = nullptr;
  rocksdb::ColumnFamilyHandle* events = nullptr;

 private:
  int lock_ = -1;
  int end_file_ = -1;
};

/// Throws `read_failure` for anything but success.
void check(const rocksdb::Status& status);

/// Whether the iterator is on a key that begins with `prefix`. It throws if reading failed.
bool is_within(const rocksdb::Iterator& cursor, std::string_view prefix);

}  // namespace muster::storage
