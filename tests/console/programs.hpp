// For tests that need other people's programs.
#pragma once

#include <unistd.h>

#include <fmt/core.h>
#include <boost/test/unit_test.hpp>

namespace muster::test {

inline auto needs(const char* program) {
  return boost::unit_test::precondition([program](auto) {
    const bool is_there = ::access(program, X_OK) == 0;
    if (!is_there)
      fmt::print(stderr, "SKIPPED: this test needs {}; run `tools/install-packages test`\n",
                 program);
    return is_there;
  });
}

}  // namespace muster::test
