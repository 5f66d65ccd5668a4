// Keys, certificates and pins, by OpenSSL.
#include "runtime/http/tls.hpp"

#include <array>
#include <vector>

#include <fmt/format.h>
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

namespace muster::http {
namespace {

template <class T, auto release>
using owned = std::unique_ptr<T, std::integral_constant<decltype(release), release>>;
using owned_certificate = owned<X509, X509_free>;
using owned_key = owned<EVP_PKEY, EVP_PKEY_free>;
using owned_text = owned<BIO, BIO_free>;
using digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

constexpr long day_seconds = 24L * 60 * 60;
constexpr long certificate_days = 20L * 365;

}  // namespace

struct tls_key {
  /// The leaf comes first.
  std::vector<owned_certificate> chain;
  owned_key key;
};

namespace {

digest sha256(const void* bytes, std::size_t size) {
  digest sum{};
  SHA256(static_cast<const unsigned char*>(bytes), size, sum.data());
  return sum;
}

std::string pin_of_certificate(const X509* certificate) {
  unsigned char* der = nullptr;
  const int size = i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate), &der);
  if (size <= 0)
    return {};
  const auto sum = sha256(der, static_cast<std::size_t>(size));
  OPENSSL_free(der);
  std::string pin;
  pin.reserve(2 * sum.size());
  for (const auto byte : sum) {
    pin += "0123456789abcdef"[byte >> 4];
    pin += "0123456789abcdef"[byte & 15];
  }
  return pin;
}

/// With 248 bits, the number is below the order of the curve.
owned_key key_from(const digest& secret) {
  static const owned<EC_GROUP, EC_GROUP_free> curve{
      EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1)};
  const owned<BIGNUM, BN_clear_free> scalar{BN_bin2bn(secret.data(), 31, nullptr)};
  const owned<EC_POINT, EC_POINT_free> point{EC_POINT_new(curve.get())};
  std::array<unsigned char, 65> public_part{};
  EC_POINT_mul(curve.get(), point.get(), scalar.get(), nullptr, nullptr, nullptr);
  EC_POINT_point2oct(curve.get(), point.get(), POINT_CONVERSION_UNCOMPRESSED, public_part.data(),
                     public_part.size(), nullptr);

  const owned<OSSL_PARAM_BLD, OSSL_PARAM_BLD_free> builder{OSSL_PARAM_BLD_new()};
  OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, "prime256v1", 0);
  OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_PRIV_KEY, scalar.get());
  OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, public_part.data(),
                                   public_part.size());
  const owned<OSSL_PARAM, OSSL_PARAM_free> parameters{OSSL_PARAM_BLD_to_param(builder.get())};
  const owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> maker{
      EVP_PKEY_CTX_new_from_name(nullptr, "EC", nullptr)};
  EVP_PKEY* key = nullptr;
  ensure(EVP_PKEY_fromdata_init(maker.get()) == 1 &&
             EVP_PKEY_fromdata(maker.get(), &key, EVP_PKEY_KEYPAIR, parameters.get()) == 1,
         "OpenSSL makes a P-256 key");
  return owned_key{key};
}

void add_alternative_name(X509* certificate, const std::string& host) {
  const owned<GENERAL_NAMES, GENERAL_NAMES_free> names{GENERAL_NAMES_new()};
  auto* name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, GEN_IPADD, host.c_str(), 0);
  if (name == nullptr)
    name = a2i_GENERAL_NAME(nullptr, nullptr, nullptr, GEN_DNS, host.c_str(), 0);
  sk_GENERAL_NAME_push(names.get(), name);
  X509_add1_ext_i2d(certificate, NID_subject_alt_name, names.get(), 0, X509V3_ADD_DEFAULT);
}

tls_key self_signed(const std::string& common_name, const digest& secret) {
  tls_key made{.key = key_from(secret)};
  auto* certificate = made.chain.emplace_back(X509_new()).get();
  X509_set_version(certificate, X509_VERSION_3);
  const auto serial = sha256(secret.data(), secret.size());
  const owned<BIGNUM, BN_free> number{BN_bin2bn(serial.data(), 16, nullptr)};
  BN_to_ASN1_INTEGER(number.get(), X509_get_serialNumber(certificate));
  X509_gmtime_adj(X509_getm_notBefore(certificate), -day_seconds);
  X509_gmtime_adj(X509_getm_notAfter(certificate), certificate_days * day_seconds);
  auto* subject = X509_get_subject_name(certificate);
  const auto short_name = common_name.substr(0, ub_common_name);
  X509_NAME_add_entry_by_NID(subject, NID_commonName, MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(short_name.c_str()), -1, -1, 0);
  X509_set_issuer_name(certificate, subject);
  add_alternative_name(certificate, common_name);
  ensure(X509_set_pubkey(certificate, made.key.get()) == 1 &&
             X509_sign(certificate, made.key.get(), EVP_sha256()) > 0,
         "OpenSSL signs a certificate");
  ERR_clear_error();
  return made;
}

