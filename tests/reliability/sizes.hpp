// Texts of a given size, and the cap on memory under which limits are tried.
#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <string>

namespace muster::test {

#ifdef __SANITIZE_ADDRESS__
/// It reserves terabytes, and keeps what is freed.
inline constexpr bool can_weigh = false;
#else
inline constexpr bool can_weigh = true;
#endif
inline constexpr std::uint64_t mib = 1 << 20;

/// 0 stands for this process.
inline bool cap_memory(pid_t process) {
  const rlimit cap{2048 * mib, 2048 * mib};
  return !can_weigh || ::prlimit(process, RLIMIT_DATA, &cap, nullptr) == 0;
}

inline std::string letters(std::size_t count) {
  std::string text(count, 'a');
  return text;
}

inline std::string repeated(std::string_view piece, std::size_t count) {
  std::string text;
  while (count-- > 0)
    text += piece;
  return text;
}

}  // namespace muster::test
