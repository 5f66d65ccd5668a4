// Who a request comes from: a token, or a browser that a token's holder has let in.
//
// A link's secret works once, and becomes a session. Neither outlives its token or has more rights
// than an operator. A browser sends its secret as a bearer token and has no cookie, so no other
// origin can make it act.
#pragma once

#include "actors/support/subsystem.hpp"

namespace muster::api {

inline constexpr std::chrono::minutes link_lifetime{10};
inline constexpr std::chrono::hours session_lifetime{12};

struct caller {
  /// Its token's.
  std::string name;
  role rights = role::viewer;
  /// The digest of the secret that it has sent.
  std::string credential;
};

/// For a call to the route at `path`.
result<caller> authenticate(const storage::store& store, const http_request& request,
                            std::string_view path);

void add_session_routes(hub_context& hub);

}  // namespace muster::api
