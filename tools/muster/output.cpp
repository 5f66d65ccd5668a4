#include "tools/muster/output.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "messages/nodeset.hpp"

namespace muster::cli {
namespace {

/// A longer cell pushes its own row to the right, and no other.
constexpr std::size_t widest_column = 56;

void write(std::FILE* stream, std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stream);
  std::fputc('\n', stream);
}

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
}

std::string_view colour_of(std::string_view word) {
  constexpr std::pair<std::string_view, std::string_view> colours[] = {
      {" On Ready OK up reachable added ", "32"},
      {" Warning Standby Halt suspect unavail untrusted moved changed ", "33"},
      {" Alert admindown unreachable refused faulty removed ", "31"},
      {" Empty unseen absent ", "2"}};
  for (const auto& [words, code] : colours)
    if (words.contains(fmt::format(" {} ", word)))
      return code;
  return {};
}

std::string paint(const std::string& text, bool is_heading) {
  static const bool wanted = ::isatty(STDOUT_FILENO) == 1 && std::getenv("NO_COLOR") == nullptr;
  const auto code = !wanted ? "" : is_heading ? "1" : colour_of(text);
  return code.empty() ? text : fmt::format("\x1b[{}m{}\x1b[0m", code, text);
}

}  // namespace

void print_line(std::string_view text) {
  write(stdout, printable(text));
}

void print_json(const value& content) {
  write(stdout, to_json(content, ::isatty(STDOUT_FILENO) == 1));
}

void print_error(std::string_view text) {
  for (const auto line : split(text, '\n'))
    print_notice(fmt::format("muster: {}", line));
}

void print_notice(std::string_view text) {
  std::fflush(stdout);
  for (const auto line : split(text, '\n'))
    write(stderr, printable(line));
}

void print_table(const row& heading, const std::vector<row>& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  const auto measure = [&](const row& cells) {
    widths.resize(std::max(widths.size(), cells.size()));
    for (std::size_t index = 0; index < cells.size(); ++index)
      widths[index] = std::clamp(width_of(printable(cells[index])), widths[index], widest_column);
  };
  const auto print = [&](const row& cells) {
    std::string line{indent};
    for (std::size_t index = 0; index < cells.size(); ++index) {
      const auto text = printable(cells[index]);
      line += paint(text, &cells == &heading);
      line.append(2 + widths[index] - std::min(widths[index], width_of(text)), ' ');
    }
    write(stdout, line.substr(0, line.find_last_not_of(' ') + 1));
  };
  measure(heading);
  std::ranges::for_each(rows, measure);
  if (!heading.empty() && !rows.empty())
    print(heading);
  std::ranges::for_each(rows, print);
}

void print_folded(row heading, const std::vector<row>& rows) {
  std::map<row, std::vector<std::string>> names;
  for (const auto& cells : rows)
    names[{cells.begin() + 1, cells.end()}].push_back(cells[0]);
  std::vector<row> folded;
  for (const auto& [rest, alike] : names) {
    auto& cells = folded.emplace_back(row{fold(alike), std::to_string(alike.size())});
    cells.insert(cells.end(), rest.begin(), rest.end());
  }
  std::ranges::sort(folded, [](const row& a, const row& b) { return natural_less(a[0], b[0]); });
  heading.insert(heading.begin() + 1, "COUNT");
  print_table(heading, folded);
}

std::string cell(const value& content) {
  if (content.is_object())
    return "{" + describe(content) + "}";
  std::vector<std::string> items;
  for (const auto& item : content.items())
    items.push_back(cell(item));
  const auto text = content.is_array()                       ? join(items, ",")
                    : content.is_text() || content.is_null() ? content.text()
                                                             : to_json(content);
  return text.empty() ? "-" : text;
}

std::string size_text(std::uint64_t bytes) {
  if (bytes < 1024)
    return fmt::format("{} B", bytes);
  auto amount = static_cast<double>(bytes) / 1024;
  const auto* unit = "KMGTPE";
  for (; amount >= 1024; ++unit)
    amount /= 1024;
  return fmt::format("{:.1f} {}iB", amount, *unit);
}

std::vector<row> rows_of(const value& objects, const std::vector<std::string_view>& keys) {
  std::vector<row> rows;
  for (const auto& object : objects.items()) {
    auto& cells = rows.emplace_back();
    for (const auto key : keys)
      cells.push_back(key == "label" ? label_of(object) : cell(object[key]));
  }
  return rows;
}

std::string label_of(const value& object) {
  return object[object["name"].is_null() ? "xname" : "name"].text();
}

std::string describe(const value& data) {
  std::vector<std::string> phrases;
  for (const auto& [key, content] : data.members()) {
    if (key == "changes")
      for (const auto& [field, change] : content.members())
        phrases.push_back(field == "extra" ? "SLS properties"
                                           : fmt::format("{}: {} -> {}", field,
                                                         cell(change["from"]), cell(change["to"])));
    else if (const auto text = cell(content); text != "-" && key != "extra")
      phrases.push_back(text.contains(' ') && content.is_text()
                            ? fmt::format("{}=\"{}\"", key, text)
                            : fmt::format("{}={}", key, text));
  }
  return join(phrases, " ");
}

outcome show(const invocation& call, const result<value>& reply,
             const std::function<void(const value&)>& for_people) {
  if (!reply)
    return pass(reply);
  call.json ? print_json(*reply) : for_people(*reply);
  return done;
}

}  // namespace muster::cli
