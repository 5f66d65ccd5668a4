// A call goes from the resolver, if it has a name, to the knocker, and then to a session's thread.
#include "runtime/ipmi/client.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <shared_mutex>

#include "messages/worker_pool.hpp"
#include "runtime/ipmi/calls.hpp"
#include "runtime/ipmi/knocker.hpp"
#include "runtime/ipmi/serial_line.hpp"

namespace muster::ipmi {
namespace {

/// Further calls fail at once.
constexpr std::size_t max_calls = 200'000;
constexpr std::size_t resolver_threads = 2;

/// Threads that take urgent work first. Some take nothing else.
class session_threads {
 public:
  using task = std::function<void(std::stop_token)>;

  explicit session_threads(std::size_t most) : most_{std::max<std::size_t>(most, 2)} {}
  ~session_threads() {
    for (auto& thread : threads_)
      thread.request_stop();
  }

  void post(bool urgent, task work) {
    const std::scoped_lock guard{mutex_};
    (urgent ? urgent_ : periodic_).push_back(std::move(work));
    // A site without IPMI has none of them.
    if (threads_.size() < most_)
      threads_.emplace_back([this](const std::stop_token& stop) { run(stop); });
    posted_.notify_one();
  }

 private:
  void run(const std::stop_token& stop) {
    std::unique_lock guard{mutex_};
    const auto has_work = [this] {
      return !urgent_.empty() || (!periodic_.empty() && periodic_running_ < most_ * 3 / 4);
    };
    while (posted_.wait(guard, stop, has_work) && !stop.stop_requested()) {
      const std::size_t periodic = urgent_.empty() ? 1 : 0;
      auto& queue = periodic == 1 ? periodic_ : urgent_;
      const auto work = std::move(queue.front());
      queue.pop_front();
      periodic_running_ += periodic;
      guard.unlock();
      work(stop);
      guard.lock();
      periodic_running_ -= periodic;
      posted_.notify_one();
    }
  }

  std::size_t most_;
  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<task> urgent_;
  std::deque<task> periodic_;
  std::size_t periodic_running_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace

struct client::implementation {
  /// Gets the controller, or why there is none to talk to.
  using call = std::function<void(const outcome<peer>&)>;

  explicit implementation(options given) : settings{given} {}

  template <class T>
  void submit(target to, callback<T> done, std::function<outcome<T>(const peer&)> work) {
    begin(std::move(to),
          [this, done = std::move(done), work = std::move(work)](const outcome<peer>& with) {
            auto got = with ? work(*with) : std::unexpected{with.error()};
            --calls;
            const std::shared_lock guard{answering};
            if (!stopping)
              done(std::move(got));
          });
  }

  void begin(target to, call run) {
    if (++calls > max_calls)
      return resolver.post([run] { give_up(run, "too many IPMI calls are waiting"); });
    if (const auto address = resolve(to.address, false))
      return knock(*address, std::move(to), std::move(run));
    resolver.post([this, to = std::move(to), run = std::move(run)] {
      if (const auto address = resolve(to.address, true))
        knock(*address, to, run);
      else
        give_up(run, "its name does not resolve");
    });
  }

  void knock(const socket_address& address, target to, call run) {
    doors.knock(address, [this, address, to = std::move(to), run = std::move(run)](bool answered) {
      if (!answered)
        return give_up(run, "no answer over IPMI");
      sessions.post(to.urgent, [this, address, logins = to.logins, run](std::stop_token stop) {
        run(peer{address, logins, settings.connect_timeout, std::move(stop)});
      });
    });
  }

  static void give_up(const call& run, std::string reason) {
    run(std::unexpected{failure{failure_kind::unreachable, std::move(reason)}});
  }

  options settings;
  std::atomic<std::size_t> calls = 0;
  /// Held during a callback, which may start the next call and so needs the whole client.
  std::shared_mutex answering;
  bool stopping = false;
  // Each hands work to the one before it, and so stops first.
  session_threads sessions{settings.threads};
  knocker doors{settings.connect_timeout};
  worker_pool resolver{resolver_threads};
};

client::client(options settings) : self_{std::make_unique<implementation>(settings)} {}

client::~client() {
  const std::scoped_lock guard{self_->answering};
  self_->stopping = true;
}

void client::walk(target to, callback<observation> done) {
  self_->submit<observation>(std::move(to), std::move(done), survey);
}

void client::poll(target to, callback<observation> done) {
  self_->submit<observation>(std::move(to), std::move(done), glance);
}

void client::set_password(target to, login wanted, callback<void> done) {
  if (std::ranges::find(to.logins, wanted) == to.logins.end())
    to.logins.push_back(wanted);
  self_->submit<void>(
      std::move(to), std::move(done),
      [wanted = std::move(wanted)](const peer& with) { return change_password(with, wanted); });
}

void client::read_power(target to, callback<power_reading> done) {
  self_->submit<power_reading>(std::move(to), std::move(done), read_chassis);
}

void client::reset(target to, power_signal signal, callback<receipt> done) {
  self_->submit<receipt>(std::move(to), std::move(done),
                         [signal](const peer& with) { return control_chassis(with, signal); });
}

void client::set_next_boot(target to, boot_device device, callback<void> done) {
  self_->submit<void>(std::move(to), std::move(done),
                      [device](const peer& with) { return choose_boot_device(with, device); });
}

void client::open_console(target to, callback<std::shared_ptr<serial_line>> done) {
  self_->submit<std::shared_ptr<serial_line>>(std::move(to), std::move(done), serial_line::open);
}

}  // namespace muster::ipmi
