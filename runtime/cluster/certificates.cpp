#include "runtime/cluster/certificates.hpp"

#include <netdb.h>
#include <sys/socket.h>

#include <cstring>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "runtime/process/descriptor.hpp"

namespace muster::cluster {
namespace {

template <class T, auto release>
using owned = std::unique_ptr<T, std::integral_constant<decltype(release), release>>;
using certificate = owned<X509, X509_free>;
using private_key = owned<EVP_PKEY, EVP_PKEY_free>;
using text_stream = owned<BIO, BIO_free>;

constexpr long day_seconds = 24L * 60 * 60;
constexpr long lifetime_days = 30L * 365;

struct signer {
  certificate own;
  private_key key;
};

text_stream reading(const std::string& text) {
  return text_stream{BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))};
}

certificate certificate_in(const std::string& text) {
  return certificate{PEM_read_bio_X509(reading(text).get(), nullptr, nullptr, nullptr)};
}

std::string written(const auto& write) {
  const text_stream out{BIO_new(BIO_s_mem())};
  ensure(write(out.get()) == 1, "OpenSSL writes PEM");
  char* bytes = nullptr;
  const auto size = BIO_get_mem_data(out.get(), &bytes);
  return {bytes, static_cast<std::size_t>(size)};
}

http::tls_identity as_text(const signer& made) {
  return {written([&](BIO* out) { return PEM_write_bio_X509(out, made.own.get()); }),
          written([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, made.key.get(), nullptr, nullptr, 0, nullptr,
                                            nullptr);
          })};
}

/// It signs itself if there is nobody `above`. Without a `usage` it is a CA.
signer make(std::string_view name, const signer* above, const char* usage = nullptr) {
  signer made{certificate{X509_new()}, private_key{EVP_EC_gen("P-256")}};
  auto* fresh = made.own.get();
  above = above == nullptr ? &made : above;
  std::uint64_t serial = 0;
  RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial);
  // A name that is used again after a removal must not be taken for the old one.
  const auto subject = fmt::format("{:.40} {:016x}", name, serial);
  X509_set_version(fresh, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(fresh), serial >> 1U);
  X509_gmtime_adj(X509_getm_notBefore(fresh), -day_seconds);
  X509_gmtime_adj(X509_getm_notAfter(fresh), lifetime_days * day_seconds);
  X509_NAME_add_entry_by_txt(X509_get_subject_name(fresh), "CN", MBSTRING_UTF8,
                             reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1, 0);
  X509_set_issuer_name(fresh, X509_get_subject_name(above->own.get()));
  X509_set_pubkey(fresh, made.key.get());
  const auto extend = [&](int kind, const char* content) {
    const owned<X509_EXTENSION, X509_EXTENSION_free> one{
        X509V3_EXT_conf_nid(nullptr, nullptr, kind, content)};
    ensure(one && X509_add_ext(fresh, one.get(), -1) == 1, "OpenSSL extends a certificate");
  };
  extend(NID_basic_constraints, usage == nullptr ? "critical,CA:TRUE" : "critical,CA:FALSE");
  usage == nullptr ? extend(NID_key_usage, "critical,keyCertSign")
                   : extend(NID_ext_key_usage, usage);
  ensure(X509_sign(fresh, above->key.get(), EVP_sha256()) > 0, "OpenSSL signs a certificate");
  return made;
}

result<descriptor> connect_to(const endpoint& where, std::chrono::milliseconds patience) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int fault =
          ::getaddrinfo(where.host.c_str(), std::to_string(where.port).c_str(), &hints, &found);
      fault != 0)
    return fail(error_kind::unavailable, "{}: {}", where.host, ::gai_strerror(fault));
  const owned<addrinfo, ::freeaddrinfo> all{found};
  const timeval limit{patience.count() / 1000, patience.count() % 1000 * 1000};
  for (; found != nullptr; found = found->ai_next) {
    descriptor socket{::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    for (const int option : {SO_SNDTIMEO, SO_RCVTIMEO})
      ::setsockopt(socket.get(), SOL_SOCKET, option, &limit, sizeof limit);
    if (::connect(socket.get(), found->ai_addr, found->ai_addrlen) == 0)
      return socket;
  }
  return fail(error_kind::unavailable, "{}: {}", to_string(where),
              errno == EINPROGRESS ? "no answer" : std::strerror(errno));
}

}  // namespace

http::tls_identity make_authority(const std::string& cluster) {
  return as_text(make("Muster cluster " + cluster, nullptr));
}

result<issued> issue(const http::tls_identity& authority, const std::string& name, bool may_serve) {
  const signer root{certificate_in(authority.certificate),
                    private_key{PEM_read_bio_PrivateKey(reading(authority.key).get(), nullptr,
                                                        nullptr, nullptr)}};
  if (!root.own || !root.key)
    return fail(error_kind::unavailable, "the cluster's CA cannot be read");
  const auto issuer = make("issuer of " + name, &root);
  issued made{as_text(make(name, &issuer, may_serve ? "clientAuth,serverAuth" : "clientAuth")),
              as_text(issuer).certificate};
  made.member.certificate += made.issuer;
  return made;
}

std::string trust_file(const std::string& authority, const std::vector<std::string>& shut_out) {
  auto text = authority;
  for (const auto& issuer : shut_out) {
    const auto rejected = certificate_in(issuer);
    if (!rejected)
      continue;
    X509_add1_reject_object(rejected.get(), OBJ_nid2obj(NID_anyExtendedKeyUsage));
    text += written([&](BIO* out) { return PEM_write_bio_X509_AUX(out, rejected.get()); });
  }
  return text;
}

result<> try_handshake(const endpoint& where, const std::string& folder,
                       std::chrono::milliseconds patience) {
  const owned<SSL_CTX, SSL_CTX_free> context{SSL_CTX_new(TLS_client_method())};
  if (SSL_CTX_use_certificate_chain_file(context.get(), (folder + "/cert.pem").c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(context.get(), (folder + "/key.pem").c_str(), SSL_FILETYPE_PEM) !=
          1 ||
      SSL_CTX_load_verify_file(context.get(), (folder + "/ca.pem").c_str()) != 1)
    return fail(error_kind::forbidden, "{}: cert.pem, key.pem or ca.pem cannot be read", folder);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  const auto socket = connect_to(where, patience);
  if (!socket)
    return pass(socket);
  const owned<SSL, SSL_free> session{SSL_new(context.get())};
  SSL_set_fd(session.get(), socket->get());
  ERR_clear_error();
  // A refusal of ours comes after the handshake, in place of the listener's first words.
  char first = 0;
  if (SSL_connect(session.get()) == 1 && SSL_read(session.get(), &first, 1) == 1)
    return {};
  if (SSL_get_verify_result(session.get()) != X509_V_OK)
    return fail(error_kind::forbidden, "{} is no hub of this cluster: {}", to_string(where),
                X509_verify_cert_error_string(SSL_get_verify_result(session.get())));
  if (ERR_GET_REASON(ERR_peek_last_error()) > SSL_AD_REASON_OFFSET)
    return fail(
        error_kind::forbidden,
        "{} refuses this member's certificate: it has been removed, or is another cluster's",
        to_string(where));
  return fail(error_kind::unavailable, "{} does not answer", to_string(where));
}

}  // namespace muster::cluster
