// A JSON-shaped value, for data whose form is not fixed: event data, API bodies, device replies.
// Reading never fails: a member that is missing or of another type reads as empty.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "messages/error.hpp"

namespace muster {

class value {
 public:
  struct member;
  using array = std::vector<value>;
  /// Keeps its members in the order in which they were added.
  using object = std::vector<member>;
  enum class kind { null, boolean, integer, real, text, array, object };

  value();
  template <std::same_as<bool> T>
  value(T flag);
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  value(T number) : value{static_cast<std::int64_t>(number)} {}
  value(std::int64_t number);
  value(double number);
  value(std::string text);
  value(std::string_view text);
  value(const char* text);
  value(array items);
  value(object members);
  value(const std::vector<std::string>& texts);
  template <class T>
  value(const std::optional<T>& maybe) : value{maybe ? value(*maybe) : value()} {}

  // Out of line, which saves every user the time to compile them.
  value(const value& other);
  value(value&& other) noexcept;
  value& operator=(const value& other);
  value& operator=(value&& other) noexcept;
  ~value();
  bool operator==(const value& other) const;

  kind type() const { return static_cast<kind>(data_.index()); }
  bool is_null() const { return type() == kind::null; }
  bool is_text() const { return type() == kind::text; }
  bool is_number() const { return type() == kind::integer || type() == kind::real; }
  bool is_array() const { return type() == kind::array; }
  bool is_object() const { return type() == kind::object; }

  bool boolean(bool otherwise = false) const;
  std::int64_t integer(std::int64_t otherwise = 0) const;
  double real(double otherwise = 0) const;
  const std::string& text() const;
  const array& items() const;
  const object& members() const;
  const value& operator[](std::string_view key) const;

  /// Adds or replaces a member, and makes this an object if it is none.
  value& set(std::string_view key, value content);
  /// Appends an item, and makes this an array if it is none.
  value& push(value item);
  void erase(std::string_view key);

 private:
  std::variant<std::monostate, bool, std::int64_t, double, std::string, array, object> data_;
};

struct value::member {
  std::string key;
  value content;
  bool operator==(const member&) const = default;
};

/// For each member in which two objects differ, its values as `from` and `to`.
value differences(const value& from, const value& to);

inline constexpr std::size_t max_json_depth = 64;

/// Takes a byte order mark. Refuses nesting beyond `max_json_depth`.
result<value> parse_json(std::string_view text);

/// One line, unless `indented`. Broken UTF-8 becomes U+FFFD, so the result always parses.
std::string to_json(const value& content, bool indented = false);
void append_json(std::string& out, const value& content);

}  // namespace muster
