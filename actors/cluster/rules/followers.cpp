#include "actors/cluster/rules/followers.hpp"

#include <algorithm>
#include <utility>

namespace muster::cluster {

void followers::add_batch(sequence last, std::string_view bytes, bool keeps) {
  const auto follows = std::exchange(head_, last);
  while (!backlog_.empty() && (!keeps || backlog_bytes_ + bytes.size() > max_backlog_bytes)) {
    backlog_bytes_ -= backlog_.front().bytes.size();
    backlog_.pop_front();
  }
  if (!keeps)
    return;
  backlog_.push_back({follows, std::string{bytes}});
  backlog_bytes_ += bytes.size();
}

std::optional<std::vector<std::string>> followers::batches_after(sequence seq) const {
  auto next = std::ranges::lower_bound(backlog_, seq, {}, &batch::follows);
  if (seq != head_ && (next == backlog_.end() || next->follows != seq))
    return std::nullopt;
  std::vector<std::string> batches;
  for (std::size_t bytes = 0; next != backlog_.end() && bytes < max_reply_bytes; ++next)
    bytes += batches.emplace_back(next->bytes).size();
  return batches;
}

/// Under a steady load a standby that runs free is always a batch or two behind. So commits begin
/// to wait for it once it is close, and it counts as in step only when it has then caught up.
void followers::confirm(const std::string& name, sequence seq) {
  auto& one = standbys_[name];
  // Its disk has gone back in time.
  one.is_doubted |= one.is_awaited && seq < one.has;
  one.has = seq;
  one.is_awaited |= seq == head_ || batches_are_few_after(seq);
  one.is_level |= one.is_awaited && seq == head_;
}

bool followers::batches_are_few_after(sequence seq) const {
  const auto next = std::ranges::lower_bound(backlog_, seq, {}, &batch::follows);
  return next != backlog_.end() && next->follows == seq && backlog_.end() - next <= few_batches;
}

std::vector<std::string> followers::names_where(const auto& holds) const {
  std::vector<std::string> names;
  for (const auto& [name, one] : standbys_)
    if (holds(one))
      names.push_back(name);
  return names;
}

std::vector<std::string> followers::lacking(sequence seq) const {
  return names_where([&](const standby& one) { return one.is_awaited && one.has < seq; });
}

std::vector<std::string> followers::in_step() const {
  return names_where([](const standby& one) { return one.is_level && !one.is_doubted; });
}

std::vector<std::string> followers::doubted() const {
  return names_where([](const standby& one) { return one.is_doubted; });
}

void followers::doubt(const std::string& name) {
  if (const auto found = standbys_.find(name); found != standbys_.end())
    found->second.is_doubted = found->second.is_awaited;
}

void followers::let_go(const std::vector<std::string>& names) {
  for (const auto& name : names)
    standbys_[name] = {standbys_[name].has};
}

std::optional<sequence> followers::position_of(const std::string& name) const {
  const auto found = standbys_.find(name);
  return found == standbys_.end() ? std::nullopt : std::optional{found->second.has};
}

}  // namespace muster::cluster
