#include "config/checks/check_lines.hpp"

#include <algorithm>

#include "config/checks/builtins.hpp"
#include "config/checks/dialects.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds longest_time = std::chrono::weeks{1};
/// For ending the commands that are late.
constexpr auto slack = 1s;

dialect dialect_of(std::string_view text) {
  std::size_t cray = 0;
  std::size_t lbnl = 0;
  for (const auto untrimmed : split(text, '\n')) {
    const auto row = trim(untrimmed);
    cray += looks_like_cray(row) ? 1 : 0;
    lbnl += !looks_like_cray(row) && !row.starts_with('#') && row.contains("||") ? 1 : 0;
  }
  return lbnl > 0 && lbnl >= cray ? dialect::lbnl : dialect::cray;
}

/// Lines that were copied from a web page have them, and a target with one would match no node.
std::string without_no_break_spaces(std::string_view text) {
  constexpr std::string_view space = "\xc2\xa0";
  std::string plain;
  std::size_t start = 0;
  for (auto at = text.find(space); at != text.npos; at = text.find(space, start)) {
    plain.append(text, start, at - start).push_back(' ');
    start = at + space.size();
  }
  return plain.append(text, start);
}

/// Lines in bash run one after the other, and Memory after Application; all else runs at once.
void add_times(check_plan& plan) {
  auto native = 0s;
  auto application = 0s;
  auto memory = 0s;
  auto bash = 0s;
  auto longest_bash = 0s;
  for (const auto& script : plan.scripts)
    for (const auto& line : script.lines) {
      const auto timeout = line.terms.timeout;
      if (line.kind == line_kind::bash) {
        bash += timeout;
        longest_bash = std::max(longest_bash, timeout);
      } else if (line.kind == line_kind::native) {
        auto& longest = line.name == "Application" ? application
                        : line.name == "Memory"    ? memory
                                                   : native;
        longest = std::max(longest, timeout);
      }
    }
  bash = std::min(bash, timeouts_for_bash * longest_bash);
  plan.policy.longest_run = bash + std::max(native, application + memory) + slack;
}

}  // namespace

result<std::chrono::seconds> parse_seconds(std::string_view what, std::string_view text) {
  const auto number = parse_unsigned(text);
  if (!number || *number > static_cast<std::uint64_t>(longest_time.count()))
    return fail("{} is a whole number of seconds up to {}, not '{}'", what, longest_time.count(),
                printable(text));
  return std::chrono::seconds{*number};
}

result<check_action> parse_action(std::string_view text) {
  if (const auto action = parse_enum<check_action>(text))
    return *action;
  return fail("the action is Log, Admindown, Die, Dump, Reboot or DumpReboot, not '{}'",
              printable(text));
}

simple_command classify(check_line& line) {
  auto command = read_command(line.text, nullptr);
  const bool is_simple = command.beyond_us.empty();
  line.name = is_simple && !command.words.empty()
                  ? command.words[0]
                  : line.text.substr(0, line.text.find_first_of(" \t;=", 1));
  const auto* check = find_builtin(line.name);
  if (command.is_broken)
    line.fault = command.beyond_us;
  if (is_simple && command.words.empty()) {
    line.kind = line_kind::assignment;
  } else if (!is_simple || check == nullptr) {
    line.kind = line_kind::bash;
    line.cause = is_simple ? "not built in" : command.beyond_us;
  } else {
    line.kind = line_kind::native;
    if (const auto call = parse_call(*check, command.words); !call && !command.uses_variables)
      line.fault = fmt::format("{}: {}", line.name, call.error().message);
  }
  return command;
}

std::string check_script::id_of(const check_line& line) const {
  return fmt::format("{}:{}", file, line.number);
}

result<> check_plan::faults() const {
  std::vector<std::string> found;
  for (const auto& script : scripts)
    for (const auto& line : script.lines)
      if (!line.fault.empty())
        found.push_back(fmt::format("{}: {}", printable(script.id_of(line)), line.fault));
  if (!found.empty())
    return fail("{}", join(found, "\n"));
  return {};
}

check_plan read_checks(const std::vector<check_file>& files) {
  check_plan plan;
  for (const auto& file : files) {
    const auto text = without_no_break_spaces(file.text);
    check_script script{file.name, dialect_of(text)};
    if (std::ranges::count(plan.scripts, file.name, &check_script::file) > 0)
      script.lines = {{.number = 1, .fault = "a file of this name is given twice"}};
    else if (script.written_in == dialect::cray)
      script.lines = read_cray(text, plan.policy);
    else
      script.lines = read_lbnl(text);
    plan.scripts.push_back(std::move(script));
  }
  add_times(plan);
  return plan;
}

}  // namespace muster
