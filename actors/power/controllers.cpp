#include "actors/power/controllers.hpp"

#include "messages/xname.hpp"

namespace muster::power {
namespace {

using std::chrono::milliseconds;

std::unexpected<failure> cannot(std::string reason) {
  return std::unexpected{failure{failure_kind::bad_reply, std::move(reason)}};
}

/// The id by which the last walk knew the node comes before one that a reading gave.
std::string id_of(const controller_access& access, const std::string& node,
                  const std::string& read) {
  return access.node_ids.empty() ? read : access.node_ids[ordinal_of(node)];
}

device_call call_for(device_task task, const controller_access& access, const std::string& node,
                     const std::string& read_id, bool urgent = true) {
  return {.task = task,
          .xname = std::string{parent_of(node)},
          .to = {access.origin, access.pin, access.logins, urgent},
          .node = id_of(access, node, read_id)};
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
      clients_{controller_clients::for_power(
          {"", duration_cast<milliseconds>(hub.config.connect_timeout),
           duration_cast<milliseconds>(hub.config.request_timeout)})} {}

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

void controllers::read(const read_power& asked, bool urgent, ipmi::callback<power_reading> done) {
  enqueue<power_reading>(
      asked.node, urgent, std::move(done), [this, asked, urgent](const auto& access, auto answer) {
        hub_.delegate(
            call_for(device_task::read_power, access, asked.node, asked.id, urgent),
            [answer = std::move(answer)](device_answer got) {
              answer(got.take(&device_answer::power));
            },
            clients_.performer());
      });
}

void controllers::act(const carry_out& asked, ipmi::callback<receipt> done) {
  enqueue<receipt>(
      asked.node, true, std::move(done), [this, asked](const auto& access, auto answer) {
        auto made = call_for(asked.signal ? device_task::reset : device_task::set_next_boot, access,
                             asked.node, asked.id);
        made.signal = asked.signal.value_or(made.signal);
        made.device = asked.device.value_or(made.device);
        hub_.delegate(
            std::move(made),
            [answer = std::move(answer)](device_answer got) {
              answer(got.take(&device_answer::sent));
            },
            clients_.performer());
      });
}

void controllers::open_console(const std::string& node,
                               ipmi::callback<std::shared_ptr<ipmi::serial_line>> done) {
  enqueue<std::shared_ptr<ipmi::serial_line>>(
      node, true, std::move(done), [this](const auto& access, auto answer) {
        if (access.node_ids.size() > 1)
          return answer(
              cannot("its controller has several nodes, and IPMI cannot choose among them"));
        auto address = endpoint_of(access.origin).value_or(endpoint{});
        if (!is_ipmi(access.origin))
          address.port = hub_.config.ipmi_port;
        clients_.ipmi().open_console({std::move(address), access.logins, true}, std::move(answer));
      });
}

}  // namespace muster::power
