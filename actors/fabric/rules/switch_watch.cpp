#include "actors/fabric/rules/switch_watch.hpp"

#include <algorithm>
#include <utility>

#include "messages/fabric/checks.hpp"
#include "messages/fabric/counters.hpp"

namespace muster::fabric {
namespace {

std::string span_text(std::chrono::microseconds span) {
  const auto seconds = std::chrono::duration<double>{span}.count();
  return seconds >= 120 ? fmt::format("{:g} min", seconds / 60) : fmt::format("{:g} s", seconds);
}

}  // namespace

switch_readings readings_of(const graph& whole,
                            const std::function<bool(const std::string&)>& is_off) {
  switch_readings all;
  for (index place = 0; place < whole.links.size(); ++place) {
    const auto& one = whole.links[place];
    if (one.is_virtual || one.a.at == nullptr || one.b.at == nullptr)
      continue;
    const auto& far = whole[one.b.device];
    all[whole[one.a.device].id].push_back({place,
                                           one.a.number,
                                           far.id,
                                           !one.missing,
                                           one.missing && !far.node.empty() && is_off(far.node),
                                           {one.a.at->counters, one.b.at->counters}});
  }
  return all;
}

finding finding_of(const graph& whole, const link_verdict& verdict) {
  const auto& one = whole.links[verdict.link];
  if (verdict.kind == problem::flapping)
    return about_link(whole, one, verdict.kind, verdict.texts[0]);
  std::vector<std::string> parts;
  for (const std::size_t end : {0, 1})
    if (!verdict.texts[end].empty())
      parts.push_back(fmt::format("at {}, {}", whole.names[(end == 0 ? one.a : one.b).device],
                                  verdict.texts[end]));
  return about_link(whole, one, verdict.kind,
                    (verdict.kind == problem::saturated ? "can hide errors: "
                     : verdict.kind == problem::drops   ? "drops packets: "
                                                        : "has errors: ") +
                        join(parts, "; "));
}

std::vector<link_verdict> switch_watch::judge(const std::vector<link_reading>& readings,
                                              instant now) {
  auto before = std::exchange(links_, {});
  std::vector<link_verdict> verdicts;
  for (const auto& reading : readings) {
    auto& past = links_[reading.number] = {reading.peer, reading.is_up};
    if (before[reading.number].peer == reading.peer)
      past = std::move(before[reading.number]);
    std::erase_if(past.rises, [&](const rise& one) { return now - one.when > config_->window; });
    record(past, reading, now);
    add_verdicts(past, reading.link, verdicts);
  }
  return verdicts;
}

void switch_watch::record(history& past, const link_reading& reading, instant now) const {
  if (std::exchange(past.was_up, reading.is_up) && !reading.is_up) {
    // What is counted while a cable is out, or a node boots, says nothing about the link.
    past.last = {};
    for (const std::size_t end : {0, 1})
      past.rises.push_back({now, end, link_downed_counter, reading.is_excused ? 0.0 : 1.0});
  }
  for (const std::size_t end : {0, 1}) {
    const auto& values = reading.counters[end];
    if (values.size() != counter_kinds.size())
      continue;
    const auto last = std::exchange(past.last[end], values);
    const std::chrono::duration<double> gap = now - std::exchange(past.last_read[end], now);
    const auto share = gap > config_->window ? config_->window / gap : 1;
    for (std::size_t counter = 0; counter < values.size(); ++counter) {
      const bool is_reset = !last.empty() && values[counter] < last[counter];
      // Whoever mends a link resets its counters, perhaps while the cable is out. It starts afresh,
      // unless it has erred again. The sweeps count drops too, so there a 0 alone shows no reset.
      if ((is_reset || counter != link_downed_counter) && values[counter] == 0 &&
          sum_of(past, end, counter) > limit_of(counter))
        std::erase_if(past.rises,
                      [&](auto& one) { return one.end == end && one.counter == counter; });
      if (last.empty())
        continue;
      if (const auto amount = values[counter] - (is_reset ? 0 : last[counter]); amount > 0)
        past.rises.push_back({now, end, counter, amount * share});
    }
  }
}

void switch_watch::add_verdicts(const history& past, index link,
                                std::vector<link_verdict>& out) const {
  std::map<problem, std::array<std::string, 2>> found;
  const auto add = [&](problem kind, std::size_t end, const std::string& text) {
    auto& texts = found[kind][end];
    texts += (texts.empty() ? "" : ", ") + text;
  };
  for (const std::size_t end : {0, 1}) {
    for (std::size_t counter = 0; counter < counter_kinds.size(); ++counter) {
      const auto& kind = counter_kinds[counter];
      const auto sum = sum_of(past, end, counter);
      const bool is_full =
          counter < past.last[end].size() && past.last[end][counter] == kind.most();
      if (counter != link_downed_counter && sum > limit_of(counter))
        add(kind.blames_link ? problem::errors : problem::drops, end,
            fmt::format("{} rose by {}{:.0f} within {}", kind.name, is_full ? "at least " : "", sum,
                        span_text(config_->window)));
      else if (is_full && kind.blames_link)
        add(problem::saturated, end, fmt::format("{} has stopped at {}", kind.name, kind.most()));
    }
  }
  const auto downs =
      std::max(sum_of(past, 0, link_downed_counter), sum_of(past, 1, link_downed_counter));
  if (downs > limit_of(link_downed_counter))
    add(problem::flapping, 0,
        fmt::format("is flapping: it went down {:.0f} times within {}", downs,
                    span_text(config_->window)));
  for (auto& [kind, texts] : found)
    out.push_back({link, kind, std::move(texts)});
}

double switch_watch::limit_of(std::size_t counter) const {
  if (counter == link_downed_counter)
    return config_->flaps - 1;
  const auto own = config_->limits.find(counter_kinds[counter].name);
  return own == config_->limits.end() ? counter_kinds[counter].limit : own->second;
}

double switch_watch::sum_of(const history& past, std::size_t end, std::size_t counter) {
  double sum = 0;
  for (const auto& one : past.rises)
    sum += one.end == end && one.counter == counter ? one.amount : 0;
  return sum;
}

}  // namespace muster::fabric
