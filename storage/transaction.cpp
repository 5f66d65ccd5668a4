#include "storage/transaction.hpp"

#include <algorithm>

#include "messages/hardware.hpp"
#include "storage/keys.hpp"

namespace muster::storage {

transaction::slot& transaction::slot_for(std::size_t hash, std::string_view record_key) {
  for (auto place = hash;; ++place) {
    auto& one = index_[place & (index_.size() - 1)];
    if (one.number == 0 || (one.hash == static_cast<std::uint32_t>(hash) &&
                            entries_[one.number - 1].key == record_key))
      return one;
  }
}

transaction::entry& transaction::touch(std::string_view table, std::string_view key) {
  if (2 * entries_.size() >= index_.size()) {
    index_.assign(std::max<std::size_t>(32, 4 * index_.size()), {});
    for (std::uint32_t number = 0; const auto& one : entries_)
      slot_for(one.hash, one.key) = {static_cast<std::uint32_t>(one.hash), ++number};
  }
  auto record_key = keys::record(table, key);
  const auto hash = std::hash<std::string_view>{}(record_key);
  auto& place = slot_for(hash, record_key);
  if (place.number == 0) {
    const auto found = base_.find(table, key);
    entries_.push_back({std::move(record_key), hash, found.version, std::string{found.bytes}});
    place = {static_cast<std::uint32_t>(hash), static_cast<std::uint32_t>(entries_.size())};
  }
  return entries_[place.number - 1];
}

std::shared_ptr<const plan_index> transaction::plan() {
  touch(revision_record::table, "plan");
  return base_.plan();
}

void transaction::emit(std::string_view type, std::string_view subject, const value& data,
                       std::vector<std::string> about) {
  if (about.empty())
    about.emplace_back(subject);
  events_.push_back({.type = std::string{type},
                     .subject = std::string{subject},
                     .data = data.is_null() ? encode(value{value::object{}}) : encode(data),
                     .about = std::move(about),
                     .why = cause_,
                     .by = by_});
}

transaction::cause transaction::lead() {
  ensure(!events_.empty(), "a cause is emitted before it leads");
  return cause_ = {events_.size() - 1, true};
}

bool transaction::changes_anything() const {
  if (!events_.empty())
    return true;
  ensure(std::ranges::none_of(entries_, &entry::changed), "every change to a record has an event");
  return false;
}

void transaction::each_event(
    const std::function<void(std::string_view, std::string_view)>& visit) const {
  for (const auto& event : events_)
    visit(event.type, event.data);
}

std::size_t transaction::bytes() const {
  constexpr std::size_t per_event = 160;
  constexpr std::size_t per_key = 48;
  auto sum = discarded_.size() * per_key;
  for (const auto& event : events_)
    sum += per_event + event.data.size() + event.about.size() * per_key;
  for (const auto& one : entries_)
    sum += one.wanted ? per_key + one.wanted->size() : 0;
  return sum;
}

}  // namespace muster::storage
