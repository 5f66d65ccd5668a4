#include "actors/api/dispatch.hpp"

#include <algorithm>

#include "actors/api/pages.hpp"
#include "actors/api/sessions.hpp"

namespace muster::api {
namespace {

constexpr std::size_t max_json_body_bytes = 16 << 20;

http_reply refusal(unsigned status, const std::string& message) {
  http_reply reply{.status = status, .body = to_json(value::object{{"error", message}})};
  if (status == status_of(error_kind::unauthorized))
    reply.headers.emplace_back("WWW-Authenticate", "Bearer");
  return reply;
}

http_reply refusal(const error& cause) {
  return refusal(status_of(cause.kind), cause.message);
}

std::string_view path_of(const http_request& request) {
  if (request.path == "/metrics")
    return request.path;
  return request.path.starts_with(api_root) ? std::string_view{request.path}.substr(api_root.size())
                                            : "";
}

const route* route_of(const hub_context& hub, const http_request& request) {
  const auto found =
      std::ranges::find_if(hub.routes, [&, path = path_of(request)](const route& known) {
        return known.path == path && known.method == request.method;
      });
  return found == hub.routes.end() ? nullptr : &*found;
}

struct admitted {
  const route* target;
  caller from;
};

std::expected<admitted, http_reply> admit(const hub_context& hub, const http_request& request) {
  const auto token = authenticate(hub.store, request, path_of(request));
  if (!token)
    return std::unexpected{refusal(token.error())};
  const auto* target = route_of(hub, request);
  const auto call = printable(request.method + " " + request.path);
  if (target == nullptr)
    return std::unexpected{
        refusal(std::ranges::count(hub.routes, path_of(request), &route::path) > 0 ? 405 : 404,
                "there is no route " + call)};
  if (token->rights < target->needs)
    return std::unexpected{
        refusal(403, fmt::format("{} needs the {} role, and the token {} has the {} role", call,
                                 name_of(target->needs), token->name, name_of(token->rights)))};
  const auto length = request.headers.find("content-length");
  const auto announced =
      length == request.headers.end() ? 0 : parse_unsigned(length->second).value_or(0);
  if (!target->takes_file && !target->receive &&
      std::max<std::size_t>(announced, request.body.size()) > max_json_body_bytes)
    return std::unexpected{
        refusal(413, fmt::format("a JSON body has at most {} bytes", max_json_body_bytes))};
  return admitted{target, *token};
}

result<api_call> call_of(const admitted& caller, http_request request) {
  api_call call{.parameters = std::move(request.query),
                .who = caller.from.name,
                .rights = caller.from.rights,
                .credential = caller.from.credential};
  if (caller.target->takes_file) {
    call.upload = std::move(request.body);
  } else if (!request.body.empty()) {
    const auto body = parse_json(request.body);
    if (!body || !body->is_object())
      return fail("the body is {}", body ? "not a JSON object" : body.error().message);
    for (const auto& [name, given] : body->members())
      if (!given.is_null())
        call.parameters[name] = given.is_text() ? given.text() : to_json(given);
  }
  if (const auto checked = check_parameters(*caller.target, call); !checked)
    return pass(checked);
  return call;
}

api_responder replying(const route* target, const http::responder& respond) {
  return [respond, target](result<std::string> reply) {
    if (!reply)
      return respond(refusal(reply.error()));
    respond({.content_type = std::string{target->content_type},
             .body = std::move(*reply),
             .headers = {{"Cache-Control", "no-store"}, {"X-Content-Type-Options", "nosniff"}}});
  };
}

struct upload {
  http_request request;
  std::unique_ptr<upload_sink> sink;

  result<> write(const admitted& caller, std::string_view piece) {
    if (!sink) {
      const auto call = call_of(caller, request);
      auto opened = call ? caller.target->receive(*call) : pass(call);
      if (!opened)
        return pass(opened);
      sink = std::move(*opened);
    }
    return sink->write(piece);
  }

  /// Each piece is admitted anew, so that revoking a token ends its uploads.
  void take(const hub_context& hub, std::string_view piece, bool is_last,
            const http::responder& respond) {
    const auto caller = admit(hub, request);
    const auto written = caller ? write(*caller, piece) : result<>{};
    if (!caller || !written) {
      sink.reset();
      respond(caller ? refusal(written.error()) : caller.error());
    } else if (is_last) {
      std::exchange(sink, nullptr)->finish(replying(caller->target, respond));
    } else {
      respond({.status = http::go_on});
    }
  }
};

}  // namespace

http::body_stream stream_of(const hub_context& hub, worker_pool& workers,
                            const http_request& request) {
  const auto* target = path_of(request).empty() ? nullptr : route_of(hub, request);
  if (target == nullptr || !target->receive)
    return nullptr;
  return [&hub, &workers, state = std::make_shared<upload>(request)](
             std::string piece, bool is_last, http::responder respond) {
    workers.post([&hub, state, piece = std::move(piece), is_last, respond = std::move(respond)] {
      state->take(hub, piece, is_last, respond);
    });
  };
}

std::optional<http_reply> screen(const hub_context& hub, const http_request& request) {
  if (is_page(request) && !request.headers.contains("content-length") &&
      !request.headers.contains("transfer-encoding"))
    return std::nullopt;
  auto caller = admit(hub, request);
  return caller ? std::nullopt : std::optional{std::move(caller.error())};
}

void dispatch(const hub_context& hub, http_request request, const http::responder& respond) {
  auto caller = admit(hub, request);
  if (!caller)
    return respond(std::move(caller.error()));
  auto call = call_of(*caller, std::move(request));
  if (!call)
    return respond(refusal(call.error()));
  caller->target->handle(std::move(*call), replying(caller->target, respond));
}

}  // namespace muster::api
