// The hub's one secret key, which is kept outside the store, and what is made from it.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "messages/access.hpp"

namespace muster::crypto {

using key_bytes = std::array<unsigned char, 32>;

class keyring {
 public:
  /// Makes the file, with mode 0600, if there is none.
  static result<keyring> open(const std::string& path);

  /// The same purpose always gives the same key, which tells nothing about any other.
  key_bytes derive(std::string_view purpose) const;
  sealer secrets() const;

 private:
  key_bytes key_{};
};

std::string to_hex(const key_bytes& bytes);
std::string digest(std::string_view text);
std::string random_token();
/// 16 characters of all four classes, which the password rules of common controllers accept.
std::string random_password();

}  // namespace muster::crypto
