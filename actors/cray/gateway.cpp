#include "actors/cray/gateway.hpp"

#include <algorithm>

#include "actors/support/mount.hpp"
#include "messages/metrics/metrics.hpp"
#include "messages/problem.hpp"

namespace muster::cray {
namespace {

constexpr std::size_t max_query_bytes = 16 << 20;
constexpr std::size_t max_change_bytes = 128 << 20;
/// The server's thread reads a body up to this size itself.
constexpr std::size_t small_body_bytes = 4096;

const metrics::counter forbidden_changes{
    "muster_hsm_forbidden_changes_total",
    "State changes through HSM that were answered with 204 and not made."};

http_reply problem(unsigned status, std::string_view detail) {
  http_reply reply{status, "application/problem+json", problem_json(status, detail)};
  if (status == status_of(error_kind::unauthorized))
    reply.headers.emplace_back("WWW-Authenticate", "Bearer");
  return reply;
}

http_reply to_http(reply given) {
  if (!given)
    return problem(status_of(given.error().kind), given.error().message);
  if (given->forbidden > 0)
    forbidden_changes.add(static_cast<double>(given->forbidden));
  http_reply sent{.status = given->status, .body = std::move(given->body)};
  if (!given->location.empty())
    sent.headers.emplace_back("Location", std::move(given->location));
  return sent;
}

value query_of(const http_request& request) {
  std::map<std::string, value::array> lists;
  for (const auto& [name, last] : request.query) {
    const auto all = request.repeated.find(name);
    auto& list = lists[to_lower(name)];
    if (all == request.repeated.end())
      list.emplace_back(last);
    else
      list.insert(list.end(), all->second.begin(), all->second.end());
  }
  value::object query;
  query.reserve(lists.size());
  for (auto& [name, list] : lists)
    query.push_back({name, std::move(list)});
  return query.empty() ? value{} : std::move(query);
}

std::string_view header_of(const http_request& request, std::string_view name) {
  const auto found = request.headers.find(name);
  return found == request.headers.end() ? std::string_view{} : found->second;
}

result<> read_request(const api_route& route, http_request& request, call& into) {
  into.query = query_of(request);
  if (route.is == api_route::trait::takes_file) {
    into.upload = std::move(request.body);
    into.content_type = header_of(request, "content-type");
  } else if (!trim(request.body).empty()) {
    auto body = parse_json(std::exchange(request.body, {}));
    if (!body)
      return fail("the body is {}", body.error().message);
    into.body = std::move(*body);
  }
  return {};
}

}  // namespace

result<> gateway::start() {
  hub_.journal.listen([this](const std::vector<storage::record_change>& changes) {
    if (std::ranges::count(changes, token_record::table, &storage::record_change::table) > 0)
      door_.forget();
    if (mirror_.hear(changes))
      workers_.post([this] {
        std::ignore = storage::guarded([this] {
          mirror_.read([](const auto&, const auto&) {});
          return result<>{};
        });
      });
  });
  hub_.mounts.push_back(std::make_shared<mount>(is_cray_path,
                                                std::bind_front(&gateway::screen, this),
                                                std::bind_front(&gateway::handle, this)));
  return door_.start();
}

void gateway::stop() {
  workers_.stop();
  door_.stop();
}

std::expected<gateway::admitted, http_reply> gateway::admit(const http_request& request,
                                                            timestamp now) {
  auto who = door_.identify(request, now);
  if (!who)
    return std::unexpected{to_http(pass(who))};
  auto target = find_route(request.method, request.path);
  if (target.route == nullptr)
    return std::unexpected{http_reply{404, "text/plain; charset=utf-8", "404 page not found\n"}};
  const auto& route = *target.route;
  if (who->rights < route.needs) {
    const auto need = fmt::format("{} {} needs a token with the {} role", route.method, route.path,
                                  name_of(route.needs));
    return std::unexpected{who->name.empty()
                               ? problem(401, need)
                               : problem(403, fmt::format("{}, and {} has the {} role", need,
                                                          who->name, name_of(who->rights)))};
  }
  const auto limit = route.needs == role::viewer ? max_query_bytes : max_change_bytes;
  if (route.is != api_route::trait::takes_file &&
      parse_unsigned(header_of(request, "content-length")).value_or(request.body.size()) > limit)
    return std::unexpected{problem(413, fmt::format("the body has at most {} bytes", limit))};
  return admitted{std::move(target), std::move(*who)};
}

std::optional<http_reply> gateway::screen(const http_request& request) {
  const auto length = header_of(request, "content-length");
  if (!request.headers.contains("transfer-encoding") &&
      parse_unsigned(length).value_or(0) <= small_body_bytes)
    return std::nullopt;
  auto caller = admit(request, storage::wall_clock());
  return caller ? std::nullopt : std::optional{std::move(caller.error())};
}

void gateway::handle(http_request request, http::responder respond) {
  const auto now = storage::wall_clock();
  auto caller = admit(request, now);
  if (!caller)
    return respond(std::move(caller.error()));
  const auto& route = *caller->target.route;
  if (std::holds_alternative<boot_script>(route.handler))
    return around_.lent.send_boot_script(std::move(request), std::move(respond));
  call asked{around_, std::move(caller->who.name), caller->who.rights, now,
             std::move(caller->target.ids)};
  if (route.is == api_route::trait::quick) {
    const auto answered = storage::guarded([&]() -> result<bool> {
      return mirror_.try_read([&](const component_table& table, const snapshot& view) {
        respond(to_http(std::get<lookup>(route.handler)(table, view, asked)));
      });
    });
    if (answered.value_or(false))
      return;
  }
  if (std::holds_alternative<decision>(route.handler) && request.body.size() <= small_body_bytes)
    return serve(route, std::move(asked), std::move(request), std::move(respond));
  workers_.post([this, &route, asked = std::move(asked), request = std::move(request),
                 respond = std::move(respond)]() mutable {
    serve(route, std::move(asked), std::move(request), std::move(respond));
  });
}

void gateway::serve(const api_route& route, call asked, http_request request,
                    http::responder respond) {
  if (const auto read = read_request(route, request, asked); !read)
    return respond(to_http(pass(read)));
  if (const auto* decide = std::get_if<decision>(&route.handler)) {
    auto who = asked.who;
    return hub_.journal.update<answer>(
        std::move(who),
        [decide = *decide, asked = std::move(asked)](transaction& change) {
          return decide(change, asked);
        },
        [respond = std::move(respond)](reply done, sequence) {
          respond(to_http(std::move(done)));
        });
  }
  respond(to_http(storage::guarded([&] {
    if (const auto* read = std::get_if<reading>(&route.handler))
      return (*read)(hub_.store.latest(), asked);
    reply found;
    mirror_.read([&](const component_table& table, const snapshot& view) {
      found = std::get<lookup>(route.handler)(table, view, asked);
    });
    return found;
  })));
}

}  // namespace muster::cray
