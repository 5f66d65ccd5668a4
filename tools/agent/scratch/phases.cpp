#include "tools/agent/scratch/phases.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <thread>

#include "messages/hex.hpp"
#include "messages/nodeset.hpp"
#include "runtime/process/descriptor.hpp"
#include "tools/agent/scratch/daemons.hpp"

namespace muster::agent {
namespace {

using namespace std::chrono_literals;
using namespace scratch;
using clock = std::chrono::steady_clock;
using enum error_kind;

constexpr auto time_to_connect = 1s;
constexpr auto longest_pause = 200ms;
/// A client tries a lost server again every few seconds.
constexpr auto time_to_reconnect = 15s;

// The kind of an error says whose it is: `invalid` is the request's, `conflict` is the ports',
// `not_found` may be another node's, and `unavailable` is this node's.

result<> system_call(bool has_worked, std::string_view verb, const std::string& path) {
  return has_worked ? result<>{}
                    : fail(unavailable, "cannot {} {}: {}", verb, path, std::strerror(errno));
}

/// With no sync: after a power cut the file system is lost anyway.
result<> write_private(const std::string& path, std::string_view content) {
  const descriptor file{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600)};
  return system_call(
      file && ::write(file.get(), content.data(), content.size()) == std::ssize(content), "write",
      path);
}

std::uint32_t group_of(const scratch_plan& plan) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16 << 10> texts{};
  if (!plan.gid)
    ::getpwuid_r(plan.uid, &entry, texts.data(), texts.size(), &found);
  return plan.gid.value_or(found == nullptr ? plan.uid : found->pw_gid);
}

/// Nothing if a line is the unwanted one.
std::optional<std::size_t> wanted_lines(std::string_view output, const await_output& step) {
  std::size_t count = 0;
  const auto text = to_lower(output);
  for (const auto line : split(text, '\n')) {
    if (!step.unwanted.empty() && trim(line) == step.unwanted)
      return {};
    count += std::ranges::all_of(step.wanted, [&](auto& word) { return line.contains(word); });
  }
  return count;
}

class phase_run {
 public:
  phase_run(const scratch_node& here, const scratch_order& order, const cast& all,
            const std::stop_token& stop)
      : here_{here}, order_{order}, all_{all}, stop_{stop} {}

  result<> check(scratch_report& report) const {
    const auto is_in = takes_part(settings_, here_.hostname);
    if (!is_in)
      return fail(unavailable, "{}", is_in.error().message);
    if (!*is_in)
      return fail("it offers no scratch, since it lacks the attribute {}", settings_.attribute);
    if (::geteuid() != 0)
      return fail("its agent does not run as root");
    if (auto room = serves() ? check_room() : result<>{}; !room)
      return room;
    if (auto usable = check_client(settings_, plan_.backend); !usable)
      return usable;
    auto address = own_address(settings_, here_.hub);
    if (!address)
      return pass(address);
    report.address = std::move(*address);
    for (unsigned port = plan_.port; port < plan_.port + scratch_ports; ++port)
      if (!is_port_free(static_cast<std::uint16_t>(port)))
        return fail(conflict, "port {} is in use", port);
    return {};
  }

  result<> start() {
    if (!all_.addresses.contains(here_.node))
      return fail("it is not among the nodes");
    if (auto made = order_.phase == backend_.phases().front() ? lay_out() : result<>{}; !made)
      return made;
    if (auto alive = check_daemons(); !alive)
      return alive;
    for (const auto& step : backend_.recipe(order_.phase, all_, own_place())) {
      ++step_number_;
      if (auto done = std::visit([this](const auto& one) { return this->take(one); }, step); !done)
        return done;
    }
    return order_.phase == scratch_phase::mount
               ? leave_note(here_.state_dir, plan_.id.job, plan_.mount)
               : result<>{};
  }

