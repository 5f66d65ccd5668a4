#include "actors/hardware/rules/hosted_controller.hpp"

#include "actors/hardware/rules/controller_machine.hpp"
#include "actors/hardware/rules/controller_wire.hpp"

namespace muster::hardware {
namespace {

using std::chrono::microseconds;
using wire::effect_kind;
using wire::input_kind;

std::int64_t delay_of(instant when, instant now) {
  return when <= now ? 0 : std::chrono::ceil<microseconds>(when - now).count();
}

template <class T>
std::optional<std::string> fault_of(const result<T>& got) {
  return got ? std::nullopt : std::optional{got.error().message};
}

struct to_wire_input {
  wire::input operator()(turn /*granted*/) const { return {input_kind::turn}; }
  wire::input operator()(errand asked) const {
    return {.what = input_kind::errand, .asked = std::move(asked)};
  }
  wire::input operator()(const controller_hint& hint) const {
    constexpr std::array kinds{input_kind::announced, input_kind::left, input_kind::changed};
    return {.what = kinds.at(static_cast<std::size_t>(hint.what)), .origin = hint.origin};
  }
  wire::input operator()(controller_plan planned) const {
    return {.what = input_kind::plan, .planned = std::move(planned)};
  }
  wire::input operator()(const access_decided& got) const {
    return {.what = input_kind::access,
            .fault = fault_of(got.granted),
            .granted = got.granted.value_or(access{})};
  }
  wire::input operator()(const visit_recorded& got) const {
    return {.what = input_kind::recorded,
            .fault = fault_of(got.stored),
            .recorded = got.stored.value_or(recorded_visit{}),
            .cause = got.cause};
  }
  wire::input operator()(const rotation_ended& got) const {
    return {.what = input_kind::rotated, .fault = fault_of(got.outcome)};
  }
  wire::input operator()(subscribed /*got*/) const { return {input_kind::subscribed}; }
  wire::input operator()(const node_answer& got) const {
    return {.what = input_kind::node_answer,
            .fault = fault_of(got.stored),
            .node = got.node,
            .others = got.stored.value_or(rechecks{})};
  }
  wire::input operator()(const auto& /*got*/) const {
    broken_invariant("a hosted actor gets its device's answers from its worker");
  }
};

controller_input from_wire(wire::input got) {
  const auto outcome = [&]<class T>(T content) {
    return got.fault ? result<T>{fail(error_kind::unavailable, "{}", *got.fault)}
                     : result<T>{std::move(content)};
  };
  using hint = controller_hint::kind;
  switch (got.what) {
    case input_kind::turn:
      return turn{};
    case input_kind::errand:
      return got.asked.value_or(errand{});
    case input_kind::announced:
      return controller_hint{"", hint::announced, got.origin};
    case input_kind::left:
      return controller_hint{"", hint::left, got.origin};
    case input_kind::changed:
      return controller_hint{"", hint::changed};
    case input_kind::plan:
      return got.planned.value_or(controller_plan{});
    case input_kind::access:
      return access_decided{outcome(got.granted.value_or(access{}))};
    case input_kind::recorded:
      return visit_recorded{outcome(got.recorded.value_or(recorded_visit{})), got.cause};
    case input_kind::rotated:
      return rotation_ended{got.fault ? pass(outcome(0)) : result<>{}};
    case input_kind::subscribed:
      return subscribed{};
    case input_kind::node_answer:
      break;
  }
  return node_answer{got.node, outcome(got.others)};
}

visit_outcome from_wire(wire::outcome got) {
  if (got.observed)
    got.seen = std::move(*got.observed);
  else
    got.seen = std::unexpected{got.fault.value_or(failure{})};
  return std::move(static_cast<visit_outcome&>(got));
}

controller_effect from_wire(wire::effect got, instant now) {
  const auto to = got.to.value_or(redfish::target{});
  switch (got.what) {
    case effect_kind::access:
      return ask_access{to.origin, got.shown};
    case effect_kind::record:
      return ask_record{std::make_shared<visit_outcome>(
          from_wire(std::move(got.visited).value_or(wire::outcome{})))};
    case effect_kind::rotation:
      return ask_rotation{to, got.user, got.by};
    case effect_kind::subscription:
      return ask_subscription{to, got.event_service};
    case effect_kind::tell_node:
      return tell_node{got.node, std::move(got.news).value_or(holder_news{})};
    case effect_kind::wish:
      return wish{got.due_in_us ? std::optional{now + microseconds{*got.due_in_us}} : std::nullopt,
                  got.level, got.ends_turn};
    case effect_kind::report:
      break;
  }
  visit_report report;
  for (const auto& one : got.done)
    report.done.emplace_back(one.id, one);
  for (const auto& one : got.follow_ups)
    report.follow_ups.emplace_back(one.place, one.what);
  return report;
}

class hosted_controller {
 public:
  hosted_controller(const std::string& xname, const wire::start& from, actor_site site)
      : xname_{xname},
        site_{std::move(site)},
        machine_{{.xname = xname,
                  .planned = from.planned,
                  .record = from.record,
                  .placed_origin = from.placed_origin,
                  .announced_origin = from.announced_origin,
                  .due = site_.now() + microseconds{from.due_in_us}},
                 {microseconds{from.poll_interval_us}, microseconds{from.walk_interval_us}},
                 std::hash<std::string>{}(xname)} {
    carry_out(machine_.start(site_.now()));
  }

