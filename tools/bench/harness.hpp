// What every benchmark needs: a way to give up, a clock, a temporary directory and other programs.
#pragma once

#include <chrono>
#include <stdexcept>
#include <string>

#include "runtime/process/child.hpp"

namespace muster::bench {

/// Ends a benchmark. On its way out, programs are ended and directories removed.
struct failure : std::runtime_error {
  using runtime_error::runtime_error;
};

template <class T>
T must(result<T> outcome) {
  if (!outcome)
    throw failure{outcome.error().message};
  if constexpr (!std::is_void_v<T>)
    return std::move(*outcome);
}

void expect_count(std::string_view what, std::uint64_t found, std::uint64_t wanted);

/// After this, SIGINT and SIGTERM take effect in `check_interrupt`, which throws.
void defer_interrupts();
bool is_interrupted();
void check_interrupt();

class stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>{clock::now() - began_}.count(); }

 private:
  using clock = std::chrono::steady_clock;
  clock::time_point began_ = clock::now();
};

/// A directory under TMPDIR that goes away with this value.
class workspace {
 public:
  workspace();
  ~workspace();
  workspace(const workspace&) = delete;

  std::string operator/(std::string_view name) const { return path_ + "/" + std::string{name}; }
  /// Returns the file's path.
  std::string write(std::string_view name, std::string_view content) const;
  std::string read(std::string_view name) const;

 private:
  std::string path_;
};

/// The path of one of Muster's programs, which lie beside this one.
std::string sibling(std::string_view program);

/// Runs a program to its successful end, and returns its output.
std::string output_of(std::vector<std::string> arguments, const std::string& input = "/dev/null");

}  // namespace muster::bench
