// [cray] in muster.toml: who may use the APIs of HSM, SLS, BSS and PCS.
#pragma once

#include <string>
#include <vector>

namespace muster {

struct cray_settings {
  bool enabled = true;
  /// A request without a token has the viewer role.
  bool anonymous_reads = false;

  /// A file or a URL. Empty if JWTs are not taken.
  std::string jwks;
  std::string jwks_ca_file;
  /// Each is checked if it is set.
  std::string issuer;
  std::string audience;
  /// The claims that hold a caller's roles, as paths with dots.
  std::vector<std::string> role_claims;
  /// The words in those claims that give each role. "*" is any valid JWT.
  std::vector<std::string> viewers;
  std::vector<std::string> operators;
  std::vector<std::string> admins;

  /// The site's own, beside those that HSM and the plan have.
  std::vector<std::string> roles;
  std::vector<std::string> subroles;
};

}  // namespace muster
