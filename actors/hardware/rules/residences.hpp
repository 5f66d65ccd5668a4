// Where each controller's actor lives, and the little that it knows and the store does not, so that
// it goes on where it was when its cabinet moves.
//
// Invariant: only the present life of an actor is heard.
#pragma once

#include <set>
#include <unordered_map>

#include "actors/hardware/rules/roster.hpp"
#include "actors/support/hosting.hpp"

namespace muster::hardware {

class residences {
 public:
  /// Gives the actor its place, its life and what the last one left. Returns whether it is owed a
  /// recheck.
  bool begin(saved_controller& saved, const posts& now);
  void note(const std::string& controller, const controller_input& sent);
  void note(const std::string& controller, const wish& heard);
  /// It has failed, or with `for_good` left the plan.
  void end(const std::string& controller, bool for_good);
  /// Ends the lives of those that belong elsewhere, and returns them.
  std::set<std::string> displace(const posts& now);

  bool is_alive(const std::string& controller, std::uint64_t life) const;
  /// Displaced, and not begun again.
  const std::set<std::string>& moving() const { return moving_; }

 private:
  struct residence {
    std::uint64_t generation = 0;
    std::optional<std::uint64_t> life;
    std::string announced_origin;
    /// Nothing while something calls for a visit.
    std::optional<instant> due;
    bool owes_recheck = false;
  };

  std::unordered_map<std::string, residence> all_;
  std::set<std::string> moving_;
  std::uint64_t last_life_ = 0;
};

}  // namespace muster::hardware
