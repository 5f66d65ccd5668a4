// The hardware and the scheduler. paper_agents.cpp has the agents.
#include "tests/faults/paper_room.hpp"

#include "messages/nodeset.hpp"

namespace muster::faults {

using life = paper_node::life;

std::string xname_of(int number) {
  return fmt::format("x1c0s{}b0n0", number);
}

int number_of(std::string_view name) {
  return (name.starts_with('x') ? name[name.find('s') + 1] : name.back()) - '0';
}

paper_room::paper_room(world& within) : world_{within}, nodes_(node_count) {
  for (int number = 1; number <= node_count; ++number)
    build(number);
}

void paper_room::build(int number) {
  auto& one = node(number);
  const int blade = ++last_blade_;
  one.pin = fmt::format("key-{}", blade);
  one.mac = fmt::format("02:00:00:00:0a:{:02x}", blade);
  one.controller_mac = fmt::format("02:00:00:00:0b:{:02x}", blade);
  one.parts = {{.slot = "board", .model = "R1", .serial = fmt::format("BOARD{}", blade)}};
  for (int slot = 0; slot < 2; ++slot)
    one.parts.push_back({part_kind::dimm, fmt::format("d{}", slot), fmt::format("DIMM{}", slot),
                         "Acme", "", "M16", fmt::format("DIMM{}{}", blade, slot)});
}

void paper_room::replace(int number) {
  world_.note(fmt::format("a new server takes the place of n{}", number));
  build(number);
  auto& one = node(number);
  one.is_pulled = false;
  one.is_server = one.is_new = true;
  boot(number);
}

void paper_room::end_discovery(int number, bool powers_off) {
  node(number).is_new = false;
  enter(number, powers_off ? life::off : life::halted);
}

void paper_room::enter(int number, life next) {
  auto& one = node(number);
  one.phase = next;
  ++one.changes;
  one.peer.clear();
  one.hooks.clear();
  constexpr auto names = name_list("off", "booting", "running", "halted");
  world_.note(fmt::format("n{} is {}", number, names.at(static_cast<std::size_t>(next))));
  if (!one.job.empty())
    world_.after(world_.between(1s, 30s), [this, id = one.job] { end_job(id, true); });
}

void paper_room::boot(int number) {
  enter(number, life::booting);
  auto& one = node(number);
  ++one.boots;
  if (!one.is_incurable)
    one.failures.clear();
  if (!one.is_new && !world_.strikes(fault::hardware, 0.1))
    world_.after(world_.between(10s, 40s), [this, number, as_of = one.changes] {
      if (node(number).changes == as_of)
        enter(number, life::running);
    });
}

void paper_room::call(int number, task work, std::function<void(bool)> reply) {
  world_.effect();
  const auto was_answered = std::make_shared<bool>(false);
  const auto there = world_.latency();
  world_.after(there, [=, this, work = std::move(work)] {
    if (node(number).is_pulled || world_.now() < node(number).silent_until ||
        world_.strikes(fault::loss, 0.02))
      return;
    work();
    *was_answered = !world_.strikes(fault::loss, 0.02);
  });
  world_.post_later(there + world_.latency(), [=, this, reply = std::move(reply)] {
    *was_answered ? reply(true) : world_.post_later(5s, [reply] { reply(false); });
  });
}

observation paper_room::observe(int number) {
  observation seen{.poll_sources = {{"/system", "n0"}}};
  seen.nodes.push_back(
      {.id = "0", .power = read_power(number).power, .serial = node(number).parts[0].serial});
  seen.nodes[0].contents.found.parts = node(number).parts;
  seen.nodes[0].contents.found.interfaces = {{node(number).mac}};
  return seen;
}

power_reading paper_room::read_power(int number) {
  using enum power_signal;
  const auto& one = node(number);
  return {.power = one.phase == life::off ? state::off : state::on,
          .offered = {on, shut_down, force_off, restart, nmi},
          // Half of the controllers show no sign of a restart.
          .boot_mark = number % 2 == 0 ? std::to_string(one.boots) : ""};
}

receipt paper_room::signal(int number, power_signal sent) {
  const auto& one = node(number);
  world_.note(fmt::format("n{} gets {}", number, name_of(sent)));
  ++world_.tally["signals"];
  if ((one.phase == life::off) != (sent == power_signal::on) ||
      world_.strikes(fault::hardware, 0.03))
    return {receipt::kind::declined, "not now"};
  if (sent == power_signal::on || sent == power_signal::restart) {
    boot(number);
  } else if (sent != power_signal::shut_down) {
    enter(number, sent == power_signal::nmi ? life::halted : life::off);
  } else if (one.phase == life::running) {
    say(number, {.goodbye = true});
    enter(number, life::halted);
    world_.after(world_.between(2s, 20s), [this, number, as_of = one.changes] {
      if (node(number).changes == as_of)
        enter(number, life::off);
    });
  }
  return {};
}

void paper_room::live() {
  for (int number = 1; number <= node_count; ++number) {
    beat(number);
    if (world_.strikes(fault::hardware, 0.004))
      mishap(number);
  }
  if (world_.is_stormy && world_.chance(0.03))
    start_job();
}

void paper_room::mishap(int number) {
  auto& one = node(number);
  const int neighbour = number % node_count + 1;
  auto& other = node(neighbour);
  ++world_.tally["mishaps"];
  switch (world_.between(0, 9)) {
    case 0:
      world_.note(fmt::format("the controller of n{} falls silent", number));
      one.silent_until = world_.now() + world_.between(5s, 90s);
      return;
    case 1:
      one.is_pulled = !one.is_pulled;
      world_.note(fmt::format("n{} is {}", number, one.is_pulled ? "pulled" : "put back"));
      return one.is_pulled ? enter(number, life::off) : boot(number);
    case 2:
      if (one.is_pulled || other.is_pulled)
        return;
      world_.note(fmt::format("n{} and n{} swap a part or the blade", number, neighbour));
      if (one.is_server || other.is_server || world_.chance(0.5)) {
        std::swap(one.parts[1].serial, other.parts[1].serial);
      } else {
        std::swap(one.parts, other.parts);
        std::swap(one.pin, other.pin);
        std::swap(one.mac, other.mac);
        std::swap(one.controller_mac, other.controller_mac);
      }
      boot(neighbour);
      return boot(number);
    case 3:
      return one.phase == life::running ? enter(number, life::halted) : void();
    case 4:
      return one.is_pulled ? void() : boot(number);
    default:
      const auto action = static_cast<check_action>(
          world_.chance(0.5) ? std::to_underlying(check_action::reboot) : world_.between(0, 5));
      one.failures = {
          {"file:memory", "memory", check_verdict::failed, action, "", "", "bad", false, 10}};
      one.is_incurable = world_.chance(0.3);
      world_.note(fmt::format("n{} falls sick, for {}", number, name_of(action)));
  }
}

void paper_room::mend() {
  for (int number = 1; number <= node_count; ++number) {
    auto& one = node(number);
    one.is_pulled = one.is_incurable = false;
    if (one.phase != life::running)
      boot(number);
  }
}

void paper_room::start_job() {
  const job_on_node job{std::to_string(++last_number_), 1000};
  std::vector<std::string> names;
  for (int number = 1; number <= node_count; ++number)
    if (auto& one = node(number); one.job.empty() && one.phase == life::running &&
                                  !is_drained(number) && world_.chance(0.3)) {
      one.job = job.id;
      names.push_back(fmt::format("n{}", number));
    }
  if (names.empty())
    return;
  const auto& listed = jobs_[job.id] = {.job = job, .user = "ada", .nodes = fold(names)};
  hook_call prolog{.what = hook_kind::prolog, .job = job, .user = listed.user};
  if (world_.chance(0.7))
    prolog.scratch = scratch_request{"ram=1G", listed.nodes};
  world_.note(fmt::format("job {} starts on {}", job.id, listed.nodes));
  for (const auto& name : names)
    run_hook(number_of(name), prolog);
  world_.after(world_.between(0ms, 90s), [this, id = job.id] { end_job(id, world_.chance(0.3)); });
}

void paper_room::end_job(const std::string& id, bool failed) {
  const auto found = jobs_.find(id);
  if (found == jobs_.end() || found->second.now != scheduler_job::phase::running)
    return;
  world_.note(fmt::format("job {} ends", id));
  found->second.now = failed ? scheduler_job::phase::failed : scheduler_job::phase::completed;
  for (int number = 1; number <= node_count; ++number)
    if (node(number).job == id) {
      node(number).job.clear();
      run_hook(number, {.what = hook_kind::epilog, .job = found->second.job, .failed = failed});
    }
  world_.after(1min, [this, id] { jobs_.erase(id); });
}

std::vector<scheduler_job> paper_room::listing() const {
  std::vector<scheduler_job> all;
  all.reserve(jobs_.size());
  for (const auto& [id, job] : jobs_)
    all.push_back(job);
  return all;
}

bool paper_room::has_jobs() const {
  return std::ranges::any_of(nodes_, [](const paper_node& one) { return !one.job.empty(); });
}

}  // namespace muster::faults
