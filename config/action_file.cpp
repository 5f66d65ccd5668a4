#include "config/action_file.hpp"

#include <algorithm>

#include "config/files.hpp"
#include "messages/address.hpp"
#include "messages/text.hpp"
#include "messages/time.hpp"

namespace muster {
namespace {

constexpr std::size_t max_file_bytes = 1 << 20;
constexpr std::size_t max_command_bytes = 64 << 10;
constexpr std::uint64_t max_count = 1'000'000;
constexpr std::chrono::days longest_time{30};
constexpr std::string_view defaults_section = "default";
constexpr std::string_view all_keys =
    "command, max_cnames, simultaneous, accumulation_time, timeout, pre and post";

struct entry {
  std::size_t line = 0;
  std::string text;
};

struct section {
  std::size_t line = 0;
  std::map<std::string, entry> keys;
};

result<> read_count(std::uint64_t& into, std::string_view text) {
  const auto count = equal_ignoring_case(text, "unlimited") ? 0 : parse_unsigned(text).value_or(0);
  if ((count == 0 && !equal_ignoring_case(text, "unlimited")) || count > max_count)
    return fail("'{}' is neither a number from 1 to {} nor unlimited", printable(text), max_count);
  into = count;
  return {};
}

result<> read_time(std::chrono::milliseconds& into, const std::string& text, bool is_timeout) {
  const bool has_unit = !text.empty() && std::isalpha(static_cast<unsigned char>(text.back())) != 0;
  const auto time = is_timeout && equal_ignoring_case(text, "unlimited")
                        ? longest_time
                        : parse_duration(has_unit ? text : text + "s");
  if (!time || *time > longest_time || (is_timeout && time->count() == 0))
    return fail("'{}' is not a number of seconds{} up to 30 days", printable(text),
                is_timeout ? " above 0 and" : "");
  into = std::chrono::ceil<std::chrono::milliseconds>(*time);
  return {};
}

std::vector<std::string> names_in(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter == ',' || letter == '\t' || letter == '\n'; }, ' ');
  std::vector<std::string> names;
  for (const auto name : split(text, ' '))
    if (!name.empty())
      names.push_back(to_lower(name));
  return names;
}

result<> apply(action_rule& rule, const std::string& key, const std::string& whole) {
  if (key == "command") {
    rule.command = whole;
    if (whole.empty() || whole.size() > max_command_bytes)
      return fail("it is empty, or longer than {} bytes", max_command_bytes);
    return {};
  }
  const std::string text{trim(std::string_view{whole}.substr(0, whole.find_first_of("#;")))};
  if (key == "max_cnames" || key == "simultaneous")
    return read_count(key == "max_cnames" ? rule.max_nodes : rule.simultaneous, text);
  if (key == "accumulation_time" || key == "timeout")
    return read_time(key == "timeout" ? rule.timeout : rule.accumulation, text, key == "timeout");
  if (key != "pre" && key != "post")
    return fail("there is no such key, only {}", all_keys);
  (key == "pre" ? rule.pre : rule.post) = names_in(text);
  return {};
}

class action_reader {
 public:
  void read(std::string_view text) {
    for (const auto row : split(text, '\n')) {
      ++line_;
      const auto content = trim(row);
      const auto indent = static_cast<std::size_t>(content.data() - row.data());
      if (content.empty() || content.starts_with('#') || content.starts_with(';'))
        continue;
      if (open_ != nullptr &&
          (open_->text.ends_with('\\') || (indent > indent_ && !is_key(content))))
        open_->text.append(open_->text.empty() ? "" : "\n").append(content);
      else if (content.starts_with('['))
        read_heading(content);
      else
        read_key(content, indent);
    }
  }

