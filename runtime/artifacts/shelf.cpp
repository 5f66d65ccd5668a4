#include "runtime/artifacts/shelf.hpp"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

namespace muster::artifacts {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_drafts = 64;
/// The journal shares the disk, and stops for good when a write fails.
constexpr std::uint64_t reserved_bytes = 256 << 20;
constexpr std::size_t digest_length = 64;
constexpr std::string_view draft_prefix = "draft.";

bool sync_folder(const fs::path& folder) {
  const int opened = ::open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  return opened >= 0 && (::fsync(opened) | ::close(opened)) == 0;
}

std::unexpected<error> cannot_write(const std::string& folder) {
  return fail(error_kind::unavailable, "cannot write to {}: {}", folder, std::strerror(errno));
}

}  // namespace

result<std::shared_ptr<shelf>> shelf::open(const std::string& folder, reference_check is_wanted) {
  std::shared_ptr<shelf> opened{new shelf{folder, std::move(is_wanted)}};
  try {
    const auto parent = fs::absolute(folder).parent_path();
    if (fs::create_directories(folder) &&
        !(sync_folder(parent) && sync_folder(parent.parent_path())))
      return cannot_write(folder);
    for (const auto& file : fs::directory_iterator{folder}) {
      const auto name = file.path().filename().string();
      if (name.starts_with(draft_prefix))
        fs::remove(file);
      else if (name.size() == digest_length)
        opened->collect(name);
    }
  } catch (const fs::filesystem_error& cause) {
    return fail(error_kind::unavailable, "cannot use {}: {}", folder, cause.code().message());
  }
  return opened;
}

result<std::unique_ptr<shelf::draft>> shelf::begin() {
  const std::scoped_lock lock{mutex_};
  if (drafts_ == max_drafts)
    return fail(error_kind::unavailable, "{} uploads are running already; try again later",
                max_drafts);
  auto path = path_of(std::string{draft_prefix} + "XXXXXX");
  const int file = ::mkostemp(path.data(), O_CLOEXEC);
  if (file < 0)
    return cannot_write(folder_);
  ++drafts_;
  return std::unique_ptr<draft>{new draft{shared_from_this(), std::move(path), file}};
}

void shelf::collect(const std::string& digest) {
  const std::scoped_lock lock{mutex_};
  if (!held_.contains(digest) && !is_wanted_(digest))
    ::unlink(path_of(digest).c_str());
}

shelf::draft::~draft() {
  if (!path_.empty())
    ::unlink(path_.c_str());
  ::close(file_);
  {
    const std::scoped_lock lock{owner_->mutex_};
    --owner_->drafts_;
    if (!is_held_)
      return;
    owner_->held_.erase(owner_->held_.find(digest_));
  }
  owner_->collect(digest_);
}

result<> shelf::draft::write(std::string_view piece) {
  struct statvfs disk{};
  if (::fstatvfs(file_, &disk) == 0 &&
      disk.f_bavail * disk.f_frsize < reserved_bytes + piece.size())
    return fail(error_kind::unavailable,
                "the disk of {} is nearly full: its last {} MiB are kept for the journal",
                owner_->folder_, reserved_bytes >> 20);
  sum_.add(piece);
  const auto start = static_cast<off_t>(size_);
  while (!piece.empty()) {
    const auto written = ::write(file_, piece.data(), piece.size());
    if (written < 0)
      return cannot_write(owner_->folder_);
    size_ += static_cast<std::size_t>(written);
    piece.remove_prefix(static_cast<std::size_t>(written));
  }
  // Gigabytes that were left for the last sync would hold up those of the journal.
  ::sync_file_range(file_, start, 0, SYNC_FILE_RANGE_WRITE);
  return {};
}

const std::string& shelf::draft::digest() {
  if (digest_.empty())
    digest_ = sum_.finish();
  return digest_;
}

result<> shelf::draft::keep() {
  {
    const std::scoped_lock lock{owner_->mutex_};
    owner_->held_.insert(digest());
    is_held_ = true;
  }
  if (::fsync(file_) != 0 || ::rename(path_.c_str(), owner_->path_of(digest_).c_str()) != 0)
    return cannot_write(owner_->folder_);
  path_.clear();
  if (!sync_folder(owner_->folder_))
    return cannot_write(owner_->folder_);
  return {};
}

}  // namespace muster::artifacts
