// Reads the several shapes that a Redfish error takes.
#include "runtime/redfish/reply.hpp"

#include "runtime/redfish/fields.hpp"

namespace muster::redfish {

std::string_view reply::header(std::string_view name) const {
  for (const auto& [key, text] : headers)
    if (key == name)
      return text;
  return {};
}

bool reply::succeeded() const {
  return status >= 200 && status < 300 && (body["error"].is_null() || message_id() == "Success");
}

bool reply::is_missing() const {
  return status == 404 || status == 410 ||
         mentions(message_id(), {"resourcemissing", "resourcenotfound"});
}

bool reply::is_busy() const {
  return status == 429 || status == 503 ||
         (!succeeded() && mentions(message_id(), {"sys518", "notready", "temporarilyunavailable",
                                                  "invalidoperationforsystemstate"}));
}

std::string reply::message_id() const {
  const auto& error = body["error"].is_object() ? body["error"] : body;
  const auto& more = error["@Message.ExtendedInfo"];
  auto id = text_of((more.items().empty() ? more : more.items().front())["MessageId"]);
  if (id.empty())
    id = text_of(error["code"]);
  return id.substr(id.rfind('.') + 1);
}

std::string reply::cause() const {
  if (status == 0)
    return fault;
  if (succeeded())
    return "the reply is not a Redfish resource";
  if (status >= 300 && status < 400)
    return fmt::format("HTTP {}, a redirect, which is not followed", status);
  const auto id = message_id();
  return id.empty() ? fmt::format("HTTP {}", status) : fmt::format("HTTP {} ({})", status, id);
}

/// Some firmware needs its tag back as given, and some refuses the very tag that it gave.
std::vector<std::string> tags_to_try(const reply& resource) {
  std::string given{resource.header("etag")};
  if (given.empty())
    given = resource.body["@odata.etag"].text();
  auto bare = given.substr(given.starts_with("W/") ? 2 : 0);
  std::erase(bare, '"');
  if (bare.ends_with("-gzip"))
    bare.resize(bare.rfind('-'));
  std::vector<std::string> tags{"*", ""};
  if (!bare.empty())
    tags.push_back('"' + bare + '"');
  if (!bare.empty() && given != tags.back())
    tags.push_back(given);
  return tags;
}

}  // namespace muster::redfish
