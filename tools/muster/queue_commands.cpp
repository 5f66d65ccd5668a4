// muster request, and muster queue.
#include <algorithm>
#include <thread>

#include "tools/muster/output.hpp"
#include "tools/muster/terminal.hpp"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;

void print_requests(const value& requests) {
  print_folded({"NODES", "ACTIONS", "STATUS", "DETAIL"},
               rows_of(requests, {"node", "actions", "status", "detail"}));
}

void print_guards(invocation& call) {
  const auto guards = call.hub.get("/queue/guards", call.pick({"at"})).value_or(value{});
  if (!guards["paused_by"].is_null())
    print_notice(fmt::format("{} has paused the queue; see `muster queue resume`",
                             guards["paused_by"].text()));
  if (!guards["tripped"].is_null())
    print_notice(fmt::format("the breaker has tripped: {}; see `muster queue reset`",
                             guards["tripped"].text()));
}

/// Prints each change until no request is left, also across a restart of the hub.
outcome follow_from(invocation& call, const value& filed) {
  std::map<std::int64_t, value> shown;
  for (const auto& request : filed.items())
    shown[request["id"].integer()] = {};
  bool has_failed = false;
  for (bool is_first = true; is_first || !shown.empty();) {
    auto parameters = call.pick({"set"});
    parameters.insert(
        {{"all", "true"}, {"limit", std::to_string(shown.empty() ? 0 : 2 * shown.size() + 1000)}});
    const auto listed = call.hub.get("/queue", parameters);
    if (!listed && (is_first || listed.error().kind != error_kind::unavailable))
      return pass(listed);
    value changed = value::array{};
    for (const auto requests = listed.value_or(value{}); const auto& request : requests.items()) {
      const auto id = request["id"].integer();
      const bool is_open = request["status"] == "waiting" || request["status"] == "running";
      if ((is_open || shown.contains(id)) && std::exchange(shown[id], request) != request)
        changed.push(request);
      if (!is_open && shown.erase(id) > 0)
        has_failed |= request["status"] != "done";
    }
    if (call.json)
      std::ranges::for_each(changed.items(), [](const value& one) { print_line(to_json(one)); });
    else
      print_requests(changed);
    if (std::exchange(is_first, false))
      print_guards(call);
    std::fflush(stdout);
    std::this_thread::sleep_for(shown.empty() ? 0ms : 250ms + shown.size() * 100us);
  }
  return has_failed ? found_problems : done;
}

outcome follow(invocation& call) {
  return follow_from(call, {});
}

outcome list_requests(invocation& call) {
  if (call.has("follow"))
    return call.has("at") || !call.hub.store_dir.empty()
               ? fail("--follow needs the present of a running hub")
               : follow(call);
  const auto shown = show(
      call, call.hub.get("/queue", call.pick({"set", "all", "limit", "at"})),
      [&](const value& requests) {
        if (call.has("long"))
          print_table(
              {"ID", "NODE", "ACTIONS", "STATUS", "BY", "JOB", "DETAIL"},
              rows_of(requests, {"id", "node", "actions", "status", "requester", "job", "detail"}));
        else
          print_requests(requests);
        if (requests.items().empty())
          print_notice(call.has("all") ? "there has been no request"
                                       : "no request is open; --all shows past ones");
      });
  if (shown)
    print_guards(call);
  return shown;
}

void print_request(const value& request) {
  std::vector<row> facts;
  for (const auto* key : {"id", "node", "actions", "status", "detail", "requester", "fault", "job",
                          "partition", "filed"})
    if (!request[key].is_null())
      facts.push_back({key, cell(request[key])});
  print_table({}, facts);
  for (const auto& step : request["steps"].items()) {
    print_line(fmt::format("--- {}: {}{}", step["action"].text(),
                           step["outcome"].is_null() ? "running" : step["outcome"].text(),
                           step["detail"].is_null() ? "" : ", " + step["detail"].text()));
    if (const auto output = trim(step["output"].text()); !output.empty())
      std::ranges::for_each(split(output, '\n'), print_line);
  }
}

/// A node's name stands for its latest request.
outcome show_request(invocation& call) {
  auto parameters = call.pick({"id", "at"});
  if (!parse_unsigned(call["id"])) {
    const auto listed = call.hub.get(
        "/queue", {{"set", call["id"]}, {"all", "true"}, {"limit", "1"}, {"at", call["at"]}});
    if (!listed || listed->items().empty())
      return listed ? fail(error_kind::not_found, "{} has had no request", call["id"])
                    : pass(listed);
    parameters["id"] = cell(listed->items().back()["id"]);
  }
  return show(call, call.hub.get("/queue/request", parameters), print_request);
}