std::string text_of(const owned_text& buffer) {
  char* start = nullptr;
  const auto size = BIO_get_mem_data(buffer.get(), &start);
  return {start, static_cast<std::size_t>(size)};
}

owned_text reader_of(const std::string& text) {
  return owned_text{BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))};
}

result<std::vector<owned_certificate>> read_chain(const std::string& pem) {
  std::vector<owned_certificate> chain;
  const auto reader = reader_of(pem);
  while (auto* certificate = PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr))
    chain.emplace_back(certificate);
  ERR_clear_error();
  if (chain.empty())
    return fail("the TLS certificate is not in PEM form");
  return chain;
}

struct file_authority final : authority {
  owned<X509_STORE, X509_STORE_free> store{X509_STORE_new()};

  bool vouches_for(const SSL* connection, const std::string& host) const override {
    const owned<X509_STORE_CTX, X509_STORE_CTX_free> check{X509_STORE_CTX_new()};
    auto* leaf = SSL_get0_peer_certificate(connection);
    if (leaf == nullptr || host.empty() ||
        X509_STORE_CTX_init(check.get(), store.get(), leaf, SSL_get_peer_cert_chain(connection)) !=
            1)
      return false;
    X509_STORE_CTX_set_default(check.get(), "ssl_server");
    auto* rules = X509_STORE_CTX_get0_param(check.get());
    // A site's own authority is often an intermediate one.
    X509_VERIFY_PARAM_set_flags(rules, X509_V_FLAG_PARTIAL_CHAIN);
    const bool named = X509_VERIFY_PARAM_set1_ip_asc(rules, host.c_str()) == 1 ||
                       X509_VERIFY_PARAM_set1_host(rules, host.data(), host.size()) == 1;
    const bool valid = named && X509_verify_cert(check.get()) == 1;
    ERR_clear_error();
    return valid;
  }
};

}  // namespace

tls_identity make_self_signed(const std::string& common_name) {
  digest secret{};
  ensure(RAND_priv_bytes(secret.data(), secret.size()) == 1, "OpenSSL has random bytes");
  const auto made = self_signed(common_name, secret);
  OPENSSL_cleanse(secret.data(), secret.size());
  const owned_text certificate{BIO_new(BIO_s_mem())};
  const owned_text key{BIO_new(BIO_s_mem())};
  PEM_write_bio_X509(certificate.get(), made.chain.front().get());
  PEM_write_bio_PrivateKey(key.get(), made.key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  return {text_of(certificate), text_of(key)};
}

result<std::string> pin_of(const tls_identity& identity) {
  const auto chain = read_chain(identity.certificate);
  if (!chain)
    return pass(chain);
  return pin_of_certificate(chain->front().get());
}

result<std::shared_ptr<const tls_key>> load_key(const tls_identity& identity) {
  auto chain = read_chain(identity.certificate);
  if (!chain)
    return pass(chain);
  const auto never_prompt = [](char*, int, int, void*) { return -1; };
  owned_key key{
      PEM_read_bio_PrivateKey(reader_of(identity.key).get(), nullptr, never_prompt, nullptr)};
  const bool matches = key && X509_check_private_key(chain->front().get(), key.get()) == 1;
  ERR_clear_error();
  if (!key)
    return fail("the TLS key is not in PEM form, or is encrypted");
  if (!matches)
    return fail("the TLS key does not belong to the certificate");
  return std::make_shared<const tls_key>(tls_key{std::move(*chain), std::move(key)});
}

std::shared_ptr<const tls_key> derive_key(const std::string& common_name, std::string_view seed) {
  return std::make_shared<const tls_key>(
      self_signed(common_name, sha256(seed.data(), seed.size())));
}

std::string pin_of(const tls_key& key) {
  return pin_of_certificate(key.chain.front().get());
}

bool use_key(SSL* connection, const tls_key& key) {
  bool good =
      SSL_use_cert_and_key(connection, key.chain.front().get(), key.key.get(), nullptr, 1) == 1;
  for (std::size_t index = 1; good && index < key.chain.size(); ++index)
    good = SSL_add1_chain_cert(connection, key.chain[index].get()) == 1;
  return good;
}

std::string pin_of_peer(const SSL* connection) {
  const auto* leaf = SSL_get0_peer_certificate(connection);
  return leaf != nullptr ? pin_of_certificate(leaf) : std::string{};
}

result<std::shared_ptr<const authority>> authority::load(const std::string& file) {
  auto loaded = std::make_shared<file_authority>();
  if (X509_STORE_load_file(loaded->store.get(), file.c_str()) != 1) {
    ERR_clear_error();
    return fail("cannot read certificates from {}", file);
  }
  return loaded;
}

}  // namespace muster::http
