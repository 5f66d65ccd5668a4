#include "storage/transaction.hpp"

#include <algorithm>

#include "messages/hardware.hpp"
#include "storage/keys.hpp"

namespace muster::storage {

transaction::entry& transaction::touch(std::string_view table, std::string_view key) {
  const auto [place, is_new] = entries_.try_emplace(keys::record(table, key));
  if (is_new) {
    const auto found = base_.find(table, key);
    place->second = {.version = found.version, .stored = std::string{found.bytes}};
  }
  return place->second;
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
  ensure(std::ranges::none_of(entries_, [](const auto& item) { return item.second.changed(); }),
         "every change to a record has an event");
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
  for (const auto& [key, one] : entries_)
    sum += one.wanted ? per_key + one.wanted->size() : 0;
  return sum;
}

}  // namespace muster::storage
