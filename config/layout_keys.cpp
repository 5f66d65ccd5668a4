#include "config/layout_keys.hpp"

#include <algorithm>
#include <map>

#include "messages/layouts/tree.hpp"

namespace muster::layouts {
namespace {

template <named_enum E>
result<E> choice_in(std::string_view text, std::string_view noun) {
  if (const auto chosen = parse_enum<E>(text))
    return *chosen;
  const auto names = names_of(E{});
  return fail("unknown {} '{}'; there are {}", noun, printable(text),
              join({names.begin(), names.end()}, ", "));
}

result<key_type> type_in(const std::string& text) {
  auto word = to_lower(text);
  std::erase_if(word, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  if (word == "longdouble" || word == "bool")
    return word == "bool" ? key_type::boolean : key_type::extended;
  return choice_in<key_type>(text, "type");
}

result<bool> flag_in(const std::string& text) {
  if (equal_ignoring_case(text, "on") || equal_ignoring_case(text, "off"))
    return text.size() == 2;
  const auto flag = parse_scalar(key_type::boolean, text);
  return flag ? result<bool>{as_number(*flag) != 0} : pass(flag);
}

result<std::vector<std::string>> names_in(const std::string& text) {
  std::vector<std::string> names;
  for (const auto piece : split(text, ','))
    if (!is_plain_name(names.emplace_back(trim(piece))) || names.size() > max_types)
      return fail("'{}' is not a list of up to {} names", printable(text.substr(0, 80)), max_types);
  return names;
}

bool is_key_name(std::string_view name) {
  constexpr auto reserved = name_list("Entity", "Entities", "Type", "Enclosed");
  const auto is_letter = [](char letter) { return std::isalpha(letter & 0xff) != 0; };
  return is_plain_name(name) && is_letter(name[0]) &&
         std::ranges::all_of(name,
                             [&](char letter) {
                               return is_letter(letter) || letter == '_' || letter == '.' ||
                                      (letter >= '0' && letter <= '9');
                             }) &&
         std::ranges::none_of(reserved, [&](auto word) { return equal_ignoring_case(word, name); });
}

template <class T, class Read>
result<> assign(T& target, result<Read> read) {
  if (!read)
    return pass(read);
  target = std::move(*read);
  return {};
}

result<> read_property(key_spec& key, const token& given) {
  if (given.is("Type"))
    return assign(key.type, type_in(given.text));
  if (given.is("Inherit"))
    return assign(key.mode, choice_in<inheritance>(given.text, "inheritance mode"));
  if (given.is("ReadOnly") || given.is("Nested"))
    return assign(given.is("Nested") ? key.nested : key.read_only, flag_in(given.text));
  if (given.is("On"))
    return assign(key.on, names_in(given.text));
  if (given.is("Ref") || given.is("Limit"))
    (given.is("Ref") ? key.reference : key.limit) = printable(given.text);
  else if (!given.is("Key"))
    return fail("a key has Type, ReadOnly, Inherit, Ref, Nested, On and Limit, but no {}",
                printable(given.key));
  return {};
}

struct heading_reader {
  layout_spec spec;
  layout_heading found;
  /// FILE:LINE, by the key's place in the spec.
  std::map<std::size_t, std::string> places;

  result<> add_key(const statement& tokens, const std::string& file) {
    key_spec key{.name = token_named(tokens, "Key")->text};
    if (!is_key_name(key.name))
      return fail(
          "'{}' cannot name a key: that takes a letter, and then letters, digits, '_' and "
          "'.', and is not Entity, Type or Enclosed",
          printable(key.name));
    if (token_named(tokens, "Type") == nullptr)
      return fail("the key {} needs a Type", key.name);
    for (const auto& given : tokens)
      if (auto read = read_property(key, given); !read)
        return read;
    const auto index = static_cast<std::size_t>(
        std::ranges::find_if(spec.keys,
                             [&](auto& old) { return equal_ignoring_case(old.name, key.name); }) -
        spec.keys.begin());
    if (places.contains(index))
      return fail("the key {} is declared at {} already", key.name, places[index]);
    if (index == max_keys)
      return fail("a layout has at most {} keys", max_keys);
    places[index] = fmt::format("{}:{}", printable(file), tokens[0].line);
    spec.keys.resize(std::max(spec.keys.size(), index + 1));
    spec.keys[index] = std::move(key);
    found.declares = true;
    return {};
  }

  result<> add_types(const token& given) {
    const auto names = names_in(given.text);
    if (!names)
      return pass(names);
    for (const auto& name : *names)
      if (std::ranges::none_of(spec.types,
                               [&](auto& old) { return equal_ignoring_case(old, name); }))
        spec.types.push_back(name);
    found.declares = true;
    return {};
  }

  result<> set(const token& given) {
    if (given.is("Types"))
      return add_types(given);
    if (given.is("AutoUpdate"))
      return assign(found.autoupdate, flag_in(given.text));
    if (given.is("Root")) {
      found.root = given;
      return {};
    }
    if (!given.is("Priority"))
      return fail(
          "unknown key {}: a line begins with Entity, Root, Priority, AutoUpdate, Types or "
          "Key, and goes on after a \\",
          printable(given.key.substr(0, 80)));
    const auto number = parse_scalar(key_type::uint32, given.text);
    if (!number)
      return fail("Priority: {}", number.error().message);
    found.priority = static_cast<std::uint32_t>(std::get<std::int64_t>(*number));
    return {};
  }

  result<> take(const statement& tokens, const std::string& file, bool is_last) {
    for (const auto& given : tokens)
      if (given.operation != '=')
        return fail("{}= belongs in an update, and not in a file", given.operation);
    if (token_named(tokens, "Entity") != nullptr) {
      found.has_entities = true;
      return is_last ? result<>{} : fail("a file of keys has no entities");
    }
    if (token_named(tokens, "Key") != nullptr)
      return add_key(tokens, file);
    for (const auto& given : tokens)
      if (auto done = set(given); !done)
        return done;
    return {};
  }
};

}  // namespace

result<layout_heading> read_heading(const std::vector<layout_source>& files, layout_spec start) {
  heading_reader reader{std::move(start)};
  for (const auto& source : files) {
    fault_list faults{source.file};
    read_statements(source.text, faults, [&](const statement& tokens) {
      if (const auto taken = reader.take(tokens, source.file, &source == &files.back()); !taken)
        faults.add(tokens[0].line, taken.error().message);
    });
    if (!faults.empty())
      return faults.failure();
  }
  auto keys = key_table::compile(reader.spec);
  if (!keys) {
    fault_list faults;
    for (const auto& [key, cause] : keys.error())
      faults.add(0, fmt::format("{}: the key {}: {}",
                                reader.places.contains(key) ? reader.places[key] : "built in",
                                reader.spec.keys[key].name, cause));
    return faults.failure();
  }
  reader.found.keys = std::move(*keys);
  return std::move(reader.found);
}

}  // namespace muster::layouts
