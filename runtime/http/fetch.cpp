// Runs one transfer on the calling thread.
#include "runtime/http/fetch.hpp"

#include <curl/curl.h>
#include <openssl/evp.h>

#include "runtime/http/transfer.hpp"

namespace muster::http {
namespace {

constexpr std::size_t max_fetched_bytes = std::size_t{2} << 30;
constexpr std::chrono::milliseconds connect_timeout{10000};

}  // namespace

result<http_reply> fetch(const fetch_request& request) {
  transfer one;
  one.prepare({.method = request.method,
               .url = request.url,
               .body = request.body,
               .headers = request.headers,
               .peer = request.pin.empty() ? trust::authority : trust::pin,
               .pin = request.pin,
               .ca_file = request.ca_file,
               .connect_timeout = std::min(request.timeout, connect_timeout),
               .timeout = request.timeout,
               .max_reply_bytes = max_fetched_bytes,
               .source = request.source});
  auto done = one.finish(curl_easy_perform(one.handle()));
  if (!done)
    return fail(error_kind::unavailable, "{}: {}", origin_in(request.url), done.error().reason);
  return std::move(done->reply);
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const bool plain = (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
                       (letter >= '0' && letter <= '9') ||
                       std::string_view{"-._~"}.contains(letter);
    if (plain)
      encoded += letter;
    else
      encoded += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return encoded;
}

std::string basic_authorization(const std::string& user, const std::string& password) {
  const auto plain = user + ":" + password;
  std::string coded((plain.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(coded.data()),
                  reinterpret_cast<const unsigned char*>(plain.data()),
                  static_cast<int>(plain.size()));
  return "Basic " + coded;
}

}  // namespace muster::http
