#include "actors/api/sessions.hpp"

#include <algorithm>

namespace muster::api {
namespace {

using storage::transaction;

constexpr std::string_view link_path = "/console/link";
constexpr std::string_view session_path = "/console/session";
constexpr std::size_t max_sessions_of_a_token = 256;

/// Under the digest of its secret.
struct session_record {
  static constexpr std::string_view table = "session";

  /// The key of its token.
  std::string token;
  role rights = role::viewer;
  timestamp expires;
  bool is_link = false;

  static void fields(auto& self, auto&& field) {
    field("token", self.token);
    field("role", self.rights);
    field("expires", self.expires);
    field("link", self.is_link);
  }
};

value describe(const api_call& call, const std::optional<session_record>& session) {
  return value::object{{"name", call.who},
                       {"role", name_of(session ? session->rights : call.rights)},
                       {"expires", session ? value{to_string(session->expires)} : value{}}};
}

/// Drops all that have expired, and the token's oldest if it has too many.
void make_room(transaction& change, const std::string& token, timestamp now) {
  std::multimap<timestamp, std::string> own;
  change.unchecked().each<session_record>([&](std::string_view key, const session_record& one) {
    if (one.expires <= now)
      change.erase<session_record>(key);
    else if (one.token == token)
      own.emplace(one.expires, key);
  });
  if (own.size() >= max_sessions_of_a_token)
    change.erase<session_record>(own.begin()->second);
}

result<value> make_link(transaction& change, const api_call& call) {
  const auto now = storage::wall_clock();
  const session_record link{
      call.credential,
      call.is_true("viewer") ? role::viewer : std::min(call.rights, role::operator_),
      now + link_lifetime, true};
  make_room(change, link.token, now);
  const auto secret = crypto::random_token();
  change.put(crypto::digest(secret), link);
  change.emit("console.invited", call.who, value::object{{"role", name_of(link.rights)}});
  return describe(call, link).set("path", "/#/login/" + secret);
}

result<value> open_session(transaction& change, const api_call& call) {
  auto session = change.get<session_record>(call.credential);
  if (!session || !session->is_link)
    return fail(error_kind::unauthorized, "this takes the secret of a link that is still unused");
  change.erase<session_record>(call.credential);
  session->is_link = false;
  session->expires = storage::wall_clock() + session_lifetime;
  const auto secret = crypto::random_token();
  change.put(crypto::digest(secret), *session);
  change.emit("console.opened", call.who, value::object{{"role", name_of(session->rights)}});
  return describe(call, session).set("token", secret);
}

result<value> close_session(transaction& change, const api_call& call) {
  const auto session = change.get<session_record>(call.credential);
  if (!session)
    return fail(error_kind::not_found, "this is a token, which `muster token revoke` ends");
  change.erase<session_record>(call.credential);
  change.emit("console.closed", call.who, {});
  return describe(call, session);
}

result<caller> identify(const storage::snapshot& view, std::string digest, std::string_view method,
                        std::string_view path) {
  if (auto token = view.get<token_record>(digest))
    return caller{std::move(token->name), token->rights, std::move(digest)};
  const auto session = view.get<session_record>(digest);
  auto token = session ? view.get<token_record>(session->token) : std::nullopt;
  const bool redeems = method == "POST" && path == session_path;
  if (!token || session->expires <= storage::wall_clock() || session->is_link != redeems)
    return fail(error_kind::unauthorized, "{}",
                redeems ? "the link has been used or has expired; `muster console` prints another"
                        : "the token is unknown, or has been revoked");
  // What these two give out would outlast the session.
  if (path == link_path || path == "/events/stream")
    return fail(error_kind::forbidden, "{} needs a token, and not a console's session", path);
  return caller{std::move(token->name), session->rights, std::move(digest)};
}

}  // namespace

result<caller> authenticate(const storage::store& store, const http_request& request,
                            std::string_view path) {
  constexpr std::string_view scheme = "Bearer ";
  const auto header = request.headers.find("authorization");
  const std::string_view given =
      header == request.headers.end() ? std::string_view{} : header->second;
  if (!equal_ignoring_case(given.substr(0, scheme.size()), scheme))
    return fail(error_kind::unauthorized, "send a token, as in Authorization: Bearer TOKEN");
  return storage::guarded([&] {
    return identify(store.latest(), crypto::digest(trim(given.substr(scheme.size()))),
                    request.method, path);
  });
}

void add_session_routes(hub_context& hub) {
  using enum role;
  const auto show = [&store = hub.store](const api_call& call, const api_responder& respond) {
    respond(storage::guarded([&]() -> result<std::string> {
      return to_json(describe(call, store.latest().get<session_record>(call.credential)));
    }));
  };
  hub.routes.insert(hub.routes.end(),
                    {{"POST", link_path, viewer, {"viewer?"}, committing(hub.journal, make_link)},
                     {"POST", session_path, viewer, {}, committing(hub.journal, open_session)},
                     {"GET", session_path, viewer, {}, show},
                     {"DELETE", session_path, viewer, {}, committing(hub.journal, close_session)}});
}

}  // namespace muster::api
