// A small Redfish machine that a test bends into the shape of some firmware's habit.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "messages/observation.hpp"
#include "messages/value.hpp"

namespace muster::test {

/// One node that is on, with CPU1, DIMM1 and DIMM2, in a rack-mount chassis under one manager.
struct machine {
  machine();

  /// Paths are relative to /redfish/v1/. In `json`, 'x' is "x", and <PATH> is a link.
  void put(const std::string& path, std::string_view json);
  /// Adds or replaces some fields.
  void amend(const std::string& path, std::string_view json);
  /// Makes a collection of these members, by id, and links it from its parent.
  void fill(const std::string& path,
            const std::vector<std::pair<std::string, std::string>>& members);
  /// Null if there is none. `target` is as in a request.
  value find(std::string_view target) const;

  std::map<std::string, value> documents;
};

value json(std::string_view text);

/// "LOCATION=SERIAL" for each part of a kind, with blanks between them.
std::string parts_of(const observed_contents& contents, part_kind kind);
std::string gaps_of(const observed_contents& contents);

}  // namespace muster::test
