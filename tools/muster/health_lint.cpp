#include "tools/muster/health_lint.hpp"

#include <algorithm>

#include "config/checks/check_files.hpp"
#include "config/checks/check_lines.hpp"
#include "config/checks/match_string.hpp"
#include "messages/nodeset.hpp"
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

constexpr std::uint64_t max_names = 1'000'000;

/// Empty where there is neither --nodes nor a hub.
result<std::vector<std::string>> host_names(invocation& call) {
  std::vector<std::string> names;
  if (call.has("nodes") && !call["nodes"].contains('@')) {
    const auto given = nodeset::parse(call["nodes"]);
    if (!given)
      return pass(given);
    if (given->size() > max_names)
      return fail("--nodes has more than {} names", max_names);
    given->for_each([&](std::string_view name) { names.emplace_back(name); });
    return names;
  }
  const auto nodes =
      call.hub.get("/nodes", call.has("nodes") ? text_map{{"set", call["nodes"]}} : text_map{});
  if (!nodes && (call.has("nodes") || !call.hub.store_dir.empty()))
    return pass(nodes);
  if (nodes)
    std::ranges::transform(nodes->items(), std::back_inserter(names), label_of);
  return names;
}

/// Between marks such as @group@, for which a node runs the site's NHC_MCHECK_COMMAND.
bool is_for_the_site(std::string_view target) {
  target.remove_prefix(target.starts_with('!') ? 1 : 0);
  return target.find_first_of("@%<~^+=:") == 0;
}

/// Returns whether any target needed names to be judged.
bool judge_targets(check_plan& plan, const std::vector<std::string>& names) {
  std::map<std::string, bool> is_met;
  for (auto& script : plan.scripts)
    for (auto& line : script.lines) {
      const auto pattern = match_string::parse(line.target);
      if (line.kind == line_kind::ignored || line.target == "*" || !pattern)
        continue;
      if (is_for_the_site(line.target)) {
        line.warnings.push_back(
            fmt::format("the target {} matches no node without NHC_MCHECK_COMMAND", line.target));
        continue;
      }
      if (!is_met.contains(line.target))
        is_met[line.target] = names.empty() || std::ranges::any_of(names, *pattern);
      if (!is_met[line.target])
        line.warnings.push_back(fmt::format("the target {} matches no node", line.target));
    }
  return !is_met.empty();
}

bool is_check(const check_line& line) {
  return line.fault.empty() && (line.kind == line_kind::native || line.kind == line_kind::bash);
}

std::string_view how(const check_line& line) {
  return line.fault.empty() ? name_of(line.kind) : "fault";
}

value entry_of(const check_script& script, const check_line& line) {
  const auto text = [](const std::string& one) { return one.empty() ? value{} : value{one}; };
  const auto term = [&](value one) { return is_check(line) ? std::move(one) : value{}; };
  return value::object{{"file", script.file},
                       {"line", line.number},
                       {"dialect", name_of(script.written_in)},
                       {"target", text(line.target)},
                       {"text", line.text},
                       {"runs", how(line)},
                       {"cause", text(line.cause)},
                       {"check", term(line.name)},
                       {"action", term(name_of(line.terms.action))},
                       {"warning_seconds", term(line.terms.warning.count())},
                       {"timeout_seconds", term(line.terms.timeout.count())},
                       {"retry_seconds", term(line.terms.retry.count())},
                       {"warnings", line.warnings},
                       {"fault", text(line.fault)}};
}

void print_script(const check_script& script) {
  std::vector<row> rows;
  rows.reserve(script.lines.size());
  for (const auto& line : script.lines) {
    const auto& [action, warning, timeout, retry] = line.terms;
    auto text = line.text;
    std::ranges::replace(text, '\t', ' ');
    rows.push_back(
        {std::to_string(line.number), line.target.empty() ? "-" : line.target,
         fmt::format("{}{}", how(line), line.cause.empty() ? "" : " (" + line.cause + ")"),
         is_check(line) ? std::string{name_of(action)} : "-",
         is_check(line) ? fmt::format("{}/{}/{}", warning.count(), timeout.count(), retry.count())
                        : "-",
         std::move(text)});
  }
  const auto checks = std::ranges::count_if(script.lines, is_check);
  print_line(fmt::format("{}: {} dialect, {}, {}", script.file,
                         script.written_in == dialect::cray ? "Cray's" : "LBNL's",
                         counted(rows.size(), "line"), counted(checks, "check")));
  print_table({"LINE", "TARGET", "RUNS", "ACTION", "WARN/TIMEOUT/RETRY", "TEXT"}, rows);
  for (const auto& line : script.lines)
    for (const auto& warning : line.warnings)
      print_line(fmt::format("{}: warning: {}", script.id_of(line), warning));
}

outcome lint(invocation& call) {
  std::vector<check_file> files;
  for (const auto& path : call.words) {
    auto file = load_check_file(path);
    if (!file)
      return fail("{}", file.error().message);
    files.push_back(std::move(*file));
  }
  auto plan = read_checks(files);
  const auto names = host_names(call);
  if (!names)
    return pass(names);
  if (judge_targets(plan, *names) && names->empty())
    print_notice("no nodes are known to hold the targets against; --nodes SET names some");
  if (std::ranges::all_of(
          plan.scripts,
          [](const auto& script) { return std::ranges::none_of(script.lines, is_check); }) &&
      plan.faults())
    print_notice("there is no check, so every node passes");
  value entries = value::array{};
  for (const auto& script : plan.scripts) {
    if (!call.json)
      print_script(script);
    for (const auto& line : script.lines)
      entries.push(entry_of(script, line));
  }
  if (call.json)
    print_json(entries);
  if (const auto faults = plan.faults(); !faults)
    return pass(faults);
  return done;
}

}  // namespace

commands health_lint_commands() {
  return {{"health", "Check the health of nodes"},
          {"health lint",
           "Say how each line of an nhc.conf or nodehealth.conf will run, without running it",
           {{"FILE...", "Files of either dialect"},
            {"--nodes SET", "Host names for the targets; without it, the hub's nodes"}},
           lint}};
}

}  // namespace muster::cli
