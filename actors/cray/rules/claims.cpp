#include "actors/cray/rules/claims.hpp"

#include <algorithm>

namespace muster::cray {
namespace {

/// For the issuer's clock.
constexpr std::chrono::seconds leeway{30};
constexpr std::size_t max_name_bytes = 64;
constexpr std::int64_t last_second = 253'402'300'799;

timestamp time_in(const value& claim) {
  return timestamp{std::chrono::seconds{std::clamp<std::int64_t>(claim.integer(), 0, last_second)}};
}

/// A claim's own name may have dots, as a URL does.
const value& claim_at(const value& claims, std::string_view path) {
  const auto dot = path.find('.');
  if (dot == path.npos || !claims[path].is_null())
    return claims[path];
  return claim_at(claims[path.substr(0, dot)], path.substr(dot + 1));
}

/// A claim is a list of words, or one text with blanks between them.
bool has_word(const value& claim, std::string_view word) {
  return std::ranges::count(claim.items(), value{word}) > 0 ||
         std::ranges::count(split(claim.text(), ' '), word) > 0;
}

std::optional<role> role_in(const value& claims, const cray_settings& config) {
  static const std::vector<std::string> usual{"roles", "groups", "scope", "realm_access.roles",
                                              "resource_access.shasta.roles"};
  const auto is_claimed = [&](const std::string& word) {
    return word == "*" ||
           std::ranges::any_of(config.role_claims.empty() ? usual : config.role_claims,
                               [&](auto& path) { return has_word(claim_at(claims, path), word); });
  };
  for (const auto& [rights, words] : {std::pair{role::admin, &config.admins},
                                      {role::operator_, &config.operators},
                                      {role::viewer, &config.viewers}})
    if (std::ranges::any_of(*words, is_claimed))
      return rights;
  return std::nullopt;
}

}  // namespace

result<identity> identity_of(const value& claims, const cray_settings& config, timestamp now) {
  constexpr auto unauthorized = error_kind::unauthorized;
  const auto expires = time_in(claims["exp"]) + leeway;
  if (!claims["exp"].is_number() || expires <= now)
    return fail(unauthorized, "the JWT has expired, or has no time at which it does");
  if (time_in(claims["nbf"]) - leeway > now)
    return fail(unauthorized, "the JWT is not valid yet");
  if (!config.issuer.empty() && claims["iss"] != config.issuer)
    return fail(unauthorized, "the JWT is from another issuer");
  if (const auto& meant = claims["aud"];
      !config.audience.empty() && meant != config.audience &&
      std::ranges::count(meant.items(), value{config.audience}) == 0)
    return fail(unauthorized, "the JWT is for another audience");
  const auto rights = role_in(claims, config);
  if (!rights)
    return fail(error_kind::forbidden, "the JWT has none of the roles that [cray] names");
  const auto& name = claims[claims["preferred_username"].is_text() ? "preferred_username" : "sub"];
  return identity{"jwt:" + printable(name.text().substr(0, max_name_bytes)), *rights, expires};
}

}  // namespace muster::cray
