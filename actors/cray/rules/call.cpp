#include "actors/cray/rules/call.hpp"

#include <algorithm>

#include "config/sls_entries.hpp"
#include "messages/xname.hpp"
#include "runtime/crypto/keyring.hpp"

namespace muster::cray {
namespace {

/// A query gives each parameter as a list.
const value& only_item(const form& fields, std::string_view key) {
  const auto& given = fields[key];
  return given.items().size() == 1 ? given.items()[0] : given;
}

std::optional<timestamp> time_in(std::string_view text) {
  const auto moment = parse_moment(text, {});
  const auto* time = moment && text.contains('T') ? std::get_if<timestamp>(&*moment) : nullptr;
  return time != nullptr ? std::optional{*time} : std::nullopt;
}

}  // namespace

answer json(const value& content, unsigned status) {
  return {status, to_json(content)};
}

answer message(std::string_view text) {
  return json(value::object{{"code", 0}, {"message", text}});
}

reply deleted(std::size_t count) {
  if (count == 0)
    return fail(error_kind::not_found, "there is nothing to delete");
  return message(fmt::format("deleted {} {}", count, count == 1 ? "entry" : "entries"));
}

answer created(const texts& paths) {
  value uris = value::array{};
  for (const auto& path : paths)
    uris.push(value::object{{"URI", "/hsm/v2/" + path}});
  auto made = json(uris, 201);
  if (!paths.empty())
    made.location =
        "/hsm/v2/" + (paths.size() == 1 ? paths[0] : paths[0].substr(0, paths[0].rfind('/')));
  return made;
}

form::form(const value& object) : object_{object} {
  if (!object.is_object() && !object.is_null())
    fault_ = fail("expected a JSON object, not {}", printable(to_json(object).substr(0, 60)));
}

const value& form::operator[](std::string_view key) const {
  return property(object_, key);
}

void form::refuse(std::string_view key, std::string_view wanted) {
  if (fault_)
    fault_ = fail("{} must be {}, not {}", key, wanted,
                  has(key) ? printable(to_json(only_item(*this, key)).substr(0, 60)) : "missing");
}

const std::string& form::text(std::string_view key) {
  const auto& given = only_item(*this, key);
  if (!given.is_text() && !given.is_null())
    refuse(key, "a text");
  return given.text();
}

std::optional<bool> form::flag(std::string_view key) {
  const auto& given = only_item(*this, key);
  if (given.type() == value::kind::boolean)
    return given.boolean();
  if (given.is_null())
    return std::nullopt;
  if (is_among({"true", "t", "1"}, given.text()))
    return true;
  if (is_among({"false", "f", "0"}, given.text()))
    return false;
  refuse(key, "true or false");
  return std::nullopt;
}

std::optional<std::int64_t> form::number(std::string_view key) {
  const auto& given = only_item(*this, key);
  if (given.is_number() && static_cast<double>(given.integer()) == given.real())
    return given.integer();
  if (const auto digits = parse_unsigned(given.text()); digits && *digits <= INT64_MAX)
    return static_cast<std::int64_t>(*digits);
  if (!given.is_null() && given != "")
    refuse(key, "a whole number");
  return std::nullopt;
}

const value::array& form::list(std::string_view key) {
  const auto& given = (*this)[key];
  if (!given.is_array() && !given.is_null())
    refuse(key, "a list");
  return given.items();
}

texts form::words(std::string_view key) {
  const auto& given = (*this)[key];
  texts found;
  found.reserve(given.items().size());
  const auto add = [&](const value& item) {
    if (item.is_array() || item.is_object() || item.is_null())
      refuse(key, "a list of texts");
    else
      found.push_back(item.is_text() ? item.text() : to_json(item));
  };
  if (given.is_array())
    std::ranges::for_each(given.items(), add);
  else if (!given.is_null())
    add(given);
  return found;
}

std::string form::xname(std::string_view key) {
  if (text(key).empty())
    refuse(key, "an xname");
  return take(normalize_xname(text(key)));
}

texts form::xnames(std::string_view key) {
  auto found = words(key);
  for (auto& name : found)
    if (!type_of(name))
      name = take(normalize_xname(name));
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

std::optional<timestamp> form::time(std::string_view key) {
  const auto parsed = time_in(text(key));
  if (!parsed && !text(key).empty())
    refuse(key, "a time such as 2026-01-31T12:00:00Z");
  return parsed;
}

bool is_among(const texts& wanted, std::string_view text) {
  return wanted.empty() ||
         std::ranges::any_of(wanted, [&](auto& one) { return equal_ignoring_case(one, text); });
}

result<std::string> xname_in(const call& asked) {
  auto xname = normalize_xname(asked.ids.at(0));
  return xname ? xname : fail(error_kind::not_found, "{}", xname.error().message);
}

timestamp commit_times::of(sequence version) {
  const auto [entry, fresh] = known_.try_emplace(version);
  if (!fresh || version == 0)
    return entry->second;
  auto event = view_.event(version);
  if (event.is_null())
    view_.events_after(version, [&](std::string_view packed) {
      event = storage::decode_stored<value>(packed);
      return false;
    });
  entry->second = time_in(event["time"].text()).value_or(timestamp{});
  return entry->second;
}

timestamp commit_times::of(std::string_view table, std::string_view key) {
  return of(view_.find(table, key).version);
}

std::string in_seconds(timestamp time) {
  const auto text = to_string(time);
  return text.substr(0, text.find('.')) + "Z";
}

std::string random_uuid() {
  const auto hex = crypto::digest(crypto::random_token());
  return fmt::format("{}-{}-4{}-a{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(12, 3),
                     hex.substr(15, 3), hex.substr(18, 12));
}

}  // namespace muster::cray
