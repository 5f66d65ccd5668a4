#include "actors/discovery/rules/announcers.hpp"

#include <algorithm>

namespace muster::discovery {

void announcers::use(std::shared_ptr<const locator> plan, instant now) {
  plan_ = std::move(plan);
  for (const auto& [address, known] : std::map{by_address_}) {
    const auto hint = plan_->locate(known.heard);
    if (!hint || hint->xname != known.controller)
      enter(known.heard, now, known.expires);
  }
}

void announcers::hear(const announcement& heard, instant now) {
  if (!heard.alive)
    return leave(heard);
  // A malformed announcement names no port, and a sound one from its sender replaces it.
  if (const auto malformed = address_of({.source = heard.source});
      heard.fault.empty() && by_address_.contains(malformed))
    drop(malformed, false);
  const std::chrono::seconds age{heard.max_age_seconds};
  enter(heard, now,
        now + std::min<std::chrono::seconds>(age.count() == 0 ? default_max_age : age,
                                             longest_max_age));
}

void announcers::restore(const unexpected_record& stored, instant now) {
  const announcement heard{.source = stored.source,
                           .host = stored.host,
                           .port = stored.port,
                           .https = !stored.plain_http,
                           .zone = stored.zone,
                           .uuid = stored.uuid,
                           .fault = stored.fault};
  listed_[address_of(heard)] = stored;
  note(address_of(heard), std::nullopt);
  hear(heard, now);
}

void announcers::enter(const announcement& heard, instant now, instant expires) {
  const auto address = address_of(heard);
  const auto hint = plan_->locate(heard);
  entry fresh{heard, now, expires, hint ? hint->xname : ""};
  const auto known = by_address_.find(address);
  if (known == by_address_.end()) {
    if (!hint && (by_address_.size() - address_by_controller_.size() >= max_unexpected ||
                  unstored_.size() >= max_unexpected))
      return;
  } else {
    const auto& was = known->second;
    const bool is_same = was.controller == fresh.controller;
    if (is_same && was.heard.uuid == heard.uuid && now - was.passed_on < repeat_window)
      fresh.passed_on = was.passed_on;
    // The address may have passed from one controller to another.
    drop(address, !is_same);
  }
  if (hint) {
    if (const auto former = address_by_controller_.find(hint->xname);
        former != address_by_controller_.end())
      drop(std::string{former->second}, false);
    address_by_controller_[hint->xname] = address;
    if (fresh.passed_on == now && (hints_.empty() || hints_.back() != *hint))
      hints_.push_back(*hint);
  } else {
    note(address,
         unexpected_record{heard.source, heard.host, heard.port, !heard.https, heard.zone,
                           heard.uuid, heard.fault, hint.error().reason, hint.error().claims});
  }
  expiries_.emplace(expires, address);
  by_address_[address] = std::move(fresh);
}

void announcers::leave(const announcement& heard) {
  // A byebye need not name an address, and then its UUID or its sender has to do.
  auto address = address_of(heard);
  if (!by_address_.contains(address)) {
    const auto known = std::ranges::find_if(by_address_, [&](const auto& item) {
      const auto& earlier = item.second.heard;
      return earlier.source == heard.source && earlier.uuid == heard.uuid;
    });
    address = known == by_address_.end() ? "" : known->first;
  }
  if (!address.empty())
    drop(address, true);
  else if (const auto hint = plan_->locate(heard))
    hints_.push_back({hint->xname, controller_hint::kind::left});
}

void announcers::expire(instant now) {
  while (!expiries_.empty() && expiries_.begin()->first <= now)
    drop(std::string{expiries_.begin()->second}, true);
}

void announcers::drop(const std::string& address, bool tells_controller) {
  const auto gone = std::move(by_address_.extract(address).mapped());
  expiries_.erase({gone.expires, address});
  address_by_controller_.erase(gone.controller);
  if (gone.controller.empty())
    note(address, std::nullopt);
  else if (tells_controller)
    hints_.push_back({gone.controller, controller_hint::kind::left});
}

void announcers::note(const std::string& address, std::optional<unexpected_record> record) {
  const auto listed = listed_.find(address);
  if (listed == listed_.end() ? !record : listed->second == record)
    unstored_.erase(address);
  else
    unstored_[address] = std::move(record);
}

unexpected_changes announcers::take_changes(instant now) {
  unexpected_changes taken;
  replaced_.clear();
  // Each change puts `paid_until_` later, and credit builds up only to a whole list's worth.
  paid_until_ = std::max(paid_until_, now - change_interval * static_cast<int>(max_unexpected));
  for (; !unstored_.empty() && paid_until_ < now; paid_until_ += change_interval) {
    const auto& [address, record] = *taken.insert(unstored_.extract(unstored_.begin())).position;
    replaced_[address] = relist(address, record);
  }
  return taken;
}

void announcers::take_back() {
  for (const auto& [address, stored] : std::exchange(replaced_, {})) {
    const auto taken = relist(address, stored);
    const auto newer = unstored_.find(address);
    note(address, newer == unstored_.end() ? taken : newer->second);
  }
}

std::optional<unexpected_record> announcers::relist(
    const std::string& address, const std::optional<unexpected_record>& record) {
  auto before = listed_.extract(address);
  if (record)
    listed_[address] = *record;
  return before ? std::optional{std::move(before.mapped())} : std::nullopt;
}

void store_unexpected(storage::transaction& change, const unexpected_changes& changes) {
  for (const auto& [address, record] : changes) {
    const auto stored = change.get<unexpected_record>(address);
    if (stored == record)
      continue;
    if (record)
      change.put(address, *record);
    else
      change.erase<unexpected_record>(address);
    change.emit(record ? "unexpected.seen" : "unexpected.gone", address,
                to_value(record ? *record : *stored));
  }
}

}  // namespace muster::discovery
