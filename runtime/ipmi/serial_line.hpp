// A node's serial console over IPMI, held by libipmiconsole's own thread.
#pragma once

#include <memory>

#include "runtime/ipmi/session.hpp"

struct ipmiconsole_ctx;

namespace muster::ipmi {

class serial_line {
 public:
  /// Blocks until the console is there.
  static outcome<std::shared_ptr<serial_line>> open(const peer& with);

  explicit serial_line(ipmiconsole_ctx* context) : context_{context} {}
  serial_line(const serial_line&) = delete;
  /// Gives the console back.
  ~serial_line();

  /// A stream socket for both directions, which never blocks. It ends when the session does.
  int socket() const { return socket_; }
  void send_break();
  /// Why the stream has ended.
  std::string fault() const;

 private:
  ipmiconsole_ctx* context_;
  int socket_ = -1;
};

}  // namespace muster::ipmi
