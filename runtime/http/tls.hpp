// Keys, certificates and pins. A pin is the SHA-256 of a public key's DER form, in hex.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "messages/error.hpp"

struct ssl_st;

namespace muster::http {

/// A certificate chain and its key, as PEM text.
struct tls_identity {
  std::string certificate;
  std::string key;
};

/// A new P-256 key with a certificate that it signs itself.
tls_identity make_self_signed(const std::string& common_name);

result<std::string> pin_of(const tls_identity& identity);

/// An identity in the form that a handshake needs.
struct tls_key;

result<std::shared_ptr<const tls_key>> load_key(const tls_identity& identity);

/// A self-signed key that follows from `seed`, and so is no more secret than that.
std::shared_ptr<const tls_key> derive_key(const std::string& common_name, std::string_view seed);

std::string pin_of(const tls_key& key);

/// Makes the server's side of a connection show `key`.
bool use_key(ssl_st* connection, const tls_key& key);

/// Empty if the peer showed no certificate.
std::string pin_of_peer(const ssl_st* connection);

/// The certificate authorities in one PEM file.
class authority {
 public:
  static result<std::shared_ptr<const authority>> load(const std::string& file);
  virtual ~authority() = default;
  /// The peer's chain is valid today for `host`, a name or an IP address.
  virtual bool vouches_for(const ssl_st* connection, const std::string& host) const = 0;
};

}  // namespace muster::http
