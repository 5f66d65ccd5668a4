// What the room's agents do, and what their links do to them.
#include "tests/faults/paper_room.hpp"

namespace muster::faults {

using kind = link_arrival::kind;

void paper_room::beat(int number) {
  auto& one = node(number);
  if (one.phase != paper_node::life::running || world_.now() < one.next_beat)
    return;
  one.next_beat = world_.now() + 5s;
  if (!one.peer.empty())
    return say(number, {.heartbeat = std::to_string(one.boots)});
  if (!to_hub)
    return;
  one.peer = fmt::format("link-{}", ++last_number_);
  one.last_up = one.last_down = {};
  say(number, kind::connected);
}

void paper_room::cut_links() {
  to_hub = nullptr;
  for (auto& one : nodes_)
    one.peer.clear();
}

bool paper_room::loses(int number) {
  if (!world_.strikes(fault::loss, 0.005))
    return false;
  world_.note(fmt::format("n{} loses its link", number));
  ++world_.tally["lost links"];
  node(number).peer.clear();
  node(number).next_beat = world_.now() + world_.between(0ms, 40s);
  return true;
}

void paper_room::say(int number, const agent_message& message) {
  say(number, kind::message, message);
  if (world_.strikes(fault::doubling, 0.05))
    say(number, kind::message, message);
}

void paper_room::say(int number, kind what, const agent_message& message) {
  auto& one = node(number);
  if (one.peer.empty() || loses(number))
    return;
  one.last_up = std::max(one.last_up, world_.now() + world_.latency());
  world_.post_later(std::chrono::ceil<duration>(one.last_up - world_.now()),
                    [this, arrival = link_arrival{what, xname_of(number), one.peer, message}] {
                      to_hub(arrival);
                    });
}

void paper_room::send(int number, const std::string& peer, const hub_message& message) {
  world_.effect();
  auto& one = node(number);
  if (one.peer != peer && world_.chance(0.5))
    return to_hub({kind::lost, xname_of(number), peer});
  if (one.peer != peer || loses(number))
    return;
  one.last_down = std::max(one.last_down, world_.now() + world_.latency());
  for (int copies = world_.strikes(fault::doubling, 0.05) ? 2 : 1; copies > 0; --copies)
    world_.at(one.last_down, [=, this] {
      if (node(number).peer == peer)
        hear(number, message);
    });
}

void paper_room::hear(int number, const hub_message& message) {
  auto& one = node(number);
  if (message.introduce)
    say(number, {.hello = agent_hello{xname_of(number), std::to_string(one.boots), "", true}});
  if (message.heartbeat_ms > 0)
    for (auto& [key, open] : one.hooks) {
      open.first.age_ms = (world_.now() - open.second) / 1ms;
      say(number, {.hook = open.first});
    }
  if (message.hook)
    one.hooks.erase(message.hook->number);
  if (message.check) {
    auto found = one.failures;
    std::erase_if(found, [&only = message.check->request.only](const check_result& failed) {
      return !only.empty() && std::ranges::count(only, failed.id) == 0;
    });
    world_.after(world_.between(10ms, 2s),
                 [=, this, as_of = one.changes, order = message.check->number] {
                   if (node(number).changes == as_of)
                     say(number, {.checked = report_of(order, found)});
                 });
  }
  if (message.scratch)
    work_on(number, *message.scratch);
  if (message.survey) {
    scratch_holdings holdings;
    for (const auto& id : one.scratch)
      holdings.held.push_back({id});
    say(number, {.holdings = holdings});
  }
}

void paper_room::work_on(int number, const scratch_order& order) {
  auto& one = node(number);
  scratch_report report{order.plan.id, order.number};
  if (order.phase > scratch_phase::check && order.phase < scratch_phase::stage_out)
    one.scratch.insert(order.plan.id);
  if (order.phase == scratch_phase::mount)
    ++world_.tally["mounts"];
  if (world_.strikes(fault::hardware, 0.02))
    report = {order.plan.id, order.number, scratch_outcome::fault, "a daemon is stuck"};
  else if (order.phase == scratch_phase::check)
    report.address = fmt::format("192.0.2.{}", number);
  else if (order.phase == scratch_phase::clean)
    one.scratch.erase(order.plan.id);
  say(number, {.scratch = report});
}

void paper_room::run_hook(int number, hook_call call) {
  if (node(number).phase != paper_node::life::running)
    return;
  call.number = ++last_number_;
  node(number).hooks[call.number] = {call, world_.now()};
  say(number, {.hook = call});
}

}  // namespace muster::faults
