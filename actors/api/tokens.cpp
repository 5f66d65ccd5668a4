#include "actors/api/tokens.hpp"

#include <algorithm>

#include "messages/event.hpp"

namespace muster::api {
namespace {

using storage::transaction;

constexpr std::string_view local_name = "local";
constexpr std::size_t max_name_length = 64;

struct named_token {
  std::string hash;
  token_record record;
};

std::map<std::string, named_token, std::less<>> tokens_in(transaction& change) {
  std::map<std::string, named_token, std::less<>> by_name;
  change.whole<token_record>().each<token_record>([&](std::string_view hash, const auto& token) {
    by_name[token.name] = {std::string{hash}, token};
  });
  return by_name;
}

value describe(const token_record& token) {
  return value::object{{"name", token.name}, {"role", name_of(token.rights)}};
}

void store(transaction& change, const std::string& secret, const token_record& token) {
  change.put(crypto::digest(secret), token);
  change.emit("token.created", token.name, describe(token));
}

void revoke(transaction& change, const named_token& token) {
  change.erase<token_record>(token.hash);
  change.emit("token.revoked", token.record.name, describe(token.record));
}

result<value> create_token(transaction& change, const api_call& call) {
  const auto& name = call["name"];
  const auto rights = call["role"].empty() ? role::viewer : parse_enum<role>(call["role"]);
  if (!rights)
    return fail("role must be viewer, operator or admin, not '{}'", printable(call["role"]));
  if (!is_host_name(name) || name.size() > max_name_length)
    return fail("'{}' cannot name a token: use up to {} letters, digits, '-', '_' and '.'",
                printable(name), max_name_length);
  if (name == local_name || name == by_the_hub || tokens_in(change).contains(name))
    return fail(error_kind::conflict, "the name {} is taken", name);
  const auto secret = crypto::random_token();
  const token_record token{name, *rights};
  store(change, secret, token);
  return describe(token).set("token", secret);
}

result<value> revoke_token(transaction& change, const api_call& call) {
  auto tokens = tokens_in(change);
  const auto token = tokens.extract(call["name"]);
  if (!token)
    return fail(error_kind::not_found, "there is no token {}", printable(call["name"]));
  if (std::ranges::none_of(tokens,
                           [](auto& other) { return other.second.record.rights == role::admin; }))
    return fail(error_kind::conflict, "{} is the last admin token; create another first",
                token.key());
  revoke(change, token.mapped());
  return describe(token.mapped().record);
}

}  // namespace

result<std::string> local_token(hub_context& hub) {
  return hub.journal.update_and_wait<std::string>(
      std::string{by_the_hub}, [secrets = hub.keys.secrets()](transaction& change) {
        const auto tokens = tokens_in(change);
        if (const auto known = tokens.find(local_name); known != tokens.end()) {
          if (auto secret = secrets.open(known->second.record.sealed_token))
            return secret;
          log::warn("this store was written under another key, so its passwords cannot be read");
          revoke(change, known->second);
        }
        const auto secret = crypto::random_token();
        store(change, secret, {std::string{local_name}, role::admin, secrets.seal(secret)});
        return result<std::string>{secret};
      });
}

void add_token_routes(hub_context& hub) {
  hub.routes.push_back(
      {"POST", "/tokens", role::admin, {"name!", "role"}, committing(hub.journal, create_token)});
  hub.routes.push_back(
      {"DELETE", "/tokens", role::admin, {"name!"}, committing(hub.journal, revoke_token)});
}

}  // namespace muster::api