  result<action_table> finish(const std::string& file_name) {
    auto table = built_in_actions();
    const auto defaults = sections_.extract(std::string{defaults_section});
    if (action_rule unused; defaults)
      fill(unused, defaults.mapped());
    for (auto& [name, given] : sections_) {
      const bool is_built_in = table.contains(name);
      if (defaults)
        given.keys.insert(defaults.mapped().keys.begin(), defaults.mapped().keys.end());
      fill(table[name], given);
      if (!is_built_in && !given.keys.contains("command"))
        faults_.emplace(given.line, fmt::format("[{}] has no command", name));
    }
    for (const auto& [name, given] : sections_)
      check_steps(table, name, given);
    std::vector<std::string> lines;
    lines.reserve(faults_.size());
    for (const auto& [line, cause] : faults_)
      lines.push_back(fmt::format("{}:{}: {}", file_name, line, cause));
    if (!lines.empty())
      return fail("{}", join(lines, "\n"));
    return table;
  }

 private:
  static std::string key_of(std::string_view content) {
    return to_lower(trim(content.substr(0, content.find_first_of(":="))));
  }

  /// A key that is indented by accident must not become part of the command above it.
  static bool is_key(std::string_view content) {
    action_rule unused;
    const auto applied = apply(unused, key_of(content), "1");
    return applied && content.find_first_of(":=") != content.npos;
  }

  void read_heading(std::string_view content) {
    open_ = nullptr;
    const auto end = content.find(']');
    const auto name = to_lower(trim(content.substr(1, end - 1)));
    const auto rest = end == content.npos ? "?" : trim(content.substr(end + 1));
    if (!is_host_name(name) || !(rest.empty() || rest.starts_with('#') || rest.starts_with(';')))
      faults_.emplace(line_, "a section is [NAME], of letters, digits, '-', '_' and '.'");
    const auto [place, is_new] = sections_.try_emplace(name, section{line_});
    if (!is_new)
      faults_.emplace(
          line_, fmt::format("[{}] is on line {} already", printable(name), place->second.line));
    section_ = &place->second;
  }

  void read_key(std::string_view content, std::size_t indent) {
    open_ = nullptr;
    const auto mark = content.find_first_of(":=");
    if (mark == content.npos || section_ == nullptr) {
      faults_.emplace(line_,
                      section_ == nullptr ? "a [SECTION] must come first" : "a line is KEY: VALUE");
      return;
    }
    const auto key = key_of(content);
    const auto [place, is_new] =
        section_->keys.try_emplace(key, entry{line_, std::string{trim(content.substr(mark + 1))}});
    if (!is_new)
      faults_.emplace(line_,
                      fmt::format("{} is on line {} already", printable(key), place->second.line));
    open_ = &place->second;
    indent_ = indent;
  }

  void fill(action_rule& rule, const section& given) {
    for (const auto& [key, found] : given.keys)
      if (const auto applied = apply(rule, key, found.text); !applied)
        faults_.emplace(found.line, printable(key) + ": " + applied.error().message);
  }

  void check_steps(const action_table& table, const std::string& name, const section& given) {
    const auto& rule = table.at(name);
    for (const auto& [key, others] : {std::pair{"pre", &rule.pre}, {"post", &rule.post}}) {
      const auto steps = steps_of(table, *others);
      const auto whole = steps && !others->empty() ? steps_of(table, {name}) : steps;
      const bool is_at_fault =
          !steps || (!whole && (key == std::string_view{"post"} || rule.post.empty()));
      if (is_at_fault)
        faults_.emplace(given.keys.at(key).line, fmt::format("{}: {}", key, whole.error().message));
    }
  }

  std::size_t line_ = 0;
  std::map<std::string, section> sections_;
  section* section_ = nullptr;
  /// The entry that the next line may continue, and how far its key is indented.
  entry* open_ = nullptr;
  std::size_t indent_ = 0;
  /// The first of each line.
  std::map<std::size_t, std::string> faults_;
};

}  // namespace

result<action_table> read_actions(std::string_view text, const std::string& file_name) {
  action_reader reader;
  reader.read(text);
  return reader.finish(file_name);
}

result<action_table> load_actions(const std::string& path) {
  if (path.empty())
    return built_in_actions();
  const auto bytes = read_file(path, max_file_bytes);
  if (!bytes)
    return pass(bytes);
  const auto text = decode_text(*bytes);
  return text ? read_actions(*text, path) : fail("{}: {}", path, text.error().message);
}

}  // namespace muster
