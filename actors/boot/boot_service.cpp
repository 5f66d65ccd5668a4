#include "actors/boot/boot_service.hpp"

#include "actors/boot/rules/boot_text.hpp"
#include "actors/support/boot_ticket.hpp"
#include "actors/support/lent_rules.hpp"
#include "messages/problem.hpp"
#include "runtime/http/engine.hpp"
#include "runtime/http/files.hpp"
#include "storage/queries/views.hpp"

namespace muster::boot {
namespace {

/// A whole machine may download at once, but must leave descriptors for the API and the store.
constexpr std::size_t max_connections = 32768;
constexpr std::size_t max_shown_scripts = 1000;

http_reply text_reply(unsigned status, std::string text) {
  return {.status = status,
          .content_type = "text/plain",
          .body = std::move(text),
          .headers = {{"Cache-Control", "no-store"}}};
}

http_reply refusal(const error& cause) {
  return text_reply(status_of(cause.kind), cause.message + "\n");
}

bool is_for_bss(const http_request& request) {
  std::string_view path = request.path;
  constexpr std::string_view gateway = "/apis/bss";
  return path.substr(path.starts_with(gateway) ? gateway.size() : 0) == bss_script_path;
}

http_reply problem(const error& cause) {
  const auto status = status_of(cause.kind);
  return {status, "application/problem+json", problem_json(status, cause.message)};
}

std::optional<http_reply> screen(const http_request& request) {
  if (request.path != script_path && !is_for_bss(request) && !request.path.starts_with(images_path))
    return text_reply(404, fmt::format("there are only {} and {}NAME\n", script_path, images_path));
  if (request.method == "GET" || request.method == "HEAD")
    return std::nullopt;
  auto reply = text_reply(405, "use GET or HEAD\n");
  reply.headers.emplace_back("Allow", "GET, HEAD");
  return reply;
}

}  // namespace

void boot_service::handle(http_request request, http::file_responder respond) {
  leases_.when_current([this, request = std::move(request), respond = std::move(respond)] {
    known_.when_current(
        [=, this](const catalog::contents& known) { serve(known, request, respond); });
  });
}

result<> boot_service::start() {
  const auto handle = std::bind_front(&boot_service::handle, this);
  auto started =
      listen_at(hub_.config, hub_.config.boot_listen, usual_boot_port, [&](const endpoint& at) {
        address_ = at;
        return http::server::start({.host = at.host,
                                    .port = at.port,
                                    .max_body_bytes = 0,
                                    .max_connections = http::engine::affordable(max_connections),
                                    .screen = screen,
                                    .handle_with_files = handle});
      });
  if (!started)
    return pass(started);
  server_ = std::move(*started);
  port_ = address_.port = server_->port();
  auto reachable = address_;
  if (is_wildcard(reachable.host))
    reachable.host = reachable.host == "::" ? "::1" : "127.0.0.1";
  url_ = "http://" + to_string(reachable);
  hub_.client_info.set("boot", url_);
  hub_.lent->send_boot_script = [this, handle](http_request request, auto respond) {
    // The script's links lead to this listener, and not to the one that was asked.
    request.headers.erase("host");
    if (!is_wildcard(address_.host))
      request.headers["host"] = to_string(address_);
    request.path = bss_script_path;
    handle(std::move(request), [respond = std::move(respond)](http_reply reply, const auto&) {
      respond(std::move(reply));
    });
  };
  hub_.lent->scripts_sent = [this] {
    const std::scoped_lock lock{sent_mutex_};
    return std::map<std::string, timestamp>{sent_.begin(), sent_.end()};
  };
  hub_.routes.push_back({"GET",
                         "/boot/scripts",
                         role::viewer,
                         {"set!", "at"},
                         [this](const api_call& call, const api_responder& respond) {
                           respond(storage::guarded([&] { return show_scripts(call); }));
                         }});
  return {};
}

void boot_service::serve(const catalog::contents& known, const http_request& request,
                         const http::file_responder& respond) const {
  if (request.path == script_path || is_for_bss(request)) {
    auto text = script(known, request);
    const auto refuse = is_for_bss(request) ? problem : refusal;
    respond(text ? text_reply(200, std::move(*text)) : refuse(text.error()), {});
  } else if (const auto sent = send_image(known, request, respond); !sent) {
    respond(refusal(sent.error()), {});
  }
}

result<std::string> boot_service::script(const catalog::contents& known,
                                         const http_request& request) const {
  auto who = asker_in(request, port_);
  if (!who)
    return pass(who);
  const auto* node =
      who->mac.empty() ? known.macs.plan().find(who->name) : known.macs.node_of(who->mac);
  // A node that asks again may be unable to reach its worker.
  if (node != nullptr && who->retry == 0)
    who->image_origin = hub_.image_origin(node->xname);
  // BSS has status 404 in the place of a script that refuses.
  const bool as_bss = is_for_bss(request);
  who->path = as_bss ? bss_script_path : script_path;
  if (node != nullptr && storage::is_node(*node)) {
    if (known.table->choose(*node) != nullptr) {
      const std::scoped_lock lock{sent_mutex_};
      sent_[node->xname] = storage::wall_clock();
    } else if (as_bss) {
      return fail(error_kind::not_found, "{} has nothing to boot", node->xname);
    }
    return node_script(*known.table, *node, *who, enrolment_params(known, request, *node));
  }
  if (who->mac.empty())
    return fail(error_kind::not_found, "the plan has no node {}", who->name);
  const bool may_discover = known.discovery.contains(request.peer_address);
  if (as_bss && (!may_discover || known.table->entry_at(boot_level::discovery) == nullptr))
    return fail(error_kind::not_found, "no node has the MAC {}", who->mac);
  if (!may_discover)
    return stranger_script(*who);
  return discovery_script(*known.table, *who, discovery_params(request, who->mac));
}

std::string boot_service::hub_param(const http_request& request) const {
  auto report_to = hub_.report_address;
  if (report_to.host.empty() || is_wildcard(report_to.host))
    report_to.host = request.local_address.substr(0, request.local_address.find('%'));
  return "muster.hub=" + to_string(report_to);
}

/// Only for a request from the node's own address.
std::vector<std::string> boot_service::enrolment_params(const catalog::contents& known,
                                                        const http_request& request,
                                                        const location& node) const {
  const auto leases = leases_.leases();
  const auto held = leases->find(request.peer_address);
  if (held != leases->end() ? known.macs.node_of(held->second.mac) != &node
                            : node.ip != request.peer_address)
    return {};
  return {hub_param(request),
          "muster.enroll=" +
              issue_ticket(hub_.keys, node.xname, request.peer_address, storage::wall_clock())};
}

std::vector<std::string> boot_service::discovery_params(const http_request& request,
                                                        const std::string& mac) const {
  std::vector params{hub_param(request), "muster.mac=" + mac};
  const auto leases = leases_.leases();
  if (const auto held = leases->find(request.peer_address);
      held == leases->end() || held->second.mac == mac)
    params.push_back("muster.ticket=" +
                     issue_ticket(hub_.keys, mac, request.peer_address, storage::wall_clock()));
  return params;
}

result<> boot_service::send_image(const catalog::contents& known, const http_request& request,
                                  const http::file_responder& respond) const {
  const auto name = request.path.substr(images_path.size());
  const auto digest = parse_digest(name);
  const auto* image = known.table->image(digest ? std::string{digest_prefix} + *digest : name);
  if (image == nullptr)
    return fail(error_kind::not_found, "there is no such image");
  const auto sent = http::send_file(
      request, {images_.path_of(image->sha256), image->size, image->sha256}, respond);
  if (!sent)
    return fail(error_kind::unavailable, "the image cannot be sent: {}", sent.error().message);
  return {};
}

result<std::string> boot_service::show_scripts(const api_call& call) const {
  const auto view = hub_.store.at(call["at"]);
  const auto chosen = view ? storage::select(*view, call["set"]) : pass(view);
  if (!chosen)
    return pass(chosen);
  const auto nodes = chosen->nodes();
  if (nodes.empty() || nodes.size() > max_shown_scripts)
    return fail("name from 1 to {} nodes, not {}", max_shown_scripts, nodes.size());
  const storage::boot_table table{*view};
  storage::json_rows rows;
  for (const auto* node : nodes)
    rows.add(
        value::object{{"xname", node->xname},
                      {"name", storage::or_null(node->name)},
                      {"script", node_script(table, *node, {.origin = url_, .mac = node->mac})}});
  return rows.finish();
}

}  // namespace muster::boot
