// POST and DELETE /scratch. Both answer when the nodes have done it.
#include "actors/health/routes.hpp"
#include "actors/health/rules/scratch_roles.hpp"
#include "messages/nodeset.hpp"
#include "messages/scratch/recipe.hpp"
#include "storage/queries/scratch_views.hpp"

namespace muster::health {
namespace {

/// The highest number stands for no user at all.
constexpr std::uint64_t max_id = 0xffff'fffe;

result<scratch_wish> wish_in(const api_call& call) {
  const auto uid = parse_unsigned(call["uid"]);
  const auto gid = parse_unsigned(call["gid"]);
  if (!uid || *uid > max_id || (!call["gid"].empty() && (!gid || *gid > max_id)))
    return fail("uid and gid are numbers from 0 to {}", max_id);
  return scratch_wish{.job = {call["job"], static_cast<std::uint32_t>(*uid)},
                      .up = scratch_request{call["spec"], call["set"], gid},
                      .by = call.who};
}

std::vector<std::string> commands_of(scratch_phase phase, const scratch::cast& all,
                                     const scratch::place& here, bool serves) {
  const auto& [plan, spec, addresses, metadata, stores] = all;
  const auto phases = scratch::start_phases(plan);
  std::vector<std::string> lines;
  if (phase == phases[1] && serves)
    lines.push_back(spec.disk ? "mkdir $STORE"
                              : fmt::format("mount -t tmpfs -o size={} scratch $STORE",
                                            short_size(spec.ram_bytes)));
  if (phase == scratch_phase::stage_in || phase == scratch_phase::stage_out) {
    const bool is_in = phase == scratch_phase::stage_in;
    lines.push_back(fmt::format("muster-agent stage --uid {} --share $SHARE {} {}", plan.uid,
                                is_in ? spec.in : plan.mount, is_in ? plan.mount : spec.out));
  }
  for (const auto& step : scratch::backend_of(plan.backend).recipe(phase, all, here))
    lines.push_back(to_string(step));
  return lines;
}

/// Nodes with the same roles have the same commands, so one of each kind is asked.
value steps_of(const storage::plan_index& names, const scratch_plan& plan) {
  auto all = scratch::cast::of(plan).value();
  all.addresses[plan.management] = "$MANAGEMENT";
  const std::set<std::string> metadata{all.metadata.begin(), all.metadata.end()};
  const std::set<std::string> stores{all.storage.begin(), all.storage.end()};
  std::map<std::array<bool, 3>, std::vector<std::string>> kinds;
  for (const auto& node : unfold(plan.nodes))
    kinds[{node == plan.management, metadata.contains(node), stores.contains(node)}].push_back(
        node);
  auto phases = scratch::start_phases(plan);
  if (!all.spec.out.empty())
    phases.push_back(scratch_phase::stage_out);
  value steps = value::array{};
  for (const auto phase : phases) {
    std::map<std::vector<std::string>, std::vector<std::string>> groups;
    for (const auto& [roles, nodes] : kinds) {
      const scratch::place here{
          nodes.front(), "$DIR", "$STORE", "$SECRET",
          fmt::format("{}:{}", plan.uid, plan.gid ? std::to_string(*plan.gid) : "$GID")};
      if (const auto lines = commands_of(phase, all, here, roles[1] || roles[2]); !lines.empty())
        std::ranges::copy(nodes, std::back_inserter(groups[lines]));
    }
    for (const auto& [lines, nodes] : groups)
      steps.push(value::object{{"phase", name_of(phase)},
                               {"nodes", storage::labels_of(names, fold(nodes))},
                               {"commands", lines}});
  }
  return steps;
}

storage::reply show_plan(const hub_context& hub, const scratch_wish& wish) {
  const auto view = hub.store.latest();
  const auto plan = plan_scratch(view, wish.job, *wish.up, hub.config.scratch);
  if (!plan)
    return pass(plan);
  auto row = storage::scratch_row(*view.plan(), {.plan = *plan, .since = storage::wall_clock()});
  return to_json(row.set("steps", steps_of(*view.plan(), *plan)));
}

void bring_up(const hub_context& hub, const supervisor_handle& supervisor, const api_call& call,
              const api_responder& respond) {
  auto wish = wish_in(call);
  if (!wish)
    return respond(pass(wish));
  if (call.is_true("dry_run"))
    return respond(storage::guarded([&] { return show_plan(hub, *wish); }));
  wish->done = [respond, names = hub.store.latest().plan()](const result<scratch_record>& record) {
    if (!record)
      return respond(pass(record));
    if (record->state != scratch_state::ready)
      return respond(fail(error_kind::conflict, "{}", trouble_of(*record)));
    respond(to_json(storage::scratch_row(*names, *record)));
  };
  supervisor.send(std::move(*wish));
}

void take_down(const hub_context& hub, const supervisor_handle& supervisor, const api_call& call,
               const api_responder& respond) {
  const auto view = hub.store.latest();
  const auto show = [respond, names = view.plan()](const result<scratch_record>& record) {
    respond(record ? storage::reply{to_json(storage::scratch_row(*names, *record))} : pass(record));
  };
  const auto found = is_scratch_job(call["job"]) ? find_scratch(view, call["job"]) : std::nullopt;
  if (!found)
    return show(fail(error_kind::not_found, "job {} has no scratch", printable(call["job"])));
  if (found->has_ended() || call.is_true("dry_run"))
    return show(*found);
  supervisor.send(scratch_wish{
      .job = {call["job"]}, .by = call.who, .discards = call.is_true("discard"), .done = show});
}

}  // namespace

void add_scratch_routes(hub_context& hub, const supervisor_handle& supervisor) {
  const auto guarding = [&](auto handle) {
    return [&hub, &supervisor, handle](const api_call& call, const api_responder& respond) {
      const auto begun = storage::guarded([&] {
        handle(hub, supervisor, call, respond);
        return result<>{};
      });
      if (!begun)
        respond(pass(begun));
    };
  };
  // Staging reads and writes as the user that the call names.
  hub.routes.push_back({"POST",
                        "/scratch",
                        role::admin,
                        {"job!", "set!", "uid!", "gid", "spec", "dry_run?"},
                        guarding(bring_up)});
  hub.routes.push_back({"DELETE",
                        "/scratch",
                        role::operator_,
                        {"job!", "discard?", "dry_run?"},
                        guarding(take_down)});
}

}  // namespace muster::health
