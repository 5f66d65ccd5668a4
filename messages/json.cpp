// The JSON form of a value: simdjson reads it, fmt writes its numbers.
#include <cmath>
#include <iterator>

#include <simdjson.h>

#include "messages/text.hpp"
#include "messages/value.hpp"

namespace muster {
namespace {

/// A thread keeps its parser's buffers only for documents up to this size.
constexpr std::size_t reused_parser_bytes = 1 << 18;

value convert(simdjson::dom::element element) {
  using type = simdjson::dom::element_type;
  switch (element.type()) {
    case type::OBJECT: {
      const simdjson::dom::object source = element.get_object().value_unsafe();
      value::object members;
      members.reserve(source.size());
      for (const auto field : source)
        members.push_back({std::string{field.key}, convert(field.value)});
      return members;
    }
    case type::ARRAY: {
      const simdjson::dom::array source = element.get_array().value_unsafe();
      value::array items;
      items.reserve(source.size());
      for (const auto item : source)
        items.push_back(convert(item));
      return items;
    }
    case type::STRING:
      return element.get_string().value_unsafe();
    case type::INT64:
      return element.get_int64().value_unsafe();
    case type::UINT64:
    case type::DOUBLE:
      return element.get_double().value_unsafe();
    case type::BOOL:
      return element.get_bool().value_unsafe();
    default:
      return {};
  }
}

result<value> parse_with(simdjson::dom::parser& parser, std::string_view text) {
  simdjson::dom::element root;
  auto fault = simdjson::SUCCESS;
  if (parser.capacity() < text.size())
    fault = parser.allocate(text.size(), max_json_depth);
  if (fault == simdjson::SUCCESS)
    fault = parser.parse(text.begin(), text.size()).get(root);
  if (fault != simdjson::SUCCESS)
    return fail("not valid JSON: {}", simdjson::error_message(fault));
  return convert(root);
}

bool is_plain(char letter) {
  return letter >= 0x20 && letter < 0x7f && letter != '"' && letter != '\\';
}

void write_text(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    std::size_t length = 0;
    while (length < text.size() && is_plain(text[length]))
      ++length;
    if (length == 0 && utf8_length(text) > 1)
      length = utf8_length(text);
    if (length > 0)
      out += text.substr(0, length);
    else if (text[0] == '"' || text[0] == '\\')
      out += {'\\', text[0]};
    else if (text[0] == '\n')
      out += "\\n";
    else
      out += fmt::format("\\u{:04x}", utf8_length(text) == 0 ? 0xfffd : text[0]);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  out += '"';
}

/// `depth` is negative for the one-line form.
void write(std::string& out, const value& content, int depth) {
  const int inner = depth < 0 ? depth : depth + 1;
  const auto new_line = [&](int level) {
    if (level >= 0)
      out.append("\n").append(2 * static_cast<std::size_t>(level), ' ');
  };
  const auto write_list = [&](const auto& entries, std::string_view brackets, auto write_entry) {
    out += brackets[0];
    for (const auto& entry : entries) {
      if (&entry != entries.data())
        out += ',';
      new_line(inner);
      write_entry(entry);
    }
    if (!entries.empty())
      new_line(depth);
    out += brackets[1];
  };
  switch (content.type()) {
    case value::kind::null:
      out += "null";
      break;
    case value::kind::boolean:
      out += content.boolean() ? "true" : "false";
      break;
    case value::kind::integer:
      fmt::format_to(std::back_inserter(out), "{}", content.integer());
      break;
    case value::kind::real:
      out += std::isfinite(content.real()) ? fmt::format("{}", content.real()) : "null";
      break;
    case value::kind::text:
      write_text(out, content.text());
      break;
    case value::kind::array:
      write_list(content.items(), "[]", [&](const value& item) { write(out, item, inner); });
      break;
    case value::kind::object:
      write_list(content.members(), "{}", [&](const value::member& entry) {
        write_text(out, entry.key);
        out += depth < 0 ? ":" : ": ";
        write(out, entry.content, inner);
      });
      break;
  }
}

}  // namespace

result<value> parse_json(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf"))
    text.remove_prefix(3);
  if (text.empty())
    return fail("not valid JSON: it is empty");
  if (text.size() > reused_parser_bytes) {
    simdjson::dom::parser parser;
    return parse_with(parser, text);
  }
  thread_local simdjson::dom::parser parser;
  return parse_with(parser, text);
}

std::string to_json(const value& content, bool indented) {
  std::string out;
  write(out, content, indented ? 0 : -1);
  return out;
}

void append_json(std::string& out, const value& content) {
  write(out, content, -1);
}

}  // namespace muster
