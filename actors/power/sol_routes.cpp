// Serial consoles, which the hub holds and relays, so that an operator needs neither the password
// of a controller nor a route to it. Who opens one is durable before anything is sent.
#include "actors/power/routes.hpp"
#include "messages/hex.hpp"
#include "storage/selection.hpp"

namespace muster::power {
namespace {

using storage::transaction;

constexpr std::size_t max_typed_bytes = 4096;

/// Another token cannot use a session even if it learns its id.
std::string viewer_of(const api_call& call, const std::string& session) {
  return session + " " + call.who;
}

result<std::string> record_opening(transaction& change, const api_call& call) {
  const auto chosen = storage::select(change.unchecked(), call["node"]);
  if (!chosen)
    return pass(chosen);
  const auto nodes = chosen->nodes();
  if (nodes.size() != 1)
    return fail("a console is that of one node, and {} has {}", printable(call["node"]),
                nodes.size());
  change.emit("sol.opened", nodes[0]->xname, value::object{});
  return nodes[0]->xname;
}

struct sol_service {
  hub_context& hub;
  controllers& hardware;
  ipmi::relay& consoles;

  void open(const api_call& call, const api_responder& respond) const {
    hub.journal.update<std::string>(
        call.who, [call](transaction& change) { return record_opening(change, call); },
        [*this, call, respond](const result<std::string>& node, sequence opened) {
          node ? join(*node, call, opened, respond) : respond(pass(node));
        });
  }

  void join(const std::string& node, const api_call& call, sequence opened,
            const api_responder& respond) const {
    const auto session = crypto::random_token();
    const auto record_closing = [&journal = hub.journal, node, who = call.who,
                                 opened](const std::string& why) {
      journal.update<void>(
          who,
          [node, opened, why](transaction& change) {
            change.follow({opened});
            change.emit("sol.closed", node, value::object{{"reason", why}});
            return result<>{};
          },
          [](const result<>&, sequence) {});
    };
    consoles.join(viewer_of(call, session),
                  {.node = node,
                   .joined =
                       [respond, node, session](const result<std::uint64_t>& from) {
                         if (!from)
                           return respond(pass(from));
                         respond(to_json(value::object{
                             {"session", session}, {"xname", node}, {"from", *from}}));
                       },
                   .left = record_closing},
                  [this, node](auto done) { hardware.open_console(node, std::move(done)); });
  }

  void read(const api_call& call, const api_responder& respond) const {
    const auto from = call.number("from", 0);
    if (!from)
      return respond(pass(from));
    consoles.read(viewer_of(call, call["session"]), *from, [respond](const auto& got) {
      if (!got)
        return respond(pass(got));
      respond(to_json(value::object{{"data", to_hex(got->bytes)},
                                    {"next", got->next},
                                    {"lost", got->lost},
                                    {"ended", got->ended.empty() ? value{} : value{got->ended}}}));
    });
  }

  void write(const api_call& call, const api_responder& respond) const {
    const auto bytes = from_hex(call["data"]);
    if (!bytes || bytes->size() > max_typed_bytes)
      return respond(fail("data is at most {} bytes in hexadecimal", max_typed_bytes));
    const auto taken =
        consoles.write(viewer_of(call, call["session"]), *bytes, call.is_true("break"));
    respond(taken ? result<std::string>{to_json(value::object{{"taken", *taken}})} : pass(taken));
  }

  void close(const api_call& call, const api_responder& respond) const {
    const auto left = consoles.leave(viewer_of(call, call["session"]));
    respond(left ? result<std::string>{"{}"} : pass(left));
  }
};

}  // namespace

void add_sol_routes(hub_context& hub, controllers& hardware, ipmi::relay& consoles) {
  const auto add = [&](std::string_view method, std::string_view path,
                       std::vector<std::string_view> parameters, auto handle) {
    hub.routes.push_back({method, path, role::operator_, std::move(parameters),
                          std::bind_front(handle, sol_service{hub, hardware, consoles})});
  };
  add("POST", "/sol", {"node!"}, &sol_service::open);
  add("POST", "/sol/read", {"session!", "from!"}, &sol_service::read);
  add("POST", "/sol/write", {"session!", "data", "break?"}, &sol_service::write);
  add("DELETE", "/sol", {"session!"}, &sol_service::close);
}

}  // namespace muster::power
