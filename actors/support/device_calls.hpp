// One exchange with a controller or a switch as a value, so that the hub or a worker can make it.
#pragma once

#include "messages/switch_reading.hpp"
#include "runtime/redfish/client.hpp"
#include "runtime/snmp/target.hpp"

namespace muster {

enum class device_task {
  contact,
  walk,
  poll,
  subscribe,
  set_password,
  read_power,
  reset,
  set_next_boot,
  read_switch
};
constexpr auto names_of(device_task /*tag*/) {
  return name_list("contact", "walk", "poll", "subscribe", "set_password", "read_power", "reset",
                   "set_next_boot", "read_switch");
}

/// Its members are the arguments of the clients' functions of the same names.
struct device_call {
  device_task task = device_task::contact;
  std::string xname;
  /// Its origin may be ipmi://.
  redfish::target to;
  std::vector<poll_source> sources;
  std::string event_service;
  std::string destination;
  login wanted;
  std::string node;
  power_signal signal = power_signal::on;
  boot_device device = boot_device::none;
  std::optional<snmp::target> to_switch;

  static void fields(auto& self, auto&& field) {
    field("task", self.task);
    field("xname", self.xname);
    field("to", self.to);
    field("sources", self.sources);
    field("event_service", self.event_service);
    field("destination", self.destination);
    field("wanted", self.wanted);
    field("node", self.node);
    field("signal", self.signal);
    field("device", self.device);
    field("switch", self.to_switch);
  }
};

struct device_answer {
  std::optional<failure> fault;
  redfish::certificate shown;
  observation seen;
  power_reading power;
  receipt sent;
  switch_reading ports;

  /// The member that the task has filled.
  template <class T>
  std::expected<T, failure> take(T device_answer::* member) {
    return fault ? std::expected<T, failure>{std::unexpect, *fault} : std::move(this->*member);
  }

  static void fields(auto& self, auto&& field) {
    field("fault", self.fault);
    field("shown", self.shown);
    field("seen", self.seen);
    field("power", self.power);
    field("sent", self.sent);
    field("ports", self.ports);
  }
};

using device_reply = std::function<void(device_answer)>;
/// It does not block, and answers once.
using device_performer = std::function<void(device_call, device_reply)>;

/// A client's callback that puts what it gets into this member of the answer.
template <class T>
auto answering(T device_answer::* member, device_reply reply) {
  return [member, reply = std::move(reply)](std::expected<T, failure> got) {
    device_answer answer;
    if (got)
      answer.*member = std::move(*got);
    else
      answer.fault = got.error();
    reply(std::move(answer));
  };
}

}  // namespace muster
