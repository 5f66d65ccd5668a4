// Where a switch is, and how to be let in.
#pragma once

#include <optional>
#include <string>

#include "messages/address.hpp"
#include "messages/names_of.hpp"

namespace muster::snmp {

inline constexpr std::uint16_t usual_port = 161;

enum class auth_protocol { md5, sha, sha224, sha256, sha384, sha512 };
constexpr auto names_of(auth_protocol /*tag*/) {
  return name_list("MD5", "SHA", "SHA-224", "SHA-256", "SHA-384", "SHA-512");
}

/// Cisco and some others lengthen the key for AES-192 and AES-256 in a way of their own.
enum class privacy_protocol { des, aes, aes192, aes256, aes192_cisco, aes256_cisco };
constexpr auto names_of(privacy_protocol /*tag*/) {
  return name_list("DES", "AES", "AES-192", "AES-256", "AES-192-C", "AES-256-C");
}

/// An SNMPv3 user. Requests are always authenticated and encrypted.
struct user {
  std::string name;
  auth_protocol auth = auth_protocol::sha;
  std::string auth_password;
  privacy_protocol privacy = privacy_protocol::aes;
  std::string privacy_password;
  /// If given, it is the only context that is read.
  std::string context;

  static void fields(auto& self, auto&& field) {
    field("name", self.name);
    field("auth", self.auth);
    field("auth_password", self.auth_password);
    field("privacy", self.privacy);
    field("privacy_password", self.privacy_password);
    field("context", self.context);
  }
};

struct target {
  /// An IP address and not a name, whose look-up would hold up the other switches.
  endpoint address;
  /// For SNMPv2c, which is spoken unless there is a `v3`.
  std::string community;
  std::optional<user> v3;

  static void fields(auto& self, auto&& field) {
    field("address", self.address);
    field("community", self.community);
    field("v3", self.v3);
  }
};

/// These take any case, and SHA256 for SHA-256.
result<auth_protocol> auth_named(std::string_view name);
result<privacy_protocol> privacy_named(std::string_view name);

/// The IP address of a host name. It blocks.
result<std::string> look_up(const std::string& host);

/// Refuses what no switch could take. The error quotes no secret.
result<> check(const target& to);

}  // namespace muster::snmp
