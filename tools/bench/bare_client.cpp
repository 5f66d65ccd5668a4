// libcurl's multi interface on epoll, sharing no code with the hub's HTTP engine.
#include "tools/bench/bare_client.hpp"

#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include <curl/curl.h>

#include "runtime/http/fetch.hpp"
#include "runtime/redfish/client.hpp"

namespace muster::bench {
namespace {

constexpr long request_timeout_seconds = 60;
constexpr long longest_wait_ms = 100;
/// The simulator has no event to send there during a replay.
constexpr const char* subscription =
    R"({"Destination":"https://127.0.0.1:1/events","Protocol":"Redfish","Context":"bench"})";

/// An easy handle, which takes one visit after another.
struct lane {
  std::unique_ptr<CURL, void (*)(CURL*)> handle{curl_easy_init(), curl_easy_cleanup};
  /// The first is under way.
  std::span<const request> left;
  /// The path of the session that it has opened, whose number is not that of the hub's.
  std::string session;
};

bool opens_session(const request& asked) {
  return asked.method == "POST" && asked.url.ends_with("/Sessions");
}

std::string url_for(const request& asked, const std::string& session) {
  return asked.method == "DELETE" ? asked.url.substr(0, asked.url.find("/redfish/")) + session
                                  : asked.url;
}

class client {
 public:
  client(std::span<const visit> visits, const std::string& user, const std::string& password)
      : waiting_{visits},
        login_{to_json(value::object{{"UserName", user}, {"Password", password}})},
        lanes_(redfish::options{}.controllers_at_once) {
    const auto authorization = "Authorization: " + http::basic_authorization(user, password);
    for (const auto* header : {authorization.c_str(), "Content-Type: application/json"})
      headers_ = curl_slist_append(headers_, header);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETFUNCTION, watch);
    curl_multi_setopt(multi_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, static_cast<long>(2 * lanes_.size()));
    curl_multi_setopt(multi_, CURLMOPT_PIPELINING, long{CURLPIPE_NOTHING});
  }

  ~client() {
    lanes_.clear();
    curl_multi_cleanup(multi_);
    curl_slist_free_all(headers_);
    ::close(poller_);
  }

  client(const client&) = delete;

  void run() {
    for (auto& each : lanes_) {
      configure(each);
      start_next(each);
    }
    std::array<epoll_event, 256> events{};
    for (int running = 0; under_way_ > 0; check_interrupt()) {
      const auto count = ::epoll_wait(poller_, events.data(), events.size(), wait_ms());
      for (const auto& event : std::span{events}.first(std::max(count, 0)))
        curl_multi_socket_action(multi_, event.data.fd, 0, &running);
      if (wait_ms() == 0)
        curl_multi_socket_action(multi_, CURL_SOCKET_TIMEOUT, 0, &running);
      while (const auto* message = curl_multi_info_read(multi_, &running))
        finish(message->easy_handle, message->data.result);
    }
  }

 private:
  static int watch(CURL* /*handle*/, int socket, int what, void* self, void* /*own*/) {
    const int poller = static_cast<client*>(self)->poller_;
    epoll_event wanted{.data = {.fd = socket}};
    wanted.events =
        ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U);
    if (what == CURL_POLL_REMOVE)
      ::epoll_ctl(poller, EPOLL_CTL_DEL, socket, nullptr);
    else if (::epoll_ctl(poller, EPOLL_CTL_ADD, socket, &wanted) != 0)
      ::epoll_ctl(poller, EPOLL_CTL_MOD, socket, &wanted);
    return 0;
  }

  int wait_ms() const {
    long due = -1;
    curl_multi_timeout(multi_, &due);
    return static_cast<int>(due < 0 ? longest_wait_ms : std::min(due, longest_wait_ms));
  }

  void configure(lane& each) const {
    const curl_write_callback discard = [](char*, auto, auto size, void*) { return size; };
    auto* handle = each.handle.get();
    curl_easy_setopt(handle, CURLOPT_PRIVATE, &each);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers_);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_PROXY, "");
    curl_easy_setopt(handle, CURLOPT_FAILONERROR, 1L);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, request_timeout_seconds);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, 0L);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, 0L);
    curl_easy_setopt(handle, CURLOPT_SSL_SESSIONID_CACHE, 0L);
    // Otherwise each connection may load the system's authorities, at many times a handshake's
    // cost.
    curl_easy_setopt(handle, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
  }

  void start_next(lane& each) {
    if (each.left.empty()) {
      if (waiting_.empty())
        return;
      each.left = waiting_.front();
      waiting_ = waiting_.subspan(1);
    }
    const auto& next = each.left.front();
    auto* handle = each.handle.get();
    curl_easy_setopt(handle, CURLOPT_URL, url_for(next, each.session).c_str());
    if (next.method == "POST")
      curl_easy_setopt(handle, CURLOPT_POSTFIELDS,
                       opens_session(next) ? login_.c_str() : subscription);
    else
      curl_easy_setopt(handle, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, next.method.c_str());
    // Idle connections would slow down libcurl's search for the right one.
    curl_easy_setopt(handle, CURLOPT_FORBID_REUSE, long{each.left.size() == 1});
    curl_multi_add_handle(multi_, handle);
    ++under_way_;
  }

  void finish(CURL* handle, CURLcode outcome) {
    lane* each = nullptr;
    curl_easy_getinfo(handle, CURLINFO_PRIVATE, &each);
    curl_multi_remove_handle(multi_, handle);
    --under_way_;
    if (outcome != CURLE_OK)
      throw failure{fmt::format("the bare client's {} {}: {}", each->left.front().method,
                                each->left.front().url, curl_easy_strerror(outcome))};
    if (curl_header* header = nullptr;
        opens_session(each->left.front()) &&
        curl_easy_header(handle, "Location", 0, CURLH_HEADER, -1, &header) == CURLHE_OK)
      each->session = header->value;
    each->left = each->left.subspan(1);
    start_next(*each);
  }

  std::span<const visit> waiting_;
  std::string login_;
  int poller_ = ::epoll_create1(EPOLL_CLOEXEC);
  CURLM* multi_ = curl_multi_init();
  curl_slist* headers_ = nullptr;
  std::vector<lane> lanes_;
  std::size_t under_way_ = 0;
};

}  // namespace

void replay(const std::vector<visit>& visits, const std::string& user,
            const std::string& password) {
  client{visits, user, password}.run();
}

}  // namespace muster::bench