void print_filed(const value& reply) {
  std::vector<row> rows;
  for (const auto& batch : reply["batches"].items())
    rows.push_back({std::to_string(rows.size() + 1), cell(batch["action"]), cell(batch["count"]),
                    cell(batch["nodes"]),
                    batch["command"].is_null() ? "built in" : batch["command"].text()});
  print_table({"BATCH", "ACTION", "COUNT", "NODES", "COMMAND"}, rows);
  value listed = value::array{};
  for (const auto& request : reply["requests"].items())
    if (reply["batches"].is_null() || !request["waits_for"].is_null() ||
        request["result"] == "joined")
      listed.push(request);
  print_folded({"NODES", "REQUEST", "WAITS FOR"}, rows_of(listed, {"node", "result", "waits_for"}));
  if (reply["paused"].boolean())
    print_notice("the queue is paused; see `muster queue resume`");
}

/// Shows what would happen and asks, on a terminal.
outcome change(invocation& call, std::string_view path, const text_map& parameters,
               bool is_disruptive, const std::function<void(const value&)>& print,
               value* answer = nullptr) {
  if (!call.has("dry_run") && !call.yes) {
    auto preview = parameters;
    preview["dry_run"] = "true";
    const auto planned = call.hub.call("POST", path, preview);
    if (!planned)
      return pass(planned);
    if (will_ask(call))
      print(*planned);
    if (const auto agreed = confirm(call, "Go ahead?", is_disruptive); !agreed)
      return pass(agreed);
  }
  const auto reply = call.hub.call("POST", path, parameters);
  if (reply && answer != nullptr)
    *answer = *reply;
  return show(call, reply, print);
}

outcome request(invocation& call) {
  value filed;
  const auto shown =
      change(call, "/queue", call.pick({"actions", "set", "job", "partition", "reason", "dry_run"}),
             true, print_filed, &filed);
  return shown && call.has("wait") && !call.has("dry_run") ? follow_from(call, filed["requests"])
                                                           : shown;
}

outcome cancel(invocation& call) {
  return change(call, "/queue/cancel", call.pick({"set", "id", "dry_run"}), false,
                [](const value& requests) {
                  print_folded({"NODES", "CANCELLED"}, rows_of(requests, {"node", "actions"}));
                  if (requests.items().empty())
                    print_notice("they have no open request");
                });
}

outcome reset(invocation& call) {
  return change(call, "/queue/reset", call.pick({"dry_run"}), false, [](const value& reply) {
    print_line("checked anew, and acted on if they still fail: " + cell(reply["rechecked"]));
  });
}

outcome pause(const char* path, invocation& call) {
  return show(call, call.hub.call("POST", path, {}), [](const value& reply) {
    print_line(reply["paused"].boolean() ? "no batch begins until `muster queue resume`"
                                         : "the queue is running");
  });
}

}  // namespace

commands queue_commands() {
  return {{"request",
           "Queue actions for nodes",
           {{"ACTIONS", "Such as halt,dump,reboot"},
            required_set,
            {"--job ID", "The job that it is about, which is not waited for"},
            {"--partition NAME", "For the commands' $partition"},
            {"--reason TEXT", "Kept in the journal"},
            {"--wait", "Follow the nodes' requests to their end"},
            dry_run_flag},
           request},
          {"queue",
           "List the open requests",
           {any_set,
            {"--all", "Also past ones"},
            {"--limit N", "How many past ones; the default is 1000"},
            {"--long", "One line for each, with its id"},
            {"--follow", "Print each change until none is left"},
            at_option},
           list_requests},
          {"queue show",
           "Show a request's steps and their output",
           {{"ID", "Its number, or a node for its latest"}, at_option},
           show_request},
          {"queue follow", "Print each change until no request is left", {any_set}, follow},
          {"queue cancel",
           "Have requests take no further step",
           {any_set, {"--id ID", "Only this request"}, dry_run_flag},
           cancel},
          {"queue pause", "Let no batch begin", {}, std::bind_front(pause, "/queue/pause")},
          {"queue resume", "Undo pause", {}, std::bind_front(pause, "/queue/resume")},
          {"queue reset",
           "Reset the breaker, drop its backlog, and check the failing nodes anew",
           {dry_run_flag},
           reset}};
}

}  // namespace muster::cli
