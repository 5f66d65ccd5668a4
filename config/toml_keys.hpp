// Reads a TOML file through a table that has a reader for each key.
#pragma once

#include <concepts>
#include <filesystem>
#include <functional>
#include <map>

#include "config/settings.hpp"

namespace toml::inline v3 {
class node;
}

namespace muster::toml_keys {

/// Its error goes on from the key's name.
using reader = std::function<result<>(const toml::node&)>;
using key_table = std::map<std::string, reader>;

reader on_text(std::function<result<>(const std::string&)> take);
reader on_number(std::int64_t most, std::function<void(std::int64_t)> take);

template <class T>
reader from_text(T& target, auto parse) {
  return on_text([&target, parse = std::move(parse)](const std::string& text) -> result<> {
    const auto parsed = parse(text);
    if (!parsed)
      return pass(parsed);
    target = *parsed;
    return {};
  });
}

/// From 1 to `most`.
template <std::unsigned_integral T>
reader number(T& target, std::int64_t most) {
  return on_number(most, [&target](std::int64_t whole) { target = static_cast<T>(whole); });
}

reader on_texts(std::vector<std::string>& target, std::function<result<>(std::string&)> check);

reader list(std::vector<std::string>& target, auto check) {
  return on_texts(target, [check](std::string& text) {
    const auto checked = check(text);
    return checked ? result<>{} : pass(checked);
  });
}

reader boolean(bool& target);
reader limit(node_limit& target);
/// In powers of 1,024.
reader size(std::uint64_t& target);
/// One path, or a list of them.
reader paths(std::vector<std::string>& target, const std::filesystem::path& folder);
/// Each table under [[`name`]], with its line.
reader tables(std::string name, std::function<result<>(const toml::node&, std::size_t)> take);

/// Reads a table whose keys are all in `known`, in any case.
result<> read_table(const toml::node& given, const key_table& known);

/// The keys are `section.key`. The error has a line for each fault.
result<> read_keys(std::string_view text, const std::string& file_name, const key_table& known);

}  // namespace muster::toml_keys
