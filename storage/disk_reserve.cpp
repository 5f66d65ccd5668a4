#include "storage/disk_reserve.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <limits>

namespace muster::storage {
namespace {

constexpr std::uint64_t mib = 1 << 20;
/// RocksDB resumes only with room for its largest table in memory.
constexpr std::uint64_t room_to_resume = 40 * mib;
/// For the file system's rounding, and for RocksDB's own notes.
constexpr std::uint64_t slack = mib / 4;

constexpr std::string_view essential_types[] = {
    "node.health",       "node.locked",   "node.unlocked",    "node.state",
    "power.intent",      "power.outcome", "power.finished",   "power.cancelled",
    "queue.paused",      "store.pruned",  "reservation.made", "reservation.renewed",
    "reservation.ended", "image.removed", "dump.removed"};

bool prunes(const transaction& decided) {
  bool found = false;
  decided.each_event(
      [&](std::string_view type, auto /*data*/) { found |= type == "store.pruned"; });
  return found;
}

}  // namespace

bool is_essential(const transaction& decided) {
  bool has_essential = false;
  bool does_more = false;
  decided.each_event([&](std::string_view type, std::string_view data) {
    if (type == "power.requested")
      (decode<value>(data).value_or(value{})["action"] == "off" ? has_essential : does_more) = true;
    // Nodes that enter or leave the plan change their states too.
    does_more |= type == "plan.changed";
    has_essential |= std::ranges::count(essential_types, type) > 0;
  });
  return has_essential && !does_more;
}

std::uint64_t free_bytes(const std::string& folder) {
  struct statvfs disk{};
  // Some file systems tell no size. Their writes fail or succeed by themselves.
  if (::statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0)
    return std::numeric_limits<std::int64_t>::max();
  return std::uint64_t{disk.f_bavail} * disk.f_frsize;
}

disk_reserve::disk_reserve(std::string folder, std::uint64_t bytes)
    : folder_{std::move(folder)}, size_{bytes} {
  std::error_code missing;
  const auto found = std::filesystem::file_size(folder_ + "/reserve", missing);
  held_ = missing ? 0 : found;
  if (held_ > size_)
    resize(size_);
  make_room();
  look();
}

bool disk_reserve::resize(std::uint64_t bytes) {
  const int file = ::open((folder_ + "/reserve").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0)
    return false;
  const bool is_there =
      bytes <= held_ || ::posix_fallocate(file, 0, static_cast<off_t>(bytes)) == 0;
  const auto size = is_there ? bytes : held_;
  if (::ftruncate(file, static_cast<off_t>(size)) == 0) {
    // A journalling file system hands out freed blocks only once that is durable.
    if (size < held_)
      ::fsync(file);
    held_ = size;
  }
  ::close(file);
  free_ = free_bytes(folder_);
  return held_ == bytes;
}

void disk_reserve::free_up_to(std::uint64_t wanted) {
  if (free_ < wanted && held_ > 0)
    resize(held_ - std::min(held_, wanted - free_));
}

void disk_reserve::look() {
  free_ = free_bytes(folder_);
  is_short_ = free_ < size_ - held_ + size_ / 2;
  if (!is_short_ && held_ < size_)
    resize(size_);
}

result<> disk_reserve::admit(const transaction& decided) {
  const std::uint64_t needed = decided.bytes();
  if (is_short_ || free_ < needed + slack) {
    // Pruning writes much before it frees anything, so it leaves half of the reserve.
    const auto lacking = needed + slack - std::min(free_, needed + slack);
    if (!is_essential(decided) || (lacking > 0 && held_ < size_ / 2 + lacking && prunes(decided)))
      return std::unexpected{refusal()};
    free_up_to(needed + slack);
  }
  free_ -= std::min(free_, needed);
  return {};
}

void disk_reserve::make_room() {
  free_ = free_bytes(folder_);
  free_up_to(room_to_resume);
}

bool disk_reserve::has_that_room() const {
  return free_ >= room_to_resume;
}

result<> disk_reserve::readiness() const {
  return is_short_ ? std::unexpected{refusal()} : result<>{};
}

error disk_reserve::refusal() const {
  return {error_kind::unavailable,
          fmt::format("{}: until {} MiB are free for {}, it takes only holds, locks and power off",
                      disk_is_full, (size_ + size_ / 2) / mib + 1, folder_)};
}

}  // namespace muster::storage
