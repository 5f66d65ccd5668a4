// Keeps track of who waits for which errands. A request is answered once its own errands are done,
// and all those that they have led to.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "actors/hardware/rules/controller_protocol.hpp"

namespace muster::hardware {

class errand_book {
 public:
  using addressed = std::vector<std::pair<std::string, errand>>;
  /// Gives the controllers at or inside a location.
  using finder = std::function<std::vector<std::string>(const std::string&)>;

  /// Returns the errands to deliver.
  addressed open(const std::vector<std::string>& controllers, const errand& asked,
                 std::function<void(visit_results)> answer);
  /// Returns the follow-ups to deliver.
  addressed close(const std::string& controller, const visit_report& report, const finder& find);
  /// For a controller whose actor has moved: its errands, to deliver again.
  addressed open_for(const std::string& controller) const;
  /// Fails the errands of a controller whose actor has gone.
  void abandon(const std::string& controller, const std::string& fault);

  /// Errands that people have asked for and that are not done.
  std::size_t unfinished() const;

 private:
  struct request {
    visit_results results;
    std::size_t waits_for = 0;
    std::function<void(visit_results)> answer;
  };
  using requests = std::vector<std::shared_ptr<request>>;
  struct entry {
    errand asked;
    requests askers;
    bool is_follow_up = false;
  };

  std::uint64_t enter(const std::string& controller, entry waiting);
  static void settle(const std::string& controller, const entry& done, const visit_result& result);

  std::uint64_t last_id_ = 0;
  std::unordered_map<std::string, std::map<std::uint64_t, entry>> open_;
};

}  // namespace muster::hardware
