// What the root gives to each subsystem, and all that it knows of one.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "actors/support/hosting.hpp"
#include "config/settings.hpp"
#include "messages/agent_link.hpp"
#include "messages/api.hpp"
#include "messages/controller_calls.hpp"
#include "messages/placement.hpp"
#include "runtime/crypto/keyring.hpp"
#include "runtime/http/server.hpp"
#include "runtime/process/log.hpp"
#include "storage/journal.hpp"
#include "storage/lock_table.hpp"
#include "storage/power_operations.hpp"

namespace caf {
class actor_system;
}

namespace muster {

// Of the listeners that both the hub and a worker have.
inline constexpr std::uint16_t usual_ssdp_port = 1900;
inline constexpr std::uint16_t usual_boot_port = 7474;
inline constexpr std::uint16_t usual_agents_port = 7476;

using node_responder = std::function<void(const result<value>&)>;

/// A POST from a booting node, which knows the hub's key and has no token.
struct node_route {
  /// It must not block.
  std::function<void(const http_request&, const node_responder&)> handle;
  /// Takes the place of `handle` for a body of any size.
  std::function<http::body_stream(const http_request&)> stream;
};

struct lent_rules;
struct mount;

struct hub_context {
  caf::actor_system& actors;
  const settings& config;
  const storage::store& store;
  storage::journal& journal;
  const crypto::keyring& keys;

  /// Subsystems add theirs as they start. The API starts last, and serves them all.
  std::vector<route> routes;
  /// By path. `cabling` serves those of the subsystems before it.
  std::map<std::string, node_route> node_routes;
  /// Other APIs, which share the listener of the native one.
  std::vector<std::shared_ptr<const mount>> mounts;
  /// Decisions that subsystems lend to those that start later.
  std::shared_ptr<lent_rules> lent;
  /// `cluster` calls them once it is known where actors belong, and whenever cabinets move.
  std::vector<std::function<void()>> post_watchers;
  /// What goes into client.json.
  value client_info;

  // Each of these is set by a subsystem for those that start later. Any thread may call them, and
  // neither they nor their callbacks block.

  /// By `cluster`. The worker of the device's cabinet makes the call, or else `locally`.
  std::function<void(device_call, device_reply, device_performer locally)> delegate;
  std::function<posts()> present_posts;
  /// Starts an actor on the worker of that generation. If the cabinet has moved on, it is silent.
  std::function<cluster::remote_actor(const actor_order&, cluster::remote_handlers)> host_actor;
  /// Sends the frames for agents on workers, and returns the others.
  std::function<std::vector<outgoing_frame>(std::vector<outgoing_frame>)> relay_frames;
  /// Where a node's agent is to connect, the best first. Without a node, the hub and its standbys.
  /// Empty for a hub that is alone.
  std::function<std::vector<std::string>(std::string_view node)> agent_addresses;
  /// The URL of the worker that has all images for the node, or nothing.
  std::function<std::string(std::string_view node)> image_origin;
  /// By `discovery` and `health`, for what workers pass on.
  std::function<void(std::vector<announcement>)> hear_announcements;
  std::function<void(std::shared_ptr<std::vector<link_arrival>>)> hear_agents;
  /// By `layouts`. Meters are read only while their samples are wanted.
  std::function<bool()> wants_power_samples;
  std::function<void(std::vector<power_sample>)> send_power_samples;
  /// By `hardware`.
  std::function<void(controller_hint)> send_hint;
  std::function<void(visit_request)> request_visit;
  /// Fails, with the reason, for a controller that has never been reached or is not trusted.
  std::function<void(std::string controller, std::function<void(result<controller_access>)>)>
      find_access;
  /// By `health`. It calls back once the scheduler has been told of the holds so far, or could not
  /// be.
  std::function<void(std::function<void()>)> await_scheduler;
  /// By `power`, for use within a decision. The operation runs once that is committed.
  std::function<result<storage::stored_operation>(storage::transaction&, power_operation)>
      begin_power;
  std::function<void(storage::transaction&, std::uint64_t operation, const std::string& why)>
      cancel_power;
  std::function<storage::own_host()> own_host;
  /// By `cabling`. It takes all the leases that are in force, whenever they have changed.
  std::function<void(std::vector<lease>)> send_leases;
  /// Where the discovery image reports. The host is the boot service's own if this one is empty.
  endpoint report_address;
  std::string report_pin;
};

class subsystem {
 public:
  virtual ~subsystem() = default;
  virtual result<> start() = 0;
  /// Once all have started, and before client.json is written.
  virtual result<> begin() { return {}; }
  /// Stops taking input and asks its actors to end, also after a failed start. It is destroyed once
  /// they and the journal have.
  virtual void stop() = 0;
};

/// Where a listener that the site has not placed begins: at its usual port on loopback, or at a
/// free one if the API's is.
endpoint usual_endpoint(const settings& config, std::uint16_t usual_port);

/// Calls `start` for the configured endpoint, or else for the usual one and then for a free port.
auto listen_at(const settings& config, const std::optional<endpoint>& configured,
               std::uint16_t usual_port, const auto& start) {
  auto where = configured.value_or(usual_endpoint(config, usual_port));
  auto started = start(where);
  if (started || configured || where.port == 0)
    return started;
  log::warn("{}; taking a free port instead", started.error().message);
  where.port = 0;
  return start(where);
}

/// The port that the hub last picked for a listener, or 0.
std::uint16_t kept_port(const settings& config, std::string_view listener);
result<> keep_port(const settings& config, std::string_view listener, std::uint16_t port);

/// As `listen_at`, for a listener whose port nodes have in their files. One that the hub has picked
/// is tried first at its next start.
auto listen_at_kept(const settings& config, std::string_view listener,
                    const std::optional<endpoint>& configured, std::uint16_t usual_port,
                    const auto& start) -> decltype(start(endpoint{})) {
  if (configured && configured->port != 0)
    return start(*configured);
  auto where = configured.value_or(usual_endpoint(config, 0));
  where.port = kept_port(config, listener);
  if (where.port != 0) {
    if (auto started = start(where))
      return started;
    log::warn("port {} is taken, and identities that name it no longer work", where.port);
  }
  auto started = listen_at(config, configured, usual_port, start);
  if (const auto kept = started ? keep_port(config, listener, (*started)->port()) : result<>{};
      !kept)
    return pass(kept);
  return started;
}

/// What lets the holder of an agent's key send its node's dumps.
std::string dump_token(const crypto::keyring& keys, std::string_view public_key);

/// The reply to a booting node.
http_reply reply_to_node(const result<value>& content);

/// A route's handler that commits what a call asks for, and answers with what `decide` returns.
std::function<void(api_call, api_responder)> committing(
    storage::journal& journal,
    std::function<result<value>(storage::transaction&, const api_call&)> decide);

}  // namespace muster
