#include "tools/agent/daemon/errands.hpp"

#include <malloc.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <thread>

#include "config/checks/check_files.hpp"
#include "runtime/process/command.hpp"
#include "runtime/process/log.hpp"

namespace muster::agent {
namespace {

constexpr std::uint32_t retry_seconds = 30;

check_result own_failure(std::string check, check_action action, std::string detail) {
  return {.id = check,
          .check = std::move(check),
          .outcome = check_verdict::unknown,
          .action = action,
          .detail = std::move(detail),
          .retry_seconds = retry_seconds};
}

/// The hub's and the node's may both be /etc/nhc/nhc.conf.
std::vector<check_file> together(const std::vector<check_file>& of_hub,
                                 const std::vector<check_file>& own) {
  auto files = of_hub;
  for (const auto& file : own) {
    const auto namesake = std::ranges::find(of_hub, file.name, &check_file::name);
    if (namesake == of_hub.end())
      files.push_back(file);
    else if (namesake->text != file.text)
      files.push_back({"node:" + file.name, file.text});
  }
  return files;
}

}  // namespace

errands::errands(errand_options options)
    : options_{std::move(options)},
      checker_{options_.hostname, options_.state_dir},
      news_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {}

result<std::shared_ptr<errands>> errands::make(errand_options options) {
  std::shared_ptr<errands> made{new errands{std::move(options)}};
  auto files = made->own_files();
  if (!files)
    return pass(files);
  made->own_files_ = std::move(*files);
  return made;
}

result<std::vector<check_file>> errands::own_files() const {
  std::vector<check_file> files;
  for (const auto& path : options_.check_files) {
    auto file = load_check_file(path);
    if (!file)
      return pass(file);
    files.push_back(std::move(*file));
  }
  const auto valid = files.empty() ? health_policy{} : read_policy(files);
  return valid ? result<std::vector<check_file>>{std::move(files)} : pass(valid);
}

bool errands::run_aside(std::function<agent_message()> work) {
  if (running_ >= max_running)
    return false;
  try {
    ++running_;
    std::thread{[self = shared_from_this(), work = std::move(work)] {
      self->hand_in(work());
      // What the checks have read would otherwise stay with an idle agent.
      ::malloc_trim(0);
      --self->running_;
    }}.detach();
    return true;
  } catch (const std::system_error&) {
    --running_;
    return false;
  }
}

void errands::hand_in(agent_message message) {
  const std::scoped_lock lock{mutex_};
  finished_.push_back(std::move(message));
  ::eventfd_write(news_.get(), 1);
}

std::vector<agent_message> errands::collect() {
  eventfd_t ignored = 0;
  ::eventfd_read(news_.get(), &ignored);
  const std::scoped_lock lock{mutex_};
  return std::exchange(finished_, {});
}

void errands::begin(check_order order) {
  if (!order.files.empty()) {
    const std::scoped_lock lock{mutex_};
    hub_files_ = std::exchange(order.files, {});
  }
  if (!run_aside([this, order] { return agent_message{.checked = check(order)}; }))
    hand_in(
        {.checked = report_of(order.number, {own_failure("Threads", check_action::admindown,
                                                         "the agent cannot start its checks")})});
}

check_report errands::check(const check_order& order) {
  const auto fresh = own_files();
  std::unique_lock lock{mutex_};
  if (fresh)
    own_files_ = *fresh;
  auto request = order.request;
  // The hub knows a failed check by its line, which an edit may have moved.
  if (std::exchange(own_files_run_, own_files_) != own_files_)
    request.only.clear();
  const auto configured = checker_.configure(together(hub_files_, own_files_));
  lock.unlock();
  auto results = checker_.run(request);
  // The earlier checks have run instead.
  if (!fresh || !configured)
    results.push_back(own_failure("Config", check_action::log,
                                  fresh ? configured.error().message : fresh.error().message));
  return report_of(order.number, std::move(results));
}

void errands::begin(const exec_order& order) {
  if (!options_.allow_exec)
    hand_in({.executed = exec_report{.number = order.number,
                                     .fault = "the agent's settings do not allow commands"}});
  else if (!run_aside([this, order] { return agent_message{.executed = execute(order)}; }))
    hand_in({.executed = exec_report{.number = order.number, .fault = "too much is running"}});
}

exec_report errands::execute(const exec_order& order) const {
  log::info("running for the hub: {}", join(order.arguments, " "));
  const auto ran =
      order.arguments.empty()
          ? fail("there is no command")
          : run_command(order.arguments, {.environment = {"MUSTER_NODE=" + options_.hostname},
                                          .timeout = std::chrono::milliseconds{order.timeout_ms},
                                          .max_output = max_exec_output_bytes,
                                          .stop = stop_.get_token()});
  if (!ran)
    return {.number = order.number, .fault = ran.error().message};
  if (ran->timed_out)
    return {order.number, std::nullopt, ran->output, "it was ended at its timeout"};
  return {order.number, ran->status, ran->output, ran->truncated ? "its output was cut short" : ""};
}

void errands::stop() {
  using namespace std::chrono_literals;
  stop_.request_stop();
  checker_.stop();
  for (auto waited = 0ms; running_ > 0 && waited < 500ms; waited += 10ms)
    std::this_thread::sleep_for(10ms);
}

}  // namespace muster::agent
