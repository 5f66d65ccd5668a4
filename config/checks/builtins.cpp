#include "config/checks/builtins.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "config/checks/match_string.hpp"
#include "messages/text.hpp"

namespace muster {
namespace {

constexpr std::string_view mount_options = "0 r ft Ft tm sm om Ot et Et";
constexpr std::string_view hog_options = "0 a f k K l s ri um mm et";
constexpr std::string_view stray_options = "ct ut nt pt";

// The types are those of `objection_to`.
constexpr auto table = std::to_array<builtin>({
    {"Application", "", ""},
    {"Memory", "", "n?"},
    {"Alps", "", "t?"},
    {"Filesystem", "", "t*"},
    {"Plugin", "", "t t*"},
    {"Accelerator", "", "n?"},
    {"Hugepages", "", "n?"},
    {"StaleMounts", "", "m*"},
    {"Ecc", "", "n? n?"},
    {"Xid", "wn cl il", ""},
    {"Inventory", "", "p?"},
    {"Adapters", "", "m? n?"},
    {"check_hw_cpuinfo", "", "n? n? n?"},
    {"check_hw_physmem", "", "s s? S?"},
    {"check_hw_swap", "", "s s? S?"},
    {"check_hw_mem", "", "s s? S?"},
    {"check_hw_physmem_free", "", "s"},
    {"check_hw_swap_free", "", "s"},
    {"check_hw_mem_free", "", "s"},
    {"check_hw_eth", "", "t"},
    {"check_hw_gm", "", "t"},
    {"check_hw_ib", "", "n? t?"},
    {"check_hw_mcelog", "", ""},
    {"check_fs_mount", mount_options, "t*"},
    {"check_fs_mount_rw", mount_options, "t*"},
    {"check_fs_mount_ro", mount_options, "t*"},
    {"check_fs_free", "", "t S?"},
    {"check_fs_used", "", "t S?"},
    {"check_fs_size", "", "t s? s?"},
    {"check_fs_ifree", "", "t C?"},
    {"check_fs_iused", "", "t C?"},
    {"check_fs_inodes", "", "t c? c?"},
    {"check_file_test", "! G L N O S b c d e f g h k p r s t u w x", "t+"},
    {"check_file_contents", "", "t m*"},
    {"check_file_stat", "ui gi Ut Gt mo Mo po Po nn on Nn On ti Ti di Di", "t+"},
    {"check_ps_service", "0 f S r c s k v V um dt mm et Et", "t+"},
    {"check_ps_daemon", "", "t t? t?"},
    {"check_ps_blacklist", "", "t m? t?"},
    {"check_ps_loadavg", "", "n? n? n?"},
    {"check_ps_cpu", hog_options, "p"},
    {"check_ps_mem", hog_options, "s"},
    {"check_ps_physmem", hog_options, "S"},
    {"check_ps_time", hog_options, "d"},
    {"check_ps_unauth_users", stray_options, "a*"},
    {"check_ps_userproc_lineage", stray_options, "a*"},
    {"check_ps_kswapd", "", "n n a*"},
    {"check_cmd_status", "tn rn Ct", "t t*"},
    {"check_cmd_output", "tn rn mm et Ct Ot Mt", "t*"},
    {"check_cmd_dmesg", "tn rn mm Ct Mt", ""},
    {"check_dmi_data_match", "! n ht tt", "t+"},
    {"check_dmi_raw_data_match", "! n", "t+"},
    {"check_net_ping", "It Wn cn in sn tn wn", "t+"},
    {"check_net_socket", "! 0 a nt pm sm lm rm tm um dm et Et", ""},
    {"check_nvsmi_healthmon", "", ""},
    {"check_nv_healthmon", "", ""},
    {"check_moab_sched", "tn mm am vm", ""},
    {"check_moab_rm", "tn mm", ""},
    {"check_moab_torque", "tn mm", ""},
});

constexpr std::array<std::string_view, 5> acts{"die", "log", "syslog", "kill", "ignore"};

/// A suffix counts from k, which is `kilo`.
std::optional<double> parse_scaled(std::string_view text, double kilo, double step) {
  const auto lower = to_lower(text);
  text = lower;
  text.remove_suffix(text.ends_with("ib") ? 2 : text.ends_with('b') ? 1 : 0);
  const auto power = text.empty() ? text.npos : std::string_view{"kmgtpe"}.find(text.back());
  if (power == text.npos)
    return parse_number(text);
  const auto number = parse_number(text.substr(0, text.size() - 1));
  return number ? std::optional{*number * kilo * std::pow(step, power)} : number;
}

/// Empty if `word` is of the type.
std::string objection_to(char type, const std::string& word) {
  const auto unless = [&](bool holds, std::string_view wanted) {
    return holds ? "" : fmt::format("'{}' is not {}", printable(word), wanted);
  };
  switch (type) {
    case 'n':
      return unless(parse_number(word).has_value(), "a number");
    case 'i':
      return unless(parse_integer(word).has_value(), "a whole number");
    case 'o':
      return unless(parse_integer(word, 8).has_value(), "an octal mode");
    case 'p':
      return unless(parse_number(word) || parse_percent(word), "a percentage");
    case 's':
      return unless(parse_size(word).has_value(), "a size, such as 512MB");
    case 'S':
      return unless(parse_size(word) || parse_percent(word), "a size or a percentage");
    case 'c':
      return unless(parse_count(word).has_value(), "a count, such as 10k");
    case 'C':
      return unless(parse_count(word) || parse_percent(word), "a count or a percentage");
    case 'd':
      return unless(parse_cpu_time(word).has_value(), "a time, such as 90m30s");
    case 'a':
      return unless(std::ranges::count(acts, word) > 0, "die, log, syslog, kill or ignore");
    case 'l':
      return unless(word.find_first_not_of("0123456789,-") == word.npos &&
                        match_string::parse("{x[" + word + "]}"),
                    "a list of numbers, such as 48,62-65");
    case 'm': {
      const auto pattern = match_string::parse(word);
      return pattern ? "" : pattern.error().message;
    }
    default:
      return "";
  }
}

/// As `getopts` does. Leaves the operands in `words`.
result<> read_options(const builtin& check, std::span<const std::string>& words, check_call& call) {
  const auto known = split(check.options, ' ');
  const auto next = [&]() -> const std::string& {
    return std::exchange(words, words.subspan(1))[0];
  };
  while (!check.options.empty() && !words.empty() && words[0].size() > 1 && words[0][0] == '-') {
    const auto& word = next();
    if (word == "--")
      break;
    for (std::size_t at = 1; at < word.size(); ++at) {
      const char letter = word[at];
      const auto form = std::ranges::find(known, letter, [](auto one) { return one[0]; });
      if (form == known.end())
        return fail("it has no option -{}", printable({&letter, 1}));
      auto& given = call.options.emplace_back(letter, "").second;
      if (form->size() == 1)
        continue;
      if (at + 1 == word.size() && words.empty())
        return fail("-{} needs a value", letter);
      given = at + 1 < word.size() ? word.substr(at + 1) : next();
      if (const auto cause = objection_to((*form)[1], given); !cause.empty() && !given.empty())
        return fail("-{}: {}", letter, cause);
      break;
    }
  }
  return {};
}

result<> check_operands(const builtin& check, const check_call& call) {
  std::size_t at = 0;
  for (const auto form : split(check.operands, ' ')) {
    if (form.empty())
      continue;
    if ((form.size() == 1 || form[1] == '+') && call.operand(at).empty())
      return fail("argument {} is missing", at + 1);
    const bool repeats = form.ends_with('*') || form.ends_with('+');
    for (const auto end = repeats ? call.operands.size() : at + 1; at < end; ++at)
      if (const auto word = call.operand(at); !word.empty())
        if (const auto cause = objection_to(form[0], word); !cause.empty())
          return fail("{}", cause);
  }
  // LBNL's checks pass over what they do not need, and real files rely on it.
  if (at < call.operands.size() && !check.name.starts_with("check_"))
    return fail("'{}' is one argument too many", printable(call.operands[at]));
  return {};
}

/// Turns DIR [SOURCE] [TYPE] [OPTIONS] into options.
std::vector<std::string> modern_mount_words(std::span<const std::string> old) {
  std::vector<std::string> words;
  for (std::size_t at = 0; at < std::min<std::size_t>(old.size(), 4); ++at)
    if (!old[at].empty())
      words.push_back(fmt::format("-{}{}", "fsto"[at], old[at]));
  return words;
}

/// What the table cannot say.
result<> check_whole(check_call& call) {
  if (call.name.starts_with("check_fs_mount") && call.operands.empty() && !call.has('f') &&
      !call.has('F'))
    return fail("it names no directory");
  if (call.name == "check_cmd_output" && call.operands.empty() && trim(call.option('e')).empty())
    return fail("it names no command");
  if (call.name == "check_file_test" && call.options.size() == call.all('!').size())
    return fail("it names no test, such as -f");
  if (call.name == "check_net_socket" &&
      std::ranges::none_of(std::string_view{"pslrtud"}, [&](char one) { return call.has(one); }))
    return fail("it describes no socket");
  if (call.name.starts_with("check_dmi")) {
    if (call.operands[0] == "!") {
      call.options.emplace_back('!', "");
      call.operands.erase(call.operands.begin());
    }
    call.operands = {join(call.operands, " ")};
    if (const auto pattern = match_string::parse(call.operands[0]); !pattern)
      return pass(pattern);
  }
  return {};
}

}  // namespace

std::span<const builtin> builtins() {
  return table;
}

const builtin* find_builtin(std::string_view name) {
  const auto* found = std::ranges::find(table, name, &builtin::name);
  return found == table.end() ? nullptr : found;
}

bool check_call::has(char letter) const {
  return std::ranges::any_of(options, [&](const auto& one) { return one.first == letter; });
}

std::string check_call::option(char letter, std::string_view otherwise) const {
  const auto given = all(letter);
  return given.empty() || given.back().empty() ? std::string{otherwise} : given.back();
}

std::vector<std::string> check_call::all(char letter) const {
  std::vector<std::string> given;
  for (const auto& [name, text] : options)
    if (name == letter)
      given.push_back(text);
  return given;
}

std::string check_call::operand(std::size_t index) const {
  return index < operands.size() ? operands[index] : "";
}

result<check_call> parse_call(const builtin& check, std::span<const std::string> words) {
  words = words.subspan(1);
  std::vector<std::string> modern;
  if (check.options == mount_options && !words.empty() && words[0].starts_with('/'))
    words = modern = modern_mount_words(words);
  check_call call{check.name};
  auto read = read_options(check, words, call);
  call.operands.assign(words.begin(), words.end());
  read = read ? check_operands(check, call) : read;
  read = read ? check_whole(call) : read;
  if (!read)
    return pass(read);
  return call;
}

std::optional<double> parse_number(std::string_view text) {
  constexpr double largest = 1e18;
  double number = 0;
  const auto [end, cause] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const bool is_good = cause == std::errc{} && end == text.end() && number >= 0 && number < largest;
  return is_good ? std::optional{number} : std::nullopt;
}

std::optional<double> parse_percent(std::string_view text) {
  return text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1)) : std::nullopt;
}

std::optional<double> parse_size(std::string_view text) {
  return parse_scaled(text, 1, 1024);
}

std::optional<double> parse_count(std::string_view text) {
  return parse_scaled(text, 1000, 1000);
}

std::optional<double> parse_cpu_time(std::string_view text) {
  const auto lower = to_lower(text);
  text = lower;
  text.remove_suffix(text.ends_with('s') ? 1 : 0);
  const auto mark = text.find('m');
  if (mark == text.npos)
    return parse_number(text);
  const auto minutes = parse_number(text.substr(0, mark));
  const auto seconds = mark + 1 == text.size() ? 0 : parse_number(text.substr(mark + 1));
  return minutes && seconds ? std::optional{*minutes * 60 + *seconds} : std::nullopt;
}

std::optional<std::int64_t> parse_integer(const std::string& text, int base) {
  char* end = nullptr;
  errno = 0;
  const auto number = std::strtoll(text.c_str(), &end, base);
  return !text.empty() && *end == '\0' && errno == 0 ? std::optional{number} : std::nullopt;
}

}  // namespace muster
