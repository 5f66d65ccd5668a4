// Which worker has which cabinet. A cabinet stays where it is unless its worker is gone, a pin says
// otherwise, or another worker has two fewer.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

namespace muster::cluster {

class assignments {
 public:
  struct post {
    /// Empty for the hub.
    std::string worker;
    /// Greater after each move.
    std::uint64_t generation = 0;
  };
  using name_map = std::map<std::string, std::string>;

  /// `pins` are by cabinet, and count while their worker is there. Returns whether anything moved.
  bool balance(const std::set<std::string>& cabinets, const std::set<std::string>& workers,
               const name_map& pins);

  const post& post_of(std::string_view cabinet) const;
  /// The generations of its cabinets.
  std::map<std::string, std::uint64_t, std::less<>> share_of(std::string_view worker) const;

 private:
  std::map<std::string, post, std::less<>> posts_;
  std::uint64_t last_generation_ = 0;
};

}  // namespace muster::cluster
