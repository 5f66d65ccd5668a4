// Runs one transfer on the calling thread.
#include "runtime/http/fetch.hpp"

#include <curl/curl.h>
#include <openssl/evp.h>

#include "runtime/http/transfer.hpp"

namespace muster::http {
namespace {

constexpr std::size_t max_fetched_bytes = std::size_t{2} << 30;
constexpr std::chrono::milliseconds connect_timeout{10000};
constexpr long upload_buffer_bytes = 1 << 20;

void prepare(transfer& one, const fetch_request& request) {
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
}

result<http_reply> perform(transfer& one, const fetch_request& request) {
  auto done = one.finish(curl_easy_perform(one.handle()));
  if (!done)
    return fail(error_kind::unavailable, "{}: {}", origin_in(request.url), done.error().reason);
  return std::move(done->reply);
}

struct reading {
  const body_source& body;
  result<std::size_t> last;
};

std::size_t read_piece(char* buffer, std::size_t size, std::size_t count, void* state) {
  auto& [body, last] = *static_cast<reading*>(state);
  last = body.read({buffer, size * count});
  return last.value_or(CURL_READFUNC_ABORT);
}

}  // namespace

result<http_reply> fetch(const fetch_request& request) {
  transfer one;
  prepare(one, request);
  return perform(one, request);
}

result<http_reply> upload(const fetch_request& request, const body_source& body) {
  transfer one;
  prepare(one, request);
  reading state{body};
  curl_easy_setopt(one.handle(), CURLOPT_UPLOAD, 1L);
  curl_easy_setopt(one.handle(), CURLOPT_UPLOAD_BUFFERSIZE, upload_buffer_bytes);
  curl_easy_setopt(one.handle(), CURLOPT_INFILESIZE_LARGE,
                   body.size ? static_cast<curl_off_t>(*body.size) : curl_off_t{-1});
  curl_easy_setopt(one.handle(), CURLOPT_READFUNCTION, read_piece);
  curl_easy_setopt(one.handle(), CURLOPT_READDATA, &state);
  auto reply = perform(one, request);
  return state.last ? std::move(reply) : pass(state.last);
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
