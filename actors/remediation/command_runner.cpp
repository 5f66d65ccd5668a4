#include "actors/remediation/command_runner.hpp"

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <fstream>

#include "actors/support/pause.hpp"
#include "config/files.hpp"
#include "messages/xname.hpp"
#include "runtime/process/command.hpp"

namespace muster::remediation {
namespace {

namespace fs = std::filesystem;

/// The command is the first argument, and so no name is ever part of a text that a shell reads.
constexpr const char* launcher = R"(echo $$ >"$MUSTER_BATCH"; exec /bin/sh -c "$1")";

/// Cray's programs know a node by its cname.
std::string name_for_commands(const storage::plan_index& plan, const std::string& xname) {
  if (const auto* place = plan.at(xname))
    for (const auto& alias : place->aliases)
      if (is_cname(alias))
        return alias;
  return plan.label_of(xname);
}

}  // namespace

result<> command_runner::start(const std::function<void(const stored_batch&, bool)>& lingers) {
  std::error_code fault;
  if (fs::create_directories(folder_, fault); fault)
    return fail(error_kind::unavailable, "cannot make {}: {}", folder_, fault.message());
  folder_ = fs::canonical(folder_, fault);
  for (const auto& entry : fs::directory_iterator{folder_, fault}) {
    const auto number = parse_unsigned(entry.path().filename().string()).value_or(0);
    int pid = 0;
    std::ifstream{entry.path()} >> pid;
    const auto record = hub_.store.latest().get<batch_record>(storage::number_key(number));
    if (!record || !is_running(number, pid)) {
      fs::remove(entry.path(), fault);
      continue;
    }
    const stored_batch batch{number, *record};
    lingers(batch, true);
    aside([=, this](const std::stop_token& stop) {
      const auto deadline =
          batch.record.started + std::chrono::milliseconds{batch.record.timeout_ms};
      while (is_running(number, pid) && storage::wall_clock() < deadline)
        if (!pause(stop, std::chrono::milliseconds{200}))
          return;
      if (is_running(number, pid))
        ::kill(-pid, SIGKILL);
      lingers(batch, false);
    });
  }
  return {};
}

/// Ids are used again, so the process must also have this batch's variable.
bool command_runner::is_running(std::uint64_t batch, int pid) const {
  const auto variables = read_file(fmt::format("/proc/{}/environ", pid), 4 << 20).value_or("");
  return pid > 1 &&
         std::ranges::count(split(variables, '\0'), "MUSTER_BATCH=" + mark_of(batch)) > 0;
}

void command_runner::aside(std::function<void(const std::stop_token&)> work) {
  const std::scoped_lock lock{mutex_};
  if (is_stopped_)
    return;
  workers_.remove_if([](const worker& one) { return one.has_ended.load(); });
  auto& started = workers_.emplace_back();
  started.thread = std::jthread{[&started, work = std::move(work)](const std::stop_token& stop) {
    work(stop);
    started.has_ended = true;
  }};
}

void command_runner::stop() {
  const std::scoped_lock lock{mutex_};
  is_stopped_ = true;
  for (auto& one : workers_)
    one.thread.request_stop();
  workers_.clear();
}

void command_runner::run(stored_batch batch, std::function<void(batch_result)> done) {
  aside([this, batch = std::move(batch), done = std::move(done)](const std::stop_token& stop) {
    auto outcome = execute(batch, stop);
    std::error_code ignored;
    fs::remove(mark_of(batch.number), ignored);
    if (!stop.stop_requested())
      done(std::move(outcome));
  });
}

batch_result command_runner::execute(const stored_batch& batch, const std::stop_token& stop) const {
  using enum step_outcome;
  const auto& record = batch.record;
  const auto names = storage::guarded([&]() -> result<std::string> {
    const auto plan = hub_.store.latest().plan();
    std::vector<std::string> all;
    all.reserve(record.nodes.size());
    for (const auto& node : record.nodes)
      all.push_back(name_for_commands(*plan, node));
    return join(all, ",");
  });
  if (!names)
    return {{failed, names.error().message}};
  batch_result found;
  std::size_t bytes = 0;
  std::stop_source ending;
  const std::stop_callback on_stop{stop, [&] { ending.request_stop(); }};
  // The end of the output tells most about a failure.
  const auto keep = [&](std::string_view piece) {
    bytes += piece.size();
    if (bytes > flood_bytes)
      ending.request_stop();
    found.output += piece;
    found.output.erase(0, found.output.size() - std::min(found.output.size(), kept_output_bytes));
  };
  const auto ran = run_command(
      {"/bin/sh", "-c", launcher, "sh", record.command},
      {.environment = {"cname=" + *names, "xname=" + join(record.nodes, ","),
                       "partition=" + record.partition, "MUSTER_BATCH=" + mark_of(batch.number)},
       .timeout = std::chrono::milliseconds{record.timeout_ms},
       .stop = ending.get_token(),
       .on_output = keep});
  if (bytes > flood_bytes)
    found.usual = {
        failed, fmt::format("it has printed more than {} MiB, and was ended", flood_bytes >> 20U)};
  else if (!ran)
    found.usual = {failed, ran.error().message};
  else if (ran->timed_out)
    found.usual = {timed_out, fmt::format("it was ended at its timeout of {:g} s",
                                          static_cast<double>(record.timeout_ms) / 1000)};
  else if (ran->status != 0)
    found.usual = {failed, fmt::format("exit status {}{}", ran->status,
                                       ran->status == 127 ? ", not found" : "")};
  if (ran && !ran->timed_out && bytes <= flood_bytes)
    found.status = ran->status;
  return found;
}

}  // namespace muster::remediation
