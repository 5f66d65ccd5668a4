// Many machines that each connect, ask for one thing and hang up, as firmware does. One thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace muster::bench {

struct question {
  /// The path and the query.
  std::string target;
  /// What the body of a good answer contains.
  std::string expected;
};

struct crowd_result {
  double seconds = 0;
  std::size_t failures = 0;
};

/// Asks a server on 127.0.0.1, each question from a loopback address of its own. Nothing is asked
/// twice: a refusal, a wrong answer and a silence of ten seconds are failures.
crowd_result ask_all(std::uint16_t port, const std::vector<question>& questions,
                     std::size_t at_once);

}  // namespace muster::bench
