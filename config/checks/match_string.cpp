#include "config/checks/match_string.hpp"

#include <fnmatch.h>
#include <regex.h>

#include <array>
#include <memory>

#include "messages/nodeset.hpp"
#include "messages/text.hpp"

namespace muster {
namespace {

result<match_string::test> regex_of(const std::string& pattern) {
  auto compiled = std::make_unique<regex_t>();
  if (const int cause = ::regcomp(compiled.get(), pattern.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 128> words{};
    ::regerror(cause, compiled.get(), words.data(), words.size());
    return fail(cause == REG_ERANGE ? error_kind::conflict : error_kind::invalid,
                "/{}/ is no regular expression: {}", printable(pattern), words.data());
  }
  const std::shared_ptr<regex_t> regex{compiled.release(), [](regex_t* old) {
                                         ::regfree(old);
                                         delete old;
                                       }};
  return [regex](const std::string& text) {
    return ::regexec(regex.get(), text.c_str(), 0, nullptr, 0) == 0;
  };
}

/// LBNL reads [10-1] and [1-10] alike, as [01-10].
std::string as_lbnl_reads(std::string ranges) {
  for (auto open = ranges.find('['); open != std::string::npos; open = ranges.find('[', open + 1)) {
    const auto inside = ranges.substr(open + 1, ranges.find(']', open) - open - 1);
    const auto bounds = split(inside, '-');
    const auto one = parse_unsigned(bounds.front());
    const auto other = parse_unsigned(bounds.back());
    if (bounds.size() != 2 || !one || !other)
      continue;
    const auto width = std::max(bounds[0].size(), bounds[1].size());
    ranges.replace(
        open + 1, inside.size(),
        fmt::format("{:0{}}-{:0{}}", std::min(*one, *other), width, std::max(*one, *other), width));
  }
  return ranges;
}

result<match_string::test> ranges_of(const std::string& ranges) {
  auto usual = nodeset::parse(ranges);
  auto padded = nodeset::parse(as_lbnl_reads(ranges));
  if (!usual && !padded)
    return fail("{{{}}} is no list of ranges: {}", printable(ranges), usual.error().message);
  return [one = std::move(usual).value_or(nodeset{}),
          other = std::move(padded).value_or(nodeset{})](const std::string& text) {
    return one.contains(text) || other.contains(text);
  };
}

match_string::test glob_of(std::string_view glob) {
  return [pattern = std::string{glob}](const std::string& text) {
    return ::fnmatch(pattern.c_str(), text.c_str(), FNM_EXTMATCH) == 0;
  };
}

}  // namespace

result<match_string> match_string::parse(std::string_view text) {
  const bool is_negated = text.starts_with('!');
  text.remove_prefix(is_negated ? 1 : 0);
  const auto is_between = [&](char open, char close) {
    return text.size() >= 2 && text.front() == open && text.back() == close;
  };
  const auto inside = [&] { return std::string{text.substr(1, text.size() - 2)}; };
  auto pattern = is_between('/', '/')   ? regex_of(inside())
                 : is_between('{', '}') ? ranges_of(inside())
                                        : glob_of(text);
  if (!pattern)
    return pass(pattern);
  return match_string{is_negated, std::move(*pattern)};
}

}  // namespace muster
