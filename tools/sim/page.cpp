// Matches paths, and makes the parts that all resources share.
#include "tools/sim/page.hpp"

#include <algorithm>

#include "messages/text.hpp"

namespace muster::sim {
namespace {

constexpr std::string_view factory_firmware = "1.4.2";

bool matches(std::string_view step, std::string_view pattern) {
  if (!pattern.ends_with('#'))
    return step == pattern;
  pattern.remove_suffix(1);
  return step.starts_with(pattern) &&
         parse_unsigned(step.substr(pattern.size())).value_or(~0UL) < (1U << 31);
}

}  // namespace

page::page(std::string_view path) : path_{path} {
  if (path.size() > service_root.size())
    steps_ = split(path.substr(service_root.size() + 1), '/');
}

bool page::is(std::initializer_list<std::string_view> pattern) const {
  return pattern.size() == steps_.size() && is_under(pattern);
}

bool page::is_under(std::initializer_list<std::string_view> pattern) const {
  return pattern.size() <= steps_.size() &&
         std::equal(
             pattern.begin(), pattern.end(), steps_.begin(),
             [](std::string_view wanted, std::string_view step) { return matches(step, wanted); });
}

std::size_t page::number(std::size_t step) const {
  const auto text = steps_[step];
  return parse_unsigned(text.substr(text.find_last_not_of("0123456789") + 1)).value_or(0);
}

value page::link(std::string_view name) const {
  return value::object{{"@odata.id", name.starts_with('/') ? fmt::format("{}{}", service_root, name)
                                                           : fmt::format("{}/{}", path_, name)}};
}

value page::resource(std::string_view type, value::object fields) const {
  const auto id = steps_.empty() ? "RootService" : steps_.back();
  value::object all{{"@odata.id", path_},
                    {"@odata.type", fmt::format("#{0}.v1_0_0.{0}", type)},
                    {"Id", id},
                    {"Name", id}};
  all.insert(all.end(), std::move_iterator{fields.begin()}, std::move_iterator{fields.end()});
  return all;
}

value page::part(std::string_view type, hardware_id id, const product& made,
                 value::object fields) const {
  if (id == 0)
    return resource(type, {{"Status", status_of(id)}});
  fields.insert(fields.end(), {{"Status", status_of(id)},
                               {"Manufacturer", "Simco"},
                               {"Model", made.model},
                               {"PartNumber", made.part_number},
                               {"SerialNumber", serial_of(id)}});
  return resource(type, std::move(fields));
}

value page::collection(std::string_view type, const std::vector<std::string>& ids) const {
  value::array members;
  for (const auto& id : ids)
    members.push_back(link(id));
  value made = value::object{{"@odata.id", path_},
                             {"@odata.type", fmt::format("#{0}Collection.{0}Collection", type)},
                             {"Name", steps_.back()},
                             {"Members@odata.count", ids.size()}};
  made.set("Members", std::move(members));
  return made;
}

std::vector<std::string> numbered(std::string_view prefix, std::size_t count) {
  std::vector<std::string> ids;
  ids.reserve(count);
  while (ids.size() < count)
    ids.push_back(fmt::format("{}{}", prefix, ids.size()));
  return ids;
}

http_reply refusal(unsigned status, std::string_view message) {
  const value error =
      value::object{{"code", fmt::format("Base.1.15.{}", message)}, {"message", message}};
  return {.status = status, .body = to_json(value::object{{"error", error}})};
}

value status_of(hardware_id id) {
  if (id == 0)
    return value::object{{"State", "Absent"}};
  return value::object{{"State", "Enabled"}, {"Health", "OK"}};
}

std::string_view firmware_of(const room& place, hardware_id id) {
  const auto version = place.firmware_of(id);
  return version.empty() ? factory_firmware : version;
}

}  // namespace muster::sim
