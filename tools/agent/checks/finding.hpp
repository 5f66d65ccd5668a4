// What one check finds.
#pragma once

#include <optional>
#include <string>

#include "messages/checks.hpp"
#include "messages/error.hpp"

namespace muster::agent {

struct finding {
  check_verdict outcome = check_verdict::passed;
  std::string expected;
  std::string observed;
  std::string detail;
  bool applies = true;
  /// LBNL's -0: a failure is logged, whatever the line's action.
  bool only_logs = false;
  /// The command's output, for a site's function that has asked for it.
  std::string output;

  bool has_passed() const { return outcome == check_verdict::passed; }
};

/// The detail is "OBSERVED, want EXPECTED".
finding judged(bool holds, std::string observed, std::string expected);
finding not_applicable();
finding unknown(const std::string& cause);
finding timed_out(const std::string& cause);

/// Ends a check that cannot get its data, from however deep in it.
struct inconclusive {
  finding found;
};

template <class T>
const T& must(const result<T>& data) {
  if (!data)
    throw inconclusive{unknown(data.error().message)};
  return *data;
}

/// "512 MB", from kB.
std::string size_text(double kb);
/// The first few, without repeats.
std::string some_of(std::vector<std::string> names);

}  // namespace muster::agent
