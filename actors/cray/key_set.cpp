#include "actors/cray/key_set.hpp"

#include <algorithm>

#include <cjose/cjose.h>
#include <openssl/err.h>

#include "messages/names_of.hpp"

namespace muster::cray {
namespace {

constexpr std::size_t min_rsa_bits = 2048;
/// Never HMAC, for which a public key would serve as the secret, and never "none".
constexpr auto algorithms =
    name_list("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512");

std::string_view header_of(cjose_jws_t* token, const char* name) {
  const char* text = cjose_header_get(cjose_jws_get_protected(token), name, nullptr);
  return text == nullptr ? "" : text;
}

}  // namespace

result<key_set> key_set::parse(std::string_view text) {
  const auto file = parse_json(text);
  if (!file)
    return pass(file);
  key_set set;
  for (const auto& entry : (*file)["keys"].items()) {
    const bool is_rsa = entry["kty"] == "RSA";
    if ((!is_rsa && entry["kty"] != "EC") || entry["use"] == "enc")
      continue;
    const auto json = to_json(entry);
    auto* made = cjose_jwk_import(json.data(), json.size(), nullptr);
    if (made == nullptr)
      continue;
    std::shared_ptr<void> handle{made, cjose_jwk_release};
    if (!is_rsa || cjose_jwk_get_keysize(made, nullptr) >= min_rsa_bits)
      set.keys_.push_back({entry["kid"].text(), entry["alg"].text(), is_rsa, std::move(handle)});
  }
  ERR_clear_error();
  if (set.keys_.empty())
    return fail("it has no key for signatures, of an elliptic curve or of RSA with {} bits or more",
                min_rsa_bits);
  return set;
}

result<value> key_set::claims_of(std::string_view token) const {
  const std::unique_ptr<cjose_jws_t, void (*)(cjose_jws_t*)> read{
      cjose_jws_import(token.data(), token.size(), nullptr), cjose_jws_release};
  const auto algorithm = read ? header_of(read.get(), "alg") : "";
  if (std::ranges::count(algorithms, algorithm) == 0)
    return fail("the token is no JWT that is signed with RSA or an elliptic curve");
  const auto id = header_of(read.get(), "kid");
  const bool is_signed = std::ranges::any_of(keys_, [&](const key& one) {
    return (id.empty() || one.id.empty() || one.id == id) && one.is_rsa == (algorithm[0] != 'E') &&
           (one.algorithm.empty() || one.algorithm == algorithm) &&
           cjose_jws_verify(read.get(), static_cast<const cjose_jwk_t*>(one.handle.get()), nullptr);
  });
  // What is left in this thread's queue would be taken for a fault of the next TLS connection.
  ERR_clear_error();
  std::uint8_t* payload = nullptr;
  std::size_t size = 0;
  if (is_signed && cjose_jws_get_plaintext(read.get(), &payload, &size, nullptr))
    return parse_json({reinterpret_cast<const char*>(payload), size});
  return fail(
      std::ranges::count(keys_, id, &key::id) > 0 ? error_kind::invalid : error_kind::not_found,
      "the JWT is not signed by a key of the JWKS");
}

}  // namespace muster::cray
