#include "actors/api/api.hpp"

#include "actors/api/dispatch.hpp"
#include "actors/api/event_stream.hpp"
#include "actors/api/pages.hpp"
#include "actors/api/sessions.hpp"
#include "actors/api/tokens.hpp"
#include "actors/support/mount.hpp"
#include "config/files.hpp"
#include "config/plan_file.hpp"
#include "messages/worker_pool.hpp"
#include "storage/queries/queries.hpp"

namespace muster::api {
namespace {

constexpr std::size_t worker_threads = 4;
constexpr std::size_t max_pem_bytes = 1 << 20;

result<std::optional<http::tls_identity>> identity_in(const settings& config) {
  if (config.api_certificate.empty() != config.api_key.empty())
    return fail("[api] needs both certificate and key, or neither");
  if (config.api_certificate.empty()) {
    if (is_loopback(config.api_listen.host))
      return std::nullopt;
    return fail("the API can listen on {} only with TLS: set certificate and key under [api]",
                config.api_listen.host);
  }
  const auto certificate = read_file(config.api_certificate, max_pem_bytes);
  const auto key = read_file(config.api_key, max_pem_bytes);
  if (!certificate || !key)
    return pass(certificate ? key : certificate);
  return http::tls_identity{*certificate, *key};
}

class api_subsystem final : public subsystem {
 public:
  explicit api_subsystem(hub_context& hub) : hub_{hub}, events_{hub} {}

  result<> start() override {
    const auto identity = identity_in(hub_.config);
    if (!identity)
      return pass(identity);
    const auto token = local_token(hub_);
    if (!token)
      return pass(token);
    if (auto started = events_.start(); !started)
      return started;
    add_token_routes(hub_);
    add_session_routes(hub_);
    std::ranges::move(storage::query_routes(hub_.store), std::back_inserter(hub_.routes));
    hub_.client_info.set("token", *token);
    return listen(*identity);
  }

  void stop() override {
    workers_.stop();
    server_.reset();
  }

 private:
  const mount* mount_of(const http_request& request) const {
    for (const auto& other : hub_.mounts)
      if (other->serves(request.path))
        return other.get();
    return nullptr;
  }

  result<> listen(const std::optional<http::tls_identity>& identity) {
    auto where = hub_.config.api_listen;
    // In a cluster, clients know the port that was picked before.
    if (where.port == 0)
      where.port = kept_port(hub_.config, "api");
    const auto handle = [this](http_request request, http::responder respond) {
      if (const auto* other = mount_of(request))
        return other->handle(std::move(request), std::move(respond));
      // Not on a worker, so that /healthz answers while all of them are busy.
      if (is_page(request))
        return respond(page_for(hub_, request));
      workers_.post([this, request = std::move(request), respond = std::move(respond)]() mutable {
        dispatch(hub_, std::move(request), respond);
      });
    };
    const auto admit = [this](const http_request& request) {
      const auto* other = mount_of(request);
      return other != nullptr ? other->screen(request) : screen(hub_, request);
    };
    auto started = http::server::start(
        {.host = where.host,
         .port = where.port,
         .tls = identity,
         .max_body_bytes = max_plan_bytes,
         .screen = admit,
         .stream = std::bind_front(stream_of, std::cref(hub_), std::ref(workers_)),
         .handle = handle});
    if (!started)
      return pass(started);
    server_ = std::move(*started);
    sweep(server_.get());
    where.port = server_->port();
    if (where.host == "0.0.0.0" || where.host == "::")
      where.host = where.host == "::" ? "::1" : "127.0.0.1";
    hub_.client_info.set("url", (identity ? "https://" : "http://") + to_string(where));
    if (identity)
      hub_.client_info.set("pin", http::pin_of(*identity).value_or(""));
    return {};
  }

  void sweep(http::server* server) {
    events_.release_waiters();
    server->after(std::chrono::seconds{1}, [this, server] { sweep(server); });
  }

  hub_context& hub_;
  event_stream events_;
  worker_pool workers_{worker_threads};
  std::unique_ptr<http::server> server_;
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<api_subsystem>(hub);
}

}  // namespace muster::api
