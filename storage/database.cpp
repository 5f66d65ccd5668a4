#include "storage/database.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include <rocksdb/cache.h>
#include <rocksdb/env.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include "messages/text.hpp"
#include "storage/keys.hpp"
#include "storage/snapshot.hpp"

namespace muster::storage {
namespace {

namespace fs = std::filesystem;

constexpr unsigned format = 1;
constexpr std::size_t mib = 1 << 20;

/// Lets the Bloom filters answer "there is no such record" without a seek.
class without_version final : public rocksdb::SliceTransform {
 public:
  const char* Name() const override { return "muster.without_version"; }
  bool InDomain(const rocksdb::Slice& key) const override { return key.size() > keys::number_size; }
  rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return {key.data(), key.size() - keys::number_size};
  }
};

/// RocksDB 7.8 fails an assertion when its own log file meets a full disk. What matters of that log
/// also comes back as a status.
class no_log final : public rocksdb::Logger {
 public:
  no_log() : Logger{rocksdb::NUM_INFO_LOG_LEVELS} {}
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

std::vector<rocksdb::ColumnFamilyDescriptor> families() {
  rocksdb::BlockBasedTableOptions tables;
  tables.block_cache = rocksdb::NewLRUCache(64 * mib);
  rocksdb::ColumnFamilyOptions plain;
  plain.write_buffer_size = 16 * mib;
  // The search for a key's place begins where the last key with its first byte went.
  plain.memtable_insert_with_hint_prefix_extractor.reset(rocksdb::NewCappedPrefixTransform(1));
  plain.compression = rocksdb::kLZ4Compression;
  plain.level_compaction_dynamic_level_bytes = true;
  plain.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));

  auto records = plain;
  records.write_buffer_size = 32 * mib;
  records.prefix_extractor = std::make_shared<without_version>();
  records.memtable_prefix_bloom_size_ratio = 0.02;
  tables.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  tables.whole_key_filtering = false;
  records.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  return {{rocksdb::kDefaultColumnFamilyName, plain}, {"records", records}, {"events", plain}};
}

rocksdb::DBOptions database_options(bool is_new) {
  rocksdb::DBOptions options;
  options.create_if_missing = is_new;
  options.create_missing_column_families = is_new;
  // A torn last write was never acknowledged. Damage anywhere else in the log refuses to open.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  // Otherwise an old log lives on for one family's sake, and its loss leaves no gap in the events.
  options.atomic_flush = true;
  options.max_open_files = 512;
  options.max_total_wal_size = 128 * mib;
  options.info_log = std::make_shared<no_log>();
  options.allow_fallocate = false;
  return options;
}

/// The format has a file of its own, so that a newer store is refused before RocksDB touches it.
result<> check_format(const fs::path& file) {
  unsigned found = 0;
  if (!(std::ifstream{file} >> found))
    return fail("{}: cannot read the store's format number", file.string());
  if (found != format)
    return fail("{}: the store has format {} and this release reads {}; use a newer Muster",
                file.parent_path().string(), found, format);
  return {};
}

result<> write_format(const fs::path& file) {
  const auto draft = file.string() + ".new";
  std::ofstream{draft} << format << '\n';
  const auto sync = [](const fs::path& path) {
    const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    return descriptor >= 0 && (::fsync(descriptor) | ::close(descriptor)) == 0;
  };
  if (!sync(draft) || ::rename(draft.c_str(), file.c_str()) != 0 || !sync(file.parent_path()) ||
      !sync(file.parent_path().parent_path()))
    return fail(error_kind::unavailable, "{}: {}", file.string(), std::strerror(errno));
  return check_format(file);
}

}  // namespace

