// libcurl's multi interface on epoll, so that an event costs the same however many transfers wait.
#include "runtime/http/engine.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <thread>
#include <unordered_map>

#include <curl/curl.h>

#include "runtime/http/connection_caches.hpp"

namespace muster::http {
namespace {

using clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds longest_wait{60000};

}  // namespace

struct engine::implementation {
  struct running {
    /// First, so that it outlives the handle that uses it.
    connection_caches::share cache;
    std::unique_ptr<transfer> work;
    std::function<void(outcome)> done;
  };

  explicit implementation(std::size_t kept_connections) : caches{affordable(kept_connections)} {
    initialise_curl();
    multi = curl_multi_init();
    ensure(multi != nullptr && poller >= 0 && bell >= 0, "the HTTP engine gets its descriptors");
    watch(bell, CURL_POLL_IN);
    const curl_socket_callback on_socket = [](CURL*, int socket, int what, void* self, void*) {
      static_cast<implementation*>(self)->watch(socket, what);
      return 0;
    };
    const curl_multi_timer_callback on_timer = [](CURLM*, long delay, void* self) {
      static_cast<implementation*>(self)->curl_due =
          delay < 0 ? clock::time_point::max() : clock::now() + milliseconds{delay};
      return 0;
    };
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, this);
    // This applies to each cache, in which an origin may have a second connection.
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, long{2 * connection_caches::origins_per_cache});
    curl_multi_setopt(multi, CURLMOPT_PIPELINING, long{CURLPIPE_NOTHING});
  }

  ~implementation() {
    for (const auto& [handle, each] : active)
      curl_multi_remove_handle(multi, handle);
    active.clear();
    spare.clear();
    caches.clear();
    curl_multi_cleanup(multi);
    ::close(poller);
    ::close(bell);
  }

  void watch(int socket, int what) const {
    epoll_event wanted{.data = {.fd = socket}};
    wanted.events =
        ((what & CURL_POLL_IN) != 0 ? EPOLLIN : 0U) | ((what & CURL_POLL_OUT) != 0 ? EPOLLOUT : 0U);
    if (what == CURL_POLL_REMOVE)
      ::epoll_ctl(poller, EPOLL_CTL_DEL, socket, nullptr);
    else if (::epoll_ctl(poller, EPOLL_CTL_ADD, socket, &wanted) != 0)
      ::epoll_ctl(poller, EPOLL_CTL_MOD, socket, &wanted);
  }

  void run() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    std::array<epoll_event, 256> events{};
    while (!stopping) {
      const int count = ::epoll_wait(poller, events.data(), events.size(), wait_milliseconds());
      for (const auto& event : std::span{events}.first(std::max(count, 0)))
        event.data.fd == bell ? run_posted() : act(event.data.fd);
      finish_transfers();
      const auto now = clock::now();
      while (!timers.empty() && timers.begin()->first <= now)
        timers.extract(timers.begin()).mapped()();
      if (curl_due <= clock::now())
        act_on_timeout();
    }
  }

  int wait_milliseconds() const {
    const auto now = clock::now();
    auto due = std::min(curl_due, now + longest_wait);
    if (!timers.empty())
      due = std::min(due, timers.begin()->first);
    return due <= now ? 0 : static_cast<int>(std::chrono::ceil<milliseconds>(due - now).count());
  }

  void act(int socket) const {
    int still_running = 0;
    curl_multi_socket_action(multi, socket, 0, &still_running);
  }

  void act_on_timeout() {
    act(CURL_SOCKET_TIMEOUT);
    finish_transfers();
    // libcurl calls back only when its earliest deadline changes, which it may not have.
    long delay = -1;
    curl_multi_timeout(multi, &delay);
    curl_due = delay < 0 ? clock::time_point::max() : clock::now() + milliseconds{delay};
  }

  void run_posted() {
    eventfd_t rings = 0;
    ::eventfd_read(bell, &rings);
    std::vector<task> taken;
    {
      const std::scoped_lock guard{lock};
      taken.swap(posted);
    }
    for (const auto& work : taken)
      work();
  }

  void finish_transfers() {
    int left = 0;
    while (const auto* message = curl_multi_info_read(multi, &left)) {
      // The message dies when its handle is removed.
      auto* handle = message->easy_handle;
      const auto code = message->data.result;
      auto ended = std::move(active.extract(handle).mapped());
      auto answer = ended.work->finish(code);
      curl_multi_remove_handle(multi, handle);
      curl_easy_setopt(handle, CURLOPT_SHARE, nullptr);
      spare.push_back(std::move(ended.work));
      ended.done(std::move(answer));
    }
  }

  CURLM* multi = nullptr;
  connection_caches caches;
  int poller = ::epoll_create1(EPOLL_CLOEXEC);
  int bell = ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  clock::time_point curl_due = clock::time_point::max();
  std::unordered_map<CURL*, running> active;
  std::vector<std::unique_ptr<transfer>> spare;
  std::multimap<clock::time_point, task> timers;
  std::mutex lock;
  std::vector<task> posted;
  std::atomic<bool> stopping = false;
  std::thread thread;
};

std::size_t engine::affordable(std::size_t connections) {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::max<rlim_t>(1, std::min<rlim_t>(connections, descriptors.rlim_cur / 4));
}

engine::engine(std::size_t kept_connections)
    : self_{std::make_unique<implementation>(kept_connections)} {
  self_->thread = std::thread{[self = self_.get()] { self->run(); }};
}

engine::~engine() {
  self_->stopping = true;
  ::eventfd_write(self_->bell, 1);
  self_->thread.join();
}

void engine::post(task work) {
  const std::scoped_lock guard{self_->lock};
  self_->posted.push_back(std::move(work));
  if (self_->posted.size() == 1)
    ::eventfd_write(self_->bell, 1);
}

void engine::send(outgoing request, std::function<void(outcome)> done) {
  if (self_->spare.empty())
    self_->spare.push_back(std::make_unique<transfer>());
  auto work = std::move(self_->spare.back());
  self_->spare.pop_back();
  auto* handle = work->handle();
  auto cache = self_->caches.share_for(origin_in(request.url));
  curl_easy_setopt(handle, CURLOPT_SHARE, cache.get());
  work->prepare(std::move(request));
  self_->active[handle] = {std::move(cache), std::move(work), std::move(done)};
  ensure(curl_multi_add_handle(self_->multi, handle) == CURLM_OK, "libcurl takes a transfer");
}

void engine::after(milliseconds delay, task work) {
  self_->timers.emplace(clock::now() + delay, std::move(work));
}

}  // namespace muster::http
