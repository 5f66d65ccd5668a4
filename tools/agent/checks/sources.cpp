#include "tools/agent/checks/sources.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <memory>
#include <system_error>

#include "config/checks/builtins.hpp"
#include "messages/text.hpp"
#include "runtime/process/descriptor.hpp"

namespace muster::agent {

constexpr std::size_t max_source_bytes = std::size_t{64} << 20U;

std::unexpected<error> system_fault(std::string_view verb, const std::string& path, int cause) {
  return fail(cause == ENOENT || cause == ESRCH   ? error_kind::not_found
              : cause == EACCES || cause == EPERM ? error_kind::forbidden
                                                  : error_kind::unavailable,
              "cannot {} {}: {}", verb, path, std::generic_category().message(cause));
}

result<> read_pieces(const std::string& path,
                     const std::function<bool(std::string_view)>& goes_on) {
  const descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY)};
  std::array<char, 1 << 14> block;
  for (;;) {
    const auto count = file ? ::read(file.get(), block.data(), block.size()) : -1;
    if (count < 0 && (errno != EINTR || !file))
      return system_fault("read", path, errno);
    if (count == 0 || (count > 0 && !goes_on({block.data(), static_cast<std::size_t>(count)})))
      return {};
  }
}

result<std::string> read_whole(const std::string& path) {
  std::string text;
  const auto read =
      read_pieces(path, [&](auto piece) { return text.append(piece).size() <= max_source_bytes; });
  if (!read)
    return pass(read);
  if (text.size() > max_source_bytes)
    return system_fault("read", path, EFBIG);
  return text;
}

result<std::vector<std::string>> list_folder(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder{::opendir(path.c_str()), ::closedir};
  if (!folder && errno != ENOENT)
    return system_fault("list", path, errno);
  std::vector<std::string> names;
  while (const auto* entry = folder ? ::readdir(folder.get()) : nullptr)
    if (entry->d_name[0] != '.')
      names.emplace_back(entry->d_name);
  std::ranges::sort(names, natural_less);
  return names;
}

bool exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

std::vector<std::string_view> words_of(std::string_view text) {
  const auto is_blank = [](char letter) {
    return letter == ' ' || letter == '\t' || letter == '\n';
  };
  std::vector<std::string_view> words;
  for (const auto* end = text.begin();;) {
    const auto* start = std::find_if_not(end, text.end(), is_blank);
    if (start == text.end())
      return words;
    end = std::find_if(start, text.end(), is_blank);
    words.emplace_back(start, end);
  }
}

std::optional<double> number_after(std::string_view text, std::string_view key) {
  for (auto at = text.find(key); at != text.npos; at = text.find(key, at + 1)) {
    const auto line = text.substr(at, text.find('\n', at) - at).substr(key.size());
    if ((at == 0 || text[at - 1] == '\n') && trim(line).starts_with(':')) {
      const auto words = words_of(trim(line).substr(1));
      return words.empty() ? std::nullopt : parse_number(words[0]);
    }
  }
  return std::nullopt;
}

}  // namespace muster::agent
