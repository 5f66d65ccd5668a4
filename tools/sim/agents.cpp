#include "tools/sim/agents.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <future>
#include <map>
#include <random>
#include <set>
#include <thread>

#include "config/checks/check_lines.hpp"
#include "config/checks/match_string.hpp"
#include "runtime/process/descriptor.hpp"
#include "tools/agent/daemon/hub_connection.hpp"

namespace muster::sim {
namespace {

using clock = std::chrono::steady_clock;

constexpr std::size_t max_agents = 30'000;
constexpr std::chrono::milliseconds sweep_interval{50};

struct simulated_agent {
  agent_identity identity;
  std::string boot_id;
  std::optional<agent::hub_connection> hub;
  std::shared_ptr<const check_plan> checks;
  std::vector<check_fault> faults;
  unsigned flaps = 0;
  /// What it names for scratch, where nothing listens, and what it has agreed to start.
  std::string address;
  std::set<scratch_id> scratch;
  /// The report of a run in which a check hangs.
  std::optional<std::pair<instant, check_report>> late;
};

bool applies(const check_line& line, const agent_identity& identity) {
  const auto target = match_string::parse(line.target);
  return target && (*target)(identity.name.empty() ? identity.node : identity.name);
}

/// Returns how long the run takes.
std::chrono::seconds run_checks(simulated_agent& one, const check_request& request,
                                std::vector<check_result>& results) {
  using kind = check_fault::kind;
  std::chrono::seconds longest{0};
  const bool is_flapped = ++one.flaps % 2 == 1;
  for (const auto& script : one.checks->scripts) {
    for (const auto& line : script.lines) {
      const auto fault = std::ranges::find_if(
          one.faults, [&](auto& given) { return equal_ignoring_case(given.check, line.name); });
      const auto id = script.id_of(line);
      if (fault == one.faults.end() || (fault->what == kind::flaps && !is_flapped) ||
          (line.kind != line_kind::native && line.kind != line_kind::bash) ||
          (!request.only.empty() && std::ranges::count(request.only, id) == 0) ||
          !applies(line, one.identity))
        continue;
      const bool hangs = fault->what == kind::hangs;
      longest = std::max(longest, hangs ? line.terms.timeout : longest);
      results.push_back({id, line.name, hangs ? check_verdict::timed_out : check_verdict::failed,
                         line.terms.action, "no fault", "a fault",
                         hangs ? fmt::format("no answer in {} s", line.terms.timeout.count())
                               : "a simulated fault",
                         false, static_cast<std::uint32_t>(line.terms.retry.count())});
    }
  }
  return longest;
}

/// Every phase succeeds at once.
void obey(simulated_agent& one, const scratch_order& order) {
  const auto& id = order.plan.id;
  if (order.phase == scratch_phase::clean)
    one.scratch.erase(id);
  else if (order.phase != scratch_phase::check)
    one.scratch.insert(id);
  one.hub->send(
      {.scratch = scratch_report{.id = id, .number = order.number, .address = one.address}});
}

void tell_holdings(simulated_agent& one) {
  scratch_holdings holdings;
  for (const auto& id : one.scratch)
    holdings.held.push_back({id});
  one.hub->send({.holdings = holdings});
}

class running_crowd final : public agent_crowd {
 public:
  running_crowd() {
    epoll_event wanted{EPOLLIN, {nullptr}};
    ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, wake_.get(), &wanted);
    thread_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
  }

  void add(std::vector<agent_identity> identities) override {
    on_own_thread([&] {
      for (auto& identity : identities) {
        auto& one = agents_[identity.node];
        one.identity = std::move(identity);
        if (one.address.empty())
          one.address = fmt::format("127.64.{}.{}", agents_.size() / 256, agents_.size() % 256);
        if (one.hub)
          connect(one);
      }
    });
  }

  void boot(std::vector<std::string> nodes) override {
    for_each(nodes, [this](simulated_agent& one) {
      std::erase_if(one.faults,
                    [&](auto& fault) { return !fault.survives_reboot && !one.boot_id.empty(); });
      one.scratch.clear();
      one.boot_id = fmt::format("{:016x}", random_());
      connect(one);
    });
  }

  void stop(std::vector<std::string> nodes, ending how) override {
    for_each(nodes, [&](simulated_agent& one) {
      if (one.hub && how == ending::shut_down)
        one.hub->say_goodbye();
      disconnect(one);
    });
  }

  void inject(std::vector<std::string> nodes, check_fault fault) override {
    for_each(nodes, [&](simulated_agent& one) {
      one.faults.insert(one.faults.begin(), fault);
      one.flaps = 0;
    });
  }

