#include "actors/support/controller_clients.hpp"

#include <thread>

namespace muster {
namespace {

auto confirming(device_reply reply) {
  return [reply = std::move(reply)](const std::expected<void, failure>& done) {
    reply({.fault = done ? std::nullopt : std::optional{done.error()}});
  };
}

void over_ipmi(ipmi::client& client, const device_call& call, device_reply reply) {
  ipmi::target to{endpoint_of(call.to.origin).value_or(endpoint{}), call.to.logins, call.to.urgent};
  switch (call.task) {
    case device_task::walk:
      return client.walk(std::move(to), answering(&device_answer::seen, std::move(reply)));
    case device_task::poll:
      return client.poll(std::move(to), answering(&device_answer::seen, std::move(reply)));
    case device_task::set_password:
      return client.set_password(std::move(to), call.wanted, confirming(std::move(reply)));
    case device_task::read_power:
      return client.read_power(std::move(to), answering(&device_answer::power, std::move(reply)));
    case device_task::reset:
      return client.reset(std::move(to), call.signal,
                          answering(&device_answer::sent, std::move(reply)));
    case device_task::set_next_boot:
      return client.set_next_boot(std::move(to), call.device, confirming(std::move(reply)));
    default:
      // It has neither a certificate nor subscriptions.
      return reply({});
  }
}

void over_redfish(redfish::client& client, device_call call, device_reply reply) {
  auto& to = call.to;
  switch (call.task) {
    case device_task::contact:
      return client.contact(std::move(to), answering(&device_answer::shown, std::move(reply)));
    case device_task::walk:
      return client.walk(std::move(to), answering(&device_answer::seen, std::move(reply)));
    case device_task::poll:
      return client.poll(std::move(to), std::move(call.sources),
                         answering(&device_answer::seen, std::move(reply)));
    case device_task::subscribe:
      return client.subscribe(std::move(to), call.event_service, call.destination,
                              confirming(std::move(reply)));
    case device_task::set_password:
      return client.set_password(std::move(to), call.wanted, confirming(std::move(reply)));
    case device_task::read_power:
      return client.read_power(std::move(to), call.node,
                               answering(&device_answer::power, std::move(reply)));
    case device_task::reset:
      return client.reset(std::move(to), call.node, call.signal,
                          answering(&device_answer::sent, std::move(reply)));
    case device_task::set_next_boot:
      return client.set_next_boot(std::move(to), call.node, call.device,
                                  confirming(std::move(reply)));
    case device_task::read_switch:
      return reply({.fault = failure{failure_kind::bad_reply, "it is no switch"}});
  }
}

}  // namespace

controller_clients::controller_clients(redfish::options terms, std::size_t threads)
    : ipmi_{{terms.connect_timeout}} {
  terms.controllers_at_once /= threads;
  while (redfish_.size() < threads)
    redfish_.emplace_back(terms);
}

controller_clients controller_clients::for_visits(redfish::options terms) {
  return {std::move(terms), std::clamp(std::thread::hardware_concurrency() / 2, 2U, 4U)};
}

controller_clients controller_clients::for_power(redfish::options terms) {
  terms.ca_file.clear();
  terms.walk_timeout = 4 * terms.request_timeout;
  return {std::move(terms), 1};
}

void controller_clients::perform(device_call call, device_reply reply) {
  if (is_ipmi(call.to.origin))
    return over_ipmi(ipmi_, call, std::move(reply));
  const auto index = std::hash<std::string>{}(call.xname) % redfish_.size();
  over_redfish(*std::next(redfish_.begin(), static_cast<std::ptrdiff_t>(index)), std::move(call),
               std::move(reply));
}

}  // namespace muster
