#include "actors/cabling/requests.hpp"

#include "actors/cabling/rules/switch_logins.hpp"
#include "messages/event.hpp"
#include "storage/lock_table.hpp"

namespace muster::cabling {
namespace {

using std::chrono::duration_cast;
using std::chrono::milliseconds;
using storage::transaction;

constexpr std::size_t max_root_bytes = 256 << 10;

/// The hub's own host does not run the discovery image.
bool is_locked(transaction& change, const location& node) {
  const storage::own_host elsewhere;
  return storage::lock_table::guarding(change, elsewhere).barrier_to(node).has_value();
}

struct labelled_target {
  std::string label;
  result<snmp::target> to;
};

}  // namespace

request_performer::request_performer(hub_context& hub)
    : hub_{hub},
      policy_{hub.keys.secrets(),
              crypto::random_password,
              is_locked,
              {hub.config.redfish_port, hub.config.ipmi_port, hub.config.gateways}},
      switches_{{.request_timeout = duration_cast<milliseconds>(hub.config.switch_timeout)}} {}

void request_performer::read(const std::string& xname,
                             std::function<void(result<switch_news>)> done) {
  const auto poll = [this, xname, done](const snmp::target& to) {
    hub_.delegate(
        {.task = device_task::read_switch, .xname = xname, .to_switch = to},
        [this, xname, done, ip = to.address.host](device_answer got) {
          store(xname, ip, got.take(&device_answer::ports), done);
        },
        [this](const device_call& call, device_reply reply) {
          switches_.read(*call.to_switch, answering(&device_answer::ports, std::move(reply)));
        });
  };
  find(xname, poll, std::move(done));
}

void request_performer::find(const std::string& xname,
                             std::function<void(const snmp::target&)> poll,
                             std::function<void(result<switch_news>)> done) {
  const auto start = [this, xname, poll = std::move(poll), done = std::move(done)](
                         result<labelled_target> found, sequence) {
    if (!found)
      return done(pass(found));
    auto& [label, to] = *found;
    // A switch that nothing lets us read has not failed.
    if (!to)
      return done(switch_news{label, reach::unseen, to.error().message});
    if (normalize_ip(to->address.host))
      return poll(*to);
    resolvers_.post([this, xname, poll, done, named = std::move(*found->to)]() mutable {
      const auto ip = snmp::look_up(named.address.host);
      if (!ip)
        return store(xname, "",
                     std::unexpected{failure{failure_kind::unreachable, ip.error().message}}, done);
      named.address.host = *ip;
      poll(named);
    });
  };
  hub_.journal.update<labelled_target>(
      std::string{by_the_hub},
      [this, xname](transaction& read) {
        return labelled_target{read.plan()->label_of(xname),
                               target_for(read, policy_.secrets, xname)};
      },
      start);
}

void request_performer::store(const std::string& xname, std::string ip,
                              std::expected<switch_reading, failure> read,
                              std::function<void(result<switch_news>)> done) {
  hub_.journal.update<switch_news>(
      std::string{by_the_hub},
      [xname, read = std::move(read)](transaction& change) {
        return record_reading(change, xname, read);
      },
      [ip = std::move(ip), done = std::move(done)](result<switch_news> news, sequence) {
        if (news)
          news->ip = ip;
        done(std::move(news));
      });
}

void request_performer::advance(claim asked, findings found,
                                std::function<void(result<progress>)> done) {
  hub_.journal.update<progress>(
      std::string{by_the_hub},
      [this, asked = std::move(asked), found = std::move(found)](transaction& change) {
        return cabling::advance(change, policy_, asked, found);
      },
      [done = std::move(done)](result<progress> outcome, sequence) { done(std::move(outcome)); });
}

void request_performer::probe(std::string origin, std::function<void(bool)> done) {
  probes_.post([this, origin = std::move(origin), done = std::move(done)] {
    const auto patience = duration_cast<milliseconds>(hub_.config.connect_timeout);
    probes_.send(
        {.url = origin + "/redfish/v1/",
         .peer = http::trust::anyone,
         .connect_timeout = patience,
         .timeout = 2 * patience,
         .max_reply_bytes = max_root_bytes},
        [done](const http::outcome& got) {
          // Some want a login even for the root, and some redirect to it.
          done(got && (got->reply.status == 401 || got->reply.body.contains("/redfish/v1") ||
                       got->reply.body.contains("RedfishVersion") ||
                       http::header_of(got->reply, "location").ends_with("/redfish/v1")));
        });
  });
}

}  // namespace muster::cabling
