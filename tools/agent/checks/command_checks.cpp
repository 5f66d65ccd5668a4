// Checks that ask another program.
#include <algorithm>
#include <array>

#include "tools/agent/checks/probe.hpp"

namespace muster::agent {
namespace {

constexpr auto usual_command_seconds = "5";
constexpr std::size_t max_kept_output = 1 << 16;

/// By -t, -r and -m. The output is matched as it comes, however long it is.
finding run_and_match(const probe& at, const std::vector<std::string>& command) {
  auto limited = at;
  const auto seconds = *parse_number(at.call.option('t', usual_command_seconds));
  if (seconds > 0 && std::chrono::duration<double>{seconds} < at.deadline - now())
    limited.deadline = now() + std::chrono::milliseconds{static_cast<std::int64_t>(seconds * 1000)};
  line_matcher lines{at, at.call.all('m')};
  std::string output;
  // An exception must not leave the callback, where the command still runs.
  std::optional<inconclusive> trouble;
  const auto take = [&](std::string_view piece) {
    output += piece.substr(0, max_kept_output - output.size());
    try {
      if (!trouble)
        lines.feed(piece);
    } catch (const inconclusive& cause) {
      trouble = cause;
    }
  };
  const auto ended = limited.run(command, {.drops_errors = true, .on_output = take});
  const auto wanted = at.call.option('r', "0");
  const auto text = join(command, " ");
  auto found = judged(ended.status == *parse_number(wanted),
                      fmt::format("{}: {}", text, failure_text(ended)), "status " + wanted);
  if (found.has_passed() && at.call.has('m'))
    found = trouble ? trouble->found : lines.finish("the output of " + text);
  found.output = std::move(output);
  return found;
}

finding command(const probe& at) {
  const auto& words = at.call.operands;
  // Real files also quote a whole command without -e.
  const auto whole =
      arguments_in(at.call.option('e', words.size() == 1 && !exists(words[0]) ? words[0] : ""));
  return run_and_match(at, whole.empty() ? words : whole);
}

finding succeeded(const command_outcome& ended, const std::string& program) {
  const auto text = fmt::format("{}: {}", program, failure_text(ended));
  return {ended.status == 0 ? check_verdict::passed : check_verdict::failed, "exit status 0",
          fmt::format("exit status {}", ended.status), text};
}

finding plugin(const probe& at) {
  std::vector<std::string> ids;
  std::ranges::transform(at.view->request.ended_jobs, std::back_inserter(ids), &job_on_node::id);
  const auto& words = at.call.operands;
  return succeeded(at.run(words, {.environment = {"MUSTER_ENDED_JOBS=" + join(ids, " ")}}),
                   words[0].substr(words[0].rfind('/') + 1));
}

finding ping(const probe& at) {
  // A later option replaces an earlier one.
  std::vector<std::string> words{"ping", "-q", "-n", "-c", "1"};
  if (!at.call.has('c') && !at.call.has('W'))
    words.insert(words.end(), {"-w", "1"});
  for (const auto& [letter, given] : at.call.options)
    if (!given.empty())
      words.insert(words.end(), {std::string{'-', letter}, given});
  words.emplace_back();
  for (const auto& target : at.call.operands) {
    words.back() = target;
    const auto ended = at.run(words);
    if (ended.status == 126 || ended.status == 127)
      return unknown(failure_text(ended));
    if (ended.status != 0)
      return judged(false, target + " does not answer", "an answer");
  }
  return judged(true, "every host answers", "an answer");
}

std::vector<std::string> command_in(const probe& at, std::string_view name,
                                    std::string_view program, std::string_view arguments) {
  return arguments_in(at.variable(name, program) + " " +
                      at.variable(fmt::format("{}_ARGS", name), arguments));
}

finding mcelog(const probe& at) {
  const auto ended = at.run(command_in(at, "MCELOG", "mcelog", "--client"));
  if (ended.status == 127 || ended.output.contains("Connection refused") ||
      ended.output.contains("No such file"))
    return judged(true, "no mcelog daemon runs", "few memory errors");
  if (ended.status != 0)
    return unknown("mcelog: " + failure_text(ended));
  std::string kind;
  std::string limit;
  for (const auto line : split(ended.output, '\n')) {
    const auto words = words_of(line);
    if (trim(line).ends_with("corrected memory errors:")) {
      kind = words[0];
      limit = kind == "corrected" ? at.variable("MCELOG_MAX_CORRECTED_RATE", "9")
                                  : at.variable("MCELOG_MAX_UNCORRECTED_RATE", "0");
    } else if (words.size() == 3 && words[1] == "in" && !kind.empty() &&
               parse_number(words[0]) > parse_number(limit)) {
      return judged(false, fmt::format("{} {} memory errors in {}", words[0], kind, words[2]),
                    "at most " + limit);
    }
  }
  return judged(true, "no module is over its limit", "few memory errors");
}

finding nvidia_smi(const probe& at) {
  constexpr std::array<std::pair<int, std::string_view>, 6> meanings{
      {{8, "a power cable is not attached"},
       {9, "the driver is not loaded"},
       {10, "a GPU has an interrupt fault"},
       {12, "NVML is missing"},
       {14, "an infoROM is corrupt"},
       {15, "a GPU has fallen off the bus"}}};
  auto ended = at.run(command_in(at, "NVIDIA_SMI_HEALTHMON", "nvidia-smi", "-q"));
  if (ended.status == 0)
    ended.output.clear();
  for (const auto& [status, meaning] : meanings)
    if (status == ended.status)
      ended.output = meaning;
  return succeeded(ended, "nvidia-smi");
}

finding nvidia_healthmon(const probe& at) {
  const auto words = command_in(at, "NVIDIA_HEALTHMON", "nvidia-healthmon", "-e -v");
  const auto ended = at.run(words);
  return succeeded(ended, words[0]);
}

/// Holds the text after `label` in each line against `is_sound`.
finding each_after(
    finding found, std::string_view label, const std::string& wanted,
    const std::function<bool(const std::string& line, const std::string& rest)>& is_sound) {
  for (const auto line : split(found.output, '\n'))
    if (const auto start = line.find(label);
        found.has_passed() && start != line.npos &&
        !is_sound(std::string{line}, std::string{trim(line.substr(start + label.size()))}))
      return judged(false, std::string{trim(line)}, wanted);
  return found;
}

std::string first_word(const std::string& text) {
  return text.substr(0, text.find_first_of(" \t"));
}

finding mdiag(const probe& at, const std::string& topic) {
  return run_and_match(at, arguments_in(at.variable("MDIAG_CMD", "mdiag") + " " + topic + " -v"));
}

finding moab_scheduler(const probe& at) {
  const auto version = at.call.option('v', "*");
  auto found =
      each_after(mdiag(at, "-S"), "Version:", "the version " + version,
                 [&](auto& /*line*/, auto& rest) { return at.pattern(version)(first_word(rest)); });
  return each_after(std::move(found), "ALERT:", "no such alert", [&](auto& /*line*/, auto& rest) {
    return !at.pattern(at.call.option('a', "!*"))(rest);
  });
}

finding moab_managers(const probe& at) {
  return each_after(mdiag(at, "-R"), "State:", "Active", [](auto& line, auto& rest) {
    return !line.starts_with("RM[") || line.starts_with("RM[internal]") ||
           first_word(rest) == "Active";
  });
}

finding torque(const probe& at) {
  return each_after(run_and_match(at, {"qmgr", "-c", "print server"}),
                    "set server scheduling =", "True",
                    [](auto& /*line*/, auto& rest) { return rest == "True"; });
}

constexpr auto table = std::to_array<native_check>({
    {"Plugin", plugin},
    {"check_cmd_status", command},
    {"check_cmd_output", command},
    {"check_cmd_dmesg", [](const probe& at) { return run_and_match(at, {"dmesg"}); }},
    {"check_net_ping", ping},
    {"check_hw_mcelog", mcelog},
    {"check_nvsmi_healthmon", nvidia_smi},
    {"check_nv_healthmon", nvidia_healthmon},
    {"check_moab_sched", moab_scheduler},
    {"check_moab_rm", moab_managers},
    {"check_moab_torque", torque},
});

}  // namespace

native_checks command_checks() {
  return table;
}

}  // namespace muster::agent
