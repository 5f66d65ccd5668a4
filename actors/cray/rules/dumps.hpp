// The answers of a running CSM or OpenCHAMI system, saved as files. Each is known by its content.
#pragma once

#include <list>

#include "actors/cray/rules/call.hpp"

namespace muster::cray {

enum class dump_kind {
  components,
  endpoints,
  interfaces,
  groups,
  partitions,
  hardware,
  history,
  boot
};
constexpr auto names_of(dump_kind /*tag*/) {
  return name_list("components", "endpoints", "interfaces", "groups", "partitions", "hardware",
                   "history", "boot");
}

struct dump_entry {
  const value* content = nullptr;
  /// FILE:LINE.
  std::string source;
};

struct dumps {
  /// Names and texts of the dumps of SLS.
  std::vector<std::pair<std::string, std::string>> plans;
  std::map<dump_kind, std::vector<dump_entry>> entries;
  /// Files that hold nothing to import, and why.
  std::vector<std::pair<std::string, std::string>> unused;
  std::list<value> files;
};

/// Takes {"files": [{"name", "text"}]}. The error names the file and line that cannot be read.
result<dumps> read_dumps(const value& bundle);

}  // namespace muster::cray
