// The node's end of the serial line that ipmi_sim offers over the LAN.
#pragma once

#include <string>

namespace muster::test {

class serial_port {
 public:
  serial_port();
  serial_port(const serial_port&) = delete;
  ~serial_port();

  /// For `bmc_options::more_config`.
  std::string config_line() const;
  /// These wait until the controller has connected.
  void print(std::string_view text);
  /// Returns once the node has been sent this text. Fails the test if that takes a minute.
  void expect(std::string_view text);

 private:
  int connection();

  int listener_;
  int connection_ = -1;
  std::string received_;
};

}  // namespace muster::test
