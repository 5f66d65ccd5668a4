// Rounds, holds and commands.
#include "actors/health/routes.hpp"
#include "actors/health/rules/holds.hpp"
#include "messages/nodeset.hpp"
#include "storage/queries/health_views.hpp"

namespace muster::health {
namespace {

using storage::selection;
using storage::transaction;

constexpr std::chrono::minutes usual_command_time{1};
constexpr std::chrono::hours longest_command_time{1};
constexpr std::size_t max_command_bytes = 64 << 10;

std::vector<std::string> xnames_of(const selection& chosen) {
  std::vector<std::string> xnames;
  xnames.reserve(chosen.places.size());
  for (const auto* node : chosen.places)
    xnames.push_back(node->xname);
  return xnames;
}

/// Written by hand, since for a large round of healthy nodes this is much of the hub's work.
std::string describe_round(const selection& chosen, const std::vector<node_outcome>& outcomes,
                           const value& refusal) {
  std::string text = fmt::format(R"({{"config_refused":{},"nodes":[)", to_json(refusal));
  for (std::size_t index = 0; index < outcomes.size(); ++index) {
    const auto& node = *chosen.places[index];
    text += index == 0 ? R"({"node":)" : R"(,{"node":)";
    append_json(text, node.name.empty() ? node.xname : node.name);
    text.append(R"(,"xname":")").append(node.xname).append(R"(","health":")");
    text.append(name_of(outcomes[index].health)).append(R"(","failures":)");
    value::array failures;
    value::array warnings;
    for (const auto& one : outcomes[index].results)
      (one.outcome == check_verdict::passed ? warnings : failures)
          .push_back(storage::result_row(one));
    append_json(text, std::move(failures));
    append_json(text += R"(,"slow":)", std::move(warnings));
    text += '}';
  }
  return text += "]}";
}

result<std::optional<job_on_node>> job_in(const storage::snapshot& view, const api_call& call) {
  const auto& id = call["job"];
  if (id.empty())
    return std::nullopt;
  if (!is_job_id(id))
    return fail("'{}' is not the id of a job", printable(id));
  const auto latest = view.get<latest_run>(id);
  return latest ? view.get<job_record>(latest->key)->job : job_on_node{id};
}

result<> run_round(const hub_context& hub, const supervisor_handle& supervisor,
                   config_watch& checks, const api_call& call, const api_responder& respond) {
  const auto fresh = checks.refresh();
  const auto view = hub.store.latest();
  auto chosen = storage::select_nodes(view, call["set"]);
  const auto job = job_in(view, call);
  if (!chosen || !job)
    return chosen ? pass(job) : pass(chosen);
  auto nodes = xnames_of(*chosen);
  auto done = [chosen = std::move(*chosen),
               refusal = fresh ? value{} : value{fresh.error().message},
               respond](const result<std::vector<node_outcome>>& outcomes) {
    respond(outcomes ? result<std::string>{describe_round(chosen, *outcomes, refusal)}
                     : pass(outcomes));
  };
  supervisor.send(round_order{std::move(nodes), *job, std::move(done)});
  return {};
}

result<exec_request> command_in(const api_call& call) {
  exec_request request;
  const auto words = parse_json(call["command"]).value_or(value{});
  for (const auto& word : words.items())
    if (word.is_text() && !word.text().contains('\0'))
      request.arguments.push_back(word.text());
  if (request.arguments.empty() || request.arguments.size() != words.items().size() ||
      call["command"].size() > max_command_bytes)
    return fail("command is a list of words, of up to {} bytes in all", max_command_bytes);
  const auto time = call["timeout"].empty() ? usual_command_time : parse_duration(call["timeout"]);
  if (!time || *time < std::chrono::milliseconds{1} || *time > longest_command_time)
    return fail("timeout is a time of up to an hour, such as 30s");
  request.timeout = std::chrono::ceil<std::chrono::milliseconds>(*time);
  return request;
}

/// The journal gets the outcomes, and not the output.
void finish_command(storage::journal& journal, const std::string& who, sequence request,
                    const selection& chosen, const std::vector<exec_group>& groups,
                    const api_responder& respond) {
  value rows = value::array{};
  value outcomes = value::array{};
  for (const auto& [report, nodes] : groups) {
    std::vector<const location*> places;
    places.reserve(nodes.size());
    for (const auto& node : nodes)
      places.push_back(chosen.plan->at(node));
    value row = value::object{{"nodes", storage::fold_labels(places)},
                              {"count", nodes.size()},
                              {"status", report.status},
                              {"fault", storage::or_null(report.fault)}};
    outcomes.push(row);
    rows.push(std::move(row.set("output", report.output)));
  }
  journal.update<void>(
      who,
      [request, outcomes](transaction& change) {
        change.follow({request});
        change.emit("exec.finished", "s0", value::object{{"outcomes", outcomes}});
        return result<>{};
      },
      [respond, text = to_json(rows)](const auto&, sequence) { respond(text); });
}

void run_command(hub_context& hub, const supervisor_handle& supervisor, const api_call& call,
                 const api_responder& respond) {
  const auto request = command_in(call);
  if (!request)
    return respond(pass(request));
  const auto record = [call, words = request->arguments](transaction& change) {
    auto chosen = storage::select_nodes(change.unchecked(), call["set"]);
    if (chosen && !call.is_true("dry_run"))
      change.emit("exec.requested", "s0",
                  value::object{{"command", words}, {"nodes", fold(xnames_of(*chosen))}},
                  xnames_of(*chosen));
    return chosen;
  };
  const auto begin = [=, &hub, &supervisor](const result<selection>& chosen, sequence recorded) {
    if (!chosen)
      return respond(pass(chosen));
    if (call.is_true("dry_run"))
      return respond(to_json(value::array{value::object{
          {"nodes", storage::fold_labels(chosen->places)}, {"count", chosen->places.size()}}}));
    auto begun = *request;
    begun.nodes = xnames_of(*chosen);
    begun.done = [=, &hub](const std::vector<exec_group>& groups) {
      finish_command(hub.journal, call.who, recorded, *chosen, groups, respond);
    };
    supervisor.send(std::move(begun));
  };
  hub.journal.update<selection>(call.who, record, begin);
}

}  // namespace

void add_round_routes(hub_context& hub, const supervisor_handle& supervisor, config_watch& checks) {
  using enum role;
  const auto run = [&](const api_call& call, const api_responder& respond) {
    const auto begun =
        storage::guarded([&] { return run_round(hub, supervisor, checks, call, respond); });
    if (!begun)
      respond(pass(begun));
  };
  const auto reload = [&](const api_call&, const api_responder& respond) {
    const auto fresh = checks.refresh();
    respond(fresh ? storage::guarded([&] { return storage::show_checks(hub.store.latest(), {}); })
                  : pass(fresh));
  };
  const auto hold = [](transaction& change, const api_call& call) {
    return hold_nodes(change, call, storage::wall_clock());
  };
  hub.routes.insert(hub.routes.end(),
                    {{"POST", "/health/run", operator_, {"set!", "job"}, run},
                     {"POST", "/health/reload", operator_, {}, reload},
                     {"POST",
                      "/health/down",
                      operator_,
                      {"set!", "reason!", "owner", "dry_run?"},
                      committing(hub.journal, hold)},
                     {"POST",
                      "/health/up",
                      operator_,
                      {"set!", "reason", "owner", "all?", "dry_run?"},
                      committing(hub.journal, release_nodes)},
                     {"POST",
                      "/exec",
                      admin,
                      {"set!", "command!", "timeout", "dry_run?"},
                      std::bind_front(run_command, std::ref(hub), std::cref(supervisor))}});
}

}  // namespace muster::health