  /// The files of a server that this node cannot reach may be missing from its listings, with no
  /// error, and no other node copies its share of them. So a copy counts only if the servers were
  /// there from its start to its end.
  result<> stage_out() const {
    const auto probe = backend_.connections(all_, own_place());
    const auto connected = probe ? await_connections(*probe) : 0;
    auto unbroken = daemons_.connections("client");
    if (auto copied = copy(plan_.mount, all_.spec.out); !copied)
      return copied;
    const std::size_t spare = all_.spec.mirror == true ? 1 : 0;
    if (const auto silent = silent_servers(); silent.size() > spare)
      return fail("the copy may lack files, since the server on {} is lost", silent.to_string());
    std::erase_if(unbroken, [left = daemons_.connections("client")](const auto& one) {
      return !left.contains(one);
    });
    if (probe && std::min(connected, unbroken.size()) + spare < probe->count)
      return fail("the copy may lack files, since a server was out of reach for a part of it");
    return {};
  }

  result<> stage_in() const { return copy(all_.spec.in, plan_.mount); }

  /// Of those that have been started by now.
  nodeset silent_servers() const {
    auto servers = backend_.servers(all_);
    if (order_.phase <= scratch_phase::servers)
      servers.resize(plan_.management.empty() || order_.phase < scratch_phase::servers ? 0 : 1);
    nodeset_builder names;
    for (const auto& node : unreachable(servers, time_to_connect))
      names.add(node);
    return names.build();
  }

  result<> check_daemons() const {
    const auto dead = daemons_.dead();
    return dead.empty() ? result<>{} : fail(unavailable, "{}", daemons_.obituary(dead.back()));
  }

 private:
  place own_place() const {
    return {here_.node, directory_, store_, order_.secret, fmt::format("{}:{}", plan_.uid, gid_)};
  }

  /// Its failures are taken for the user's.
  result<> copy(const std::string& from, const std::string& to) const {
    const auto workers = unfold(order_.workers.empty() ? plan_.nodes : order_.workers);
    const auto rank = std::ranges::find(workers, here_.node) - workers.begin();
    if (!is_mounted(plan_.mount))
      return fail("{} is not mounted", plan_.mount);
    std::error_code ignored;
    const auto programs = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
    const auto ran = run_command(
        {programs / "muster-agent", "stage", "--uid", std::to_string(plan_.uid), "--gid",
         std::to_string(gid_), "--share", fmt::format("{}/{}", rank + 1, workers.size()), from, to},
        {.timeout = time_left(), .stop = stop_});
    if (!ran)
      return fail("{}", ran.error().message);
    if (ran->timed_out)
      return fail("the copy has not ended in {} s", order_.timeout_ms / 1000);
    if (const auto said = last_line(ran->output); ran->status != 0)
      return fail("{}", said.starts_with("muster: ") ? said.substr(8) : "the copy was ended");
    return {};
  }

  /// Gives the client time to find the servers that are back. Returns how many it has.
  std::size_t await_connections(const await_output& probe) const {
    const auto until = clock::now() + std::min<clock::duration>(time_to_reconnect, time_left() / 2);
    for (;; std::this_thread::sleep_for(longest_pause)) {
      const auto output = run_tool(settings_, probe.command, time_left(), stop_);
      const auto count = output ? wanted_lines(*output, probe).value_or(0) : 0;
      if (!output || count >= probe.count || count + silent_servers().size() >= probe.count ||
          clock::now() >= until)
        return count;
    }
  }

  bool serves() const {
    return std::ranges::count(all_.storage, here_.node) +
               std::ranges::count(all_.metadata, here_.node) >
           0;
  }

  std::chrono::milliseconds time_left() const {
    return std::chrono::ceil<std::chrono::milliseconds>(deadline_ - clock::now());
  }

  result<> check_room() const {
    if (all_.spec.disk)
      return settings_.directory.empty() ? fail("it has no disk for scratch; ask for ram=SIZE")
                                         : check_disk(settings_);
    struct sysinfo memory{};
    ::sysinfo(&memory);
    if (const auto total = std::uint64_t{memory.totalram} * memory.mem_unit;
        all_.spec.ram_bytes > total)
      return fail("ram={} is more than its memory of {} MiB", short_size(all_.spec.ram_bytes),
                  total >> 20U);
    return {};
  }

