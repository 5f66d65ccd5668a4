// Slurm through its own commands, which unlike its library stay the same from release to release.
#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "messages/agent_link.hpp"
#include "messages/text.hpp"
#include "runtime/process/command.hpp"
#include "runtime/scheduler/scheduler.hpp"

namespace muster {
namespace {

constexpr std::chrono::seconds command_timeout{30};
constexpr std::size_t max_listing_bytes = 256 << 20;
/// One argument holds 128 KiB.
constexpr std::size_t names_per_call = 2000;
/// Begins each line of a listing, and so tells it from a warning or the rest of a reason.
constexpr std::string_view line_mark = "@|";

scheduler_job::phase phase_of(std::string_view state) {
  using enum scheduler_job::phase;
  constexpr std::array bad_ends{"FAILED",        "CANCELLED", "TIMEOUT",  "NODE_FAIL",
                                "OUT_OF_MEMORY", "PREEMPTED", "DEADLINE", "BOOT_FAIL",
                                "SPECIAL_EXIT",  "REQUEUED"};
  if (state == "COMPLETING" || state == "STAGE_OUT")
    return ending;
  if (state == "COMPLETED")
    return completed;
  return std::ranges::count(bad_ends, state) > 0 ? failed : running;
}

class slurm final : public scheduler {
 public:
  explicit slurm(slurm_options options) : options_{std::move(options)} {}

  result<std::vector<scheduler_node>> nodes() override {
    const auto listed = run({"sinfo", "--noheader", "--all", "--Node", "--Format",
                             "NodeList:0|@|,StateComplete:0|,Reason:0"});
    if (!listed)
      return pass(listed);
    // A node has a line for each of its partitions.
    std::map<std::string_view, scheduler_node> found;
    for (const auto line : split(*listed, '\n')) {
      const auto fields = split(line, '|');
      if (fields.size() < 4 || fields[1] != "@")
        continue;
      const auto flags = to_lower(fields[2]);
      auto reason = trim(line.substr(static_cast<std::size_t>(fields[3].data() - line.data())));
      const bool drained = flags.contains("drain") || flags.contains("fail");
      if (reason == "none" || (!drained && reason == "Not responding"))
        reason = {};
      found[fields[0]] = {std::string{fields[0]}, drained, std::string{reason}};
    }
    std::vector<scheduler_node> all;
    all.reserve(found.size());
    for (auto& [name, node] : found)
      all.push_back(std::move(node));
    return all;
  }

  result<std::vector<scheduler_job>> jobs() override {
    const auto listed = run({"squeue", "--noheader", "--all", "--states=all", "--format",
                             fmt::format("{}%A|%U|%u|%T|%N", line_mark)});
    if (!listed)
      return pass(listed);
    std::vector<scheduler_job> all;
    for (const auto line : split(*listed, '\n')) {
      if (!line.starts_with(line_mark))
        continue;
      const auto fields = split(line.substr(line_mark.size()), '|');
      const auto uid = fields.size() == 5 ? parse_unsigned(fields[1]) : std::nullopt;
      if (!uid || !is_job_id(fields[0]))
        return fail(error_kind::unavailable, "squeue has printed '{}'", printable(line));
      if (fields[3] != "PENDING")
        all.push_back({{std::string{fields[0]}, static_cast<std::uint32_t>(*uid)},
                       std::string{fields[2]},
                       phase_of(fields[3]),
                       std::string{fields[4]}});
    }
    return all;
  }

  result<> drain(const std::vector<std::string>& names, const std::string& reason) override {
    return update(names, {"State=DRAIN", "Reason=" + reason});
  }

  result<> resume(const std::vector<std::string>& names) override {
    return update(names, {"State=RESUME"});
  }

 private:
  result<std::string> run(std::vector<std::string> arguments) const {
    const auto program = arguments[0];
    if (!options_.programs.empty())
      arguments[0] = options_.programs + "/" + program;
    command_options how{
        .timeout = command_timeout, .max_output = max_listing_bytes, .stop = options_.stop};
    if (!options_.config_file.empty())
      how.environment.push_back("SLURM_CONF=" + options_.config_file);
    auto ran = run_command(arguments, how);
    if (!ran)
      return pass(ran);
    if (ran->timed_out || ran->truncated)
      return fail(error_kind::unavailable, "{} {}", program,
                  ran->timed_out ? "does not answer" : "prints too much");
    if (ran->status != 0)
      return fail(error_kind::unavailable, "{} has failed: {}", program,
                  printable(split(trim(ran->output), '\n').back().substr(0, 200)));
    return std::move(ran->output);
  }

  result<> update(std::span<const std::string> names, const std::vector<std::string>& settings) {
    result<> outcome;
    while (!names.empty()) {
      const auto some = names.first(std::min(names.size(), names_per_call));
      names = names.subspan(some.size());
      std::vector<std::string> arguments{"scontrol", "update",
                                         "NodeName=" + join({some.begin(), some.end()}, ",")};
      arguments.insert(arguments.end(), settings.begin(), settings.end());
      if (const auto ran = run(std::move(arguments)); !ran)
        outcome = pass(ran);
    }
    return outcome;
  }

  slurm_options options_;
};

}  // namespace

std::unique_ptr<scheduler> make_slurm(slurm_options options) {
  return std::make_unique<slurm>(std::move(options));
}

}  // namespace muster
