// A real hub with a small plan, and the boot service as a machine sees it.
#pragma once

#include <functional>

#include "messages/http.hpp"
#include "storage/transaction.hpp"
#include "tests/end_to_end/real_room.hpp"

namespace muster::test {

struct boot_room : real_room {
  /// cn1 to cn4 compute, cn2 and cn3 in groups, and login1. All but cn4 have a planned MAC.
  static const std::string sheet;

  void start_with_plan(const std::string& config = "");
  void add_image(const std::string& name, const std::string& content);
  /// Stops the hub, changes its store as another subsystem would, and starts it again.
  void change_store(const std::function<void(storage::transaction&)>& change);

  http_reply get(const std::string& target, const std::string& source = "") const;
  std::string script(const std::string& query, const std::string& source = "") const;
  /// Requires the command to fail with this status, and returns what it said.
  std::string refusal(const words& arguments, int status);
};

}  // namespace muster::test