  /// Each thing is on record before it is made.
  result<> lay_out() const {
    for (const auto& id : here_.held())
      if (id.job == plan_.id.job && id != plan_.id)
        if (auto removed = tear_down(here_, id, true, deadline_); !removed)
          return removed;
    const auto parent_of = [](const std::string& path) { return path.substr(0, path.rfind('/')); };
    for (const auto& path : {parent_of(directory_), directory_})
      if (auto made = make_own_directory(path, 0700); !made)
        return made;
    if (auto made = make_own_directory(parent_of(plan_.mount), 0755); !made)
      return made;
    if (::access((directory_ + "/mount").c_str(), F_OK) != 0 && is_mounted(plan_.mount))
      return fail(unavailable, "something else is mounted on {}", plan_.mount);
    if (auto noted = write_private(directory_ + "/mount", plan_.mount); !noted)
      return noted;
    // While nothing is mounted on it, the user cannot write to the file system beneath.
    if (auto made = make_own_directory(plan_.mount, 0700); !made || !serves())
      return made;
    if (!all_.spec.disk)
      return make_ram_disk();
    if (auto placed = check_room(); !placed)
      return placed;
    if (auto noted = write_private(directory_ + "/disk", store_); !noted)
      return noted;
    return make_own_directory(store_, 0700);
  }

  result<> make_ram_disk() const {
    if (auto made = make_own_directory(store_, 0700); !made || is_mounted(store_))
      return made;
    const auto options = fmt::format("size={},mode=0700", all_.spec.ram_bytes);
    return system_call(
        ::mount("scratch", store_.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, options.c_str()) == 0,
        "mount a RAM disk on", store_);
  }

  /// Looks again and again, ever less often. It fails as soon as one of our daemons has ended.
  result<> await(const std::string& what, std::chrono::milliseconds pause,
                 const std::function<result<>()>& look) const {
    for (std::string last;; pause = std::min(pause + 1ms + pause / 8, longest_pause)) {
      const auto seen = look();
      if (auto alive = check_daemons(); !alive || seen)
        return alive;
      last = last.empty() || time_left() > 0ms ? seen.error().message : last;
      if (stop_.stop_requested() || time_left() <= pause)
        return fail(not_found, "gave up waiting until {}{}{}", what, last.empty() ? "" : ": ",
                    last);
      std::this_thread::sleep_for(pause);
    }
  }

  result<> take(const make_directory& step) const {
    const auto* path = step.path.c_str();
    return system_call((::mkdir(path, 0700) == 0 || errno == EEXIST) &&
                           (!step.is_users || ::lchown(path, plan_.uid, gid_) == 0),
                       "make", step.path);
  }

  /// A daemon that runs already may be reading it.
  static result<> take(const write_file& step) {
    return ::access(step.path.c_str(), F_OK) == 0 ? result<>{}
                                                  : write_private(step.path, step.content);
  }

  static result<> take(const make_link& step) {
    return system_call(::symlink(step.target.c_str(), step.path.c_str()) == 0 || errno == EEXIST,
                       "make", step.path);
  }

  static result<> take(const set_attribute& step) {
    const auto bytes = from_hex(step.hex).value_or("");
    return system_call(
        ::lsetxattr(step.path.c_str(), step.name.c_str(), bytes.data(), bytes.size(), 0) == 0,
        "set an extended attribute on", step.path);
  }

  result<> take(const run_once& step) const {
    const auto mark = fmt::format("{}/{}-{}.done", directory_, name_of(order_.phase), step_number_);
    if (::access(mark.c_str(), F_OK) == 0)
      return {};
    if (const auto ran = run_tool(settings_, step.command, time_left(), stop_); !ran)
      return fail(not_found, "{}", ran.error().message);
    return write_private(mark, "");
  }

