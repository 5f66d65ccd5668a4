#include "actors/boot/lease_watch.hpp"

#include <sys/stat.h>

#include "actors/support/pause.hpp"
#include "config/files.hpp"
#include "runtime/process/log.hpp"
#include "storage/store.hpp"

namespace muster::boot {
namespace {

constexpr std::chrono::milliseconds interval{100};

/// Changes when the file does. Empty if there is no regular file; reading a pipe could hang.
std::string stamp_of(const std::string& path) {
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode))
    return {};
  return fmt::format("{} {} {} {}", file.st_ino, file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

}  // namespace

void lease_watch::start(std::string path, listener changed) {
  path_ = std::move(path);
  changed_ = std::move(changed);
  look_and_answer();
  thread_ = std::jthread{[this](const std::stop_token& stop) {
    while (pause(stop, interval))
      look_and_answer();
  }};
}

std::shared_ptr<const lease_table> lease_watch::leases() const {
  const std::scoped_lock lock{mutex_};
  return leases_;
}

std::string lease_watch::problem() const {
  const std::scoped_lock lock{mutex_};
  return problem_;
}

void lease_watch::when_current(std::function<void()> then) const {
  if (const std::scoped_lock lock{mutex_};
      published_stamp_ && stamp_of(path_) != published_stamp_) {
    waiting_.push_back(std::move(then));
    return;
  }
  then();
}

void lease_watch::look_and_answer() {
  std::unique_lock lock{mutex_};
  const auto waiting = std::exchange(waiting_, {});
  lock.unlock();
  look();
  lock.lock();
  published_stamp_ = stamp_;
  lock.unlock();
  for (const auto& then : waiting)
    then();
}

void lease_watch::look() {
  const auto now = storage::wall_clock();
  const auto stamp = stamp_of(path_);
  const bool was_quiet = std::exchange(stamp_, stamp) == stamp;
  if (was_quiet && is_settled_ && now < next_expiry_)
    return;
  const auto text = stamp.empty() ? "" : read_file(path_, max_lease_file_bytes);
  is_settled_ = was_quiet && stamp_of(path_) == stamp;
  auto read = parse_leases(text ? std::string_view{*text} : "", now);
  if (!text || !is_settled_)
    keep_unmentioned(read, *leases_);
  std::erase_if(read, [&](const auto& item) { return item.second.expires <= now; });
  if (const auto trouble = text ? "" : text.error().message; trouble != problem_) {
    if (!text)
      log::warn("leases are not followed: {}", trouble);
    const std::scoped_lock lock{mutex_};
    problem_ = trouble;
  }
  publish(std::move(read));
}

void lease_watch::publish(lease_table read) {
  next_expiry_ = timestamp::max();
  for (const auto& [ip, terms] : read)
    next_expiry_ = std::min(next_expiry_, terms.expires);
  if (read == *leases_)
    return;
  auto all = list_of(read);
  auto fresh = std::make_shared<const lease_table>(std::move(read));
  {
    const std::scoped_lock lock{mutex_};
    leases_.swap(fresh);
  }
  if (all == sent_ || !changed_)
    return;
  sent_ = all;
  changed_(std::move(all));
}

}  // namespace muster::boot
