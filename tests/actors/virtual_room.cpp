#include "tests/actors/virtual_room.hpp"

#include <algorithm>

#include "actors/hardware/rules/hosted_controller.hpp"
#include "actors/hardware/rules/operator_changes.hpp"
#include "actors/hardware/rules/plan_changes.hpp"
#include "config/plan_file.hpp"
#include "storage/queries/queries.hpp"
#include "storage/selection.hpp"

namespace muster::test {

using namespace hardware;
using storage::transaction;

part device::take(const std::string& slot, std::size_t node) {
  const auto found = std::ranges::find(parts(node), slot, &part::slot);
  auto taken = *found;
  parts(node).erase(found);
  return taken;
}

part dimm(int index, const std::string& serial) {
  return {part_kind::dimm,
          fmt::format("d{}", index),
          fmt::format("DIMM{}", index),
          "Acme",
          "",
          "M16",
          serial,
          value::object{{"capacity_mib", 16384}}};
}

device blade(const std::string& tag, std::uint32_t nodes) {
  device made{.pin = "key-" + tag};
  for (std::uint32_t index = 0; index < nodes; ++index) {
    made.truth.nodes.push_back(
        {.ordinal = index, .id = std::to_string(index), .power = state::on, .serial = tag});
    made.truth.nodes.back().contents.found.firmware = {{"BIOS", "1.0"}};
    made.parts(index).push_back(
        {.slot = "board", .manufacturer = "Acme", .model = "R1", .serial = tag});
    for (int slot = 0; slot < 3; ++slot)
      made.parts(index).push_back(dimm(slot, fmt::format("{}-{}{}", tag, index, slot)));
  }
  made.truth.poll_sources = {{"/system", "n0"}};
  return made;
}

virtual_room::virtual_room()
    : store{storage::store::open(dir.path(), storage::store::access::write).value()},
      devices{
          {"https://bmc1", blade("A")}, {"https://bmc2", blade("B")}, {"https://bmc3", blade("C")}},
      policy{{[](std::string_view secret) { return fmt::format("sealed {}", secret); },
              [](std::string_view sealed) { return std::string{sealed.substr(7)}; }}},
      writer_{std::make_unique<storage::writer>(*store)} {
  restart();
  set_credentials("site", "site-secret");
  import(R"([[nodes]]
            xname = "x1c0s[1-3]b0n0"
            name = "n[1-3]"
            nid = 1
            role = "Compute"
            groups = ["blue"]
            controller = "bmc[1-3]")");
}

template <class Decide>
auto virtual_room::commit(const Decide& what, sequence* first) {
  transaction change{store->latest(), "test"};
  auto outcome = what(change);
  if (outcome && change.changes_anything()) {
    const auto elapsed = std::chrono::floor<timestamp::duration>(now.time_since_epoch());
    writer_->begin({timestamp{elapsed}, elapsed});
    const auto seq = writer_->add(change);
    if (first != nullptr)
      *first = seq;
    post(records_changed{writer_->finish().value()});
  }
  return outcome;
}

result<value> virtual_room::decide(const decision& what, const text_map& parameters) {
  auto reply =
      commit([&](transaction& change) { return what(change, {.parameters = parameters}); });
  settle();
  return reply;
}

void virtual_room::import(const std::string& toml) {
  const auto file = read_plan(toml, "plan.toml", {});
  ensure(file.has_value(), file ? "" : file.error().message);
  decide([&](auto& change, auto& call) { return change_plan(change, call, file->content); }, {})
      .value();
}

void virtual_room::set_credentials(const std::string& kind, const std::string& password) {
  decide([&](auto& change,
             auto& call) { return hardware::set_credentials(change, call, policy.secrets); },
         {{"kind", kind}, {"user", "root"}, {"password", password}})
      .value();
}

visit_results virtual_room::send(errand::kind what, const std::string& set) {
  const auto chosen = select(store->latest(), set).value();
  std::optional<visit_results> results;
  errand_request request{.asked = {what}, .answer = [&](auto got) { results = std::move(got); }};
  for (const auto* controller : chosen.controllers())
    request.controllers.push_back(controller->xname);
  tell(std::move(request));
  return results.value();
}

void virtual_room::post(supervisor_input message) {
  mail_.emplace_back([this, message = std::move(message)] { supervisor_->handle(message, now); });
}

void virtual_room::tell(supervisor_input message) {
  post(std::move(message));
  settle();
}

void virtual_room::settle() {
  for (int delivered = 0; !mail_.empty(); mail_.pop_front()) {
    ensure(++delivered < 100'000, "the actors come to rest");
    mail_.front()();
    if (std::exchange(steps_to_move_, std::max(steps_to_move_ - 1, 0)) == 1) {
      generation = next_generation_;
      supervisor_->handle(posts_changed{}, now);
    }
  }
}

void virtual_room::pass(std::chrono::seconds time) {
  for (const auto end = now + time; now < end; tell(tick{}))
    now += std::chrono::seconds{1};
}

void virtual_room::restart(bool ticks) {
  nodes_.clear();
  controllers_.clear();
  supervisor_ = std::make_unique<supervision>(static_cast<supervisor_effects&>(*this));
  if (ticks)
    tell(tick{});
}

void virtual_room::move_actors(std::uint64_t next) {
  generation = next;
  tell(posts_changed{});
}

void virtual_room::move_actors_after(int steps, std::uint64_t next) {
  steps_to_move_ = steps;
  next_generation_ = next;
}

posts virtual_room::present_posts() {
  posts all;
  for (const auto& place : store->latest().plan()->content().locations)
    all.emplace(cabinet_of(place.xname), generation);
  return all;
}

void virtual_room::load_roster(std::shared_ptr<const storage::plan_index> known,
                               std::vector<std::string> restarting) {
  post(roster_loaded{change_of_roster(store->latest(), known.get(), restarting)});
}

void virtual_room::start_node(saved_node saved, sequence as_of) {
  nodes_.insert_or_assign(saved.xname, node_machine{saved.record, as_of});
}

void virtual_room::start_controller(saved_controller saved) {
  auto& actor = controllers_[saved.xname];
  ensure(std::exchange(actor.life, saved.life) == 0, "a controller has one actor");
  if (saved.generation != 0)
    return host(saved);
  carry_out(saved.xname, saved.life,
            actor.machine.emplace(saved, timing{}, controllers_.size() - 1).start(now));
}

void virtual_room::host(const saved_controller& saved) {
  const auto to_hub = [this, xname = saved.xname, life = saved.life](const std::string& bytes) {
    mail_.emplace_back(
        [=, this] { carry_out(xname, life, read_step(bytes, now).value().effects); });
  };
  const auto call = [this, life = saved.life](const device_call& made, const device_reply& reply) {
    mail_.emplace_back([=, this] {
      if (!controllers_.contains(made.xname) || controllers_[made.xname].life != life)
        return;
      if (made.task == device_task::contact)
        answering(&device_answer::shown,
                  reply)(std::get<contacted>(answer(made.xname, ask_contact{made.to})).shown);
      else
        answering(&device_answer::seen, reply)(
            std::get<observed>(answer(made.xname, ask_observation{made.to, made.sources})).seen);
    });
  };
  // The worker's clock has another origin.
  controllers_[saved.xname].hosted = host_controller(
      order_for(saved, {}, now), {to_hub, call, {}, [this] { return now + std::chrono::days{9}; }});
}

void virtual_room::stop_actor(const std::string& xname) {
  nodes_.erase(xname);
  controllers_.erase(xname);
}

bool virtual_room::to_node(const std::string& xname, node_input message) {
  mail_.emplace_back([this, xname, message = std::move(message)] {
    if (!nodes_.contains(xname))
      return;
    const auto effects = nodes_.at(xname).handle(message);
    for (const auto& stored : effects.answers)
      post(node_answer{xname, stored});
    if (effects.store) {
      auto stored = commit([&](transaction& change) {
        return result<node_outcome>{store_news(change, xname, *effects.store, needs_approval)};
      });
      stored->as_of = store->latest().seq();
      to_node(xname, node_stored{stored});
    }
  });
  return nodes_.contains(xname);
}

bool virtual_room::to_controller(const std::string& xname, controller_input message) {
  if (!controllers_.contains(xname))
    return false;
  to_life(xname, controllers_[xname].life, std::move(message));
  return true;
}

void virtual_room::to_life(const std::string& xname, std::uint64_t life, controller_input message) {
  mail_.emplace_back([this, xname, life, message = std::move(message)] {
    const auto actor = controllers_.find(xname);
    if (actor == controllers_.end() || actor->second.life != life)
      return;
    if (auto& machine = actor->second.machine)
      carry_out(xname, life, machine->handle(message, now));
    else
      actor->second.hosted(pack(message));
  });
}

void virtual_room::carry_out(const std::string& xname, std::uint64_t life,
                             controller_machine::effects effects) {
  for (auto& effect : effects) {
    if (auto* notice = std::get_if<controller_notice>(&effect))
      post(controller_says{xname, life, std::move(*notice)});
    else
      to_life(xname, life, answer(xname, std::get<controller_request>(effect)));
  }
}

std::expected<observation, failure> virtual_room::read(const redfish::target& to) {
  if (!devices.contains(to.origin) || devices[to.origin].silent)
    return std::unexpected{failure{failure_kind::unreachable, "no answer"}};
  auto& peer = devices[to.origin];
  if (peer.pin != to.pin)
    return std::unexpected{failure{failure_kind::certificate, "another key"}};
  auto seen = peer.truth;
  for (seen.login = 0; *seen.login < to.logins.size(); ++*seen.login)
    if (peer.offered.emplace_back(to.logins[*seen.login].password) == peer.password)
      return seen;
  return std::unexpected{failure{failure_kind::login, "wrong password"}};
}

controller_input virtual_room::answer(const std::string& xname, const controller_request& request) {
  if (const auto* asked = std::get_if<ask_access>(&request))
    return access_decided{commit([&](transaction& change) {
      return decide_access(change, policy, xname, asked->origin, asked->shown);
    })};
  if (const auto* asked = std::get_if<ask_contact>(&request)) {
    const auto peer = devices.find(asked->to.origin);
    if (peer == devices.end() || peer->second.silent)
      return contacted{std::unexpected{read(asked->to).error()}};
    return contacted{redfish::certificate{peer->second.pin, peer->second.signed_by_ca}};
  }
  if (const auto* asked = std::get_if<ask_observation>(&request)) {
    auto seen = read(asked->to);
    if (seen)
      ++(asked->poll.empty() ? devices[asked->to.origin].walks : devices[asked->to.origin].polls);
    return observed{std::move(seen)};
  }
  if (const auto* asked = std::get_if<ask_record>(&request)) {
    sequence first = 0;
    auto stored = commit(
        [&](auto& change) { return record_visit(change, xname, *asked->outcome, needs_approval); },
        &first);
    return visit_recorded{std::move(stored), first};
  }
  const auto* asked = std::get_if<ask_rotation>(&request);
  if (asked == nullptr)
    return subscribed{};
  const login fresh{asked->user, fmt::format("own-{}", ++passwords_made_)};
  auto& peer = devices[asked->to.origin];
  peer.password = commit([&](auto& change) {
                    return begin_rotation(change, policy.secrets, xname, fresh);
                  })->password;
  if (peer.loses_rotation_reply)
    return rotation_ended{fail("no answer")};
  return rotation_ended{
      commit([&](transaction& change) { return confirm_rotation(change, xname); })};
}

value virtual_room::query(std::string_view path, const text_map& parameters) const {
  const auto routes = storage::query_routes(*store);
  value reply;
  std::ranges::find(routes, path, &route::path)
      ->handle({.parameters = parameters}, [&](const auto& text) {
        reply = text ? parse_json(*text).value() : value{text.error().message};
      });
  return reply;
}

std::string virtual_room::where(const std::string& serial, const std::string& time) const {
  const auto found = query("/parts", {{"serial", serial}, {"at", time}});
  std::vector<std::string> locations;
  for (const auto& one : found.items())
    locations.push_back(one["location"].text());
  return join(locations, " ");
}

std::string virtual_room::history(const std::string& name) const {
  const auto events = query("/history", {{"name", name}});
  std::vector<std::string> lines;
  for (const auto& event : events.items())
    lines.push_back(event["type"].text() + " " + event["subject"].text());
  return join(lines, "; ");
}

}  // namespace muster::test
