#include "actors/power/controllers.hpp"

#include "messages/xname.hpp"

namespace muster::power {
namespace {

using std::chrono::milliseconds;

std::unexpected<failure> cannot(std::string reason) {
  return std::unexpected{failure{failure_kind::bad_reply, std::move(reason)}};
}

redfish::target redfish_target(const controller_access& access, bool urgent = true) {
  return {access.origin, access.pin, access.logins, urgent};
}

/// The id by which the last walk knew the node comes before one that a reading gave.
std::string id_of(const controller_access& access, const std::string& node,
                  const std::string& read) {
  return access.node_ids.empty() ? read : access.node_ids[ordinal_of(node)];
}

/// Without this, what is meant for a node that the controller lacks would reach its only one.
bool has_node(const controller_access& access, const std::string& node) {
  const auto ordinal = ordinal_of(node);
  return access.node_ids.empty()
             ? ordinal == 0
             : ordinal < access.node_ids.size() && !access.node_ids[ordinal].empty();
}

}  // namespace

controllers::controllers(hub_context& hub)
    : hub_{hub},
      redfish_{{.connect_timeout = duration_cast<milliseconds>(hub.config.connect_timeout),
                .request_timeout = duration_cast<milliseconds>(hub.config.request_timeout),
                .walk_timeout = duration_cast<milliseconds>(hub.config.request_timeout * 4)}},
      ipmi_{{.connect_timeout = duration_cast<milliseconds>(hub.config.connect_timeout)}} {}

template <class T>
void controllers::enqueue(const std::string& node, bool urgent, ipmi::callback<T> done,
                          std::function<void(const controller_access&, ipmi::callback<T>)> begin) {
  const std::string controller{parent_of(node)};
  ipmi::callback<T> answer = [this, controller, done = std::move(done)](auto got) {
    finish(controller);
    done(std::move(got));
  };
  call next = [node, answer = std::move(answer), begin = std::move(begin)](const auto& access) {
    if (!access)
      return answer(std::unexpected{access.error()});
    if (!has_node(*access, node))
      return answer(cannot("its controller has no such node"));
    begin(*access, answer);
  };
  ++waiting_;
  const std::scoped_lock guard{mutex_};
  if (const auto [behind, is_idle] = queues_.try_emplace(controller); is_idle)
    start(controller, std::move(next));
  else
    (urgent ? behind->second.urgent : behind->second.others).push_back(std::move(next));
}

/// Access is looked up for each call, since trust and passwords change while an operation runs.
void controllers::start(const std::string& controller, call next) {
  if (stopped_)
    return;
  hub_.find_access(controller, [next = std::move(next)](const auto& found) {
    next(found ? access_result{*found} : cannot(found.error().message));
  });
}

void controllers::finish(const std::string& controller) {
  --waiting_;
  const std::scoped_lock guard{mutex_};
  auto& [urgent, others] = queues_.at(controller);
  auto& next = urgent.empty() ? others : urgent;
  if (next.empty()) {
    queues_.erase(controller);
    return;
  }
  start(controller, std::move(next.front()));
  next.pop_front();
}

ipmi::target controllers::ipmi_target(const controller_access& access, bool urgent) const {
  auto address = endpoint_of(access.origin).value_or(endpoint{});
  if (!is_ipmi(access.origin))
    address.port = hub_.config.ipmi_port;
  return {std::move(address), access.logins, urgent};
}

void controllers::read(const read_power& asked, bool urgent, ipmi::callback<power_reading> done) {
  enqueue<power_reading>(
      asked.node, urgent, std::move(done), [this, asked, urgent](const auto& access, auto answer) {
        if (is_ipmi(access.origin))
          return ipmi_.read_power(ipmi_target(access, urgent), std::move(answer));
        redfish_.read_power(redfish_target(access, urgent), id_of(access, asked.node, asked.id),
                            std::move(answer));
      });
}

void controllers::act(const carry_out& asked, ipmi::callback<receipt> done) {
  enqueue<receipt>(
      asked.node, true, std::move(done), [this, asked](const auto& access, auto answer) {
        const auto id = id_of(access, asked.node, asked.id);
        if (asked.signal && is_ipmi(access.origin))
          return ipmi_.reset(ipmi_target(access), *asked.signal, std::move(answer));
        if (asked.signal)
          return redfish_.reset(redfish_target(access), id, *asked.signal, std::move(answer));
        const auto chosen = [answer = std::move(answer)](const std::expected<void, failure>& set) {
          answer(set ? receipt_result{} : std::unexpected{set.error()});
        };
        if (is_ipmi(access.origin))
          return ipmi_.set_next_boot(ipmi_target(access), *asked.device, chosen);
        redfish_.set_next_boot(redfish_target(access), id, *asked.device, chosen);
      });
}

void controllers::open_console(const std::string& node,
                               ipmi::callback<std::shared_ptr<ipmi::serial_line>> done) {
  enqueue<std::shared_ptr<ipmi::serial_line>>(
      node, true, std::move(done), [this](const auto& access, auto answer) {
        if (access.node_ids.size() > 1)
          return answer(
              cannot("its controller has several nodes, and IPMI cannot choose among them"));
        ipmi_.open_console(ipmi_target(access), std::move(answer));
      });
}

}  // namespace muster::power
