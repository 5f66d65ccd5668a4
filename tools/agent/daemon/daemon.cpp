#include "tools/agent/daemon/daemon.hpp"

#include <poll.h>
#include <sys/signalfd.h>

#include <csignal>
#include <filesystem>
#include <map>

#include "config/files.hpp"
#include "config/settings.hpp"
#include "runtime/process/log.hpp"
#include "runtime/process/system.hpp"
#include "tools/agent/checks/adapters.hpp"
#include "tools/agent/daemon/hook_socket.hpp"
#include "tools/agent/daemon/hub_connection.hpp"
#include "tools/agent/scratch/keeper.hpp"

namespace muster::agent {
namespace {

using clock = std::chrono::steady_clock;

/// Kept for a hub that is out of reach. Beyond that, the oldest is left to the scheduler's listing.
constexpr std::size_t max_open_hooks = 200;
/// Of hooks that wait for their reply.
constexpr std::size_t max_callers = 128;
constexpr std::chrono::minutes adapter_interval{1};

/// The kernel's, which may have a domain, if that is the node's at all.
std::string hostname_for(const agent_identity& identity) {
  const auto own = host_name();
  const auto short_form = [](std::string_view name) { return name.substr(0, name.find('.')); };
  return identity.name.empty() || equal_ignoring_case(short_form(own), short_form(identity.name))
             ? own
             : identity.name;
}

descriptor stop_signals() {
  block_stop_signals();
  sigset_t blocked;
  ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return descriptor{::signalfd(-1, &blocked, SFD_CLOEXEC)};
}

class running_agent {
 public:
  running_agent(const agent_identity& identity, agent_hello hello, hook_listener hooks,
                std::shared_ptr<errands> work, scratch_node here)
      : hub_{context_, identity, std::move(hello)},
        hooks_{std::move(hooks)},
        work_{std::move(work)},
        scratch_{std::make_shared<scratch_keeper>(std::move(here),
                                                  std::bind_front(&errands::hand_in, work_))} {}

  result<> run() {
    for (;;) {
      if (clock::now() >= hub_.next_beat())
        if (const auto beaten = hub_.beat(clock::now()); !beaten)
          note_trouble(beaten.error().message);
      do {
        while (auto message = hub_.receive(clock::now()))
          if (auto taken = take(std::move(*message)); !taken)
            return taken;
      } while (report_adapters());
      std::array<pollfd, 4> wanted{{{signals_.get(), POLLIN, 0},
                                    {work_->descriptor(), POLLIN, 0},
                                    {hooks_.socket.get(), POLLIN, 0},
                                    {hub_.descriptor(), POLLIN, 0}}};
      const auto rest =
          std::chrono::ceil<std::chrono::milliseconds>(hub_.next_beat() - clock::now());
      ::poll(wanted.data(), wanted.size(), static_cast<int>(std::max<long>(rest.count(), 0)));
      if (wanted[0].revents != 0)
        break;
      if (wanted[1].revents != 0)
        for (const auto& message : work_->collect())
          hub_.send(message);
      if (auto caller = wanted[2].revents != 0 ? accept_hook(hooks_) : std::nullopt)
        take(std::move(*caller));
    }
    hub_.say_goodbye();
    work_->stop();
    scratch_->stop();
    return {};
  }

 private:
  struct open_hook {
    hook_caller from;
    instant since;
    /// Since when the hub is out of reach.
    std::optional<instant> cut_off;
  };

  result<> take(hub_message message) {
    if (!message.refusal.empty())
      return fail(error_kind::forbidden, "the hub refuses this identity: {}", message.refusal);
    if (message.heartbeat_ms > 0) {
      log::info("the hub has accepted this agent");
      trouble_.clear();
      adapters_.reset();
      next_look_ = {};
      for (auto& [number, hook] : open_)
        send(hook);
    }
    if (message.check)
      work_->begin(std::move(*message.check));
    if (message.exec)
      work_->begin(*message.exec);
    if (message.scratch)
      scratch_->begin(std::move(*message.scratch));
    if (message.survey)
      scratch_->survey();
    if (const auto hook = open_.extract(message.hook ? message.hook->number : 0))
      answer_hook(hook.mapped().from.socket, *message.hook);
    return {};
  }