  void heal(std::vector<std::string> nodes) override {
    for_each(nodes, [](simulated_agent& one) { one.faults.clear(); });
  }

  std::size_t with_fallback() override {
    std::size_t count = 0;
    on_own_thread([&] {
      for (const auto& [node, one] : agents_)
        count += one.hub && one.hub->has_fallback() ? 1 : 0;
    });
    return count;
  }

 private:
  void on_own_thread(std::function<void()> work) {
    std::packaged_task<void()> task{std::move(work)};
    const auto ended = task.get_future();
    std::unique_lock lock{mutex_};
    tasks_.push_back(std::move(task));
    lock.unlock();
    ::eventfd_write(wake_.get(), 1);
    ended.wait();
  }

  void for_each(const std::vector<std::string>& nodes,
                const std::function<void(simulated_agent&)>& act) {
    if (nodes.empty())
      return;
    on_own_thread([&] {
      for (const auto& node : nodes)
        if (const auto found = agents_.find(node); found != agents_.end())
          act(found->second);
    });
  }

  void disconnect(simulated_agent& one) {
    if (one.hub)
      ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, one.hub->descriptor(), nullptr);
    one.hub.reset();
    one.late.reset();
  }

  void connect(simulated_agent& one) {
    disconnect(one);
    one.hub.emplace(context_, one.identity,
                    agent_hello{one.identity.node, one.boot_id, "simulated", true});
  }

  void run(const std::stop_token& stop) {
    std::array<epoll_event, 256> ready{};
    for (auto next_sweep = clock::now(); !stop.stop_requested();) {
      const int count =
          ::epoll_wait(epoll_.get(), ready.data(), ready.size(), sweep_interval.count());
      for (int index = 0; index < count; ++index)
        if (auto* one = static_cast<simulated_agent*>(ready[index].data.ptr))
          serve(*one);
      eventfd_t ignored = 0;
      ::eventfd_read(wake_.get(), &ignored);
      std::unique_lock lock{mutex_};
      auto tasks = std::exchange(tasks_, {});
      lock.unlock();
      for (auto& task : tasks)
        task();
      if (clock::now() < next_sweep)
        continue;
      for (const auto now = clock::now(); auto& [node, one] : agents_)
        if (one.hub && (now >= one.hub->next_beat() || (one.late && now >= one.late->first)))
          attend(one, now);
      next_sweep = clock::now() + sweep_interval;
    }
  }

  void attend(simulated_agent& one, instant now) {
    if (one.late && now >= one.late->first)
      one.hub->send({.checked = std::exchange(one.late, std::nullopt)->second});
    if (now >= one.hub->next_beat()) {
      const int before = one.hub->descriptor();
      std::ignore = one.hub->beat(now);
      if (!one.hub->is_accepted()) {
        epoll_event wanted{EPOLLIN, {&one}};
        ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, before, nullptr);
        ::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, one.hub->descriptor(), &wanted);
      }
    }
    serve(one);
  }

  void serve(simulated_agent& one) {
    while (const auto message = one.hub ? one.hub->receive(clock::now()) : std::nullopt) {
      if (message->exec)
        one.hub->send({.executed = exec_report{.number = message->exec->number,
                                               .fault = "a simulated agent runs no commands"}});
      if (message->check)
        check(one, *message->check);
      if (message->scratch)
        obey(one, *message->scratch);
      if (message->survey)
        tell_holdings(one);
    }
  }

  void check(simulated_agent& one, const check_order& order) {
    if (!order.files.empty() && order.files != files_) {
      files_ = order.files;
      checks_ = std::make_shared<check_plan>(read_checks(files_));
    }
    if (!order.files.empty())
      one.checks = checks_;
    check_report report{order.number};
    const auto time = one.faults.empty() || !one.checks
                          ? std::chrono::seconds{0}
                          : run_checks(one, order.request, report.results);
    if (time.count() > 0)
      one.late = {clock::now() + time, std::move(report)};
    else
      one.hub->send({.checked = std::move(report)});
  }

  link_context context_{max_agents};
  descriptor epoll_{::epoll_create1(EPOLL_CLOEXEC)};
  descriptor wake_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  std::vector<std::packaged_task<void()>> tasks_;

  // The thread's own.
  std::map<std::string, simulated_agent> agents_;
  std::vector<check_file> files_;
  std::shared_ptr<const check_plan> checks_;
  std::mt19937_64 random_{std::random_device{}()};
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<agent_crowd> agent_crowd::start() {
  return std::make_unique<running_crowd>();
}

}  // namespace muster::sim
