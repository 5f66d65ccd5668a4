// The public keys of a JWKS, and the check of a JWT's signature against them.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "messages/value.hpp"

namespace muster::cray {

class key_set {
 public:
  /// Passes over keys that are not for signatures with RSA or an elliptic curve. Fails if none is.
  static result<key_set> parse(std::string_view text);

  /// Fails as not found if the token names a key that the set lacks.
  result<value> claims_of(std::string_view token) const;

 private:
  struct key {
    std::string id;
    std::string algorithm;
    bool is_rsa = false;
    std::shared_ptr<void> handle;
  };

  std::vector<key> keys_;
};

}  // namespace muster::cray
