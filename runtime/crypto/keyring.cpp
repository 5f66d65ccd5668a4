#include "runtime/crypto/keyring.hpp"

#include <cstring>
#include <filesystem>
#include <fstream>

#include <sodium.h>

#include "runtime/process/system.hpp"

namespace muster::crypto {
namespace {

constexpr std::size_t nonce_size = crypto_secretbox_NONCEBYTES;
constexpr std::size_t overhead = nonce_size + crypto_secretbox_MACBYTES;

void start_sodium() {
  static const bool started = sodium_init() >= 0;
  ensure(started, "libsodium starts");
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* buffer_of(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

key_bytes hash(std::string_view text, const key_bytes* key) {
  start_sodium();
  key_bytes out{};
  crypto_generichash(out.data(), out.size(), bytes_of(text), text.size(),
                     key == nullptr ? nullptr : key->data(), key == nullptr ? 0 : key->size());
  return out;
}

key_bytes random_key() {
  start_sodium();
  key_bytes key{};
  randombytes_buf(key.data(), key.size());
  return key;
}

/// The sealed form is hex, so that records hold only text.
std::string seal(const key_bytes& key, std::string_view secret) {
  std::string box(overhead + secret.size(), '\0');
  randombytes_buf(box.data(), nonce_size);
  crypto_secretbox_easy(buffer_of(box) + nonce_size, bytes_of(secret), secret.size(), bytes_of(box),
                        key.data());
  std::string hex(2 * box.size() + 1, '\0');
  return sodium_bin2hex(hex.data(), hex.size(), bytes_of(box), box.size());
}

bool read_hex(std::string_view hex, unsigned char* out, std::size_t size) {
  return hex.size() == 2 * size &&
         sodium_hex2bin(out, size, hex.begin(), hex.size(), nullptr, nullptr, nullptr) == 0;
}

result<std::string> unseal(const key_bytes& key, std::string_view hex) {
  std::string box(hex.size() / 2, '\0');
  if (box.size() >= overhead && read_hex(hex, buffer_of(box), box.size())) {
    std::string secret(box.size() - overhead, '\0');
    if (crypto_secretbox_open_easy(buffer_of(secret), bytes_of(box) + nonce_size,
                                   box.size() - nonce_size, bytes_of(box), key.data()) == 0)
      return secret;
  }
  return fail(error_kind::unavailable,
              "a stored password was sealed under another key; put back the hub's key file, or set "
              "the credentials again");
}

}  // namespace

result<keyring> keyring::open(const std::string& path) {
  keyring ring;
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) {
    ring.key_ = random_key();
    const auto written = write_atomically(path, to_hex(ring.key_) + "\n", 0600);
    return written ? result<keyring>{ring} : pass(written);
  }
  std::ifstream file{path};
  if (!file)
    return fail("cannot read {}: {}", path, std::strerror(errno));
  std::string hex;
  file >> hex;
  if (!read_hex(hex, ring.key_.data(), ring.key_.size()))
    return fail("{}:1: a key is 64 hexadecimal digits", path);
  return ring;
}

key_bytes keyring::derive(std::string_view purpose) const {
  return hash(purpose, &key_);
}

sealer keyring::secrets() const {
  const auto key = derive("secrets");
  return {[key](std::string_view secret) { return seal(key, secret); },
          [key](std::string_view sealed) { return unseal(key, sealed); }};
}

std::string to_hex(const key_bytes& bytes) {
  std::array<char, 2 * sizeof(key_bytes) + 1> hex{};
  return sodium_bin2hex(hex.data(), hex.size(), bytes.data(), bytes.size());
}

std::string digest(std::string_view text) {
  return to_hex(hash(text, nullptr));
}

std::string random_token() {
  return "muster_" + to_hex(random_key());
}

std::string random_password() {
  start_sodium();
  constexpr std::string_view classes[] = {"ABCDEFGHJKLMNPQRSTUVWXYZ", "abcdefghijkmnopqrstuvwxyz",
                                          "23456789", "-_"};
  std::string password;
  // The classes alternate, because some controllers refuse a character twice in a row.
  for (const char place : std::string_view{"0101201031012010"}) {
    const auto choices = classes[place - '0'];
    password += choices[randombytes_uniform(choices.size())];
  }
  return password;
}

}  // namespace muster::crypto
