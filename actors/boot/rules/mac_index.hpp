// Whose each MAC is. Where several locations claim one, a switch port's word counts before the
// plan's, that before an inventory's, and a newer inventory before an older one.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "messages/inventory.hpp"
#include "messages/time.hpp"
#include "storage/plan_index.hpp"

namespace muster::boot {

struct listed_mac {
  std::string mac;
  bool guessed = false;

  bool operator==(const listed_mac&) const = default;
};

/// Those of the interfaces and the NICs, without the link between host and controller.
std::vector<listed_mac> macs_in(const inventory& held);

/// The MACs that one revision of the plan gives or computes.
struct planned_macs {
  explicit planned_macs(std::shared_ptr<const storage::plan_index> revision);

  /// The planned one first.
  std::vector<std::string> of(const location& place) const;

  std::shared_ptr<const storage::plan_index> plan;
  std::unordered_map<std::string, const location*> owners;
};

class mac_index {
 public:
  /// Must come before any question.
  void use(std::shared_ptr<const planned_macs> planned) { planned_ = std::move(planned); }
  /// Each of these returns whether anything changed. Empty means that the record has gone.
  bool set_listed(const std::string& xname, std::vector<listed_mac> macs, sequence version);
  bool set_placed(const std::string& xname, const std::string& mac);
  /// For an interface that somebody has stated, which counts before any inventory.
  bool set_stated(const std::string& mac, const std::string& xname);

  const storage::plan_index& plan() const { return *planned_->plan; }
  /// Null for a MAC that is no node's.
  const location* node_of(const std::string& mac) const;
  /// A location of any type, or null.
  const location* owner_of(const std::string& mac) const;
  /// Those that are this location's and no other's, the most certain first. A controller that a
  /// switch port has shown has only that MAC.
  std::vector<std::string> macs_of(const location& place) const;

 private:
  struct claim {
    std::string xname;
    bool guessed = false;
    sequence version = 0;
  };

  const location* best_claim(const std::string& mac, bool nodes_only) const;

  std::shared_ptr<const planned_macs> planned_;
  std::unordered_map<std::string, std::vector<listed_mac>> listed_;
  std::unordered_multimap<std::string, claim> claims_;
  /// By MAC.
  std::unordered_map<std::string, std::string> stated_;
  std::unordered_map<std::string, std::string> placed_;
  std::unordered_multimap<std::string, std::string> placed_by_mac_;
};

}  // namespace muster::boot
