// Tells from an announcement which planned controller it speaks for, and where to reach that.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "messages/hardware.hpp"
#include "storage/plan_index.hpp"

namespace muster::discovery {

/// Why a device is not adopted.
struct rejection {
  std::string reason;
  /// The planned controller that it seems to be, if any.
  std::string claims;
};

class locator {
 public:
  explicit locator(std::shared_ptr<const storage::plan_index> plan);

  /// The hint's origin is one to which the plan lets credentials go, whatever the announcement
  /// names.
  std::expected<controller_hint, rejection> locate(const announcement& heard) const;

 private:
  const location* identify(const announcement& heard) const;
  const location* under(const std::optional<std::string>& key) const;

  std::shared_ptr<const storage::plan_index> plan_;
  /// By planned origin, by planned or computed IP address, and by planned or computed MAC. Null
  /// where several controllers share the key.
  std::unordered_map<std::string, const location*> controllers_;
};

/// HOST:PORT as announced, which tells announcers apart.
std::string address_of(const announcement& heard);

}  // namespace muster::discovery
