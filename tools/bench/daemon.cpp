// Starts, watches and stops a program.
#include "tools/bench/daemon.hpp"

#include <csignal>
#include <filesystem>
#include <fstream>

#include "messages/api.hpp"
#include "messages/text.hpp"
#include "runtime/http/fetch.hpp"

namespace muster::bench {

using namespace std::chrono_literals;

constexpr std::chrono::seconds patience{120};

daemon::daemon(const workspace& files, const std::string& program,
               std::vector<std::string> arguments, std::string_view ready_file)
    : files_{files}, program_{program} {
  arguments.insert(arguments.begin(), sibling(program));
  process_ = must(child::start({.arguments = std::move(arguments), .errors = files / "log"}));
  for (const stopwatch watch; !std::filesystem::exists(files / ready_file); pause(10ms))
    if (std::chrono::duration<double>{watch.seconds()} > patience)
      report_end(std::nullopt);
  description_ = must(parse_json(files.read(ready_file)));
}

std::string daemon::call_for_text(std::string method, std::string_view path,
                                  std::string body) const {
  check_interrupt();
  auto reply =
      must(http::fetch({.method = std::move(method),
                        .url = fmt::format("{}{}{}", description_["url"].text(), api_root, path),
                        .body = std::move(body),
                        .headers = {"Authorization: Bearer " + description_["token"].text()},
                        .timeout = 10min}));
  if (reply.status != 200)
    throw failure{fmt::format("the hub refused {}: {}", path, reply.body)};
  return std::move(reply.body);
}

value daemon::call(std::string method, std::string_view path, std::string body) const {
  return must(parse_json(call_for_text(std::move(method), path, std::move(body))));
}

double daemon::processor_seconds() const {
  clockid_t clock = 0;
  timespec used{};
  if (::clock_getcpuclockid(process_->pid(), &clock) != 0 || ::clock_gettime(clock, &used) != 0)
    throw failure{"cannot read the processor time of " + program_};
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

double daemon::peak_mib() const {
  std::ifstream status{fmt::format("/proc/{}/status", process_->pid())};
  double kib = 0;
  for (std::string word; status >> word;)
    if (word == "VmHWM:" && status >> kib)
      return kib / 1024;
  throw failure{"cannot read the peak memory of " + program_};
}

void daemon::pause(std::chrono::milliseconds length) {
  const auto status = process_->wait(length);
  check_interrupt();
  if (status)
    report_end(status);
}

void daemon::stop() {
  process_->signal(SIGTERM);
  if (const auto status = process_->wait(patience); status != 0)
    report_end(status);
}

void daemon::kill() {
  process_->signal(SIGKILL);
}

void daemon::report_end(std::optional<int> status) const {
  throw failure{fmt::format("{} {}: {}", program_,
                            status ? fmt::format("ended with status {}", *status) : "hangs",
                            trim(files_.read("log")))};
}

}  // namespace muster::bench
