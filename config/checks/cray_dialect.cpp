// nodehealth.conf: "global: value" and "Test: Action WarnTime Timeout RestartTime [arguments]".
#include <algorithm>
#include <set>

#include "config/checks/builtins.hpp"
#include "config/checks/dialects.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

std::string_view take_word(std::string_view& text) {
  const auto word = text.substr(0, text.find_first_of(" \t"));
  text = trim(text.substr(word.size()));
  return word;
}

result<> set_switch(bool& into, std::string_view name, std::string_view text) {
  const auto is_among = [&](std::string_view words) {
    return std::ranges::count(split(words, ' '), to_lower(text)) > 0;
  };
  into = is_among("on y yes true 1");
  if (!into && !is_among("off n no false 0"))
    return fail("{} is on or off, not '{}'", name, printable(text));
  return {};
}

result<> set_time(std::chrono::seconds& into, std::string_view name, std::string_view text,
                  std::chrono::seconds least) {
  const auto time = parse_seconds(name, text);
  if (!time)
    return pass(time);
  if (*time < least)
    return fail("{} is at least {}", name, least.count());
  into = *time;
  return {};
}

result<> set_global(health_policy& policy, const std::string& name, std::string_view text) {
  if (name == "dumpdon")
    return set_switch(policy.remediate, name, text);
  if (name == "suspectenable")
    return set_switch(policy.suspect_mode, name, text);
  if (name == "connecttime")
    return set_time(policy.connect_time, name, text, 1s);
  if (name == "recheckfreq")
    return set_time(policy.recheck_interval, name, text, 1s);
  if (name == "suspectbegin")
    return set_time(policy.suspect_delay, name, text, 0s);
  if (name == "suspectend")
    return set_time(policy.suspect_time, name, text, 0s);
  if (name == "maxdumps") {
    if (!parse_unsigned(text))
      return fail("maxdumps is a whole number, not '{}'", printable(text));
    policy.max_dumps = *parse_unsigned(text);
    return {};
  }
  if (name != "runtests")
    return fail("there is no test or setting '{}'", name);
  policy.always = equal_ignoring_case(text, "always");
  if (!policy.always && !equal_ignoring_case(text, "errors"))
    return fail("runtests is errors or always, not '{}'", printable(text));
  return {};
}

result<> read_test(check_line& line, const builtin& check, std::string_view rest) {
  const auto action = take_word(rest);
  const auto warning = take_word(rest);
  const auto timeout = take_word(rest);
  const auto retry = take_word(rest);
  if (retry.empty() || retry.starts_with('#'))
    return fail("a test is '{}: Action WarnTime Timeout RestartTime [arguments]'", check.name);
  const auto known = parse_action(action);
  auto read = known ? set_time(line.terms.warning, "WarnTime", warning, 0s) : pass(known);
  read = read ? set_time(line.terms.timeout, "Timeout", timeout, 1s) : read;
  read = read ? set_time(line.terms.retry, "RestartTime", retry, 0s) : read;
  if (!read)
    return read;
  line.terms.action = *known;
  if (line.terms.warning > line.terms.timeout)
    line.warnings.emplace_back("its warning time is after its timeout");
  line.text = trim(fmt::format("{} {}", check.name, rest));
  const auto command = classify(line);
  if (line.fault.empty() && (line.kind != line_kind::native || command.uses_variables)) {
    if (check.name != "Plugin")
      return fail("the arguments of {} are plain or quoted words", check.name);
    line.text = "Plugin bash -c " + shell_quoted(rest);
    line.cause.clear();
    classify(line);
  }
  return {};
}

result<> read_line(check_line& line, health_policy& policy, std::set<std::string>& globals) {
  const auto row = line.text;
  if (!looks_like_cray(row))
    return fail("'{}' is neither 'name: value' nor, as in LBNL's files, 'target || check'",
                printable(row.substr(0, 60)));
  const auto name = to_lower(trim(row.substr(0, row.find(':'))));
  auto rest = trim(std::string_view{row}.substr(row.find(':') + 1));
  if (rest.starts_with('"') && rest.find('"', 1) == rest.size() - 1)
    rest = trim(rest.substr(1, rest.size() - 2));
  for (const auto& check : builtins())
    if (equal_ignoring_case(check.name, name))
      return read_test(line, check, rest);
  const auto given = trim(rest.substr(0, rest.find('#')));
  line.kind = line_kind::setting;
  line.name = name;
  line.text = fmt::format("{}: {}", name, to_lower(given));
  if (!globals.insert(name).second)
    line.warnings.emplace_back("it replaces an earlier value");
  return set_global(policy, name, given);
}

}  // namespace

bool looks_like_cray(std::string_view row) {
  const auto length = name_length(row);
  return length > 0 && trim(row.substr(length)).starts_with(':');
}

std::vector<check_line> read_cray(std::string_view text, health_policy& policy) {
  std::vector<check_line> lines;
  std::set<std::string> globals;
  std::size_t number = 0;
  for (auto row : split(text, '\n')) {
    ++number;
    row = trim(row);
    if (row.empty() || row.starts_with('#'))
      continue;
    auto& line = lines.emplace_back(check_line{.number = number, .text = std::string{row}});
    if (const auto read = read_line(line, policy, globals); !read)
      line.fault = read.error().message;
  }
  return lines;
}

}  // namespace muster
