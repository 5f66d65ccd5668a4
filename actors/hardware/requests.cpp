#include "actors/hardware/requests.hpp"

#include <algorithm>

#include "actors/hardware/rules/hosted_controller.hpp"
#include "messages/event.hpp"

namespace muster::hardware {
namespace {

using std::chrono::duration_cast;
using std::chrono::milliseconds;
using storage::transaction;

constexpr std::uint16_t usual_event_port = 7473;

}  // namespace

request_performer::request_performer(hub_context& hub)
    : hub_{hub},
      policy_{hub.keys.secrets(), !hub.config.ca_file.empty()},
      clients_{controller_clients::for_visits(
          {hub.config.ca_file, duration_cast<milliseconds>(hub.config.connect_timeout),
           duration_cast<milliseconds>(hub.config.request_timeout)})} {}

void request_performer::call(device_call made, device_reply reply) {
  hub_.delegate(std::move(made), std::move(reply), clients_.performer());
}

std::string request_performer::event_path(std::string_view controller) const {
  const auto proof = crypto::to_hex(hub_.keys.derive(fmt::format("events of {}", controller)));
  return fmt::format("/events/{}/{}", controller, proof.substr(0, 32));
}

result<> request_performer::listen() {
  const auto hear = [this](const http_request& request, const http::responder& respond) {
    const auto pieces = split(request.path, '/');
    const bool is_ours = request.method == "POST" && pieces.size() == 4 &&
                         crypto::digest(request.path) == crypto::digest(event_path(pieces[2]));
    if (is_ours)
      hub_.send_hint({std::string{pieces[2]}, controller_hint::kind::changed});
    respond({.status = is_ours ? 204U : 404U});
  };
  auto started = listen_at(hub_.config, hub_.config.redfish_event_listen, usual_event_port,
                           [&](const endpoint& where) {
                             listening_at_ = where;
                             return http::server::start({.host = where.host,
                                                         .port = where.port,
                                                         .tls = http::make_self_signed("muster"),
                                                         .max_body_bytes = 256 << 10,
                                                         .max_connections = 256,
                                                         .handle = hear});
                           });
  if (!started)
    return pass(started);
  listener_ = std::move(*started);
  listening_at_.port = listener_->port();
  return {};
}

void request_performer::perform(const std::string& controller, controller_request request,
                                controller_reply reply) {
  std::unique_lock lock{mutex_};
  if (const auto under_way = rotating_.find(controller); under_way != rotating_.end()) {
    under_way->second.emplace(std::move(request), std::move(reply));
    return;
  }
  if (std::holds_alternative<ask_rotation>(request))
    rotating_[controller];
  lock.unlock();
  std::visit([&](auto& asked) { start(controller, std::move(asked), std::move(reply)); }, request);
}

void request_performer::find_access(std::string controller,
                                    std::function<void(result<controller_access>)> done) {
  hub_.journal.update<controller_access>(
      std::string{by_the_hub},
      [this, controller = std::move(controller)](transaction& read) {
        return known_access(read, policy_, controller);
      },
      [done = std::move(done)](result<controller_access> found, sequence) {
        done(std::move(found));
      });
}

void request_performer::start(const std::string& controller, ask_access asked,
                              controller_reply reply) {
  hub_.journal.update<access>(
      std::string{by_the_hub},
      [this, controller, asked = std::move(asked)](transaction& read) {
        return decide_access(read, policy_, controller, asked.origin, asked.shown);
      },
      [reply = std::move(reply)](result<access> granted, sequence) {
        reply(access_decided{std::move(granted)});
      });
}

void request_performer::start(const std::string& controller, ask_contact asked,
                              controller_reply reply) {
  contact(std::bind_front(&request_performer::call, this), controller, std::move(asked),
          std::move(reply));
}

void request_performer::start(const std::string& controller, ask_observation asked,
                              controller_reply reply) {
  observe(std::bind_front(&request_performer::call, this), controller, std::move(asked),
          hub_.wants_power_samples(),
          [this, reply = std::move(reply)](observed got, std::vector<power_sample> samples) {
            if (!samples.empty())
              hub_.send_power_samples(std::move(samples));
            reply(std::move(got));
          });
}

void request_performer::start(const std::string& controller, ask_record asked,
                              controller_reply reply) {
  hub_.journal.update<recorded_visit>(
      std::string{by_the_hub},
      [this, controller, asked = std::move(asked)](transaction& change) {
        return record_visit(change, controller, *asked.outcome, hub_.config.approval);
      },
      [reply = std::move(reply)](result<recorded_visit> stored, sequence first) {
        reply(visit_recorded{std::move(stored), first});
      });
}

void request_performer::start(const std::string& controller, const ask_rotation& asked,
                              controller_reply reply) {
  rotate(controller, asked, [this, controller, reply = std::move(reply)](controller_input ended) {
    std::unique_lock lock{mutex_};
    const auto waiting = rotating_.extract(controller);
    lock.unlock();
    reply(std::move(ended));
    if (auto& next = waiting.mapped())
      perform(controller, std::move(next->first), std::move(next->second));
  });
}

void request_performer::rotate(const std::string& controller, const ask_rotation& asked,
                               const controller_reply& reply) {
  const auto send = [=, this](result<login> wanted, sequence) {
    if (!wanted)
      return reply(rotation_ended{pass(wanted)});
    call({.task = device_task::set_password,
          .xname = controller,
          .to = asked.to,
          .wanted = std::move(*wanted)},
         [=, this](const device_answer& got) {
           if (got.fault)
             reply(rotation_ended{fail(error_kind::unavailable, "{}", got.fault->reason)});
           else
             store_rotation(controller, asked.by, reply);
         });
  };
  hub_.journal.update<login>(
      asked.by,
      [this, controller,
       fresh = login{asked.user, crypto::random_password()}](transaction& change) {
        return begin_rotation(change, policy_.secrets, controller, fresh);
      },
      send);
}

void request_performer::store_rotation(const std::string& controller, const std::string& by,
                                       controller_reply reply) {
  hub_.journal.update<void>(
      by, [controller](transaction& change) { return confirm_rotation(change, controller); },
      [reply = std::move(reply)](result<> stored, sequence) {
        reply(rotation_ended{std::move(stored)});
      });
}

void request_performer::start(const std::string& controller, ask_subscription asked,
                              controller_reply reply) {
  const auto peer = endpoint_of(asked.to.origin).value_or(endpoint{});
  if (is_loopback(listening_at_.host) && !is_loopback(peer.host))
    return reply(subscribed{});
  call({device_task::subscribe,
        controller,
        std::move(asked.to),
        {},
        std::move(asked.event_service),
        "https://" + to_string(listening_at_) + event_path(controller)},
       [controller, reply = std::move(reply)](const device_answer& got) {
         if (got.fault)
           log::info("{} is only polled: it takes no subscription: {}", controller,
                     got.fault->reason);
         reply(subscribed{});
       });
}

}  // namespace muster::hardware
