// Chooses the reader or writer for a plan's format.
#include "config/plan_file.hpp"

#include "config/files.hpp"
#include "config/plan_formats.hpp"

namespace muster {
namespace {

/// By the first line that is neither blank nor a comment.
plan_format guess_format(std::string_view text) {
  text = trim(text);
  while (text.starts_with('#'))
    text = trim(text.substr(std::min(text.find('\n'), text.size())));
  const auto line = text.substr(0, text.find('\n'));
  const auto after_bracket = text.starts_with('[') ? trim(text.substr(1)) : text;
  if (after_bracket.starts_with('{'))
    return plan_format::sls;
  const auto equals = line.find('=');
  const bool assigns_list =
      equals != std::string_view::npos && trim(line.substr(equals + 1)).starts_with('[');
  return line.starts_with('[') || assigns_list ? plan_format::toml : plan_format::csv;
}

}  // namespace

std::optional<plan_format> format_of(std::string_view file_name) {
  const auto dot = file_name.rfind('.');
  if (dot == std::string_view::npos)
    return std::nullopt;
  const auto extension = to_lower(file_name.substr(dot + 1));
  if (extension == "json")
    return plan_format::sls;
  return extension == "tsv" ? plan_format::csv : parse_enum<plan_format>(extension);
}

result<plan_file> read_plan(std::string_view text, std::string_view file_name, const plan& current,
                            std::optional<plan_format> format) {
  plan_draft draft{file_name.empty() ? "plan" : file_name, current};
  const auto decoded = text.size() > max_plan_bytes
                           ? fail("a plan has at most {} bytes", max_plan_bytes)
                           : decode_text(text);
  if (!decoded || trim(*decoded).empty()) {
    draft.refuse(1, decoded ? "the file is empty" : decoded.error().message);
    return draft.finish();
  }
  const auto chosen = format ? *format : format_of(file_name).value_or(guess_format(*decoded));
  switch (chosen) {
    case plan_format::toml:
      read_toml(*decoded, draft);
      break;
    case plan_format::sls:
      read_sls(*decoded, draft);
      break;
    case plan_format::csv:
      read_csv(*decoded, draft);
      break;
  }
  auto file = draft.finish();
  if (file)
    file->format = chosen;
  return file;
}

result<plan_file> read_plan_row(const std::vector<std::pair<std::string, std::string>>& columns,
                                const plan& current) {
  plan_draft draft{"", current};
  read_row(columns, draft);
  return draft.finish();
}

result<std::string> write_plan(const plan& whole, plan_format format) {
  switch (format) {
    case plan_format::toml:
      return write_toml(whole);
    case plan_format::sls:
      return write_sls(whole);
    case plan_format::csv:
      break;
  }
  return write_csv(whole);
}

}  // namespace muster
