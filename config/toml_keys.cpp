#include "config/toml_keys.hpp"

#include <algorithm>

#include <toml++/toml.h>

#include "messages/text.hpp"

namespace muster::toml_keys {
namespace {

result<> unknown(const key_table& known, const std::string& section) {
  std::vector<std::string> near;
  std::vector<std::string> sections;
  for (const auto& [key, read] : known) {
    if (key.starts_with(section + "."))
      near.push_back(key.substr(section.size() + 1));
    if (sections.empty() || !key.starts_with(sections.back() + "."))
      sections.push_back(key.substr(0, key.find('.')));
  }
  if (near.empty())
    return fail("is unknown; the {} are {}",
                known.begin()->first.contains('.') ? "sections" : "keys", join(sections, ", "));
  return fail("is unknown; [{}] has {}", section, join(near, ", "));
}

}  // namespace

reader on_text(std::function<result<>(const std::string&)> take) {
  return [take = std::move(take)](const toml::node& given) -> result<> {
    if (!given.is_string())
      return fail("must be text in quotes");
    return take(given.as_string()->get());
  };
}

reader on_number(std::int64_t most, std::function<void(std::int64_t)> take) {
  return [most, take = std::move(take)](const toml::node& given) -> result<> {
    const auto* whole = given.as_integer();
    if (whole == nullptr || whole->get() < 1 || whole->get() > most)
      return fail("must be a whole number from 1 to {}", most);
    take(whole->get());
    return {};
  };
}

reader on_texts(std::vector<std::string>& target, std::function<result<>(std::string&)> check) {
  return [&target, check = std::move(check)](const toml::node& given) -> result<> {
    const auto* items = given.as_array();
    if (items == nullptr || !(items->empty() || items->is_homogeneous<std::string>()))
      return fail(R"(must be a list of texts, as in ["a", "b"])");
    for (const auto& item : *items)
      if (auto checked = check(target.emplace_back(item.as_string()->get())); !checked)
        return checked;
    return {};
  };
}

reader boolean(bool& target) {
  return [&target](const toml::node& given) -> result<> {
    if (!given.is_boolean())
      return fail("must be true or false");
    target = given.as_boolean()->get();
    return {};
  };
}

reader limit(node_limit& target) {
  return [&target](const toml::node& given) -> result<> {
    const auto text = given.value_or(std::string{});
    char* end = nullptr;
    const auto percent = std::strtod(text.c_str(), &end);
    if (given.is_integer() && given.as_integer()->get() > 0)
      target = {.nodes = static_cast<std::uint64_t>(given.as_integer()->get())};
    else if (trim(end) == "%" && percent > 0 && percent <= 100)
      target = {.percent = percent};
    else
      return fail(R"(must be a number of nodes, or a share such as "5%")");
    return {};
  };
}

reader size(std::uint64_t& target) {
  return [&target](const toml::node& given) -> result<> {
    const auto text = given.is_integer() ? std::to_string(given.as_integer()->get())
                                         : to_lower(given.value_or(std::string{}));
    char* end = nullptr;
    auto bytes = std::strtod(text.c_str(), &end);
    auto unit = trim(end);
    if (const auto power = unit.empty() ? text.npos : std::string_view{"kmgtp"}.find(unit[0]);
        power != text.npos) {
      bytes *= static_cast<double>(std::uint64_t{1024} << (10 * power));
      unit.remove_prefix(unit.ends_with("ib") ? 2 : 1);
    }
    const bool is_in_range = bytes >= 0 && bytes < 9e18;
    if (end == text.c_str() || (!unit.empty() && unit != "b") || !is_in_range)
      return fail(R"(must be a size such as "100GiB")");
    target = static_cast<std::uint64_t>(bytes);
    return {};
  };
}

reader paths(std::vector<std::string>& target, const std::filesystem::path& folder) {
  return [&target, folder](const toml::node& given) -> result<> {
    if (given.is_string())
      target = {given.as_string()->get()};
    else if (auto listed = list(target, [](auto&) { return result<>{}; })(given); !listed)
      return listed;
    for (auto& path : target) {
      if (path.empty())
        return fail("a file's name cannot be empty");
      path = folder / path;
    }
    return {};
  };
}

reader tables(std::string name, std::function<result<>(const toml::node&, std::size_t)> take) {
  return [name = std::move(name), take = std::move(take)](const toml::node& given) -> result<> {
    if (!given.is_array())
      return fail("must be a list of tables, each under [[{}]]", name);
    for (const auto& item : *given.as_array())
      if (auto read = take(item, item.source().begin.line); !read)
        return read;
    return {};
  };
}

result<> read_table(const toml::node& given, const key_table& known) {
  std::vector<std::string> keys;
  keys.reserve(known.size());
  for (const auto& [key, read] : known)
    keys.push_back(key);
  if (!given.is_table())
    return fail("must be a table of {}", join(keys, ", "));
  for (const auto& [key, content] : *given.as_table()) {
    const auto found = std::ranges::find_if(known, [name = key.str()](const auto& one) {
      return equal_ignoring_case(one.first, name);
    });
    if (const auto done =
            found == known.end() ? fail("is none of {}", join(keys, ", ")) : found->second(content);
        !done)
      return fail("{} in line {} {}", printable(key.str()), content.source().begin.line,
                  done.error().message);
  }
  return {};
}

result<> read_keys(std::string_view text, const std::string& file_name, const key_table& known) {
  toml::table root;
  try {
    root = toml::parse(text);
  } catch (const toml::parse_error& cause) {
    return fail("{}:{}: {}", file_name, cause.source().begin.line, printable(cause.description()));
  }
  std::multimap<std::size_t, std::string> faults;
  const auto take = [&](const std::string& section, const std::string& key,
                        const toml::node& given) {
    const auto found = known.find(key);
    if (const auto done = found == known.end() ? unknown(known, section) : found->second(given);
        !done)
      faults.emplace(given.source().begin.line, printable(key) + ": " + done.error().message);
  };
  for (const auto& [name, section] : root) {
    const auto prefix = to_lower(name.str());
    if (!section.is_table())
      take("", prefix, section);
    else
      for (const auto& [key, given] : *section.as_table())
        take(prefix, prefix + "." + to_lower(key.str()), given);
  }
  std::vector<std::string> lines;
  for (const auto& [line, cause] : faults)
    lines.push_back(fmt::format("{}:{}: {}", file_name, line, cause));
  if (!lines.empty())
    return fail("{}", join(lines, "\n"));
  return {};
}

}  // namespace muster::toml_keys
