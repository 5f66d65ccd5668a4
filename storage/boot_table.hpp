// The boot entries and images of one snapshot in memory, and which entry each node takes. It never
// changes once built, so threads share it freely.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "messages/boot.hpp"
#include "storage/plan_index.hpp"

namespace muster::storage {

class boot_table {
 public:
  using entry_map = std::map<std::string, boot_entry, std::less<>>;
  using image_map = std::map<std::string, image_record, std::less<>>;
  /// A `boot_key` and its entry.
  using choice = entry_map::value_type;

  explicit boot_table(const snapshot& view);
  boot_table(const boot_table&) = delete;

  const entry_map& entries() const { return entries_; }
  const image_map& images() const { return images_; }

  /// Each of these gives null if there is none.
  const choice* entry_at(boot_level level, std::string_view target = "") const;
  /// The node's own entry, else that of its first group in alphabetical order that has one, else
  /// its role's, else the default.
  const choice* choose(const location& node) const;
  /// By name, or by `digest_prefix` and digest.
  const image_record* image(std::string_view reference) const;

  /// The keys of the entries that give this name or digest as their kernel or initrd.
  std::vector<std::string> users_of(std::string_view reference) const;

 private:
  entry_map entries_;
  image_map images_;
  std::unordered_map<std::string, const image_record*> by_digest_;
  /// By xname, the first entry among the groups that the node was put into by command.
  std::unordered_map<std::string, const choice*> by_membership_;
};

/// For people, as in "cn[1-4], group blue, default".
std::string describe_entries(const plan_index& plan, const std::vector<std::string>& keys);

}  // namespace muster::storage
