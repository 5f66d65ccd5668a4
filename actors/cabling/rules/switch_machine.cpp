#include "actors/cabling/rules/switch_machine.hpp"

namespace muster::cabling {

switch_news news_of(const std::string& xname, result<switch_news> stored) {
  return stored ? std::move(*stored) : switch_news{xname, reach::faulty, stored.error().message};
}

switch_machine::effects switch_machine::handle(switch_input input, instant now) {
  effects out;
  if (const auto* poked = std::get_if<poke>(&input)) {
    poked_ = {poked->is_trusted || (poked_ && poked_->is_trusted)};
  } else if (auto* stored = std::get_if<reading_stored>(&input)) {
    auto news = news_of(xname_, std::move(stored->news));
    // A switch that is slow to read spends at most half of its time on it.
    rests_until_ =
        now + std::max<instant::duration>(now - *began_,
                                          news.status == reach::reachable ? min_gap : failing_gap);
    // Within a fifth either way, so that switches drift apart.
    random_ = random_ * 6364136223846793005U + 1442695040888963407U;
    due_ = now + interval_ / 1000 * (800 + static_cast<std::int64_t>((random_ >> 33U) % 401));
    out.report = {xname_, *std::exchange(began_, std::nullopt), std::move(news)};
  }
  if (alarm_ && *alarm_ <= now)
    alarm_.reset();
  if (began_)
    return out;
  const auto next = !poked_ ? due_ : poked_->is_trusted ? now : std::min(due_, rests_until_);
  out.read = next <= now;
  if (out.read) {
    began_ = now;
    poked_.reset();
  } else if (!alarm_ || next < *alarm_) {
    out.wake_at = alarm_ = next;
  }
  return out;
}

}  // namespace muster::cabling
