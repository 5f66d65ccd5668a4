// Talks to controllers that have no Redfish, over IPMI 2.0 (lanplus). Every call returns at once
// and is answered exactly once, on one of the client's threads, within a deadline.
#pragma once

#include <chrono>
#include <expected>
#include <functional>
#include <memory>
#include <vector>

#include "messages/address.hpp"
#include "messages/observation.hpp"
#include "messages/power.hpp"

namespace muster::ipmi {

struct target {
  endpoint address;
  /// Tried in order.
  std::vector<login> logins;
  /// Goes ahead of periodic work.
  bool urgent = false;
};

struct options {
  /// For the controller's first answer.
  std::chrono::milliseconds connect_timeout = std::chrono::seconds{5};
  /// Sessions at once. A quarter of them are kept for urgent calls.
  std::size_t threads = 16;
};

class serial_line;

template <class T>
using callback = std::function<void(std::expected<T, failure>)>;

class client {
 public:
  explicit client(options settings);
  /// Drops unfinished calls without answering them.
  ~client();

  /// The one node's power, and from the FRU its own board; the controller's firmware and MAC. All
  /// other kinds of parts, and the node's interfaces, are marked as incomplete.
  void walk(target to, callback<observation> done);
  /// The node's power alone.
  void poll(target to, callback<observation> done);
  /// Gives the account of the first login that works the new password, and confirms it by logging
  /// in. It succeeds without a change if the new password works already.
  void set_password(target to, login wanted, callback<void> done);

  void read_power(target to, callback<power_reading> done);
  /// The command goes out at most once, even if its reply is lost.
  void reset(target to, power_signal signal, callback<receipt> done);
  /// For the next boot only. It is confirmed by reading it back, and is safe to repeat.
  void set_next_boot(target to, boot_device device, callback<void> done);
  /// Takes the serial console, also from somebody who has it now.
  void open_console(target to, callback<std::shared_ptr<serial_line>> done);

 private:
  struct implementation;
  std::unique_ptr<implementation> self_;
};

}  // namespace muster::ipmi
