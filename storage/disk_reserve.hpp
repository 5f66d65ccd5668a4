// Space that is set aside in a file, so that on a full disk nodes can still be held, locked and
// turned off. Other changes are refused before the disk has run out, while RocksDB can still work.
#pragma once

#include <atomic>
#include <string>

#include "storage/transaction.hpp"

namespace muster::storage {

/// Begins the message of each change that is refused for lack of space.
inline constexpr std::string_view disk_is_full = "the hub's disk is full";

/// Whether a commit may draw on the reserve.
bool is_essential(const transaction& decided);

std::uint64_t free_bytes(const std::string& folder);

/// The journal's writing thread uses it. Any thread may ask `readiness`.
class disk_reserve {
 public:
  /// On a full disk it frees what opening a store takes, so make it first.
  disk_reserve(std::string folder, std::uint64_t bytes);

  /// Before each batch. It fills the file again if there is room.
  void look();
  result<> admit(const transaction& decided);
  /// Frees what RocksDB needs to go on after a write that found no space.
  void make_room();
  bool has_that_room() const;
  result<> readiness() const;

 private:
  bool resize(std::uint64_t bytes);
  void free_up_to(std::uint64_t wanted);
  error refusal() const;

  std::string folder_;
  std::uint64_t size_;
  std::uint64_t held_ = 0;
  std::uint64_t free_ = 0;
  std::atomic<bool> is_short_ = false;
};

}  // namespace muster::storage
