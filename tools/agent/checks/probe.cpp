#include "tools/agent/checks/probe.hpp"

#include <algorithm>

namespace muster::agent {
namespace {

constexpr std::size_t max_line_bytes = 1 << 16;
/// For what is no program: a command of bash, a site's function, or a script without #!.
constexpr auto through_bash =
    R"(for file in "$0"/*.nhc; do . "$file"; done </dev/null &>/dev/null; "$@")";

std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
  for (auto at = text.find(old); at != text.npos; at = text.find(old, at + fresh.size()))
    text.replace(at, old.size(), fresh);
  return text;
}

/// The command for a match string between a site's own delimiters, or nothing.
std::string matching_command(const shell_variables& variables, std::string_view text) {
  constexpr std::string_view name = "NHC_MCHECK_DELIM";
  for (auto one = variables.lower_bound(name);
       one != variables.end() && one->first.starts_with(name); ++one)
    if (const auto& marks = one->second.text; !marks.empty() && text.size() >= 2 &&
                                              text.front() == marks.front() &&
                                              text.back() == marks.back())
      return text_of(variables, "NHC_MCHECK_COMMAND" + one->first.substr(name.size()));
  return "";
}

}  // namespace

std::string probe::variable(std::string_view name, std::string_view otherwise) const {
  const auto text = text_of(variables, name);
  return text.empty() ? std::string{otherwise} : text;
}

match_string probe::pattern(const std::string& text) const {
  const bool is_negated = text.starts_with('!');
  const auto plain = text.substr(is_negated ? 1 : 0);
  const auto command = matching_command(variables, plain);
  if (command.empty())
    return must(match_string::parse(text));
  return {is_negated, [this, inside = plain.substr(1, plain.size() - 2),
                       script = replaced(replaced(command, "%h", "\"$1\""), "%m", "\"$2\"")](
                          const std::string& subject) {
            const auto ended = run({"bash", "-c", script, "match", subject, inside});
            if (ended.status == 127)
              throw inconclusive{unknown("NHC_MCHECK_COMMAND: " + failure_text(ended))};
            return ended.status == 0;
          }};
}

std::function<bool(std::optional<std::uint32_t>)> probe::owner_filter(
    const std::string& text) const {
  if (text.empty())
    return [](auto /*uid*/) { return true; };
  if (const auto number = parse_unsigned(text))
    return [number](auto uid) { return uid == number; };
  return [this, wanted = pattern(text)](auto uid) { return uid && wanted(view->user_name(*uid)); };
}

command_options probe::options_for_commands(command_options options) const {
  for (const auto& [name, variable] : variables)
    if (variable.is_exported)
      options.environment.push_back(name + "=" + variable.text);
  // By this, the Application check knows that a process is ours.
  options.environment.emplace_back("MUSTER_CHECK=1");
  options.timeout = std::chrono::ceil<std::chrono::milliseconds>(deadline - now());
  options.stop = view->node->helpers->stop_token();
  options.waits_when_stuck = true;
  return options;
}

command_outcome probe::run(const std::vector<std::string>& arguments,
                           command_options options) const {
  options = options_for_commands(std::move(options));
  auto ended = run_command(arguments, options);
  if (!ended && !arguments.empty()) {
    std::vector<std::string> wrapped{"bash", "-c", through_bash, view->path(variable("INCDIR"))};
    wrapped.insert(wrapped.end(), arguments.begin(), arguments.end());
    ended = run_command(wrapped, options);
    if (ended && ended->status == 127)
      ended->output = arguments[0] + " is not found";
  }
  if (must(ended).timed_out || options.stop.stop_requested())
    throw inconclusive{
        timed_out(fmt::format("{} timed out after {} s", arguments[0],
                              std::chrono::round<std::chrono::seconds>(options.timeout).count()))};
  return std::move(*ended);
}

void probe::run_in_background(const std::string& command) const {
  run({"bash", "-c", R"(eval "$0" &>/dev/null &)", command});
}

line_matcher::line_matcher(const probe& at, const std::vector<std::string>& patterns) {
  wishes_.reserve(patterns.size());
  for (const auto& text : patterns)
    wishes_.push_back({text, at.pattern(text), text.starts_with('!')});
}

void line_matcher::take_line() {
  // LBNL trims the lines of files but not those of commands.
  const std::string trimmed{trim(line_)};
  for (auto& [text, pattern, is_met] : wishes_) {
    if (is_met != pattern.is_negated())
      continue;
    if (pattern(line_) != is_met || (trimmed != line_ && pattern(trimmed) != is_met))
      is_met = !is_met;
    if (!is_met && pattern.is_negated() && offender_.empty())
      offender_ = trimmed;
  }
  line_.clear();
}

bool line_matcher::feed(std::string_view piece) {
  const auto is_open = [&] {
    return std::ranges::any_of(wishes_,
                               [](auto& one) { return one.is_met == one.pattern.is_negated(); });
  };
  while (!piece.empty() && is_open()) {
    const auto end = piece.find('\n');
    line_ += piece.substr(0, std::min(end, max_line_bytes - line_.size()));
    if (end == piece.npos)
      break;
    take_line();
    piece.remove_prefix(end + 1);
  }
  return is_open();
}

finding line_matcher::finish(std::string_view subject) {
  if (!line_.empty())
    take_line();
  std::vector<std::string> all;
  for (const auto& [text, pattern, is_met] : wishes_) {
    all.push_back(text);
    if (is_met)
      continue;
    if (!pattern.is_negated())
      return {check_verdict::failed, "a line like " + text, "no such line",
              fmt::format("{} has no line like {}", subject, text)};
    return {check_verdict::failed, "no line like " + text.substr(1), offender_,
            fmt::format("{} has a line like {}", subject, text.substr(1))};
  }
  return judged(true, fmt::format("{} matches", subject), join(all, " "));
}

std::vector<std::string> arguments_in(std::string_view text) {
  const auto words = words_of(text);
  return {words.begin(), words.end()};
}

std::string failure_text(const command_outcome& ended) {
  const auto output = trim(ended.output);
  const auto last = trim(output.substr(output.rfind('\n') + 1));
  return fmt::format("exit status {}{}{}", ended.status, last.empty() ? "" : ": ", last);
}

const native_check* find_native(std::string_view name) {
  for (const auto group : {hardware_checks, device_checks, filesystem_checks, mount_checks,
                           file_checks, process_checks, job_checks, command_checks, socket_checks})
    for (const auto& check : group())
      if (check.name == name)
        return &check;
  return nullptr;
}

finding run_native(const std::shared_ptr<host_view>& view, const shell_variables& variables,
                   moment deadline, const std::vector<std::string>& words) {
  const auto* signature = find_builtin(words[0]);
  const auto* check = find_native(words[0]);
  if (signature == nullptr || check == nullptr)
    return unknown(words[0] + " is not built in");
  const probe at{view, variables, deadline, must(parse_call(*signature, words))};
  finding found;
  try {
    found = check->run(at);
  } catch (const inconclusive& cause) {
    found = cause.found;
  }
  found.only_logs = found.only_logs || at.call.has('0');
  return found;
}

}  // namespace muster::agent
