// Signals, files and child processes for the benchmarks.
#include "tools/bench/harness.hpp"

#include <atomic>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "config/files.hpp"
#include "messages/text.hpp"

namespace muster::bench {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::size_t max_file_bytes = 1 << 30;
constexpr double longest_run_seconds = 3600;
constexpr int not_found_status = 127;

std::atomic<bool> interrupted = false;

}  // namespace

void expect_count(std::string_view what, std::uint64_t found, std::uint64_t wanted) {
  if (found != wanted)
    throw failure{fmt::format("{}: {} instead of {}", what, found, wanted)};
}

void defer_interrupts() {
  for (const int number : {SIGINT, SIGTERM})
    std::signal(number, [](int) { interrupted = true; });
}

bool is_interrupted() {
  return interrupted;
}

void check_interrupt() {
  if (interrupted)
    throw failure{"interrupted"};
}

workspace::workspace() : path_{fs::temp_directory_path() / "muster-bench-XXXXXX"} {
  if (::mkdtemp(path_.data()) == nullptr)
    throw failure{fmt::format("cannot make {}: {}", path_, std::strerror(errno))};
}

workspace::~workspace() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string workspace::write(std::string_view name, std::string_view content) const {
  auto file = *this / name;
  if (!(std::ofstream{file, std::ios::binary} << content << std::flush))
    throw failure{"cannot write " + file};
  return file;
}

std::string workspace::read(std::string_view name) const {
  return must(read_file(*this / name, max_file_bytes));
}

std::string sibling(std::string_view program) {
  return fs::read_symlink("/proc/self/exe").replace_filename(program);
}

std::string output_of(std::vector<std::string> arguments, const std::string& input) {
  const workspace files;
  const auto program = arguments.front();
  const auto running = must(child::start({.arguments = std::move(arguments),
                                          .input = input,
                                          .output = files / "output",
                                          .errors = files / "errors"}));
  std::optional<int> status;
  for (const stopwatch watch; !status && watch.seconds() < longest_run_seconds; check_interrupt())
    status = running->wait(100ms);
  if (!status)
    throw failure{program + " did not end"};
  if (*status == not_found_status)
    throw failure{fmt::format("cannot run {}; see tools/install-packages bench", program)};
  if (*status != 0)
    throw failure{
        fmt::format("{} ended with status {}: {}", program, *status, trim(files.read("errors")))};
  return files.read("output");
}

}  // namespace muster::bench
