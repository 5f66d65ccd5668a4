// Sets libcurl's options, checks the peer before a request leaves, and names what went wrong.
#include "runtime/http/transfer.hpp"

#include <system_error>

#include <curl/curl.h>

#include "messages/authority.hpp"
#include "messages/text.hpp"

namespace muster::http {
namespace {

constexpr std::size_t max_reply_header_bytes = 64 << 10;
constexpr long max_idle_seconds = 600;

template <class T>
void set(CURL* handle, CURLoption option, T setting) {
  curl_easy_setopt(handle, option, setting);
}

std::string host_of(const std::string& url) {
  const std::unique_ptr<CURLU, void (*)(CURLU*)> parsed{curl_url(), curl_url_cleanup};
  char* text = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_get(parsed.get(), CURLUPART_HOST, &text, 0) != CURLUE_OK)
    return {};
  std::string host = text;
  curl_free(text);
  return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
}

/// The compiled-in place of the system's authorities.
const char* default_path(CURLINFO which) {
  const std::unique_ptr<CURL, void (*)(CURL*)> handle{curl_easy_init(), curl_easy_cleanup};
  const char* path = nullptr;
  curl_easy_getinfo(handle.get(), which, &path);
  return path;
}

}  // namespace

void initialise_curl() {
  static const auto outcome = curl_global_init(CURL_GLOBAL_DEFAULT);
  ensure(outcome == CURLE_OK, "libcurl starts");
}

std::string_view origin_in(std::string_view url) {
  return url.substr(0, url.find('/', url.find("//") + 2));
}

std::string_view header_of(const http_reply& reply, std::string_view name) {
  for (const auto& [key, text] : reply.headers)
    if (key == name)
      return text;
  return {};
}