  result<> take(const start_daemon& step) const {
    const std::vector<server> own{{here_.node, all_.address_of(here_.node), step.port}};
    // Another job on this node may have taken it since the check, which is no fault of the node.
    if (!daemons_.was_started(step.name) && step.port != 0 &&
        unreachable(own, time_to_connect).empty())
      return fail("port {} has just been taken", step.port);
    if (auto started = daemons_.start(settings_, step.name, step.command); !started)
      return started;
    return await(fmt::format("the {} daemon is ready", step.name), 4ms, [&]() -> result<> {
      const bool is_ready =
          step.port == 0 ? is_mounted(plan_.mount) : unreachable(own, time_to_connect).empty();
      return is_ready ? result<>{} : fail("");
    });
  }

  result<> take(const await_output& step) const {
    return await(step.what, 10ms, [&]() -> result<> {
      const auto output = run_tool(settings_, step.command, time_left(), stop_);
      return !output                                     ? pass(output)
             : wanted_lines(*output, step) >= step.count ? result<>{}
                                                         : fail("");
    });
  }

  result<> take(expect_mount /*step*/) const {
    return is_mounted(plan_.mount) ? result<>{}
                                   : fail(unavailable, "nothing is mounted on {}", plan_.mount);
  }

  const scratch_node& here_;
  const scratch_order& order_;
  const cast& all_;
  const std::stop_token& stop_;
  const scratch_plan& plan_ = order_.plan;
  const node_scratch_settings& settings_ = here_.settings;
  const backend& backend_ = backend_of(plan_.backend);
  instant deadline_ = clock::now() + std::chrono::milliseconds{order_.timeout_ms};
  std::uint32_t gid_ = group_of(plan_);
  std::string directory_ = here_.directory_of(plan_.id);
  std::string store_ = all_.spec.disk ? here_.disk_of(plan_.id) : directory_ + "/ram";
  daemon_set daemons_{directory_};
  unsigned step_number_ = 0;
};

result<> run_phase(const scratch_node& here, const scratch_order& order,
                   const std::stop_token& stop, scratch_report& report) {
  if (!is_scratch_job(order.plan.id.job))
    return fail("the job's id is not valid");
  if (order.phase >= scratch_phase::unmount)
    return tear_down(here, order.plan.id, order.phase == scratch_phase::clean,
                     clock::now() + std::chrono::milliseconds{order.timeout_ms});
  const auto all = cast::of(order.plan);
  if (!all)
    return pass(all);
  phase_run run{here, order, *all, stop};
  if (order.phase == scratch_phase::check)
    return run.check(report);
  if (order.phase >= scratch_phase::stage_in)
    return order.phase == scratch_phase::stage_in ? run.stage_in() : run.stage_out();
  auto done = run.start();
  if (done || done.error().kind == invalid || stop.stop_requested())
    return done;
  // A daemon may also end because another node's has.
  const auto silent = run.silent_servers();
  if (silent.contains(here.node) && !run.check_daemons())
    return run.check_daemons();
  report.unreached = silent.to_string();
  // The targets' states are the other nodes' doing.
  const bool is_own = silent.empty() && order.phase != scratch_phase::targets;
  done.error().kind =
      is_own || (silent.size() == 1 && silent.contains(here.node)) ? unavailable : not_found;
  return done;
}

}  // namespace

scratch_report carry_out(const scratch_node& here, const scratch_order& order,
                         const std::stop_token& stop) {
  scratch_report report{order.plan.id, order.number};
  const auto done = run_phase(here, order, stop, report);
  if (done)
    return report;
  const auto kind = done.error().kind;
  report.outcome = kind == invalid     ? scratch_outcome::refused
                   : kind == conflict  ? scratch_outcome::busy
                   : kind == not_found ? scratch_outcome::unreached
                                       : scratch_outcome::fault;
  report.reason = done.error().message;
  for (std::size_t at = 0;
       !order.secret.empty() && (at = report.reason.find(order.secret)) != std::string::npos;)
    report.reason.replace(at, order.secret.size(), "(secret)");
  return report;
}

}  // namespace muster::agent
