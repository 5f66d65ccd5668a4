#include "messages/value.hpp"

#include <cmath>

namespace muster {
namespace {

template <class T>
const T& or_empty(const T* found) {
  static const T empty;
  return found != nullptr ? *found : empty;
}

}  // namespace

value::value() = default;
template <std::same_as<bool> T>
value::value(T flag) : data_{flag} {}
template value::value(bool flag);
value::value(std::int64_t number) : data_{number} {}
value::value(double number) : data_{number} {}
value::value(std::string text) : data_{std::move(text)} {}
value::value(std::string_view text) : data_{std::string{text}} {}
value::value(const char* text) : data_{std::string{text}} {}
value::value(array items) : data_{std::move(items)} {}
value::value(object members) : data_{std::move(members)} {}
value::value(const std::vector<std::string>& texts) : data_{array(texts.begin(), texts.end())} {}
value::value(const value& other) = default;
value::value(value&& other) noexcept = default;
value& value::operator=(const value& other) = default;
value& value::operator=(value&& other) noexcept = default;
value::~value() = default;

bool value::operator==(const value& other) const {
  // msgpack writes a whole double as an integer, and a value must equal its stored form.
  if (is_number() && other.is_number() && type() != other.type())
    return real() == other.real();
  return data_ == other.data_;
}

bool value::boolean(bool otherwise) const {
  const auto* flag = std::get_if<bool>(&data_);
  return flag != nullptr ? *flag : otherwise;
}

std::int64_t value::integer(std::int64_t otherwise) const {
  if (const auto* number = std::get_if<std::int64_t>(&data_))
    return *number;
  const auto* number = std::get_if<double>(&data_);
  return number != nullptr && std::abs(*number) < 9e18 ? std::llround(*number) : otherwise;
}

double value::real(double otherwise) const {
  if (const auto* number = std::get_if<double>(&data_))
    return *number;
  return is_number() ? static_cast<double>(integer()) : otherwise;
}

const std::string& value::text() const {
  return or_empty(std::get_if<std::string>(&data_));
}

const value::array& value::items() const {
  return or_empty(std::get_if<array>(&data_));
}

const value::object& value::members() const {
  return or_empty(std::get_if<object>(&data_));
}

const value& value::operator[](std::string_view key) const {
  for (const auto& entry : members())
    if (entry.key == key)
      return entry.content;
  return or_empty<value>(nullptr);
}

value& value::set(std::string_view key, value content) {
  auto& entries = is_object() ? std::get<object>(data_) : data_.emplace<object>();
  for (auto& entry : entries) {
    if (entry.key == key) {
      entry.content = std::move(content);
      return *this;
    }
  }
  entries.push_back({std::string{key}, std::move(content)});
  return *this;
}

value& value::push(value item) {
  (is_array() ? std::get<array>(data_) : data_.emplace<array>()).push_back(std::move(item));
  return *this;
}

void value::erase(std::string_view key) {
  if (auto* entries = std::get_if<object>(&data_))
    std::erase_if(*entries, [&](const member& entry) { return entry.key == key; });
}

value differences(const value& from, const value& to) {
  value changed = value::object{};
  for (const auto* side : {&from, &to})
    for (const auto& [key, content] : side->members())
      if (from[key] != to[key])
        changed.set(key, value::object{{"from", from[key]}, {"to", to[key]}});
  return changed;
}

}  // namespace muster
