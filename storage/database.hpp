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

  std::unique_ptr<rocksdb::DB> db;
  rocksdb::ColumnFamilyHandle* index = nullptr;
  rocksdb::ColumnFamilyHandle* records = nullptr;
  rocksdb::ColumnFamilyHandle* events = nullptr;

 private:
  int lock_ = -1;
};

/// Throws `read_failure` for anything but success.
void check(const rocksdb::Status& status);

/// Whether the iterator is on a key that begins with `prefix`. It throws if reading failed.
bool is_within(const rocksdb::Iterator& cursor, std::string_view prefix);

}  // namespace muster::storage
