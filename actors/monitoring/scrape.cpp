#include "actors/monitoring/scrape.hpp"

#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "messages/metrics/metrics.hpp"
#include "storage/queries/room_views.hpp"

namespace muster::monitoring {
namespace {

using metrics::page;

constexpr std::chrono::seconds patience{2};

/// Null if the subsystem is too busy to answer, and then its metrics are left out.
value ask(const hub_context& hub, std::string_view path) {
  const auto found = std::ranges::find_if(
      hub.routes, [&](const route& known) { return known.method == "GET" && known.path == path; });
  if (found == hub.routes.end())
    return {};
  const auto answer = std::make_shared<std::promise<std::string>>();
  auto awaited = answer->get_future();
  found->handle({},
                [answer](const result<std::string>& got) { answer->set_value(got.value_or("")); });
  return awaited.wait_for(patience) == std::future_status::ready
             ? parse_json(awaited.get()).value_or(value{})
             : value{};
}

void gauge(page& out, const std::string& name, const std::string& help, const value& reading,
           const metrics::labels& about = {}) {
  if (reading.is_number())
    out.gauge(name, help, reading.real(), about);
}

void gauges(page& out, const std::string& name, const std::string& help, const std::string& label,
            const value& readings) {
  for (const auto& [key, reading] : readings.members())
    gauge(out, name, help, reading, {{label, key}});
}

void add_room(page& out, const value& room) {
  gauges(out, "muster_nodes", "Nodes by state.", "state", room["states"]);
  gauges(out, "muster_nodes_by_health", "Nodes by health.", "health", room["health"]);
  gauge(out, "muster_nodes_failing", "Nodes whose failure goes on.", room["failing"]);
  for (const auto status : names_of(reach{}))
    gauge(out, "muster_controllers", "Controllers by status.",
          room["controllers"][status].integer(), {{"status", std::string{status}}});
  gauge(out, "muster_jobs_running", "Jobs that are running.", room["jobs"]);
  gauge(out, "muster_approvals_pending", "Changes that wait for approval.", room["pending"]);
  gauge(out, "muster_power_operations", "Power operations that are running.",
        room["power_operations"]);
  const auto& queue = room["queue"];
  gauges(out, "muster_queue_requests", "Open requests in the repair queue.", "status",
         value::object{{"waiting", queue["waiting"]}, {"running", queue["running"]}});
  gauge(out, "muster_queue_paused", "1 while the repair queue is paused.",
        queue["paused_by"].is_text() ? 1 : 0);
  gauge(out, "muster_breaker_tripped", "1 while the breaker is tripped.",
        queue["tripped"].is_text() ? 1 : 0);
  gauge(out, "muster_dump_bytes", "The size of all dumps.", queue["dump_bytes"]);
  for (const auto* status : {"open", "acknowledged"})
    gauge(out, "muster_incidents", "Incidents that have not ended.",
          std::ranges::count_if(room["incidents"].items(),
                                [&](const value& one) { return one["status"] == status; }),
          {{"status", status}});
  out.total("muster_events_total", "Events in the journal.", room["seq"].real());
}

void add_fabric(page& out, const hub_context& hub) {
  const auto status = ask(hub, "/fabric/status");
  for (const auto& subnet : status["subnets"].items()) {
    const metrics::labels which{{"subnet", subnet["name"].text()}};
    for (const auto* kind : {"light", "heavy"})
      gauge(out, "muster_fabric_last_sweep_seconds", "How long the last sweep took.",
            subnet[fmt::format("last_{}_seconds", kind)],
            {{"subnet", subnet["name"].text()}, {"kind", kind}});
    gauge(out, "muster_fabric_partial", "1 if the last sweep had dead spots.",
          subnet["partial"].boolean() ? 1 : 0, which);
    out.total("muster_fabric_sweeps_total", "Sweeps.", subnet["sweeps"].real(), which);
    out.total("muster_fabric_failed_sweeps_total", "Sweeps that gave no result.",
              subnet["failed_sweeps"].real(), which);
  }
  const auto findings = ask(hub, "/fabric/findings");
  value counts;
  for (const auto& one : findings.items())
    counts.set(one["kind"].text(), counts[one["kind"].text()].integer() + 1);
  gauges(out, "muster_fabric_findings", "Open findings on the fabric, errors among them.", "kind",
         counts);
}

void add_activity(page& out, const hub_context& hub) {
  const auto hardware = ask(hub, "/activity");
  gauges(out, "muster_visits", "Visits to controllers.", "status",
         value::object{{"running", hardware["visits_running"]}, {"due", hardware["visits_due"]}});
  const auto health = ask(hub, "/health/activity");
  gauge(out, "muster_agents_connected", "Agents that are connected.", health["connected"]);
  gauge(out, "muster_nodes_checking", "Nodes whose checks are running.", health["checking"]);
  gauge(out, "muster_journal_waiting", "Changes that wait for the journal.", hub.journal.waiting());
  gauge(out, "muster_journal_writable", "0 if the journal takes no changes.",
        hub.journal.takes_changes() ? 1 : 0);
  const auto hooks = ask(hub, "/webhooks");
  for (const auto& hook : hooks.items())
    gauge(out, "muster_webhook_behind", "Events that a webhook has yet to get through.",
          hook["behind"], {{"webhook", hook["name"].text()}});
  std::int64_t size = 0;
  std::int64_t resident = 0;
  if (std::ifstream{"/proc/self/statm"} >> size >> resident)
    gauge(out, "process_resident_memory_bytes", "Resident memory.",
          resident * ::sysconf(_SC_PAGESIZE));
}

void add_members(page& out, const hub_context& hub) {
  const auto members = ask(hub, "/cluster");
  const auto add = [&](const char* name, const char* help, const char* key) {
    for (const auto& one : members.items())
      if (!one[key].is_null())
        gauge(out, name, help, one[key].boolean() ? 1 : 0,
              {{"member", one["name"].text()}, {"role", one["role"].text()}});
  };
  add("muster_member_up", "1 while a member is linked to the hub.", "up");
  add("muster_member_in_step", "1 while a standby may take over.", "in_step");
}

}  // namespace

void scrape(const hub_context& hub, const api_call& /*call*/, const api_responder& respond) {
  respond(storage::guarded([&]() -> result<std::string> {
    page out;
    add_room(out, storage::status_of_room(hub.store.latest()));
    add_activity(out, hub);
    add_fabric(out, hub);
    add_members(out, hub);
    return out.text();
  }));
}

}  // namespace muster::monitoring
