// The stored records of tokens, credentials and certificates. Passwords in them are sealed.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "messages/error.hpp"
#include "messages/names_of.hpp"

namespace muster {

/// Each role may do what those before it may.
enum class role { viewer, operator_, admin };
constexpr auto names_of(role /*tag*/) {
  return name_list("viewer", "operator", "admin");
}

/// Under the hash of the token.
struct token_record {
  static constexpr std::string_view table = "token";

  std::string name;
  role rights = role::viewer;
  /// Only for the token that the hub writes into client.json at each start.
  std::string sealed_token;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("role", self.rights);
    field("token", self.sealed_token);
  }
};

/// Under "site/SCOPE" or "factory/SCOPE", where the scope is an xname and s0 is the default.
struct credential_record {
  static constexpr std::string_view table = "credential";

  std::string user;
  std::string sealed_password;

  bool operator==(const credential_record&) const = default;
  static void fields(auto& self, auto&& field) {
    field("user", self.user);
    field("password", self.sealed_password);
  }
};

/// A key that a controller has shown, under "PIN/XNAME". It outlives the controller's stay at that
/// location, which is how trust and password follow a controller that moves.
struct certificate_record {
  static constexpr std::string_view table = "certificate";

  /// False while only the factory credentials have vouched for the key.
  bool trusted = false;
  /// The password that Muster made for this one controller.
  std::optional<credential_record> own;
  /// A rotation's password, stored before it is sent.
  std::optional<credential_record> next;

  static void fields(auto& self, auto&& field) {
    field("trusted", self.trusted);
    field("own", self.own);
    field("next", self.next);
  }
};

/// Encrypts and decrypts under the key that is kept outside the store.
struct sealer {
  std::function<std::string(std::string_view)> seal;
  std::function<result<std::string>(std::string_view)> open;
};

}  // namespace muster
