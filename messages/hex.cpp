#include "messages/hex.hpp"

#include <charconv>

namespace muster {

std::string to_hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes)
    text += {digits[byte >> 4], digits[byte & 15]};
  return text;
}

std::optional<std::string> from_hex(std::string_view text) {
  std::string bytes;
  for (; text.size() >= 2; text.remove_prefix(2)) {
    unsigned char byte = 0;
    if (std::from_chars(text.begin(), text.begin() + 2, byte, 16).ptr != text.begin() + 2)
      return std::nullopt;
    bytes += static_cast<char>(byte);
  }
  return text.empty() ? std::optional{bytes} : std::nullopt;
}

}  // namespace muster
