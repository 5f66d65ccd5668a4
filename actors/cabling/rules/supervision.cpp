#include "actors/cabling/rules/supervision.hpp"

#include <algorithm>

#include "messages/plan_rules.hpp"
#include "storage/wiring.hpp"

namespace muster::cabling {

switch_roster roster_in(const storage::snapshot& view) {
  const auto plan = view.plan();
  switch_roster roster{plan->revision()};
  for (const auto& place : plan->content().locations)
    if (!address_of(place).empty() && storage::is_switch(place))
      roster.xnames.push_back(place.xname);
  return roster;
}

void supervision::restore(const storage::snapshot& view, instant now) {
  view.each<arrival_record>([&](std::string_view mac, const arrival_record& stored) {
    reception_.restore(std::string{mac}, stored, now);
  });
}

void supervision::handle(supervisor_input input, instant now) {
  now_ = now;
  const bool is_retry_due = !std::holds_alternative<result<switch_roster>>(input);
  std::visit([this](auto& message) { on(std::move(message)); }, input);
  if (roster_is_stale_ && !is_loading_ && is_retry_due) {
    roster_is_stale_ = false;
    is_loading_ = true;
    do_.load_switches();
  }
  if (now >= next_poke_ && reception_.take_wish_to_poll()) {
    next_poke_ = now + poke_gap;
    poke_all({});
  }
}

void supervision::start(const std::string& xname) {
  if (const auto generation = switches_.at(xname).generation = generation_of(posts_, xname))
    do_.host_switch(xname, generation);
  else
    do_.start_switch(xname);
}

/// A new actor reads at once, which serves those who waited for the old one.
void supervision::on(posts_changed /*moved*/) {
  posts_ = do_.present_posts();
  for (const auto& [xname, watched] : switches_) {
    if (!watched.restart && watched.generation != generation_of(posts_, xname)) {
      do_.stop_switch(xname);
      start(xname);
    }
  }
}

void supervision::poke_all(poke message) {
  for (const auto& [xname, watched] : switches_)
    do_.to_switch(xname, message);
}

void supervision::on(tick /*passed*/) {
  for (auto& [xname, watched] : switches_) {
    if (watched.restart && *watched.restart <= now_) {
      watched.restart.reset();
      start(xname);
    }
  }
  reception_.tick(now_);
}

void supervision::on(const records_changed& news) {
  for (const auto& [table, key, version] : news.changes) {
    roster_is_stale_ = roster_is_stale_ || table == revision_record::table;
    if (table == arrival_record::table)
      reception_.reconsider(key, now_);
  }
  if (std::ranges::count(news.changes, snmp_login_record::table, &storage::record_change::table) >
      0)
    poke_all({.is_trusted = true});
}

void supervision::on(const result<switch_roster>& roster) {
  is_loading_ = false;
  if (!roster) {
    roster_is_stale_ = true;
    return;
  }
  revision_ = roster->revision;
  posts_ = do_.present_posts();
  const std::set planned(roster->xnames.begin(), roster->xnames.end());
  std::erase_if(switches_, [&](const auto& known) {
    if (!planned.contains(known.first))
      do_.stop_switch(known.first);
    return !planned.contains(known.first);
  });
  macs_.expect(roster->xnames);
  reception_.reconsider_all(now_);
  poke_all({.is_trusted = true});
  for (const auto& xname : roster->xnames)
    if (switches_.try_emplace(xname).second)
      start(xname);
  serve_requests([](auto&, instant) { return false; });
}

void supervision::on(switch_read read) {
  const auto watched = switches_.find(read.xname);
  if (watched == switches_.end())
    return;
  watched->second.failures = 0;
  watched->second.ip = read.news.ip;
  watch_removals(watched->second, read.news);
  serve_requests([&](const std::string& xname, instant since) {
    return xname == read.xname && read.began >= since;
  });
  reception_.relocate(macs_.take(std::move(read)), now_);
}

/// The time starts again whenever a reading fails to show both signs, or the hub restarts.
void supervision::watch_removals(watched_switch& watched, switch_news& news) {
  const auto before = std::exchange(watched.unplugged, {});
  visit_request gone{.what = visit_request::kind::unplugged};
  for (const auto& controller : news.unplugged) {
    const auto earlier = before.find(controller);
    const auto since = watched.unplugged[controller] =
        earlier == before.end() ? now_ : earlier->second;
    if (now_ - since >= removal_after_)
      gone.controllers.push_back(controller);
  }
  if (!gone.controllers.empty())
    do_.visit(std::nullopt, std::move(gone));
  if (!news.worth_a_poll.empty())
    do_.visit(std::nullopt, {.controllers = std::move(news.worth_a_poll)});
}

void supervision::on(const actor_failed& failed) {
  const auto watched = switches_.find(failed.xname);
  if (watched == switches_.end() || watched->second.generation != failed.generation)
    return;
  do_.stop_switch(failed.xname);
  const auto failures = watched->second.failures;
  on(switch_read{failed.xname, now_, {failed.xname, reach::faulty, "its actor has failed"}});
  watched->second.failures = failures + 1;
  watched->second.restart =
      now_ + std::min<std::chrono::seconds>(first_restart * (1U << std::min(failures, 16U)),
                                            slowest_restart);
}

void supervision::on(const trap_heard& trap) {
  for (const auto& [xname, watched] : switches_)
    if (trap.ips.contains(watched.ip))
      do_.to_switch(xname, {});
}

void supervision::on(poll_request request) {
  requests_.push_back({std::move(request)});
  serve_requests([](auto&, instant) { return false; });
}

void supervision::serve_requests(const std::function<bool(const std::string&, instant)>& is_read) {
  std::erase_if(requests_, [&](open_request& request) {
    auto& [asked, since] = request;
    if (revision_ < asked.plan_revision)
      return false;
    if (!since) {
      since = now_;
      for (const auto& xname : asked.xnames)
        do_.to_switch(xname, {.is_trusted = true});
    }
    std::erase_if(asked.xnames, [&](auto& xname) {
      return is_read(xname, *since) || !switches_.contains(xname);
    });
    if (asked.xnames.empty())
      asked.answer();
    return asked.xnames.empty();
  });
}

}  // namespace muster::cabling
