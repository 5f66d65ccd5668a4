#include "actors/hardware/rules/visits.hpp"

#include <algorithm>

#include "actors/hardware/rules/placements.hpp"
#include "messages/plan.hpp"
#include "messages/xname.hpp"

namespace muster::hardware {
namespace {

using storage::transaction;
using kind = holder_news::kind;

constexpr std::size_t max_problems = 32;

/// Besides silence; empty if there is none.
std::string sign_of_absence(const visit_outcome& outcome) {
  if (outcome.slot_absent)
    return "it is silent, and its chassis controller reports the slot as empty";
  return outcome.unplugged ? "it is silent, and its switch port has stayed down" : "";
}

bool is_silent(const visit_outcome& outcome) {
  return !outcome.seen && outcome.seen.error().kind == failure_kind::unreachable;
}

std::optional<holder_news> news_of_silence(const visit_outcome& outcome) {
  if (auto sign = sign_of_absence(outcome); is_silent(outcome) && !sign.empty())
    return holder_news{.what = kind::gone, .reason = std::move(sign)};
  if (is_silent(outcome) && outcome.rechecking)
    return holder_news{.what = kind::silent};
  return std::nullopt;
}

std::vector<std::string> serials_shared(const observed_node& node,
                                        const std::vector<observed_node>& all) {
  std::vector<std::string> shared;
  for (const auto& sibling : all)
    for (const auto& found : node.contents.found.parts)
      if (&sibling != &node && !found.serial.empty() &&
          std::ranges::count(sibling.contents.found.parts, found.serial, &part::serial) > 0)
        shared.push_back(found.serial);
  return shared;
}

void note_failure(controller_record& record, const visit_outcome& outcome) {
  const auto& [cause, reason] = outcome.seen.error();
  const auto& used = outcome.used;
  if (cause == failure_kind::unreachable) {
    if (record.status == reach::absent)
      return;
    // The ways of being silent alternate, and each would be an event.
    const auto sign = sign_of_absence(outcome);
    if (!sign.empty() || record.status != reach::unreachable || record.origin != outcome.origin)
      record.reason = sign.empty() ? reason : sign;
    record.status = sign.empty() ? reach::unreachable : reach::absent;
  } else if (cause == failure_kind::login && used.first_login) {
    record.status = reach::refused;
    record.reason = "it refuses the password that the discovery image was given for it";
  } else if (cause == failure_kind::login && !used.trusted) {
    record.status = reach::untrusted;
    record.reason =
        "its certificate is unknown, and no factory credentials work; if you expect a new "
        "certificate here, run `muster credentials trust`";
    record.offered_pin = used.pin;
  } else {
    record.status = cause == failure_kind::login ? reach::refused : reach::faulty;
    record.reason = reason;
    if (cause == failure_kind::login && used.logins.empty())
      record.reason += "; no credentials apply to it, see `muster credentials set`";
  }
  record.origin = outcome.origin;
}

void note_success(transaction& change, const std::string& controller, controller_record& record,
                  const visit_outcome& outcome) {
  const auto& seen = *outcome.seen;
  record.status = reach::reachable;
  record.reason.clear();
  record.offered_pin.clear();
  record.origin = outcome.origin;
  if (seen.login)
    record.login = outcome.used.sources.at(*seen.login);
  if (record.login == login_source::next)
    end_rotation(change, controller, record);
  if (!outcome.walked)
    return;
  record.node_ids = outcome.node_ids;
  record.problems = seen.problems;
  if (seen.problems.size() > max_problems) {
    record.problems.resize(max_problems);
    record.problems.push_back(fmt::format("and {} more", seen.problems.size() - max_problems));
  }
  record.unplanned.clear();
  for (const auto& node : seen.nodes) {
    auto xname = fmt::format("{}n{}", controller, node.ordinal);
    if (node.power != state::empty && !change.has<location>(xname))
      record.unplanned.push_back(std::move(xname));
  }
}

void store(transaction& change, const std::string& controller, const controller_record& was,
           const controller_record& is) {
  if (was == is)
    return;
  change.put(controller, is);
  auto data = to_value(is);
  data.erase("pin");
  data.erase("node_ids");
  change.emit(
      fmt::format("controller.{}", was.status == is.status ? "changed" : name_of(is.status)),
      controller, data);
  change.lead();
}

}  // namespace

void keep_node_numbers(observation& walked, std::vector<std::string>& ids) {
  const auto number_of = [&](const observed_node& node) {
    return static_cast<std::uint32_t>(std::ranges::find(ids, node.id) - ids.begin());
  };
  if (!std::ranges::all_of(walked.nodes,
                           [&](auto& node) { return number_of(node) < ids.size(); })) {
    if (walked.nodes_incomplete)
      return;
    ids.clear();
    if (walked.nodes.size() > 1)
      std::ranges::transform(walked.nodes, std::back_inserter(ids), &observed_node::id);
    return;
  }
  std::map<std::string, std::string> renamed;
  for (auto& node : walked.nodes) {
    const auto listed_as = std::exchange(node.ordinal, number_of(node));
    renamed[fmt::format("n{}", listed_as)] = fmt::format("n{}", node.ordinal);
  }
  for (auto& source : walked.poll_sources)
    if (const auto found = renamed.find(source.location); found != renamed.end())
      source.location = found->second;
}

std::optional<holder_news> news_for(const visit_outcome& outcome, const std::string& node) {
  if (!outcome.seen)
    return news_of_silence(outcome);
  const auto& nodes = outcome.seen->nodes;
  const auto found = std::ranges::find(nodes, ordinal_of(node), &observed_node::ordinal);
  if (found != nodes.end())
    return holder_news{.what = !outcome.walked      ? kind::polled
                               : outcome.rechecking ? kind::rechecked
                                                    : kind::walked,
                       .seen = *found,
                       .shared_serials = serials_shared(*found, nodes)};
  // A controller that lists no node at all may only be starting.
  if (outcome.walked && !nodes.empty() && !outcome.seen->nodes_incomplete)
    return holder_news{.what = kind::gone, .reason = "its controller no longer lists it"};
  return std::nullopt;
}

result<recorded_visit> record_visit(transaction& change, const std::string& controller,
                                    const visit_outcome& outcome, bool needs_approval) {
  if (!change.has<location>(controller))
    return fail(error_kind::not_found, "it has left the plan");
  const auto was = change.get<controller_record>(controller).value_or(controller_record{});
  recorded_visit now{.record = was};
  if (outcome.used.new_key && (outcome.used.trusted || outcome.seen))
    accept_key(change, controller, now.record, outcome.used,
               outcome.seen ? outcome.seen->login : std::nullopt);
  if (outcome.seen && outcome.used.first_login && outcome.seen->login == 0U)
    keep_first_login(change, controller, outcome.used);
  if (outcome.seen) {
    note_success(change, controller, now.record, outcome);
    now.in_band =
        note_answer(change, controller, outcome.origin, outcome.walked ? &*outcome.seen : nullptr);
  } else {
    note_failure(now.record, outcome);
  }
  now.placed_origin = placed_origin_of(change.get<placement_record>(controller));
  if (now.record.offered_pin != was.offered_pin && !now.record.offered_pin.empty())
    remember_offered_key(change, controller, now.record.offered_pin);
  store(change, controller, was, now.record);

  auto own = news_of_silence(outcome);
  if (outcome.seen && outcome.walked)
    own = {.what = outcome.rechecking ? kind::rechecked : kind::walked,
           .seen = {.contents = outcome.seen->own}};
  if (own)
    now.others = apply_news(change, controller, *own, needs_approval);
  return now;
}

void declare_absent(transaction& change, const std::string& controller) {
  const auto was = change.get<controller_record>(controller);
  if (!was || was->status == reach::absent)
    return;
  auto is = *was;
  is.status = reach::absent;
  is.reason = "an operator has said that it is gone";
  store(change, controller, *was, is);
}

}  // namespace muster::hardware