transfer::transfer() {
  initialise_curl();
  handle_ = curl_easy_init();
  ensure(handle_ != nullptr, "libcurl makes a handle");
  set(handle_, CURLOPT_NOSIGNAL, 1L);
  // Otherwise a transfer that times out waits for its name lookup, and stalls all the others.
  set(handle_, CURLOPT_QUICK_EXIT, 1L);
  set(handle_, CURLOPT_PROXY, "");
  set(handle_, CURLOPT_PROTOCOLS_STR, "http,https");
  set(handle_, CURLOPT_FOLLOWLOCATION, 0L);
  set(handle_, CURLOPT_DISALLOW_USERNAME_IN_URL, 1L);
  set(handle_, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(handle_, CURLOPT_MAXAGE_CONN, max_idle_seconds);
  // libcurl caches even numeric addresses, and goes through them all after every request.
  set(handle_, CURLOPT_DNS_CACHE_TIMEOUT, 0L);
  // A resumed session shows no certificate.
  set(handle_, CURLOPT_SSL_SESSIONID_CACHE, 0L);
  set(handle_, CURLOPT_USERAGENT, "muster");
  for (const auto option : {CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_PREREQDATA})
    set(handle_, option, this);
  set<curl_write_callback>(
      handle_, CURLOPT_WRITEFUNCTION, [](char* bytes, auto, auto size, void* self) {
        return static_cast<transfer*>(self)->take_body({bytes, size}) ? size : 0;
      });
  set<curl_write_callback>(
      handle_, CURLOPT_HEADERFUNCTION, [](char* bytes, auto, auto size, void* self) {
        return static_cast<transfer*>(self)->take_header({bytes, size}) ? size : 0;
      });
  set<curl_prereq_callback>(
      handle_, CURLOPT_PREREQFUNCTION, [](void* self, char*, char*, int, int) {
        return static_cast<transfer*>(self)->accept_peer() ? CURL_PREREQFUNC_OK
                                                           : CURL_PREREQFUNC_ABORT;
      });
}

transfer::~transfer() {
  curl_easy_cleanup(handle_);
  curl_slist_free_all(header_list_);
}

void transfer::prepare(outgoing request) {
  request_ = std::move(request);
  received_ = {.reply = {.content_type = {}}};
  header_bytes_ = 0;
  connected_ = too_large_ = false;
  set(handle_, CURLOPT_URL, request_.url.c_str());
  // To libcurl, 0 means no limit.
  set(handle_, CURLOPT_CONNECTTIMEOUT_MS, std::max(1L, request_.connect_timeout.count()));
  set(handle_, CURLOPT_TIMEOUT_MS, std::max(1L, request_.timeout.count()));
  set(handle_, CURLOPT_FRESH_CONNECT, long{request_.fresh_connection});
  const auto source = request_.source.empty() ? "" : "host!" + request_.source;
  set<const char*>(handle_, CURLOPT_INTERFACE, source.empty() ? nullptr : source.c_str());
  set_method();
  set_headers();
  set_trust();
}

void transfer::set_method() {
  const auto& method = request_.method;
  set(handle_, CURLOPT_HTTPGET, 1L);
  set(handle_, CURLOPT_CUSTOMREQUEST, method.c_str());
  if (method == "HEAD") {
    set(handle_, CURLOPT_NOBODY, 1L);
  } else if (!request_.body.empty() || (method != "GET" && method != "DELETE")) {
    set(handle_, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(handle_, CURLOPT_POSTFIELDS, request_.body.data());
  }
}

void transfer::set_headers() {
  curl_slist_free_all(header_list_);
  header_list_ = nullptr;
  for (const auto& header : request_.headers)
    if (header.find('\r') == std::string::npos && header.find('\n') == std::string::npos)
      header_list_ = curl_slist_append(header_list_, header.c_str());
  set(handle_, CURLOPT_HTTPHEADER, header_list_);
}

/// A pin is checked in `accept_peer` and not by libcurl, which would keep connections apart by it.
void transfer::set_trust() {
  static const char* const system_file = default_path(CURLINFO_CAINFO);
  const bool verified = request_.peer == trust::authority;
  const char* file = request_.ca_file.empty() ? system_file : request_.ca_file.c_str();
  set(handle_, CURLOPT_SSL_VERIFYPEER, long{verified});
  set(handle_, CURLOPT_SSL_VERIFYHOST, verified ? 2L : 0L);
  set<const char*>(handle_, CURLOPT_CAINFO, verified ? file : nullptr);
  set<const char*>(handle_, CURLOPT_CAPATH, nullptr);
}

bool transfer::accept_peer() {
  if (request_.acts && !muster::authority::holds())
    return false;
  connected_ = true;
  if (equal_ignoring_case(std::string_view{request_.url}.substr(0, 7), "http://"))
    return true;
  const curl_tlssessioninfo* session = nullptr;
  curl_easy_getinfo(handle_, CURLINFO_TLS_SSL_PTR, &session);
  if (session == nullptr || session->backend != CURLSSLBACKEND_OPENSSL ||
      session->internals == nullptr)
    return false;
  const auto* connection = static_cast<const ssl_st*>(session->internals);
  received_.pin = pin_of_peer(connection);
  received_.vouched_for =
      request_.ask && request_.ask->vouches_for(connection, host_of(request_.url));
  return !received_.pin.empty() &&
         (request_.peer != trust::pin || equal_ignoring_case(received_.pin, request_.pin));
}

bool transfer::take_header(std::string_view line) {
  header_bytes_ += line.size();
  too_large_ = header_bytes_ > max_reply_header_bytes;
  auto& reply = received_.reply;
  if (line.starts_with("HTTP/")) {
    reply.headers.clear();
  } else if (const auto colon = line.find(':'); colon != std::string_view::npos) {
    const auto& [name, text] =
        reply.headers.emplace_back(to_lower(line.substr(0, colon)), trim(line.substr(colon + 1)));
    if (name == "content-type")
      reply.content_type = text;
    if (name == "content-length" && request_.method != "HEAD")
      too_large_ = too_large_ || parse_unsigned(text).value_or(0) > request_.max_reply_bytes;
  }
  return !too_large_;
}

bool transfer::take_body(std::string_view piece) {
  too_large_ = received_.reply.body.size() + piece.size() > request_.max_reply_bytes;
  if (!too_large_)
    received_.reply.body += piece;
  return !too_large_;
}

outcome transfer::finish(int curl_code) {
  auto received = std::move(received_);
  if (curl_code != CURLE_OK)
    return std::unexpected{explain(curl_code)};
  long status = 0;
  curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &status);
  received.reply.status = static_cast<unsigned>(status);
  return received;
}

transport_fault transfer::explain(int curl_code) const {
  using enum transport_fault::cause;
  if (too_large_)
    return {too_large, "the reply is too large"};
  long os_error = 0;
  curl_easy_getinfo(handle_, CURLINFO_OS_ERRNO, &os_error);
  switch (curl_code) {
    case CURLE_ABORTED_BY_CALLBACK:
      return {untrusted, "the certificate's key is not the pinned one"};
    case CURLE_PEER_FAILED_VERIFICATION:
      return {untrusted, "no trusted authority vouches for the certificate under this host name"};
    case CURLE_SSL_CACERT_BADFILE:
      return {untrusted, "cannot read the CA file"};
    case CURLE_OPERATION_TIMEDOUT:
      return {connected_ ? timed_out : no_connection, "no answer in time"};
    case CURLE_COULDNT_RESOLVE_HOST:
      return {no_connection, "cannot resolve the host name"};
    case CURLE_COULDNT_CONNECT:
      return {no_connection,
              os_error == 0 ? "cannot connect"
                            : to_lower(std::system_category().message(static_cast<int>(os_error)))};
    case CURLE_URL_MALFORMAT:
    case CURLE_LOGIN_DENIED:
      return {no_connection, "not a valid URL"};
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
      return {interrupted, connected_ ? "the reply is not HTTP" : "not an HTTP or HTTPS URL"};
    case CURLE_SSL_CONNECT_ERROR:
      return {interrupted, "the TLS handshake failed"};
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_PARTIAL_FILE:
      return {interrupted, "the connection was closed"};
    default:
      return {interrupted, curl_easy_strerror(static_cast<CURLcode>(curl_code))};
  }
}

}  // namespace muster::http
