// The client's thread: one poll over the sockets of all readings, each a session led by a survey.
#include "runtime/snmp/client.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <list>
#include <mutex>
#include <thread>

#include "runtime/snmp/mapping.hpp"
#include "runtime/snmp/session.hpp"
#include "runtime/snmp/survey.hpp"

namespace muster::snmp {
namespace {

/// Making keys takes milliseconds, so a crowd of new calls takes turns with running ones.
constexpr std::size_t starts_per_round = 8;

std::atomic<bool> library_is_owned = false;

struct call {
  target to;
  callback done;
};

class reading {
 public:
  reading(call asked, const options& settings)
      : survey_{{}, !asked.to.v3 || asked.to.v3->context.empty()},
        session_{std::move(asked.to), settings.request_timeout, settings.tries},
        done_{std::move(asked.done)},
        deadline_{instant::clock::now() + settings.reading_timeout} {
    session_.send(survey_.next());
    take_replies();
  }

  int descriptor() const { return session_.descriptor(); }
  bool has_ended() const { return survey_.has_ended(); }
  instant due() const { return std::min(deadline_, session_.due()); }

  /// `now` is from before the poll, so a reply that came in time is never taken for silence.
  void advance(bool is_readable, instant now) {
    if (is_readable)
      session_.read();
    if (now >= session_.due())
      session_.check_timeout();
    take_replies();
    if (!has_ended() && now >= deadline_)
      survey_.run_out_of_time();
  }

  void answer() {
    auto outcome = survey_.outcome();
    if (outcome)
      outcome->engine_id = to_hex(session_.engine_id(), "");
    done_(std::move(outcome));
  }

 private:
  void take_replies() {
    while (auto got = session_.take_reply()) {
      survey_.take(std::move(*got));
      if (!has_ended())
        session_.send(survey_.next());
    }
  }

  survey survey_;
  session session_;
  callback done_;
  instant deadline_;
};

}  // namespace

struct client::implementation {
  options settings;
  int wake_up = ::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
  std::atomic<bool> stopping = false;
  std::mutex mutex;
  std::deque<call> waiting;
  /// The thread's own.
  std::list<reading> running;
  std::thread thread;

  void run() {
    start_library();
    while (!stopping) {
      const bool has_more = start_some();
      answer_ended();
      serve_sockets(has_more);
      answer_ended();
    }
    running.clear();
  }

  std::optional<call> next_call() {
    const std::scoped_lock lock{mutex};
    if (waiting.empty() || running.size() >= settings.switches_at_once)
      return std::nullopt;
    auto first = std::move(waiting.front());
    waiting.pop_front();
    return first;
  }

  /// Whether it has started any, in which case more may be able to start at once.
  bool start_some() {
    for (std::size_t started = 0; started < starts_per_round; ++started) {
      auto next = next_call();
      if (!next)
        return started > 0;
      running.emplace_back(std::move(*next), settings);
    }
    return true;
  }

  void answer_ended() {
    running.remove_if([](reading& one) {
      if (one.has_ended())
        one.answer();
      return one.has_ended();
    });
  }

  void serve_sockets(bool in_a_hurry) {
    const auto now = instant::clock::now();
    auto due = in_a_hurry ? now : now + std::chrono::hours{1};
    std::vector<pollfd> sockets{{.fd = wake_up, .events = POLLIN}};
    for (const auto& one : running) {
      sockets.push_back({.fd = one.descriptor(), .events = POLLIN});
      due = std::clamp(one.due(), now, due);
    }
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(due - now);
    ::poll(sockets.data(), sockets.size(), static_cast<int>(pause.count()));
    if (eventfd_t count = 0; sockets.front().revents != 0)
      ::eventfd_read(wake_up, &count);
    auto socket = sockets.begin();
    for (auto& one : running)
      one.advance((++socket)->revents != 0, now);
  }
};

client::client(options settings) : self_{std::make_unique<implementation>()} {
  ensure(!library_is_owned.exchange(true), "a process has one SNMP client at a time");
  ensure(settings.tries > 0 && settings.switches_at_once > 0, "the SNMP client may send something");
  ensure(self_->wake_up >= 0, "there is a descriptor to wake the SNMP client");
  self_->settings = settings;
  self_->thread = std::thread{[own = self_.get()] { own->run(); }};
}

client::~client() {
  self_->stopping = true;
  ::eventfd_write(self_->wake_up, 1);
  self_->thread.join();
  ::close(self_->wake_up);
  library_is_owned = false;
}

void client::read(target to, callback done) {
  const std::scoped_lock lock{self_->mutex};
  self_->waiting.push_back({std::move(to), std::move(done)});
  ::eventfd_write(self_->wake_up, 1);
}

}  // namespace muster::snmp
