// One socket to one switch, with one request outstanding. Nothing here blocks, and each request
// gets exactly one reply.
//
// Net-SNMP finds keys and clocks in global lists by engine id, where old keys would beat new ones
// and switches with one id would disturb each other. So a session keeps its own, and lends them to
// the library only for the length of a call.
#pragma once

#include <chrono>
#include <utility>

#include "messages/time.hpp"
#include "runtime/snmp/library.hpp"

namespace muster::snmp {

class session {
 public:
  /// A request is sent up to `tries` times within `timeout`. If the session cannot be opened, the
  /// reply to each request says why.
  session(target to, std::chrono::milliseconds timeout, int tries);
  ~session();
  session(const session&) = delete;

  void send(request asked);
  /// Call it when `descriptor` is readable.
  void read();
  /// Call it at `due`, to send again or give up.
  void check_timeout();
  std::optional<reply> take_reply() { return std::exchange(reply_, std::nullopt); }

  int descriptor() const { return descriptor_; }
  instant due() const { return due_; }
  /// Empty until the switch has told it.
  const std::string& engine_id() const { return engine_id_; }

 private:
  class loan;

  static int on_event(int operation, netsnmp_session*, int, netsnmp_pdu* pdu, void* self);
  result<> open(std::chrono::milliseconds timeout, int tries);
  void transmit(netsnmp_pdu* pdu);
  void on_message(netsnmp_pdu& pdu);
  void on_silence();
  void complete(reply answer);
  void make_user();
  void note_due();
  u_char* engine_bytes() { return reinterpret_cast<u_char*>(engine_id_.data()); }
  bool is_discovering() const { return to_.v3 && user_ == nullptr; }

  target to_;
  void* handle_ = nullptr;
  std::string why_closed_;
  int descriptor_ = -1;
  netsnmp_large_fd_set descriptors_{};
  instant due_ = instant::max();

  request asked_;
  bool is_waiting_ = false;
  bool has_answered_ = false;
  std::optional<reply> reply_;

  std::string engine_id_;
  u_int engine_boots_ = 0;
  u_int engine_time_ = 0;
  usmUser* user_ = nullptr;
};

}  // namespace muster::snmp
