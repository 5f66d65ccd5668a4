// CURVE keys, in Z85.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace muster {

struct curve_keys {
  std::string public_key;
  std::string secret_key;
};

curve_keys curve_keys_of(const std::array<unsigned char, 32>& secret);
curve_keys random_curve_keys();
bool is_curve_key(std::string_view text);

}  // namespace muster
