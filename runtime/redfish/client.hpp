// Talks to controllers. Every call returns at once and is answered exactly once, on the client's
// own thread, within a deadline. A caller runs one call at a time for each controller.
#pragma once

#include <chrono>
#include <expected>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "messages/observation.hpp"
#include "messages/power.hpp"

namespace muster::redfish {

struct target {
  /// https://HOST[:PORT] or http://HOST[:PORT]. Nothing is ever sent to another origin.
  std::string origin;
  /// The key that an HTTPS peer must show before any request is sent to it.
  std::string pin;
  /// Tried in order. With none, the controller is read anonymously.
  std::vector<login> logins;
  /// Goes ahead of periodic work.
  bool urgent = false;

  static void fields(auto& self, auto&& field) {
    field("origin", self.origin);
    field("pin", self.pin);
    field("logins", self.logins);
    field("urgent", self.urgent);
  }
};

struct certificate {
  /// The SHA-256 of the peer's public key, in hex. Empty for plain HTTP.
  std::string pin;
  /// The certificate is valid for this host under `options::ca_file`.
  bool signed_by_ca = false;

  static void fields(auto& self, auto&& field) {
    field("pin", self.pin);
    field("signed_by_ca", self.signed_by_ca);
  }
};

struct options {
  /// Empty for none.
  std::string ca_file;
  std::chrono::milliseconds connect_timeout = std::chrono::seconds{5};
  std::chrono::milliseconds request_timeout = std::chrono::seconds{30};
  std::chrono::milliseconds walk_timeout = std::chrono::minutes{10};
  /// The pause before the first retry; later ones are longer.
  std::chrono::milliseconds retry_pause = std::chrono::milliseconds{250};
  /// Calls beyond this wait their turn.
  std::size_t controllers_at_once = 256;
};

template <class T>
using callback = std::function<void(std::expected<T, failure>)>;

class client {
 public:
  explicit client(options settings);
  /// Ends open sessions, and drops unfinished calls without answering them.
  ~client();

  /// Learns the peer's certificate. It sends no credentials, whatever `to` holds.
  void contact(target to, callback<certificate> done);
  /// Reads the whole inventory.
  void walk(target to, callback<observation> done);
  /// Reads power, health and slot presence again from what an earlier walk named.
  void poll(target to, std::vector<poll_source> sources, callback<observation> done);
  /// Makes sure that there is one subscription of ours, and that it goes to `destination`.
  void subscribe(target to, std::string event_service, std::string destination,
                 callback<void> done);
  /// Gives the account of the first login that works the new password, and confirms it by logging
  /// in. It succeeds without a change if the new password works already.
  void set_password(target to, login wanted, callback<void> done);

  // `node` is the id that a walk or a reading gave. If it is empty, the controller must have one
  // node only.
  void read_power(target to, std::string node, callback<power_reading> done);
  /// The request goes out at most once. After a failure it has not gone out at all.
  void reset(target to, std::string node, power_signal signal, callback<receipt> done);
  /// For the next boot only. It is confirmed by reading it back, and is safe to repeat.
  void set_next_boot(target to, std::string node, boot_device device, callback<void> done);

 private:
  struct implementation;
  std::unique_ptr<implementation> self_;
};

}  // namespace muster::redfish
