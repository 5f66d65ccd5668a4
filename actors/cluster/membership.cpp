#include "actors/cluster/membership.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "actors/support/subsystem.hpp"
#include "config/files.hpp"
#include "runtime/process/anew.hpp"
#include "runtime/process/system.hpp"

namespace muster::cluster {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_file_bytes = 1 << 20;
constexpr std::uint16_t usual_cluster_port = 7477;
constexpr std::chrono::seconds usual_lease{10};

template <class T>
result<T> read_json(const std::string& file, std::string_view what) {
  const auto bytes = read_file(file, max_file_bytes);
  if (!bytes)
    return pass(bytes);
  const auto text = decode_text(*bytes);
  const auto content = text ? parse_json(*text) : pass(text);
  auto read = content ? from_value<T>(*content) : pass(content);
  return read ? read : fail("{} is not {}: {}", file, what, read.error().message);
}

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

/// It listens for a moment, to learn a port that is free.
result<endpoint> reserve(const settings& config, std::string_view listener,
                         const std::optional<endpoint>& configured, std::uint16_t usual_port) {
  if (configured && configured->port != 0)
    return *configured;
  auto where = configured.value_or(usual_endpoint(config, 0));
  where.port = kept_port(config, listener);
  if (where.port != 0)
    return where;
  const auto held =
      listen_at_kept(config, listener, configured, usual_port, [](const endpoint& at) {
        return http::server::start(
            {.host = at.host, .port = at.port, .handle = [](auto&&, auto&&) {}});
      });
  if (!held)
    return pass(held);
  where.port = (*held)->port();
  return where;
}

}  // namespace

std::string cluster_folder(const settings& config) {
  return config.data_dir + "/cluster";
}

result<std::optional<membership>> load_membership(const settings& config) {
  const auto file = cluster_folder(config) + "/member.json";
  if (std::error_code ignored; !fs::exists(file, ignored))
    return std::nullopt;
  auto self = read_json<membership>(file, "a member's file");
  if (!self)
    return pass(self);
  // Once a cluster has had etcd, a hub that went on without it could be one of two.
  if (!config.cluster.etcd.empty())
    self->lease.etcd = config.cluster.etcd;
  if (config.cluster.lease)
    self->lease.seconds = std::chrono::ceil<std::chrono::seconds>(*config.cluster.lease).count();
  return *self;
}

result<> save(const settings& config, const membership& self) {
  std::error_code ignored;
  for (const auto& folder : {config.data_dir, cluster_folder(config)})
    if (fs::create_directories(folder, ignored))
      ::chmod(folder.c_str(), 0700);
  return write_atomically(cluster_folder(config) + "/member.json",
                          to_json(to_value(self), true) + "\n", 0600);
}

result<> save_keys(const settings& config, const http::tls_identity& own,
                   const std::string& trusted) {
  for (const auto& [name, text] :
       {std::pair{"key", &own.key}, {"cert", &own.certificate}, {"ca", &trusted}})
    if (auto written =
            write_atomically(fmt::format("{}/{}.pem", cluster_folder(config), name), *text, 0600);
        !written)
      return written;
  return {};
}

result<> take_invitation(const settings& config, const std::string& file) {
  const auto known = load_membership(config);
  if (!known)
    return pass(known);
  std::error_code ignored;
  // A unit may go on naming a file that was deleted after its use.
  if (*known && (*known)->has_joined && !fs::exists(file, ignored))
    return {};
  auto given = read_json<invitation>(file, "an invitation");
  if (!given)
    return pass(given);
  auto& self = given->member;
  if (self.invitation.empty() || self.hubs.empty() ||
      !http::load_key({given->certificate, given->key}))
    return fail("{} is not an invitation from `muster cluster invite`", file);
  const bool is_same = *known && (*known)->invitation == self.invitation;
  if (is_same && (*known)->has_joined)
    return {};
  const bool was_worker =
      *known && ((*known)->role == member_role::worker || !(*known)->has_joined);
  if (!is_same && !was_worker && fs::exists(config.data_dir + "/store", ignored))
    return fail("{} holds a store, which joining would replace; join with an empty directory",
                config.data_dir);
  if (!is_same && storage::wall_clock() >= given->expires)
    return fail("{}: the invitation expired at {}; make another with `muster cluster invite`", file,
                to_string(given->expires));
  self.token = is_same ? (*known)->token : crypto::random_token();
  const auto saved = save(config, self);
  return saved ? save_keys(config, {given->certificate, given->key}, given->authority) : saved;
}

membership found_cluster(const settings& config) {
  const auto host = host_name();
  return {
      .cluster = crypto::digest(crypto::random_token()).substr(0, 16),
      .name = config.cluster.name.empty() ? host.substr(0, host.find('.')) : config.cluster.name,
      .role = member_role::hub,
      .token = crypto::random_token(),
      .has_joined = true,
      .lease = {config.cluster.etcd,
                static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::seconds>(
                                               config.cluster.lease.value_or(usual_lease))
                                               .count())}};
}

std::string reachable(const settings& config, endpoint listener) {
  if (listener.host == "0.0.0.0" || listener.host == "::")
    listener.host = config.cluster.address.empty() ? host_name() : config.cluster.address;
  return to_string(listener);
}

result<member_addresses> reserve_hub_addresses(const settings& config) {
  const auto api = reserve(config, "api", config.api_listen, 0);
  const auto links =
      api ? reserve(config, "cluster", config.cluster.listen, usual_cluster_port) : api;
  const auto agents =
      links ? reserve(config, "agents", config.health.listen, usual_agents_port) : links;
  if (!agents)
    return pass(agents);
  const bool has_tls = !config.api_certificate.empty();
  const auto pin =
      has_tls ? http::pin_of({read_file(config.api_certificate, max_file_bytes).value_or(""),
                              read_file(config.api_key, max_file_bytes).value_or("")})
              : "";
  if (!pin)
    return fail("[api] certificate and key: {}", pin.error().message);
  if (!has_tls && !is_loopback(api->host))
    return fail("the API can listen on {} only with TLS: set certificate and key under [api]",
                api->host);
  return member_addresses{(has_tls ? "https://" : "http://") + reachable(config, *api), *pin,
                          reachable(config, *links), reachable(config, *agents)};
}

value describe_hubs(const std::vector<member_addresses>& hubs) {
  value rows = value::array{};
  for (const auto& one : hubs)
    rows.push(value::object{{"url", one.api}, {"pin", one.api_pin}});
  return rows;
}

/// The second copy outlasts this process, so that a command here finds the others.
result<> write_client_file(const settings& config, const value& info) {
  const auto text = to_json(info, true) + "\n";
  const auto kept = write_atomically(cluster_folder(config) + "/client.json", text, 0600);
  return kept ? write_atomically(config.data_dir + "/client.json", text, 0600) : kept;
}

void restart(std::string_view why) {
  if (is_stopping())
    ::_exit(0);
  log::warn("starting anew: {}", why);
  start_anew();
}

}  // namespace muster::cluster
