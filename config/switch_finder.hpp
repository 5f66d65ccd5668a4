// Finds the switch that a cable names, and makes up an xname for one that has only a name.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "messages/error.hpp"
#include "messages/plan.hpp"

namespace muster {

class switch_finder {
 public:
  /// A switch of the file goes before one of the same name in the current plan.
  switch_finder(const plan& file, const plan& current);

  /// If the text is an xname, no other switch gets it.
  void reserve(std::string_view text);

  /// The switch with this xname, name, alias or address. A new one goes into the device's cabinet.
  result<location> find(std::string_view text, std::string_view device);

 private:
  /// By name in lower case.
  std::unordered_map<std::string, location> known_;
  std::unordered_set<std::string> taken_;
  /// By cabinet, the last position tried.
  std::unordered_map<std::string, std::uint32_t> last_position_;
};

}  // namespace muster
