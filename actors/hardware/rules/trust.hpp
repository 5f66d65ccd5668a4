// Which key a controller must show, and which credentials it may be offered.
//
// Invariant: the site's password and a controller's own go only to an address that the plan allows,
// and there only to a key that the CA signed, that was pinned at first contact with some location,
// or that an operator trusted. Any other key is offered the factory credentials alone, or, while
// new hardware is being discovered there, the password that was handed out for it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/access.hpp"
#include "messages/controller_calls.hpp"
#include "runtime/redfish/client.hpp"
#include "storage/transaction.hpp"

namespace muster::hardware {

struct trust_policy {
  sealer secrets;
  /// With a CA, nothing is trusted merely for being first.
  bool has_ca = false;
};

struct access {
  /// No key is known, so the peer must be contacted first.
  bool needs_contact = false;
  /// There is nothing that the peer may be offered.
  bool waits_for_operator = false;
  std::string pin;
  bool trusted = false;
  /// The record for a key that is new to this location, and why it is accepted.
  std::optional<certificate_record> new_key;
  std::string basis;
  std::vector<login> logins;
  std::vector<login_source> sources;
  /// Set if the first of the logins is the one that the discovery image was given.
  std::optional<credential_record> first_login;

  static void fields(auto& self, auto&& field) {
    field("needs_contact", self.needs_contact);
    field("waits_for_operator", self.waits_for_operator);
    field("pin", self.pin);
    field("trusted", self.trusted);
    field("new_key", self.new_key);
    field("basis", self.basis);
    field("logins", self.logins);
    field("sources", self.sources);
    field("first_login", self.first_login);
  }
};

/// Reads only. `shown` is the key that the peer has just shown, if it was asked.
result<access> decide_access(storage::transaction& change, const trust_policy& policy,
                             const std::string& controller, const std::string& origin,
                             const std::optional<redfish::certificate>& shown);

/// For talking to a controller outside a visit, where and as its last visit did. Reads only.
result<controller_access> known_access(storage::transaction& change, const trust_policy& policy,
                                       const std::string& controller);

/// Stores a key that `decide_access` found new. A password that came with the key is dropped if a
/// shared login has worked instead.
void accept_key(storage::transaction& change, const std::string& controller,
                controller_record& record, const access& used,
                std::optional<std::size_t> working_login);
/// The login that the discovery image was given has worked, and becomes the controller's own.
void keep_first_login(storage::transaction& change, const std::string& controller,
                      const access& used);
/// Stores a key as one that waits for an operator.
void remember_offered_key(storage::transaction& change, const std::string& controller,
                          const std::string& pin);

/// For a controller that leaves the plan. Its pin and password stay on record, so that putting it
/// back is no first contact. The `successor`, if the plan moves it to one, gets them too.
void retire_controller(storage::transaction& change, const std::string& controller,
                       const std::string& successor);

/// The key that the controller showed last, unless it is trusted.
std::optional<std::string> untrusted_pin(storage::transaction& change,
                                         const std::string& controller);
/// An operator vouches for that key.
void trust_key(storage::transaction& change, const std::string& controller, const std::string& pin);

/// Stores the password that a rotation is about to send, and returns it. An unfinished rotation
/// keeps its password, which the controller may have already.
result<login> begin_rotation(storage::transaction& change, const sealer& secrets,
                             const std::string& controller, const login& fresh);
/// The controller has confirmed the rotation's password.
void end_rotation(storage::transaction& change, const std::string& controller,
                  controller_record& record);

/// The same, as a decision of its own.
result<> confirm_rotation(storage::transaction& change, const std::string& controller);

/// The credential of this kind that applies to the controller.
std::optional<credential_record> credential_of(storage::transaction& change,
                                               const std::string& controller,
                                               const std::string& pin, login_source source);

}  // namespace muster::hardware
