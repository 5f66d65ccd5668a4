#include "actors/hardware/rules/supervision.hpp"

#include <algorithm>

#include "messages/event.hpp"
#include "messages/xname.hpp"

namespace muster::hardware {

errand_request errand_for(visit_request asked) {
  using enum errand::kind;
  constexpr std::array kinds{poll, rescan, rotate, unplugged, adopt};
  return {.controllers = std::move(asked.controllers),
          .asked = {.what = kinds.at(static_cast<std::size_t>(asked.what)),
                    .by = std::string{by_the_hub},
                    .origins = std::move(asked.origins)},
          .answer = asked.done ? std::move(asked.done) : [](const visit_results&) {}};
}

void supervision::handle(supervisor_input input, instant now) {
  now_ = now;
  std::visit([this](auto& message) { on(std::move(message)); }, input);
  for (const auto& controller : turns_.grant(now))
    if (!send(controller, turn{}))
      turns_.forget(controller);
}

void supervision::on(tick /*passed*/) {
  has_ticked_ = true;
  for (const auto& controller : turns_.held_since(now_ - longest_turn))
    on(actor_failed{controller});
  std::erase_if(failures_, [&](const auto& entry) {
    return !entry.second.restart && now_ - entry.second.last > 2 * slowest_restart;
  });
  load_roster();
}

void supervision::load_roster() {
  if (is_loading_ || !has_ticked_)
    return;
  restarting_.clear();
  for (const auto& [xname, history] : failures_)
    if (history.restart && *history.restart <= now_)
      restarting_.push_back(xname);
  std::vector<std::string> wanted;
  std::ranges::set_union(restarting_, residences_.moving(), std::back_inserter(wanted));
  if (!plan_is_stale_ && wanted.empty())
    return;
  plan_is_stale_ = false;
  is_loading_ = true;
  do_.load_roster(plan_, std::move(wanted));
}

void supervision::on(const records_changed& news) {
  for (const auto& [table, key, version] : news.changes) {
    if (table == node_record::table) {
      do_.to_node(key, node_changed{version});
      last_node_change_ = std::max(last_node_change_, version);
    }
    if (table == credential_record::table)
      for (const auto& controller : controllers_within(key.substr(key.find('/') + 1)))
        send(controller, errand{errand::kind::retry_login});
    plan_is_stale_ = plan_is_stale_ || table == revision_record::table;
  }
  load_roster();
}

void supervision::on(roster_loaded loaded) {
  is_loading_ = false;
  if (!loaded.change) {
    // The next tick tries again.
    plan_is_stale_ = true;
    for (const auto& request : std::exchange(early_requests_, {}))
      request.answer({{"s0", {.status = reach::faulty, .fault = loaded.change.error().message}}});
    for (const auto& controller : residences_.moving())
      errands_.abandon(controller, loaded.change.error().message);
    return;
  }
  auto& change = *loaded.change;
  plan_ = change.plan;
  for (const auto& xname : restarting_)
    failures_[xname].restart.reset();
  restarts_ += restarting_.size();
  for (const auto& xname : change.removed) {
    lose(xname, "it has left the plan");
    failures_.erase(xname);
    residences_.end(xname, true);
  }
  const auto is_waiting = [&](const std::string& xname) {
    return failures_.contains(xname) && failures_[xname].restart;
  };
  for (auto& node : change.nodes)
    do_.start_node(std::move(node), last_node_change_ > change.as_of ? 0 : change.as_of);
  const auto posts = do_.present_posts();
  for (auto& controller : change.controllers)
    if (residences_.moving().contains(controller.xname) ||
        (!send(controller.xname, controller.planned) && !is_waiting(controller.xname)))
      start(std::move(controller), posts);
  for (auto& [xname, hint] : std::exchange(early_hints_, {}))
    if (plan_is_stale_ || plan_->at(xname) != nullptr)
      on(std::move(hint));
  for (auto& request : std::exchange(early_requests_, {}))
    on(std::move(request));
  load_roster();
}

void supervision::start(saved_controller saved, const posts& now) {
  auto errands = errands_.open_for(saved.xname);
  if (residences_.begin(saved, now))
    errands.emplace_back(saved.xname, errand{errand::kind::recheck});
  do_.start_controller(std::move(saved));
  deliver(std::move(errands));
}

bool supervision::send(const std::string& controller, controller_input message) {
  residences_.note(controller, message);
  return do_.to_controller(controller, std::move(message));
}

/// A visit that is under way is dropped, and made again from the new place.
void supervision::on(posts_changed /*moved*/) {
  for (const auto& controller : residences_.displace(do_.present_posts())) {
    do_.stop_actor(controller);
    turns_.forget(controller);
  }
  load_roster();
}

void supervision::on(controller_says said) {
  if (!residences_.is_alive(said.controller, said.life))
    return;
  if (const auto* wanted = std::get_if<wish>(&said.notice)) {
    residences_.note(said.controller, *wanted);
    turns_.take(said.controller, *wanted);
  } else if (const auto* report = std::get_if<visit_report>(&said.notice)) {
    deliver(errands_.close(said.controller, *report,
                           [this](const std::string& xname) { return controllers_within(xname); }));
  } else {
    pass_on(said.controller, std::get<tell_node>(std::move(said.notice)));
  }
}

void supervision::pass_on(const std::string& controller, tell_node told) {
  if (!do_.to_node(told.node, std::move(told.news)))
    send(controller,
         node_answer{told.node, fail(error_kind::unavailable, "its actor is not running")});
}

void supervision::on(node_answer answer) {
  const std::string controller{parent_of(answer.node)};
  send(controller, std::move(answer));
}

void supervision::on(controller_hint hint) {
  if (!send(hint.xname, hint) && hint.what != controller_hint::kind::changed)
    early_hints_[hint.xname] = std::move(hint);
}

void supervision::on(const actor_failed& failed) {
  if (failed.life && !residences_.is_alive(failed.xname, *failed.life))
    return;
  lose(failed.xname, "its actor has failed, and will start again");
  auto& history = failures_[failed.xname];
  history.last = now_;
  history.restart =
      now_ + std::min<std::chrono::seconds>(first_restart * (1U << std::min(history.count++, 16U)),
                                            slowest_restart);
}

void supervision::lose(const std::string& xname, const std::string& fault) {
  do_.stop_actor(xname);
  residences_.end(xname, false);
  turns_.forget(xname);
  errands_.abandon(xname, fault);
  if (type_of(xname) == xname_type::node)
    on(node_answer{xname, fail(error_kind::unavailable, "{}", fault)});
}

void supervision::on(errand_request request) {
  if (!plan_ || plan_->revision() < request.plan_revision)
    return early_requests_.push_back(std::move(request));
  deliver(errands_.open(request.controllers, request.asked, std::move(request.answer)));
}

void supervision::deliver(errand_book::addressed errands) {
  for (auto& [controller, asked] : errands)
    if (!send(controller, std::move(asked)) && !residences_.moving().contains(controller))
      errands_.abandon(controller, "its actor is not running");
}

void supervision::on(const status_request& request) {
  request.answer(value::object{{"actors", do_.actor_count()},
                               {"restarts", restarts_},
                               {"visits_running", turns_.running()},
                               {"visits_due", turns_.due(now_)},
                               {"errands_unfinished", errands_.unfinished()},
                               {"plan_revision", plan_ ? plan_->revision() : 0}});
}

std::vector<std::string> supervision::controllers_within(const std::string& xname) const {
  std::vector<std::string> found;
  if (plan_)
    for (const auto& place : plan_->within(xname))
      if (storage::is_controller(place))
        found.push_back(place.xname);
  return found;
}

}  // namespace muster::hardware
