#include "actors/hardware/rules/node_machine.hpp"

#include <algorithm>

namespace muster::hardware {

node_machine::effects node_machine::handle(node_input input) {
  effects out;
  if (auto* news = std::get_if<holder_news>(&input)) {
    waiting_.push_back(std::move(*news));
  } else if (const auto* changed = std::get_if<node_changed>(&input)) {
    changed_at_ = std::max(changed_at_, changed->version);
  } else if (auto& [stored] = std::get<node_stored>(input); stored) {
    is_storing_ = false;
    record_ = std::move(stored->record);
    known_at_ = stored->as_of;
    out.answers.emplace_back(std::move(stored->others));
  } else {
    is_storing_ = false;
    out.answers.emplace_back(pass(stored));
  }

  for (; !is_storing_ && !waiting_.empty(); waiting_.pop_front()) {
    auto& news = waiting_.front();
    is_storing_ = news.what != holder_news::kind::polled || known_at_ < changed_at_ ||
                  with_power(record_, news.seen) != record_;
    if (is_storing_)
      out.store = std::move(news);
    else
      out.answers.emplace_back();
  }
  return out;
}

node_outcome store_news(storage::transaction& change, const std::string& node,
                        const holder_news& news, bool needs_approval) {
  auto others = apply_news(change, node, news, needs_approval);
  return {change.get<node_record>(node).value_or(node_record{}), change.unchecked().seq(),
          std::move(others)};
}

}  // namespace muster::hardware
