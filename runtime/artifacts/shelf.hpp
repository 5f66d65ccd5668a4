// A folder of files that are named by their SHA-256. Each kind of artifact has a shelf of its own.
// Invariants: a file has its name only once it is whole and durable, and none is deleted between
// its arrival and the commit of its record. Any thread may call it, and every call may block.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "runtime/artifacts/sha256.hpp"

namespace muster::artifacts {

class shelf : public std::enable_shared_from_this<shelf> {
 public:
  /// Whether a durable record names this digest.
  using reference_check = std::function<bool(const std::string&)>;
  class draft;

  /// Makes the folder, and clears away drafts and files that a crash has left without a record.
  static result<std::shared_ptr<shelf>> open(const std::string& folder, reference_check is_wanted);

  std::string path_of(std::string_view digest) const { return folder_ + "/" + std::string{digest}; }
  result<std::unique_ptr<draft>> begin();
  /// Deletes the file, unless it is wanted or a draft holds it.
  void collect(const std::string& digest);

 private:
  shelf(std::string folder, reference_check is_wanted)
      : folder_{std::move(folder)}, is_wanted_{std::move(is_wanted)} {}

  std::string folder_;
  reference_check is_wanted_;
  std::mutex mutex_;
  std::multiset<std::string> held_;
  std::size_t drafts_ = 0;
};

/// A file on its way in, for one thread at a time. It leaves nothing behind unless it was kept and
/// a record names it by the time it is destroyed.
class shelf::draft {
 public:
  ~draft();
  draft(const draft&) = delete;

  result<> write(std::string_view piece);
  std::uint64_t size() const { return size_; }
  /// Ends the writing.
  const std::string& digest();
  /// Makes it durable under its digest. That replaces, and so mends, a file that is there.
  result<> keep();

 private:
  friend class shelf;
  draft(std::shared_ptr<shelf> owner, std::string path, int file)
      : owner_{std::move(owner)}, path_{std::move(path)}, file_{file} {}

  std::shared_ptr<shelf> owner_;
  std::string path_;
  int file_;
  sha256 sum_;
  std::string digest_;
  std::uint64_t size_ = 0;
  bool is_held_ = false;
};

}  // namespace muster::artifacts