result<std::unique_ptr<database>> database::open(const std::string& data_dir, bool writable) {
  std::error_code fault;
  const bool names_store = !writable && fs::exists(fs::path{data_dir} / "FORMAT", fault);
  const auto dir = names_store ? fs::path{data_dir} : fs::path{data_dir} / "store";
  if (writable && fs::create_directories(dir, fault))
    fs::permissions(dir, fs::perms::owner_all, fault);
  if (writable && fault)
    return fail(error_kind::unavailable, "cannot make {}: {}", dir.string(), fault.message());

  auto opened = std::make_unique<database>();
  opened->lock_ = ::open(dir.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (opened->lock_ < 0)
    return fail("{} holds no Muster store: {}", data_dir, std::strerror(errno));
  if (::flock(opened->lock_, (writable ? LOCK_EX : LOCK_SH) | LOCK_NB) != 0)
    return writable
               ? fail(error_kind::conflict,
                      "{} is in use: another musterd, or a muster --store, has it open", data_dir)
               : fail(error_kind::conflict,
                      "{} is in use by a running musterd; ask that one, with MUSTER_DATA",
                      data_dir);

  // The format file is written last, so a store without one has never held a commit, or is damaged.
  const bool is_new =
      writable && !fs::exists(dir / "FORMAT", fault) && !fs::exists(dir / "END", fault);
  if (const auto known = is_new ? result<>{} : check_format(dir / "FORMAT"); !known)
    return pass(known);

  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  rocksdb::DB* db = nullptr;
  const auto options = database_options(is_new);
  const auto status = writable
                          ? rocksdb::DB::Open(options, dir, families(), &handles, &db)
                          : rocksdb::DB::OpenForReadOnly(options, dir, families(), &handles, &db);
  if (!status.ok())
    return fail(error_kind::unavailable, "cannot open the store {}: {}", dir.string(),
                status.ToString());
  opened->db.reset(db);
  opened->index = handles[0];
  opened->records = handles[1];
  opened->events = handles[2];
  if (const auto written = is_new ? write_format(dir / "FORMAT") : result<>{}; !written)
    return pass(written);
  opened->end_file_ =
      ::open((dir / "END").c_str(), (writable ? O_RDWR | O_CREAT : O_RDONLY) | O_CLOEXEC, 0600);
  return opened;
}

std::unique_ptr<rocksdb::Iterator> database::scan(rocksdb::ColumnFamilyHandle* family) const {
  rocksdb::ReadOptions options;
  options.total_order_seek = true;
  options.fill_cache = false;
  return std::unique_ptr<rocksdb::Iterator>{db->NewIterator(options, family)};
}

bool database::has_event(std::uint64_t seq) const {
  rocksdb::PinnableSlice bytes;
  const auto status = db->Get({}, events, keys::number(seq), &bytes);
  if (!status.IsNotFound())
    check(status);
  return status.ok();
}

void database::note_end(std::uint64_t seq) const {
  const auto text = fmt::format("{:020}\n", seq);
  std::ignore = ::pwrite(end_file_, text.data(), text.size(), 0);
}

void database::check_end(std::uint64_t seq) const {
  std::string text(20, ' ');
  std::ignore = ::pread(end_file_, text.data(), text.size(), 0);
  if (const auto noted = parse_unsigned(text).value_or(0); noted > seq)
    throw read_failure{fmt::format(
        "the store is damaged: it ends at event {}, and had reached {}\nrestore a backup, or "
        "remove {}/END to go on without those events",
        seq, noted, db->GetName())};
}

database::~database() {
  if (db)
    for (auto* handle : {index, records, events})
      db->DestroyColumnFamilyHandle(handle);
  db.reset();
  for (const int file : {end_file_, lock_})
    if (file >= 0)
      ::close(file);
}

void check(const rocksdb::Status& status) {
  if (!status.ok())
    throw read_failure{"cannot read the store: " + status.ToString()};
}

bool is_within(const rocksdb::Iterator& cursor, std::string_view prefix) {
  if (!cursor.Valid()) {
    check(cursor.status());
    return false;
  }
  return cursor.key().starts_with(prefix);
}

}  // namespace muster::storage
