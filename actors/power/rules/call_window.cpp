#include "actors/power/rules/call_window.hpp"

#include <algorithm>
#include <utility>

namespace muster::power {

std::size_t call_window::room(instant now) {
  counted_.erase(counted_.begin(), counted_.upper_bound(now - call_counts_for));
  return size() - std::min(size(), counted_.size());
}

void call_window::begin(const std::string& node, instant now) {
  calls_[node] = now;
  counted_.insert(now);
}

void call_window::end(const std::string& node, bool is_answered, instant now) {
  const auto began = calls_.extract(node).mapped();
  counted_.extract(began);
  if (!is_answered || began < narrowed_at_)
    return;
  const auto time = now - began;
  fastest_ = std::min(fastest_, time);
  late_answers_ += time >= std::max<instant::duration>(late_answer, 4 * fastest_) ? 1 : 0;
  if (++answers_ < sample_size)
    return;
  answers_ = 0;
  if (2 * std::exchange(late_answers_, 0) <= sample_size) {
    size_ = std::min(widest, size_ + 1);
    return;
  }
  size_ = std::max(narrowest, size_ / 2);
  narrowed_at_ = now;
}

}  // namespace muster::power
