// Operations, the live state, and locks.
#include "actors/power/lock_keeper.hpp"
#include "actors/power/routes.hpp"
#include "actors/power/rules/operations.hpp"
#include "messages/hardware.hpp"
#include "storage/queries/power_views.hpp"
#include "storage/selection.hpp"

namespace muster::power {
namespace {

using storage::transaction;

template <named_enum E>
result<E> choice_in(const api_call& call, std::string_view name) {
  if (const auto chosen = parse_enum<E>(call[name]))
    return *chosen;
  const auto names = names_of(E{});
  return fail("'{}' is none of {}", printable(call[name]),
              join({names.begin(), names.end()}, ", "));
}

result<std::uint64_t> milliseconds_in(const api_call& call, std::string_view name,
                                      settings::duration otherwise) {
  const auto time = call.parameters.contains(name) ? parse_duration(call[name]) : otherwise;
  if (!time)
    return fail("{}: {}", name, time.error().message);
  return std::chrono::ceil<std::chrono::milliseconds>(*time).count();
}

result<power_order> order_in(const api_call& call, const settings& config) {
  const auto action = choice_in<power_action>(call, "action");
  const auto chunk = call.number("chunk", config.power_chunk);
  if (!action || !chunk)
    return action ? pass(chunk) : pass(action);
  const auto stagger = milliseconds_in(call, "stagger", config.power_stagger);
  const auto grace = milliseconds_in(call, "grace", config.power_grace);
  if (!stagger || !grace)
    return pass(stagger ? grace : stagger);
  power_order order{*action, call.is_true("force"), std::nullopt, *chunk, *stagger, *grace};
  if (call.parameters.contains("next_boot")) {
    const auto device = choice_in<boot_device>(call, "next_boot");
    if (!device)
      return pass(device);
    order.next_boot = *device;
  }
  return order;
}

result<value> request(transaction& change, const api_call& call, const settings& config) {
  const auto order = order_in(call, config);
  auto planned =
      order ? plan_operation(change, {*order, call["set"], call.who, storage::wall_clock()},
                             read_own_host())
            : pass(order);
  const auto reason = call.reason();
  if (!planned || !reason)
    return planned ? pass(reason) : pass(planned);
  if (!call.is_true("dry_run")) {
    if (const auto begun = begin_operation(change, *planned, *reason); !begun)
      return pass(begun);
    overrule_repairs(change, *planned);
  }
  return describe(*planned, *change.plan(), false);
}

result<value> cancel(transaction& change, const api_call& call) {
  const auto number = call.number("id", 0);
  const auto cancelled =
      number ? cancel_operation(change, *number, "by " + call.who) : pass(number);
  if (!cancelled)
    return pass(cancelled);
  return value::object{{"id", *number}};
}

/// The rows of a reply, while the controllers are asked.
struct status_reply {
  value::array rows;
  std::atomic<std::size_t> missing = 1;
  api_responder respond;

  void count_one() {
    if (--missing == 0)
      respond(to_json(rows));
  }
};

/// The reply's rows, with a state only where the location is empty.
result<value::array> status_rows(const storage::snapshot& view, const api_call& call) {
  const auto chosen = storage::select(view, call["set"]);
  if (!chosen)
    return pass(chosen);
  const auto host = read_own_host();
  const lock_table locks{view, host};
  value::array rows;
  for (const auto* node : chosen->nodes()) {
    const auto known = view.get<node_record>(node->xname).value_or(node_record{}).power;
    const auto claim = view.get<power_claim>(node->xname);
    rows.emplace_back(value::object{{"xname", node->xname},
                                    {"name", node->name.empty() ? value{} : value{node->name}},
                                    {"state", known == state::empty ? name_of(known) : value{}},
                                    {"changing", false},
                                    {"locked", locks.barrier_to(*node).has_value()},
                                    {"operation", claim ? value{claim->operation} : value{}},
                                    {"fault", {}}});
  }
  return rows;
}

void read_status(const storage::store& store, controllers& hardware, const api_call& call,
                 const api_responder& respond) {
  auto rows = storage::guarded([&] { return status_rows(store.latest(), call); });
  if (!rows)
    return respond(pass(rows));
  if (hardware.waiting() + rows->size() > controllers::max_waiting)
    return respond(fail(error_kind::unavailable, "too many calls to controllers are waiting"));
  const auto reply = std::make_shared<status_reply>();
  reply->rows = std::move(*rows);
  reply->respond = respond;
  for (auto& row : reply->rows) {
    if (!row["state"].is_null())
      continue;
    ++reply->missing;
    hardware.read({row["xname"].text()}, false, [reply, &row](const reading_result& read) {
      if (read)
        row.set("state", name_of(read->power)).set("changing", read->changing);
      else
        row.set("fault", read.error().reason);
      reply->count_one();
    });
  }
  reply->count_one();
}

auto changing_locks(storage::journal& journal, auto decide) {
  return committing(journal, [decide](transaction& change, const api_call& call) {
    return decide(change, call, read_own_host(), storage::wall_clock());
  });
}

}  // namespace

void add_power_routes(hub_context& hub, controllers& hardware) {
  using enum role;
  hub.routes.insert(hub.routes.end(),
                    {{"POST",
                      "/power",
                      operator_,
                      {"action!", "set!", "force?", "dry_run?", "next_boot", "chunk", "stagger",
                       "grace", "reason"},
                      committing(hub.journal,
                                 [&hub](transaction& change, const api_call& call) {
                                   return request(change, call, hub.config);
                                 })},
                     {"POST", "/power/cancel", operator_, {"id!"}, committing(hub.journal, cancel)},
                     {"GET",
                      "/power/status",
                      viewer,
                      {"set"},
                      std::bind_front(read_status, std::cref(hub.store), std::ref(hardware))},
                     {"POST",
                      "/locks",
                      operator_,
                      {"set!", "reason", "dry_run?"},
                      changing_locks(hub.journal, lock_nodes)},
                     {"DELETE",
                      "/locks",
                      operator_,
                      {"set!", "reason", "dry_run?"},
                      changing_locks(hub.journal, unlock_nodes)}});
}

}  // namespace muster::power
