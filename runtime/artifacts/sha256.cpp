#include "runtime/artifacts/sha256.hpp"

#include <array>
#include <cstdio>
#include <cstring>

#include <openssl/evp.h>

#include "messages/text.hpp"

namespace muster::artifacts {

constexpr std::size_t read_bytes = 1 << 20;

sha256::sha256() : state_{EVP_MD_CTX_new(), EVP_MD_CTX_free} {
  ensure(state_ && EVP_DigestInit_ex(state_.get(), EVP_sha256(), nullptr) == 1,
         "OpenSSL has SHA-256");
}

void sha256::add(std::string_view piece) {
  EVP_DigestUpdate(state_.get(), piece.data(), piece.size());
}

std::string sha256::finish() {
  std::array<unsigned char, 32> bytes{};
  EVP_DigestFinal_ex(state_.get(), bytes.data(), nullptr);
  std::string hex;
  for (const auto byte : bytes)
    hex += fmt::format("{:02x}", byte);
  return hex;
}

result<std::string> digest_of_file(const std::string& path,
                                   const std::function<bool(std::uint64_t)>& goes_on) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file{std::fopen(path.c_str(), "rbe"), std::fclose};
  std::string buffer(read_bytes, '\0');
  sha256 sum;
  for (std::uint64_t total = 0; file && std::ferror(file.get()) == 0;) {
    if (std::feof(file.get()) != 0)
      return sum.finish();
    if (!goes_on(total))
      return fail(error_kind::unavailable, "the reading of {} was stopped", printable(path));
    const auto size = std::fread(buffer.data(), 1, buffer.size(), file.get());
    sum.add({buffer.data(), size});
    total += size;
  }
  return fail("cannot read {}: {}", printable(path), std::strerror(errno));
}

}  // namespace muster::artifacts