  void hear(wire::input got) {
    if (got.what == input_kind::turn)
      reads_meters_ = got.reads_meters;
    handle(from_wire(std::move(got)));
  }

 private:
  void handle(controller_input input) { carry_out(machine_.handle(std::move(input), site_.now())); }

  void carry_out(controller_machine::effects effects) {
    const auto take = [this](auto& one) { this->take(std::move(one)); };
    for (auto& effect : effects)
      std::visit([&](auto& either) { std::visit(take, either); }, effect);
    if (!out_.effects.empty())
      site_.to_hub(encode(std::exchange(out_, {})));
  }

  void take(ask_contact asked) {
    contact(site_.call, xname_, std::move(asked),
            [this](contacted got) { handle(std::move(got)); });
  }
  void take(ask_observation asked) {
    observe(site_.call, xname_, std::move(asked), reads_meters_,
            [this](observed got, const std::vector<power_sample>& samples) {
              for (const auto& one : samples)
                out_.samples.push_back({one});
              handle(std::move(got));
            });
  }
  void take(const ask_access& asked) {
    add({.what = effect_kind::access, .to = redfish::target{asked.origin}, .shown = asked.shown});
  }
  void take(const ask_record& asked) {
    wire::outcome visited{*asked.outcome};
    if (visited.seen)
      visited.observed = std::move(*visited.seen);
    else
      visited.fault = visited.seen.error();
    add({.what = effect_kind::record, .visited = std::move(visited)});
  }
  void take(const ask_rotation& asked) {
    add({.what = effect_kind::rotation, .to = asked.to, .user = asked.user, .by = asked.by});
  }
  void take(const ask_subscription& asked) {
    add({.what = effect_kind::subscription, .to = asked.to, .event_service = asked.event_service});
  }
  void take(tell_node told) {
    add({.what = effect_kind::tell_node, .node = told.node, .news = std::move(told.news)});
  }
  void take(const wish& wanted) {
    add({.what = effect_kind::wish,
         .due_in_us =
             wanted.when ? std::optional{delay_of(*wanted.when, site_.now())} : std::nullopt,
         .level = wanted.level,
         .ends_turn = wanted.ends_turn});
  }
  void take(const visit_report& report) {
    auto& told = add({effect_kind::report});
    for (const auto& [id, result] : report.done)
      told.done.push_back({result, id});
    for (const auto& [place, what] : report.follow_ups)
      told.follow_ups.push_back({place, what});
  }
  wire::effect& add(wire::effect one) { return out_.effects.emplace_back(std::move(one)); }

  std::string xname_;
  actor_site site_;
  controller_machine machine_;
  bool reads_meters_ = false;
  wire::step out_;
};

}  // namespace

outlet host_controller(const actor_order& order, actor_site site) {
  const auto actor = std::make_shared<hosted_controller>(
      order.xname, decode_or_fail<wire::start>(order.start), std::move(site));
  return [actor](const std::string& bytes) { actor->hear(decode_or_fail<wire::input>(bytes)); };
}

actor_order order_for(const saved_controller& saved, const timing& intervals, instant now) {
  return {std::string{hosted_kind}, saved.xname, saved.generation,
          encode(wire::start{saved.planned, saved.record, saved.placed_origin,
                             saved.announced_origin, delay_of(saved.due.value_or(now), now),
                             intervals.poll_interval.count(), intervals.walk_interval.count()})};
}

std::string pack(controller_input input, bool reads_meters) {
  auto sent = std::visit(to_wire_input{}, std::move(input));
  sent.reads_meters = reads_meters;
  return encode(sent);
}

result<hosted_step> read_step(std::string_view bytes, instant now) {
  auto got = decode<wire::step>(bytes);
  if (!got)
    return pass(got);
  hosted_step step{.samples = {got->samples.begin(), got->samples.end()}};
  for (auto& effect : got->effects)
    step.effects.push_back(from_wire(std::move(effect), now));
  return step;
}

void contact(const device_performer& call, const std::string& controller, ask_contact asked,
             std::function<void(contacted)> done) {
  call({device_task::contact, controller, std::move(asked.to)},
       [done = std::move(done)](device_answer got) { done({got.take(&device_answer::shown)}); });
}

void observe(const device_performer& call, const std::string& controller, ask_observation asked,
             bool reads_meters, std::function<void(observed, std::vector<power_sample>)> done) {
  if (!reads_meters)
    std::erase_if(asked.poll, [](const poll_source& source) { return source.is_meter; });
  const auto task = asked.poll.empty() ? device_task::walk : device_task::poll;
  call({task, controller, std::move(asked.to), std::move(asked.poll)},
       [controller, done = std::move(done)](device_answer got) {
         std::vector<power_sample> samples;
         for (const auto& node : got.seen.nodes)
           if (node.watts)
             samples.push_back({fmt::format("{}n{}", controller, node.ordinal), *node.watts,
                                node.power == state::on});
         done({got.take(&device_answer::seen)}, std::move(samples));
       });
}

}  // namespace muster::hardware