  void take(hook_caller caller) {
    // The hub may still be working on the numbers of the agent that ran before this one.
    last_number_ =
        std::max<std::uint64_t>(last_number_ + 1, clock::now().time_since_epoch().count());
    caller.call.number = last_number_;
    if (open_.size() >= max_open_hooks)
      open_.erase(open_.begin());
    if (open_.size() >= max_callers)
      std::prev(open_.end(), max_callers)->second.from.socket = descriptor{};
    auto& hook =
        open_.emplace(last_number_, open_hook{std::move(caller), clock::now()}).first->second;
    if (!send(hook))
      give_up_waiting();
  }

  /// Drivers may be loaded after the agent has started. Returns whether it has looked.
  bool report_adapters() {
    if (clock::now() < next_look_)
      return false;
    next_look_ = clock::now() + adapter_interval;
    if (auto found = read_adapters(""); found != adapters_ && hub_.send({.adapters = found}))
      adapters_ = std::move(found);
    return true;
  }

  bool send(open_hook& hook) {
    hook.cut_off.reset();
    hook.from.call.age_ms = (clock::now() - hook.since) / std::chrono::milliseconds{1};
    return hub_.send({.hook = hook.from.call});
  }

  /// Only a job that asks for scratch waits for a hub that is gone, and not for long. News of jobs
  /// is kept for its return.
  void give_up_waiting() {
    for (auto& [number, hook] : open_) {
      auto& call = hook.from.call;
      hook.cut_off = hook.cut_off.value_or(clock::now());
      if (clock::now() < *hook.cut_off + std::chrono::milliseconds{call.hub_wait_ms})
        continue;
      call.scratch.reset();
      answer_hook(std::exchange(hook.from.socket, descriptor{}),
                  {number, "the hub is out of reach"});
    }
    std::erase_if(open_, [](auto& one) { return one.second.from.call.what == hook_kind::health; });
  }

  void note_trouble(const std::string& text) {
    if (std::exchange(trouble_, text) != text)
      log::warn("{}", text);
    give_up_waiting();
  }

  // First, so that ZeroMQ's threads inherit the mask.
  descriptor signals_ = stop_signals();
  link_context context_;
  hub_connection hub_;
  hook_listener hooks_;
  std::shared_ptr<errands> work_;
  std::shared_ptr<scratch_keeper> scratch_;
  std::map<std::uint64_t, open_hook> open_;
  std::uint64_t last_number_ = 0;
  std::string trouble_;
  /// As the hub knows them.
  std::optional<host_adapters> adapters_;
  instant next_look_ = instant::max();
};

}  // namespace

result<> run_daemon(daemon_options options) {
  const auto settings = load_agent_settings(options.settings_file);
  if (!settings)
    return pass(settings);
  options.work.allow_exec |= settings->allow_exec;
  std::ranges::copy(settings->checks, std::back_inserter(options.work.check_files));
  auto hooks = listen_for_hooks(options.work.state_dir);
  if (!hooks)
    return pass(hooks);
  const auto identity = obtain_identity(options.identity);
  if (!identity)
    return pass(identity);
  const auto boot_id = read_file(options.boot_id_file, 64);
  if (!boot_id || trim(*boot_id).empty())
    return fail("{} holds no boot id", options.boot_id_file);
  if (options.work.hostname.empty())
    options.work.hostname = hostname_for(*identity);
  std::error_code ignored;
  scratch_node here{identity->node, options.work.hostname, identity->hub,
                    std::filesystem::canonical(options.work.state_dir, ignored), settings->scratch};
  remove_old_notes(here.state_dir);
  auto work = errands::make(std::move(options.work));
  if (!work)
    return pass(work);
  return running_agent{*identity,
                       {identity->node, std::string{trim(*boot_id)}, options.version, true},
                       std::move(*hooks),
                       std::move(*work),
                       std::move(here)}
      .run();
}

}  // namespace muster::agent
