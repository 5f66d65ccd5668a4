#include "actors/cabling/cabling.hpp"

#include "actors/cabling/actors.hpp"
#include "actors/cabling/rules/switch_logins.hpp"
#include "actors/support/boot_ticket.hpp"
#include "runtime/http/server.hpp"
#include "runtime/snmp/traps.hpp"
#include "storage/queries/cabling_views.hpp"

namespace muster::cabling {
namespace {

constexpr std::uint16_t usual_trap_port = 162;
constexpr std::uint16_t usual_report_port = 7475;

http_reply reply_with(const result<verdict>& told) {
  return reply_to_node(told ? result<value>{to_value(*told)} : pass(told));
}

class cabling_subsystem final : public subsystem {
 public:
  explicit cabling_subsystem(hub_context& hub)
      : hub_{hub}, performer_{hub}, supervisor_{start_supervisor(hub, performer_)} {}

  result<> start() override {
    hub_.send_leases = [this](std::vector<lease> leases) {
      supervisor_.send(leases_changed{std::move(leases)});
    };
    hub_.post_watchers.emplace_back([this] { supervisor_.send(posts_changed{}); });
    add_routes();
    const auto listening = listen_for_traps();
    return listening ? listen_for_reports() : listening;
  }

  void stop() override {
    traps_.reset();
    reports_.reset();
    supervisor_.stop();
  }

 private:
  void add_routes() {
    using enum role;
    const auto poll = [this](const api_call& call, api_responder respond) {
      const auto chosen =
          storage::guarded([&] { return select(hub_.store.latest(), call["set"]); });
      if (!chosen)
        return respond(pass(chosen));
      poll_request request{.plan_revision = chosen->plan->revision()};
      for (const auto* place : storage::switches_of(*chosen))
        request.xnames.push_back(place->xname);
      request.answer = [count = request.xnames.size(), respond = std::move(respond)] {
        respond(to_json(value::object{{"polled", count}}));
      };
      supervisor_.send(std::move(request));
    };
    const auto set_login = [secrets = hub_.keys.secrets()](auto& change, auto& call) {
      return set_snmp_login(change, call, secrets);
    };
    hub_.routes.insert(hub_.routes.end(),
                       {{"POST", "/switches/poll", operator_, {"set"}, poll},
                        {"POST",
                         "/discovery/accept",
                         operator_,
                         {"mac!", "dry_run?"},
                         committing(hub_.journal, accept_arrival)},
                        {"PUT",
                         "/credentials/snmp",
                         admin,
                         {"scope", "user", "password!", "auth", "priv", "priv_password", "context"},
                         committing(hub_.journal, set_login)},
                        {"DELETE",
                         "/credentials/snmp",
                         admin,
                         {"scope"},
                         committing(hub_.journal, remove_snmp_login)}});
  }

  result<> listen_for_traps() {
    const auto& config = hub_.config;
    auto started =
        listen_at(config, config.trap_listen, usual_trap_port, [this](const endpoint& where) {
          return snmp::trap_listener::start(
              where, [this](auto ips) { supervisor_.send(trap_heard{std::move(ips)}); });
        });
    if (!started)
      return pass(started);
    traps_ = std::move(*started);
    hub_.client_info.set("traps", to_string(traps_->address()));
    return {};
  }

  http::body_stream stream_of(const http_request& request) const {
    const auto other = hub_.node_routes.find(request.path);
    return other != hub_.node_routes.end() && other->second.stream ? other->second.stream(request)
                                                                   : nullptr;
  }

  void hear(const http_request& request, http::responder respond) {
    if (const auto other = hub_.node_routes.find(request.path);
        request.method == "POST" && other != hub_.node_routes.end() && other->second.handle)
      return other->second.handle(request,
                                  [respond](auto& reply) { respond(reply_to_node(reply)); });
    if (request.method != "POST" || request.path != report_path)
      return respond(reply_with(
          fail(error_kind::not_found,
               "this hub takes reports at {}; build the discovery image again", report_path)));
    auto report = read_report(request.body);
    if (!report)
      return respond(reply_with(pass(report)));
    const bool has_ticket = is_valid_ticket(hub_.keys, report->ticket, report->mac,
                                            request.peer_address, storage::wall_clock());
    report->boot = crypto::digest(report->boot);
    supervisor_.send(report_heard{std::move(*report), request.peer_address, has_ticket,
                                  [respond = std::move(respond)](const result<verdict>& told) {
                                    respond(reply_with(told));
                                  }});
  }

  result<> listen_for_reports() {
    const auto& config = hub_.config;
    // The key follows from the hub's secret, so that an image stays good for as long as that does.
    const http::welcome greeting{
        .key = http::derive_key("muster", crypto::to_hex(hub_.keys.derive("discovery")))};
    hub_.report_pin = http::pin_of(*greeting.key);
    auto started = listen_at_kept(
        config, "nodes", config.report_listen, usual_report_port, [&](endpoint where) {
          if (!config.report_listen && config.boot_listen)
            where.host = config.boot_listen->host;
          hub_.report_address = where;
          return http::server::start(
              {.host = where.host,
               .port = where.port,
               .tls = http::make_self_signed("muster"),
               .max_body_bytes = max_report_bytes,
               .max_connections = http::engine::affordable(reception::max_reports),
               .greet = [greeting](const std::string&) { return http::welcome{greeting}; },
               .stream = std::bind_front(&cabling_subsystem::stream_of, this),
               .handle = std::bind_front(&cabling_subsystem::hear, this)});
        });
    if (!started)
      return pass(started);
    reports_ = std::move(*started);
    hub_.report_address.port = reports_->port();
    hub_.routes.push_back({"GET",
                           "/discovery/key",
                           role::viewer,
                           {},
                           [pin = hub_.report_pin](const api_call&, const api_responder& respond) {
                             respond(to_json(value::object{{"pin", pin}}));
                           }});
    return {};
  }

  hub_context& hub_;
  request_performer performer_;
  supervisor_handle supervisor_;
  std::unique_ptr<snmp::trap_listener> traps_;
  std::unique_ptr<http::server> reports_;
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<cabling_subsystem>(hub);
}

}  // namespace muster::cabling
