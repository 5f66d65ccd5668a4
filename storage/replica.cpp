#include "storage/replica.hpp"

#include <filesystem>
#include <fstream>

#include <rocksdb/utilities/checkpoint.h>

#include "storage/database.hpp"
#include "storage/disk_reserve.hpp"
#include "storage/keys.hpp"

namespace muster::storage {
namespace {

result<> outcome_of(const rocksdb::Status& status, std::string_view work) {
  if (status.ok())
    return {};
  return fail(error_kind::unavailable, "cannot {}: {}", work, status.ToString());
}

}  // namespace

result<> make_checkpoint(const store& source, const std::string& folder) {
  auto& db = *source.data().db;
  const auto reached = source.latest().seq();
  rocksdb::Checkpoint* made = nullptr;
  auto status = rocksdb::Checkpoint::Create(&db, &made);
  if (const std::unique_ptr<rocksdb::Checkpoint> maker{made}; status.ok())
    status = maker->CreateCheckpoint(folder);
  std::error_code fault;
  if (status.ok() &&
      !std::filesystem::copy_file(db.GetName() + "/FORMAT", folder + "/FORMAT", fault))
    status = rocksdb::Status::IOError(fault.message());
  // As `note_end` writes it, so that a copy that loses its end is refused like the original.
  if (status.ok() &&
      !(std::ofstream{folder + "/END"} << fmt::format("{:020}\n", reached) << std::flush))
    status = rocksdb::Status::IOError("cannot write END");
  return outcome_of(status, "copy the store to " + folder);
}

disk_space space_of(const store& source) {
  const auto& folder = source.data().db->GetName();
  disk_space space{.free = free_bytes(folder)};
  std::error_code fault;
  for (const auto& file : std::filesystem::directory_iterator{folder, fault})
    if (const auto size = file.file_size(fault); !fault)
      space.used += size;
  return space;
}

std::string packed_event(const database& data, sequence seq) {
  std::string bytes;
  if (const auto status = data.db->Get({}, data.events, keys::number(seq), &bytes);
      !status.IsNotFound())
    check(status);
  return bytes;
}

replica::replica(std::unique_ptr<database> data) : data_{std::move(data)} {}
replica::replica(replica&& other) noexcept = default;
replica::~replica() = default;

result<replica> replica::open(const std::string& data_dir) {
  auto data = database::open(data_dir, true);
  if (!data)
    return pass(data);
  replica opened{std::move(*data)};
  if (const auto read = opened.read_head(); !read)
    return pass(read);
  return opened;
}

result<> replica::read_head() {
  return guarded([this] {
    std::string bytes;
    if (const auto status = data_->db->Get({}, data_->index, keys::head, &bytes);
        !status.IsNotFound()) {
      check(status);
      head_ = decode_stored<head>(bytes);
    }
    return result<>{};
  });
}

result<std::string> replica::last_event() const {
  return guarded([this] { return result<std::string>{packed_event(*data_, head_.seq)}; });
}

result<> replica::apply(const std::vector<std::string>& batches) {
  for (const auto& bytes : batches) {
    rocksdb::WriteBatch batch{bytes};
    rocksdb::WriteOptions options;
    options.sync = &bytes == &batches.back();
    if (auto written = outcome_of(data_->db->Write(options, &batch), "write the journal"); !written)
      return written;
  }
  auto read = read_head();
  if (read)
    data_->note_end(head_.seq);
  return read;
}

result<> replica::raise_epoch(std::uint64_t at_least) {
  head_.epoch = std::max(head_.epoch + 1, at_least);
  rocksdb::WriteOptions options;
  options.sync = true;
  return outcome_of(data_->db->Put(options, data_->index, keys::head, encode(head_)),
                    "write the journal");
}

}  // namespace muster::storage
