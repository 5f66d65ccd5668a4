// Two network namespaces of the test's own with a cable between them. While this value lives, the
// test and all that it starts are at the hub's end, and the machine at the other is busybox.
#pragma once

#include <map>

#include "tests/boot/boot_room.hpp"

namespace muster::test {

/// What udhcpc has learnt, such as ip, router and boot_file.
using offer = std::map<std::string, std::string>;

class wire {
 public:
  /// Says that the test is skipped if it is not.
  static bool is_possible();

  /// The hub's end is hub0, at 192.0.2.1/24.
  explicit wire(real_room& room);
  ~wire();
  wire(const wire&) = delete;

  /// Asks for a lease with this MAC, and takes the address. Empty without an answer.
  offer ask(const std::string& mac, const std::string& udhcpc_options = "");
  /// Runs a program of busybox on the machine.
  finished on_machine(const std::string& line);

 private:
  std::string machine_path() const;

  real_room& room_;
  int home_;
  int machine_ = -1;
};

}  // namespace muster::test
