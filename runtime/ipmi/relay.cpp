#include "runtime/ipmi/relay.hpp"

#include <poll.h>

#include <algorithm>
#include <set>

#include "runtime/ipmi/serial_line.hpp"

namespace muster::ipmi {
namespace {

using clock = std::chrono::steady_clock;

constexpr std::size_t max_read_bytes = 64 << 10;
constexpr int tend_interval_ms = 250;

std::unexpected<error> no_such_viewer() {
  return fail(error_kind::not_found, "the hub holds no such console session");
}

}  // namespace

relay::relay(relay_limits limits)
    : limits_{limits}, thread_{[this](const std::stop_token& stop) { run(stop); }} {}

void relay::stop() {
  thread_.request_stop();
  ::eventfd_write(wake_.get(), 1);
  const std::scoped_lock guard{mutex_};
  stopped_ = true;
  while (!viewers_.empty())
    drop(viewers_.begin()->first, "the hub stops");
}

void relay::join(const std::string& id, guest who, const opener& open) {
  std::unique_lock guard{mutex_};
  if (stopped_ || viewers_.size() >= limits_.viewers) {
    const auto why = stopped_ ? "the hub stops" : "too many consoles are open";
    who.joined(fail(error_kind::unavailable, "{}", why));
    return who.left(why);
  }
  const auto other = std::ranges::find_if(viewers_, [&](const auto& each) {
    return each.second.who.node == who.node && each.second.source->ended.empty();
  });
  const bool is_first = other == viewers_.end();
  const auto source = is_first ? std::make_shared<line>() : other->second.source;
  if (source->serial)
    std::exchange(who.joined, nullptr)(source->end());
  viewers_.emplace(id, viewer{.who = std::move(who), .source = source, .since = clock::now()});
  guard.unlock();
  if (is_first)
    open([this, source](auto got) { on_opened(source, std::move(got)); });
}

void relay::on_opened(const std::shared_ptr<line>& which,
                      std::expected<std::shared_ptr<serial_line>, failure> got) {
  const std::scoped_lock guard{mutex_};
  which->serial = got.value_or(nullptr);
  for (auto next = viewers_.begin(); next != viewers_.end();) {
    auto& [id, each] = *next++;
    if (each.source != which)
      continue;
    each.since = clock::now();
    if (got)
      std::exchange(each.who.joined, nullptr)(0);
    else
      drop(id, got.error().reason);
  }
  ::eventfd_write(wake_.get(), 1);
}

void relay::read(const std::string& id, std::uint64_t from, reader done) {
  const std::scoped_lock guard{mutex_};
  const auto found = viewers_.find(id);
  if (found == viewers_.end())
    return done(no_such_viewer());
  auto& asker = found->second;
  if (from > asker.source->end())
    return done(fail("the console's output has not come as far as {}", from));
  answer(asker);
  asker.waiting = std::move(done);
  asker.from = from;
  asker.since = clock::now();
  tend_viewers();
}

result<std::size_t> relay::write(const std::string& id, std::string_view bytes, bool send_break) {
  const std::scoped_lock guard{mutex_};
  const auto found = viewers_.find(id);
  if (found == viewers_.end() || !found->second.source->serial)
    return no_such_viewer();
  auto& serial = *found->second.source->serial;
  const auto sent = ::send(serial.socket(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (send_break)
    serial.send_break();
  return std::max<ssize_t>(sent, 0);
}

result<> relay::leave(const std::string& id) {
  const std::scoped_lock guard{mutex_};
  if (!viewers_.contains(id))
    return no_such_viewer();
  drop(id, "it was closed");
  return {};
}

void relay::run(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::set<std::shared_ptr<line>> lines;
    std::vector<pollfd> watched{{wake_.get(), POLLIN}};
    std::unique_lock guard{mutex_};
    for (const auto& [id, each] : viewers_)
      if (each.source->serial && lines.insert(each.source).second)
        watched.push_back({each.source->serial->socket(), POLLIN});
    const int wait = viewers_.empty() ? -1 : tend_interval_ms;
    guard.unlock();
    ::poll(watched.data(), watched.size(), wait);
    eventfd_t ignored = 0;
    ::eventfd_read(wake_.get(), &ignored);
    guard.lock();
    for (const auto& each : lines)
      receive(*each);
    tend_viewers();
  }
}

void relay::receive(line& from) const {
  std::array<char, 16 << 10> bytes;
  const auto size = ::recv(from.serial->socket(), bytes.data(), bytes.size(), 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR))
    return;
  if (size <= 0) {
    from.ended = std::exchange(from.serial, nullptr)->fault();
    return;
  }
  from.kept.append(bytes.data(), size);
  const auto excess = from.kept.size() - std::min(from.kept.size(), limits_.kept_bytes);
  from.kept.erase(0, excess);
  from.start += excess;
}

void relay::tend_viewers() {
  const auto now = clock::now();
  for (auto next = viewers_.begin(); next != viewers_.end();) {
    auto& [id, each] = *next++;
    const bool has_news = each.from < each.source->end();
    if (each.waiting && !has_news && !each.source->ended.empty())
      drop(id, each.source->ended);
    else if (each.waiting && (has_news || now >= each.since + limits_.read_wait))
      answer(each);
    else if (!each.who.joined && now >= each.since + limits_.idle_time)
      drop(id, "nobody reads it");
  }
}

void relay::answer(viewer& to, const std::string& ended) {
  if (!to.waiting)
    return;
  const auto& source = *to.source;
  const auto first = std::max(to.from, source.start);
  auto bytes = source.kept.substr(first - source.start, max_read_bytes);
  const auto next = first + bytes.size();
  std::exchange(to.waiting, nullptr)(output{std::move(bytes), next, first - to.from, ended});
}

void relay::drop(const std::string& id, const std::string& why) {
  const auto gone = viewers_.extract(id);
  auto& one = gone.mapped();
  answer(one, why);
  if (one.who.joined)
    one.who.joined(fail(error_kind::unavailable, "{}: {}", one.who.node, why));
  one.who.left(why);
  ::eventfd_write(wake_.get(), 1);
}

}  // namespace muster::ipmi
