#include "tools/muster/hub_link.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "config/files.hpp"
#include "messages/address.hpp"
#include "messages/codec.hpp"
#include "runtime/http/fetch.hpp"
#include "storage/queries/queries.hpp"

namespace muster::cli {
namespace {

constexpr std::string_view installed_data_dir = "/var/lib/muster";
constexpr std::size_t max_client_file_bytes = 1 << 16;
/// A rescan of a whole machine is one call.
constexpr std::chrono::hours longest_change{6};
constexpr std::chrono::minutes longest_query{5};
constexpr std::chrono::seconds longest_poll{25};
constexpr std::chrono::seconds longest_takeover{20};
constexpr std::chrono::seconds probe_timeout{1};
constexpr std::chrono::milliseconds search_pause{100};

std::string environment(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? "" : text;
}

/// The hub, or in a cluster the hub and its standbys. Read for each call, because a hub that
/// restarts may take another port.
result<std::vector<http::fetch_request>> known_hubs() {
  auto token = environment("MUSTER_TOKEN");
  const auto urls = environment("MUSTER_URL");
  value::array hubs;
  for (const auto url : split(urls, ','))
    if (!trim(url).empty())
      hubs.emplace_back(value::object{{"url", trim(url)}});
  if (hubs.empty()) {
    const auto dir = data_directory();
    auto text = read_file(dir + "/client.json", max_client_file_bytes);
    if (const auto kept =
            text ? text : read_file(dir + "/cluster/client.json", max_client_file_bytes))
      text = kept;
    const auto info = text ? parse_json(*text) : pass(text);
    if (!info)
      return fail(error_kind::unavailable,
                  "no running hub was found: {}\nset MUSTER_DATA to musterd's directory, or "
                  "MUSTER_URL and MUSTER_TOKEN; --store DIR reads a stopped one",
                  info.error().message);
    if ((*info)["role"] == "worker")
      return fail("{} is a worker's, which has no token; set MUSTER_URL and MUSTER_TOKEN", dir);
    hubs = (*info)["hubs"].items().size() > 1 ? (*info)["hubs"].items() : value::array{*info};
    token = token.empty() ? (*info)["token"].text() : token;
  }
  if (token.empty() || printable(token) != token)
    return fail("MUSTER_URL needs a token in MUSTER_TOKEN");
  std::vector<http::fetch_request> requests;
  for (const auto& hub : hubs) {
    auto url = hub["url"].text();
    while (url.ends_with('/'))
      url.pop_back();
    const auto origin = origin_of(url);
    if (!origin)
      return fail("MUSTER_URL: {}", origin.error().message);
    if (is_ipmi(*origin))
      return fail("MUSTER_URL is an https or http URL");
    if (origin->starts_with("http://") && !is_loopback(endpoint_of(url)->host))
      return fail("the token would travel to {} in the clear; use https", *origin);
    requests.push_back({.url = *origin,
                        .headers = {"Authorization: Bearer " + token},
                        .ca_file = environment("MUSTER_CA_FILE"),
                        .pin = hub["pin"].text()});
  }
  return requests;
}

/// Among several, it finds the one that takes changes before anything is sent, and waits out a
/// takeover. A hub without a lease serves for reads only if there is no other.
result<http::fetch_request> request_to_hub(bool only_reads = false) {
  static std::string last_good;
  static bool has_warned = false;
  auto hubs = known_hubs();
  if (!hubs)
    return pass(hubs);
  std::ranges::stable_partition(*hubs, [](const auto& one) { return one.url == last_good; });
  const auto chosen = [](http::fetch_request one) {
    last_good = one.url;
    one.url += api_root;
    return one;
  };
  for (const auto end = std::chrono::steady_clock::now() + longest_takeover; hubs->size() > 1;
       std::this_thread::sleep_for(search_pause)) {
    const http::fetch_request* without_lease = nullptr;
    for (const auto& one : *hubs) {
      const auto got = http::fetch({.url = one.url + "/readyz",
                                    .ca_file = one.ca_file,
                                    .pin = one.pin,
                                    .timeout = probe_timeout});
      // A hub with a full disk still takes holds and power off.
      if (got && (got->status == 200 || got->status == 507))
        return chosen(one);
      without_lease = got ? &one : without_lease;
    }
    const bool is_late = std::chrono::steady_clock::now() > end;
    if (without_lease != nullptr && only_reads && !std::exchange(has_warned, true))
      fmt::print(stderr,
                 "muster: WARNING: no hub takes changes, and what {} says may be out of date\n",
                 without_lease->url);
    if (without_lease != nullptr && (only_reads || is_late))
      return chosen(*without_lease);
    if (is_late)
      return fail(error_kind::unavailable, "neither the hub nor any of its standbys answers");
  }
  return chosen(hubs->front());
}

std::string query_of(const text_map& parameters) {
  std::string query;
  for (const auto& [name, text] : parameters)
    query += (query.empty() ? '?' : '&') + name + '=' + http::percent_encode(text);
  return query;
}

result<std::string> body_of(result<http_reply> reply) {
  if (!reply && reply.error().kind != error_kind::unavailable)
    return pass(reply);
  if (!reply)
    return fail(error_kind::unavailable, "no answer from the hub at {}", reply.error().message);
  if (reply->status == 200)
    return std::move(reply->body);
  const auto cause = parse_json(reply->body).value_or(value{})["error"].text();
  return fail(
      error_kind_of(reply->status), "{}",
      cause.empty() ? fmt::format("the hub answered with status {}", reply->status) : cause);
}

result<std::string> call_hub(std::string_view method, std::string_view path,
                             const text_map& parameters, const std::string* upload) {
  auto request = request_to_hub(method == "GET");
  if (!request)
    return pass(request);
  request->method = method;
  request->url += path;
  request->timeout = path == "/events/wait"                       ? longest_poll
                     : method == "GET" && path != "/store/verify" ? longest_query
                                                                  : longest_change;
  if (method == "GET" || upload != nullptr) {
    request->url += query_of(parameters);
    request->body = upload != nullptr ? *upload : "";
  } else {
    request->body = to_json(to_value(parameters));
  }
  request->headers.emplace_back(upload != nullptr ? "Content-Type: application/octet-stream"
                                                  : "Content-Type: application/json");
  return body_of(http::fetch(*request));
}

}  // namespace

std::string data_directory() {
  const auto dir = environment("MUSTER_DATA");
  return dir.empty() ? std::string{installed_data_dir} : dir;
}

result<std::string> hub_origin() {
  const auto request = request_to_hub();
  if (!request)
    return pass(request);
  return request->url.substr(0, request->url.size() - api_root.size());
}

struct hub_link::local_store {
  std::unique_ptr<storage::store> store;
  std::vector<route> routes = storage::query_routes(*store);
};

result<std::string> hub_link::call_store(std::string_view method, std::string_view path,
                                         const text_map& parameters) {
  if (!local_) {
    auto opened = storage::store::open(store_dir, storage::store::access::read);
    if (!opened)
      return pass(opened);
    local_ = std::make_shared<local_store>(std::move(*opened));
  }
  const auto found = std::ranges::find(local_->routes, path, &route::path);
  if (method != "GET" || found == local_->routes.end())
    return fail("this command needs a running hub, and cannot work with --store");
  result<std::string> reply;
  found->handle({.parameters = parameters}, [&](auto answer) { reply = std::move(answer); });
  return reply;
}

result<std::string> hub_link::get_bytes(std::string_view path, const text_map& parameters) {
  return store_dir.empty() ? call_hub("GET", path, parameters, nullptr)
                           : call_store("GET", path, parameters);
}

result<value> hub_link::call(std::string_view method, std::string_view path,
                             const text_map& parameters, const std::string* upload) {
  const auto reply = store_dir.empty() ? call_hub(method, path, parameters, upload)
                                       : call_store(method, path, parameters);
  return reply ? parse_json(*reply) : pass(reply);
}

result<value> hub_link::stream(std::string_view method, std::string_view path,
                               const text_map& parameters, const http::body_source& body) {
  if (!store_dir.empty())
    return call(method, path, parameters);
  auto request = request_to_hub();
  if (!request)
    return pass(request);
  request->method = method;
  request->url += std::string{path} + query_of(parameters);
  request->timeout = longest_change;
  request->headers.emplace_back("Content-Type: application/octet-stream");
  const auto reply = body_of(http::upload(*request, body));
  return reply ? parse_json(*reply) : pass(reply);
}

result<value> hub_link::get(std::string_view path, const text_map& parameters) {
  return call("GET", path, parameters);
}

result<std::uint64_t> hub_link::sequence_at(const std::string& at) {
  const auto position = get("/journal", {{"at", at}});
  if (!position)
    return pass(position);
  return (*position)["seq"].integer();
}

}  // namespace muster::cli
