// The msgpack form of records: a map with named fields, of which readers skip those that they do
// not know. A field that holds its type's empty value is left out, so a member's default must be
// that empty value. A record lists its fields once:
//
//   static void fields(auto& self, auto&& field) { field("serial", self.serial); ... }
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "messages/names_of.hpp"
#include "messages/value.hpp"

namespace muster {
namespace codec {

void pack_array(std::string& out, std::size_t size);
void pack_map(std::string& out, std::size_t size);
void pack_text(std::string& out, std::string_view text);
void pack_integer(std::string& out, std::int64_t number);
void pack_value(std::string& out, const value& content);

/// A view of one unpacked item. It is valid only inside `unpack`.
class item {
 public:
  explicit item(const void* object) : object_{object} {}
  std::optional<std::string_view> text() const;
  std::optional<std::int64_t> integer() const;
  std::optional<std::size_t> array_size() const;
  std::optional<std::size_t> map_size() const;
  /// An array's element or a map's value.
  item at(std::size_t index) const;
  std::string_view key_at(std::size_t index) const;
  value to_value() const;

 private:
  const void* object_;
};

/// Sets every limit, and refuses trailing bytes.
result<> unpack(std::string_view bytes, const std::function<bool(item)>& read);

template <class T>
concept list = std::same_as<T, std::vector<typename T::value_type>>;
template <class T>
concept dictionary = requires { typename T::mapped_type; };
template <class T>
concept maybe = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept moment = requires { typename T::clock; };

template <class T>
bool is_empty(const T& field) {
  if constexpr (std::same_as<T, value>)
    return field.is_null();
  else if constexpr (requires { field.empty(); })
    return field.empty();
  else if constexpr (maybe<T> || std::integral<T>)
    return !field;
  else
    return false;
}

template <class T>
void write(std::string& out, const T& field) {
  if constexpr (std::same_as<T, std::string>) {
    pack_text(out, field);
  } else if constexpr (std::same_as<T, value> || std::same_as<T, bool>) {
    pack_value(out, field);
  } else if constexpr (std::integral<T>) {
    pack_integer(out, static_cast<std::int64_t>(field));
  } else if constexpr (named_enum<T>) {
    pack_text(out, name_of(field));
  } else if constexpr (moment<T>) {
    pack_integer(out, field.time_since_epoch().count());
  } else if constexpr (maybe<T>) {
    write(out, *field);
  } else if constexpr (list<T>) {
    pack_array(out, field.size());
    for (const auto& element : field)
      write(out, element);
  } else if constexpr (dictionary<T>) {
    pack_map(out, field.size());
    for (const auto& [key, element] : field) {
      pack_text(out, key);
      write(out, element);
    }
  } else {
    std::size_t size = 0;
    T::fields(field, [&](std::string_view, const auto& member) { size += !is_empty(member); });
    pack_map(out, size);
    T::fields(field, [&](std::string_view name, const auto& member) {
      if (is_empty(member))
        return;
      pack_text(out, name);
      write(out, member);
    });
  }
}

template <class T>
bool read(item source, T& field) {
  if constexpr (std::same_as<T, std::string>) {
    field = source.text().value_or("");
    return source.text().has_value();
  } else if constexpr (std::same_as<T, value>) {
    field = source.to_value();
    return true;
  } else if constexpr (std::same_as<T, bool>) {
    field = source.to_value().boolean();
    return source.to_value().type() == value::kind::boolean;
  } else if constexpr (std::integral<T>) {
    const auto number = source.integer();
    field = static_cast<T>(number.value_or(0));
    return number && std::in_range<T>(*number);
  } else if constexpr (named_enum<T>) {
    const auto choice = parse_enum<T>(source.text().value_or(""));
    field = choice.value_or(T{});
    return choice.has_value();
  } else if constexpr (moment<T>) {
    field = T{typename T::duration{source.integer().value_or(0)}};
    return source.integer().has_value();
  } else if constexpr (maybe<T>) {
    return read(source, field.emplace());
  } else if constexpr (list<T>) {
    bool good = source.array_size().has_value();
    field.resize(source.array_size().value_or(0));
    for (std::size_t index = 0; good && index < field.size(); ++index)
      good = read(source.at(index), field[index]);
    return good;
  } else {
    const auto size = source.map_size();
    bool good = size.has_value();
    for (std::size_t index = 0; good && index < *size; ++index) {
      const auto key = source.key_at(index);
      if constexpr (dictionary<T>) {
        good = read(source.at(index), field[std::string{key}]);
      } else {
        T::fields(field, [&](std::string_view name, auto& member) {
          if (name == key)
            good = read(source.at(index), member);
        });
      }
    }
    return good;
  }
}

}  // namespace codec

template <class T>
std::string encode(const T& record) {
  std::string bytes;
  codec::write(bytes, record);
  return bytes;
}

template <class T>
result<T> decode(std::string_view bytes) {
  T record{};
  const auto done = codec::unpack(bytes, [&](codec::item root) { return read(root, record); });
  if (!done)
    return pass(done);
  return record;
}

/// A record as an object of the fields that are not empty.
template <class T>
value to_value(const T& record) {
  return decode<value>(encode(record)).value();
}

template <class T>
result<T> from_value(const value& content) {
  return decode<T>(encode(content));
}

}  // namespace muster
