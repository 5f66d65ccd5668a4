#include "runtime/snmp/tables.hpp"

#include <algorithm>

#include "messages/error.hpp"
#include "messages/text.hpp"

namespace muster::snmp {

object_id parse_id(std::string_view dotted) {
  object_id id;
  for (const auto piece : split(dotted, '.')) {
    const auto number = parse_unsigned(piece);
    ensure(number.has_value(), "an object id is dotted numbers");
    id.push_back(static_cast<std::uint32_t>(*number));
  }
  return id;
}

std::optional<std::int64_t> number_in(const datum& cell) {
  const auto* number = std::get_if<std::int64_t>(&cell);
  return number != nullptr ? std::optional{*number} : std::nullopt;
}

std::string text_in(const datum& cell) {
  const auto* text = std::get_if<std::string>(&cell);
  return text != nullptr ? std::string{trim(text->substr(0, text->find('\0')))} : "";
}

void tables::put(const column& which, rows found, bool is_whole) {
  columns_[which.name] = {std::move(found), is_whole};
}

const rows& tables::operator[](const column& which) const {
  static const rows none;
  const auto known = columns_.find(which.name);
  return known != columns_.end() ? known->second.found : none;
}

const datum& tables::at(const column& which, const object_id& index) const {
  static const datum nothing;
  const auto& all = (*this)[which];
  const auto row = all.find(index);
  return row != all.end() ? row->second : nothing;
}

bool tables::is_whole(const column& which) const {
  const auto known = columns_.find(which.name);
  return known != columns_.end() && known->second.is_whole;
}

bool tables::is_from_juniper() const {
  static const auto juniper = parse_id("1.3.6.1.4.1.2636");
  const auto* type = std::get_if<object_id>(&at(mib::system_type, {0}));
  return type != nullptr && std::ranges::mismatch(juniper, *type).in1 == juniper.end();
}

}  // namespace muster::snmp
