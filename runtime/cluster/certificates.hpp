// The cluster's own CA.
//
// Each member's certificate is signed through an issuer of its own. CAF cannot check revocation
// lists, but OpenSSL refuses a chain with an issuer that the CA file marks as rejected.
#pragma once

#include <chrono>
#include <vector>

#include "messages/address.hpp"
#include "runtime/http/tls.hpp"

namespace muster::cluster {

http::tls_identity make_authority(const std::string& cluster);

struct issued {
  /// Its chain holds the issuer.
  http::tls_identity member;
  std::string issuer;
};

/// Only one that `may_serve` can pass for the hub.
result<issued> issue(const http::tls_identity& authority, const std::string& name, bool may_serve);

/// The content of ca.pem.
std::string trust_file(const std::string& authority, const std::vector<std::string>& shut_out);

/// Whether a listener is there, and each side takes the other's certificate.
result<> try_handshake(const endpoint& where, const std::string& folder,
                       std::chrono::milliseconds patience);

}  // namespace muster::cluster
