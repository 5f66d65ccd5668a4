// libFuzzer's entry. MUSTER_FUZZ names the target, whose seeds go into the folder of the first
// argument; without it, the targets are listed.
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include <fmt/core.h>

#include "tests/fuzz/targets/targets.hpp"

namespace {

const muster::fuzz::target* chosen = nullptr;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer names them.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  const auto all = muster::fuzz::all_targets();
  const char* name = std::getenv("MUSTER_FUZZ");
  const auto found =
      std::ranges::find(all, name == nullptr ? "" : name, &muster::fuzz::target::name);
  if (found == all.end()) {
    for (const auto& one : all)
      fmt::print("{}\n", one.name);
    std::exit(name == nullptr ? 0 : 2);
  }
  chosen = &*found;
  if (*count > 1 && std::filesystem::is_directory((*arguments)[1]))
    for (int number = 0; const auto& seed : chosen->seeds())
      std::ofstream{fmt::format("{}/seed-{}", (*arguments)[1], ++number), std::ios::binary} << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  chosen->run({bytes, size});
  return 0;
}
// NOLINTEND(readability-identifier-naming)
