// nhc.conf: "target || anything that bash can run".
#include <algorithm>
#include <array>

#include "config/checks/builtins.hpp"
#include "config/checks/dialects.hpp"
#include "config/checks/match_string.hpp"

namespace muster {
namespace {

using namespace std::chrono_literals;

/// For TIMEOUT=0, which turns LBNL's timer off.
constexpr std::chrono::seconds endless = 1h;
constexpr std::array<std::string_view, 16> words_that_assign{
    "source", ".",   "eval", "export", "declare", "typeset",   "readonly", "unset",
    "read",   "let", "for",  "printf", "mapfile", "readarray", "function", "alias"};

/// Errs on the side of yes, except for what is called check_*.
bool may_prepare(std::string_view text, const simple_command& command) {
  if (command.beyond_us.empty())
    return !command.words[0].starts_with("check_");
  for (std::size_t start = 0; start < text.size();) {
    const auto word = text.substr(start, text.find_first_of(" \t;&|{", start) - start);
    const auto length = name_length(word);
    if (std::ranges::count(words_that_assign, word) > 0 || word.starts_with("((") ||
        word.contains("()") || (length > 0 && word.substr(length).contains('=')))
      return true;
    start += word.size() + 1;
  }
  return false;
}

/// Takes the next row with those that backslashes join to it. LBNL's reader also takes one of two
/// backslashes, so its files double them.
std::string take_row(const std::vector<std::string_view>& rows, std::size_t& next) {
  std::string joined;
  for (bool goes_on = true; goes_on && next < rows.size();) {
    auto row = rows[next++];
    row = row.substr(0, row.find_last_not_of(" \t") + 1);
    goes_on = false;
    for (std::size_t at = 0; at < row.size(); ++at) {
      if (row.substr(at) == "\\")
        goes_on = true;
      else
        joined += row.substr(at).starts_with("\\\\") ? row[++at] : row[at];
    }
  }
  return std::string{trim(joined)};
}

class lbnl_reader {
 public:
  check_line read(std::size_t number, std::string_view row) {
    check_line line{.number = number, .target = "", .text = std::string{row}};
    const auto cut = row.find("||");
    const auto target = trim(row.substr(0, cut));
    const auto text = cut == row.npos ? "" : trim(row.substr(cut + 2));
    if (target.empty() || text.empty() || text.starts_with('#')) {
      line.warnings.push_back(fmt::format("it has no {}, so it is ignored, as LBNL NHC ignores it",
                                          cut == row.npos  ? "'||'"
                                          : target.empty() ? "target"
                                                           : "check"));
      return line;
    }
    line.target = target;
    line.text = text;
    line.terms = terms_;
    const auto command = classify(line);
    if (const auto pattern = match_string::parse(target); !pattern) {
      const auto cause = "the target " + pattern.error().message;
      // Files in use have had this slip for years, as LBNL NHC says nothing of it.
      if (pattern.error().kind == error_kind::conflict) {
        line.kind = line_kind::ignored;
        line.warnings.push_back(cause + "; it matches no node, as in LBNL NHC");
      } else {
        line.fault = cause;
      }
    }
    if (text.contains("“") || text.contains("”") || text.contains("‘") || text.contains("’"))
      line.warnings.emplace_back("typographic quotes do not quote");
    if (line.kind == line_kind::assignment)
      assign(line, command);
    if (line.kind == line_kind::bash)
      line.prepares = may_prepare(text, command);
    return line;
  }

 private:
  void assign(check_line& line, const simple_command& for_any_host) {
    line.prepares = true;
    auto command = read_command(line.text, &variables_);
    auto changed = variables_;
    for (auto& [name, variable] : command.assignments)
      changed[name] = std::move(variable);
    const auto terms = terms_in(changed);
    if (!terms && !for_any_host.uses_variables)
      line.fault = terms.error().message;
    if (!terms)
      return;
    variables_ = std::move(changed);
    // The other hosts keep their timeout, and the hub must allow for the longest.
    const bool is_for_all = line.target == "*" && command.assignments.contains("TIMEOUT");
    const auto longest = is_for_all ? terms->timeout : std::max(terms->timeout, terms_.timeout);
    terms_ = *terms;
    terms_.timeout = longest;
  }

  shell_variables variables_;
  check_terms terms_;
};

}  // namespace

std::vector<check_line> read_lbnl(std::string_view text) {
  std::vector<check_line> lines;
  lbnl_reader reader;
  const auto rows = split(text, '\n');
  for (std::size_t next = 0; next < rows.size();) {
    auto number = next + 1;
    const auto row = take_row(rows, next);
    if (!row.starts_with('#') && !row.empty())
      lines.push_back(reader.read(number, row));
    for (; row.starts_with('#') && number < next; ++number)
      if (const auto lost = trim(rows[number]); !lost.empty() && !lost.starts_with('#'))
        lines.push_back({.number = number + 1,
                         .target = "",
                         .text = std::string{lost},
                         .warnings = {"a backslash joins it to the comment above"}});
  }
  return lines;
}

result<check_terms> terms_in(const shell_variables& variables) {
  check_terms terms;
  result<> read;
  const auto set = [&](std::string_view name, std::chrono::seconds& into) {
    const auto text = text_of(variables, name);
    const auto time = text.empty() ? into : parse_seconds(name, text);
    if (time)
      into = *time;
    else
      read = pass(time);
  };
  set("TIMEOUT", terms.timeout);
  terms.timeout = terms.timeout == 0s ? endless : terms.timeout;
  terms.warning = (terms.timeout + 1s) / 2;
  set("MUSTER_WARN", terms.warning);
  set("MUSTER_RETRY", terms.retry);
  const auto name = text_of(variables, "MUSTER_ACTION");
  const auto action = name.empty() ? terms.action : parse_action(name);
  if (!read || !action)
    return read ? fail("MUSTER_ACTION: {}", action.error().message) : pass(read);
  terms.action = text_of(variables, "MARK_OFFLINE") == "0" ? check_action::log : *action;
  return terms;
}

}  // namespace muster
