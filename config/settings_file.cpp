#include "config/settings_file.hpp"

#include "config/files.hpp"

namespace muster {

result<std::string> settings_text(const std::string& file) {
  constexpr std::size_t max_bytes = 1 << 20;
  if (file.empty())
    return "";
  auto bytes = read_file(file, max_bytes);
  if (!bytes)
    return bytes;
  auto text = decode_text(*bytes);
  if (!text)
    return fail("{}: {}", file, text.error().message);
  return text;
}

result<settings> load_settings(const std::string& file) {
  const auto text = settings_text(file);
  return text ? read_settings(*text, file) : pass(text);
}

}  // namespace muster
