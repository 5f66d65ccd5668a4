#include "actors/boot/rules/boot_text.hpp"

#include <algorithm>

#include "messages/address.hpp"
#include "messages/boot.hpp"

namespace muster::boot {
namespace {

constexpr std::size_t max_url_bytes = 2048;
constexpr std::size_t max_name_bytes = 128;
constexpr std::size_t digest_length = 64;

bool is_letter_or_digit(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9');
}

/// Why iPXE would not pass a word on as it is; empty if it would.
std::string_view objection_to(std::string_view word) {
  if (!std::ranges::all_of(word, [](char letter) { return letter > ' ' && letter <= '~'; }))
    return "only printable ASCII is allowed";
  if (word == ";" || word.contains("&&") || word.contains("||"))
    return "iPXE would begin another command there";
  if (word.starts_with('#'))
    return "iPXE would take it for a comment";
  if (word.contains("${"))
    return "iPXE would expand it";
  if (word.ends_with('\\'))
    return "iPXE would join the next line to it";
  return {};
}

}  // namespace

result<std::string> checked_params(std::string_view text) {
  if (text.size() > max_params_bytes)
    return fail("the parameters have {} bytes, and may have {}", text.size(), max_params_bytes);
  std::vector<std::string> words;
  for (const auto word : split(text, ' ')) {
    if (const auto objection = objection_to(word); !objection.empty())
      return fail("the parameters cannot hold '{}': {}", printable(word), objection);
    if (!word.empty())
      words.emplace_back(word);
  }
  if (std::ranges::count(text, '"') % 2 != 0)
    return fail("the parameters have an open quote, which would swallow those that Muster adds");
  return join(words, " ");
}

bool is_url(std::string_view reference) {
  return reference.contains("://");
}

result<> check_url(std::string_view text) {
  if (text.size() > max_url_bytes)
    return fail("a URL has at most {} bytes", max_url_bytes);
  if (const auto objection = objection_to(text); !objection.empty())
    return fail("'{}' cannot be booted: {}", printable(text),
                text.contains(' ') ? "write a blank as %20" : objection);
  if (!text.starts_with("http://") && !text.starts_with("https://"))
    return fail("'{}' cannot be booted: a URL begins with http:// or https://", text);
  const auto origin = text.substr(0, text.find('/', text.find("//") + 2));
  if (origin.contains('@'))
    return fail("a URL cannot hold a login, since anybody may read boot scripts");
  if (!origin_of(origin) || text.size() <= origin.size() + 1)
    return fail("'{}' cannot be booted: a URL has a host and a path", text);
  return {};
}

result<> check_image_name(std::string_view text) {
  const auto is_allowed = [](char letter) {
    return is_letter_or_digit(letter) || std::string_view{"-_.+"}.contains(letter);
  };
  if (text.empty() || text.size() > max_name_bytes || !is_letter_or_digit(text[0]) ||
      !std::ranges::all_of(text, is_allowed))
    return fail(
        "'{}' cannot name an image: use up to {} letters, digits, '-', '_', '.' and '+', with a "
        "letter or digit first",
        printable(text.substr(0, 2 * max_name_bytes)), max_name_bytes);
  if (parse_digest(text))
    return fail("'{}' cannot name an image, since it reads as a digest", text);
  return {};
}

result<std::string> parse_digest(std::string_view text) {
  auto digits = to_lower(text.substr(text.starts_with(digest_prefix) ? digest_prefix.size() : 0));
  if (digits.size() != digest_length ||
      digits.find_first_not_of("0123456789abcdef") != std::string::npos)
    return fail("'{}' is not a SHA-256 digest, which has {} hex digits",
                printable(text.substr(0, 2 * digest_length)), digest_length);
  return digits;
}

}  // namespace muster::boot
