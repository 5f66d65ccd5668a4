#include "actors/cray/doorkeeper.hpp"

#include "actors/support/pause.hpp"
#include "config/files.hpp"
#include "runtime/http/fetch.hpp"

namespace muster::cray {
namespace {

constexpr std::size_t max_known = 4096;
constexpr std::size_t max_jwks_bytes = 1 << 20;
constexpr std::chrono::seconds fetch_timeout{5};
constexpr std::chrono::minutes refresh_interval{5};
/// Strangers can ask for a refresh, by naming an unknown key.
constexpr std::chrono::seconds min_refresh_gap{2};

bool is_url(const std::string& source) {
  return source.contains("://");
}

result<std::string> read_source(const cray_settings& config) {
  if (!is_url(config.jwks)) {
    const auto bytes = read_file(config.jwks, max_jwks_bytes);
    return bytes ? decode_text(*bytes) : bytes;
  }
  auto reply =
      http::fetch({.url = config.jwks, .ca_file = config.jwks_ca_file, .timeout = fetch_timeout});
  if (reply && reply->status != 200)
    return fail("it answers with status {}", reply->status);
  return reply ? result<std::string>{std::move(reply->body)} : pass(reply);
}

}  // namespace

result<> doorkeeper::start() {
  const auto& config = hub_.config.cray;
  if (config.jwks.empty())
    return {};
  if (config.viewers.empty() && config.operators.empty() && config.admins.empty())
    return fail("[cray] jwks needs viewers, operators or admins, or no JWT would have a role");
  // An identity provider that is down must not keep the hub down.
  if (auto loaded = load_keys(); !loaded && !is_url(config.jwks))
    return loaded;
  else if (!loaded)
    log::warn("{}", loaded.error().message);
  refresher_ = std::jthread{std::bind_front(&doorkeeper::refresh, this)};
  return {};
}

result<> doorkeeper::load_keys() {
  const auto text = read_source(hub_.config.cray);
  if (text && *text == jwks_text_ && !text->empty())
    return {};
  auto keys = text ? key_set::parse(*text) : pass(text);
  if (!keys)
    return fail("cannot use the JWKS {}: {}", hub_.config.cray.jwks, keys.error().message);
  jwks_text_ = *text;
  {
    const std::scoped_lock lock{mutex_};
    keys_ = std::make_shared<const key_set>(std::move(*keys));
  }
  forget();
  return {};
}

void doorkeeper::refresh(const std::stop_token& stop) {
  do {
    {
      std::unique_lock lock{mutex_};
      wake_.wait_for(lock, stop, refresh_interval, [this] { return misses_a_key_; });
      misses_a_key_ = false;
    }
    if (const auto loaded = stop.stop_requested() ? result<>{} : load_keys(); !loaded)
      log::warn("{}", loaded.error().message);
  } while (pause(stop, min_refresh_gap));
}

void doorkeeper::forget() {
  const std::scoped_lock lock{mutex_};
  known_.clear();
  ++generation_;
}

result<identity> doorkeeper::identify(const http_request& request, timestamp now) {
  constexpr std::string_view scheme = "Bearer ";
  const auto header = request.headers.find("authorization");
  if (header == request.headers.end() && hub_.config.cray.anonymous_reads)
    return identity{};
  const std::string_view given =
      header == request.headers.end() ? std::string_view{} : header->second;
  if (!equal_ignoring_case(given.substr(0, scheme.size()), scheme))
    return fail(error_kind::unauthorized, "send a token, as in Authorization: Bearer TOKEN");
  const auto token = trim(given.substr(scheme.size()));
  const auto digest = crypto::digest(token);
  std::unique_lock lock{mutex_};
  if (const auto found = known_.find(digest); found != known_.end() && now < found->second.expires)
    return found->second;
  const auto generation = generation_;
  lock.unlock();
  auto who = storage::guarded([&] { return check(token, digest, now); });
  lock.lock();
  if (known_.size() >= max_known)
    known_.clear();
  if (who && generation == generation_)
    known_[digest] = *who;
  return who;
}

result<identity> doorkeeper::check(std::string_view token, const std::string& digest,
                                   timestamp now) {
  if (const auto own = hub_.store.latest().get<token_record>(digest))
    return identity{own->name, own->rights};
  if (hub_.config.cray.jwks.empty() || !token.contains('.'))
    return fail(error_kind::unauthorized, "the token is unknown, or has been revoked");
  std::unique_lock lock{mutex_};
  const auto keys = keys_;
  lock.unlock();
  const auto claims =
      keys ? keys->claims_of(token) : fail(error_kind::not_found, "the JWKS could not be read yet");
  if (claims)
    return identity_of(*claims, hub_.config.cray, now);
  if (claims.error().kind == error_kind::not_found) {
    lock.lock();
    misses_a_key_ = true;
    wake_.notify_one();
  }
  return fail(keys ? error_kind::unauthorized : error_kind::unavailable, "{}",
              claims.error().message);
}

}  // namespace muster::cray
