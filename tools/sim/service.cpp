// The protocol around the resources, which come from the room or from a recording.
#include "tools/sim/service.hpp"

#include <algorithm>

#include "messages/address.hpp"
#include "messages/text.hpp"
#include "runtime/http/fetch.hpp"
#include "runtime/redfish/links.hpp"
#include "tools/sim/render.hpp"
#include "tools/sim/resets.hpp"

namespace muster::sim {
namespace {

constexpr std::size_t max_sessions = 16;
constexpr std::size_t max_subscriptions = 16;

http_reply created(const page& at, unsigned number) {
  const auto link = at.link(std::to_string(number));
  return {
      .status = 201, .body = to_json(link), .headers = {{"Location", link["@odata.id"].text()}}};
}

std::string_view entry_of(const text_map& entries, std::string_view name) {
  const auto found = entries.find(name);
  return found != entries.end() ? std::string_view{found->second} : std::string_view{};
}

std::vector<std::string> ids_in(const auto& numbered_things) {
  std::vector<std::string> ids;
  ids.reserve(numbered_things.size());
  for (const auto& [number, thing] : numbered_things)
    ids.push_back(std::to_string(number));
  return ids;
}

/// Events go nowhere but to loopback, like all the simulator's traffic.
http_reply subscribe(card& board, const page& at, const value& body) {
  const auto& destination = body["Destination"].text();
  const auto origin =
      destination.substr(0, destination.size() - redfish::without_origin(destination).size());
  if (const auto where = endpoint_of(origin); !where || !is_loopback(where->host))
    return refusal(400, "PropertyValueIncorrect");
  if (board.subscriptions.size() >= max_subscriptions)
    return refusal(503, "EventSubscriptionLimitExceeded");
  board.subscriptions[++board.counter] = {destination, body["Context"].text()};
  return created(at, board.counter);
}

http_reply set_password(card& board, const value& body) {
  if (body["Password"].text().empty())
    return refusal(400, "PropertyMissing");
  board.password = body["Password"].text();
  board.session_tokens.clear();
  return {.status = 204};
}

}  // namespace

http_reply service::answer(site& controller, const http_request& request, news& told) {
  const auto path = redfish::key_of(request.path);
  if (path == "/redfish")
    return {.body = R"({"v1":"/redfish/v1/"})"};
  if (!(path + "/").starts_with(redfish::root_path))
    return refusal(404, "ResourceMissingAtURI");
  const page at{path};
  if (request.method == "POST" && at.is({"SessionService", "Sessions"}))
    return open_session(controller.held, at, parse_json(request.body).value_or(value{}));
  if (!at.is({}) && !is_authorized(controller.held, request))
    return unauthorized();
  if (request.method == "GET" || request.method == "HEAD")
    return read(controller, at, request.query);
  return change(controller, at, request, told);
}

login service::login_of(const card& board) const {
  return {options_.factory.user,
          board.password.empty() ? options_.factory.password : board.password};
}

bool service::is_authorized(const card& board, const http_request& request) {
  if (const auto token = entry_of(request.headers, "x-auth-token"); !token.empty())
    return std::ranges::any_of(board.session_tokens,
                               [&](const auto& open) { return open.second == token; });
  const auto given = entry_of(request.headers, "authorization");
  const auto [user, password] = login_of(board);
  const bool good = options_.basic && given == http::basic_authorization(user, password);
  refused_logins_ += good || given.empty() ? 0 : 1;
  return good;
}

http_reply service::unauthorized() const {
  auto reply = refusal(401, "NoValidSession");
  if (options_.basic)
    reply.headers.emplace_back("WWW-Authenticate", R"(Basic realm="Redfish")");
  return reply;
}

http_reply service::open_session(card& board, const page& at, const value& body) {
  if (!options_.sessions)
    return refusal(405, "OperationNotAllowed");
  if (login{body["UserName"].text(), body["Password"].text()} != login_of(board)) {
    ++refused_logins_;
    return unauthorized();
  }
  if (board.session_tokens.size() >= max_sessions)
    return refusal(503, "SessionLimitExceeded");
  auto reply = created(at, ++board.counter);
  board.session_tokens[board.counter] = serial_of(derive_id(board.id + board.counter, "session"));
  reply.headers.emplace_back("X-Auth-Token", board.session_tokens[board.counter]);
  return reply;
}

http_reply service::change(site& controller, const page& at, const http_request& request,
                           news& told) const {
  auto& board = controller.held;
  const auto body = parse_json(request.body).value_or(value{});
  const auto erase = [&](auto& things) {
    return things.erase(at.number(2)) == 1 ? http_reply{.status = 204}
                                           : refusal(404, "ResourceMissingAtURI");
  };
  if (request.method == "DELETE" && at.is({"SessionService", "Sessions", "#"}))
    return erase(board.session_tokens);
  if (request.method == "DELETE" && at.is({"EventService", "Subscriptions", "#"}))
    return erase(board.subscriptions);
  if (request.method == "POST" && at.is({"EventService", "Subscriptions"}))
    return subscribe(board, at, body);
  if (request.method == "PATCH" && at.is({"AccountService", "Accounts", "1"}))
    return set_password(board, body);
  if (!at.is_under({"Systems", "Node#"}) || at.number(1) >= board.nodes.size() ||
      board.nodes[at.number(1)].id == 0)
    return refusal(405, "OperationNotAllowed");
  if (request.method == "PATCH" && at.is({"Systems", "Node#"}))
    return take_boot_override(controller, at.number(1), entry_of(request.headers, "if-match"),
                              body);
  if (request.method == "POST" && at.is({"Systems", "Node#", "Actions", "ComputerSystem.Reset"}))
    return take_reset(controller, at.number(1), body, told);
  return refusal(405, "OperationNotAllowed");
}

http_reply service::read(const site& controller, const page& at, const text_map& query) const {
  auto found = find(controller, at);
  if (found.is_null())
    return refusal(404, "ResourceMissingAtURI");
  if (!found["Members"].is_array())
    return {.status = found["error"].is_null() ? 200U : 404U, .body = to_json(found)};
  const auto& all = found["Members"].items();
  const auto first =
      std::min<std::size_t>(parse_unsigned(entry_of(query, "$skip")).value_or(0), all.size());
  const auto last = std::min(first + options_.page_size, all.size());
  const bool more = last < all.size();
  value::array members;
  for (std::size_t index = first; index < last; ++index) {
    const auto path = redfish::key_of(redfish::link_of(all[index]));
    auto whole = query.contains("$expand") && path.starts_with(redfish::root_path)
                     ? find(controller, page{path})
                     : value{};
    if (!whole["@odata.id"].is_text())
      whole = all[index];
    members.push_back(std::move(whole));
  }
  found.set("Members", std::move(members));
  if (more)
    found.set("Members@odata.nextLink", fmt::format("{}?$skip={}", at.path(), last));
  return {.body = to_json(found)};
}

value service::find(const site& controller, const page& at) const {
  if (at.is_under({"SessionService"}) || at.is_under({"AccountService"}) ||
      at.is_under({"EventService"}))
    return find_in_services(controller.held, at);
  for (const auto& name : {controller.xname, std::string{}})
    if (const auto recorded = options_.recordings.find(name); recorded != options_.recordings.end())
      return recorded->second->at(at.path());
  return render(room_, controller, at);
}

value service::find_in_services(const card& board, const page& at) const {
  if (at.is({"SessionService"}))
    return at.resource("SessionService", {{"Sessions", at.link("Sessions")}});
  if (at.is({"SessionService", "Sessions"}))
    return at.collection("Session", ids_in(board.session_tokens));
  if (at.is({"SessionService", "Sessions", "#"}) && board.session_tokens.contains(at.number(2)))
    return at.resource("Session", {{"UserName", options_.factory.user}});
  if (at.is({"AccountService"}))
    return at.resource("AccountService", {{"Accounts", at.link("Accounts")}});
  if (at.is({"AccountService", "Accounts"}))
    return at.collection("ManagerAccount", {"1"});
  if (at.is({"AccountService", "Accounts", "1"}))
    return at.resource("ManagerAccount",
                       {{"UserName", options_.factory.user}, {"RoleId", "Administrator"}});
  if (at.is({"EventService"}))
    return at.resource("EventService",
                       {{"ServiceEnabled", true}, {"Subscriptions", at.link("Subscriptions")}});
  if (at.is({"EventService", "Subscriptions"}))
    return at.collection("EventDestination", ids_in(board.subscriptions));
  if (at.is({"EventService", "Subscriptions", "#"}) && board.subscriptions.contains(at.number(2))) {
    const auto& [destination, context] = board.subscriptions.at(at.number(2));
    return at.resource(
        "EventDestination",
        {{"Destination", destination}, {"Context", context}, {"Protocol", "Redfish"}});
  }
  return {};
}

}  // namespace muster::sim
