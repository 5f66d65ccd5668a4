// Reads files and decodes their text.
#include "config/files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

#include "messages/text.hpp"

namespace muster {
namespace {

constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

/// The bytes 0x80 to 0x9f. The others are their own code points.
constexpr std::u16string_view windows_1252 =
    u"€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ";
static_assert(windows_1252.size() == 32);

void append_utf8(std::string& out, std::uint32_t code) {
  constexpr std::array<std::uint32_t, 4> leads{0, 0xc0, 0xe0, 0xf0};
  const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(leads[more] | code >> (6 * more));
  for (unsigned left = more; left > 0; --left)
    out += static_cast<char>(0x80U | (code >> (6 * (left - 1)) & 0x3fU));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) -> std::uint32_t {
    if (at + 1 >= bytes.size())
      return 0;
    const std::uint32_t first = static_cast<unsigned char>(bytes[at]);
    const std::uint32_t second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    auto code = unit(at);
    if ((code & 0xfc00U) == 0xd800 && (unit(at + 2) & 0xfc00U) == 0xdc00) {
      at += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U | (unit(at) & 0x3ffU));
    }
    append_utf8(text, (code & ~0x7ffU) == 0xd800 ? 0xfffd : code);
  }
  return text;
}

/// Decides character by character, since files that were pasted together mix the two.
std::string from_utf8_or_1252(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto* const end =
        std::ranges::find_if(bytes, [](char byte) { return (byte & 0x80) != 0; });
    auto length =
        end == bytes.begin() ? utf8_length(bytes) : static_cast<std::size_t>(end - bytes.begin());
    text += bytes.substr(0, length);
    if (length == 0) {
      const std::uint32_t byte = static_cast<unsigned char>(bytes[length++]);
      append_utf8(text, byte < 0xa0 ? windows_1252[byte - 0x80] : byte);
    }
    bytes.remove_prefix(length);
  }
  return text;
}

void unify_line_ends(std::string& text) {
  if (!text.contains('\r'))
    return;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // CR CR LF is what a program leaves that writes CR LF in text mode on Windows.
    const auto rest = std::string_view{text}.substr(at);
    if (!rest.starts_with("\r\n") && !rest.starts_with("\r\r\n"))
      text[kept++] = rest[0] == '\r' ? '\n' : rest[0];
  }
  text.resize(kept);
}

}  // namespace

result<std::string> read_file(const std::string& path, std::size_t max_bytes) {
  const auto refuse = [&] {
    const int cause = errno;
    return fail("cannot read {}: {}", printable(path), std::generic_category().message(cause));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::fopen(path.c_str(), "rbe"),
                                                             std::fclose};
  if (!file)
    return refuse();
  const auto too_large = [&] {
    return fail("cannot read {}: it has more than {} bytes", printable(path), max_bytes);
  };
  std::string bytes;
  if (struct stat known{}; ::fstat(::fileno(file.get()), &known) == 0 && S_ISREG(known.st_mode)) {
    if (std::cmp_greater(known.st_size, max_bytes))
      return too_large();
    bytes.reserve(known.st_size);
  }
  std::array<char, 1 << 16> block{};
  while (const auto count = std::fread(block.data(), 1, block.size(), file.get())) {
    if (count > max_bytes - bytes.size())
      return too_large();
    bytes.append(block.data(), count);
  }
  if (std::ferror(file.get()) != 0)
    return refuse();
  return bytes;
}

result<std::string> decode_text(std::string_view bytes) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xd0\xcf\x11\xe0"))
    return fail("this is a workbook or an archive; save it as CSV");
  const bool wide = bytes.size() >= 2 && (bytes[0] == 0) != (bytes[1] == 0);
  std::string text;
  if (bytes.starts_with("\xfe\xff") || (wide && bytes[0] == 0))
    text = from_utf16(bytes, true);
  else if (bytes.starts_with("\xff\xfe") || wide)
    text = from_utf16(bytes, false);
  else
    text = from_utf8_or_1252(bytes);
  std::size_t start = 0;
  while (std::string_view{text}.substr(start).starts_with(utf8_mark))
    start += utf8_mark.size();
  text.erase(0, start);
  while (text.ends_with('\x1a') || text.ends_with('\0'))  // End marks of old systems.
    text.pop_back();
  if (text.contains('\0'))
    return fail("this is not text in UTF-8, UTF-16 or Windows-1252");
  unify_line_ends(text);
  return text;
}

}  // namespace muster
