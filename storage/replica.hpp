// Copying a store: a checkpoint of a running one, and then its batches one by one.
#pragma once

#include "storage/store.hpp"

namespace muster::storage {

/// Makes `folder`, which must not exist, a store of its own. On the same file system its large
/// files are hard links.
result<> make_checkpoint(const store& source, const std::string& folder);

struct disk_space {
  std::uint64_t used = 0;
  std::uint64_t free = 0;
};

disk_space space_of(const store& source);

/// Two journals whose event `seq` is the same, with its time and epoch, are the same up to there.
std::string packed_event(const database& data, sequence seq);

/// A store that takes another's batches, and that nobody reads.
class replica {
 public:
  static result<replica> open(const std::string& data_dir);
  replica(replica&& other) noexcept;
  ~replica();

  const head& end() const { return head_; }
  result<std::string> last_event() const;

  /// They are durable when it returns.
  result<> apply(const std::vector<std::string>& batches);
  /// For a store that goes on as the hub's.
  result<> raise_epoch(std::uint64_t at_least = 0);

 private:
  explicit replica(std::unique_ptr<database> data);
  result<> read_head();

  std::unique_ptr<database> data_;
  head head_;
};

}  // namespace muster::storage
