#include "actors/cluster/replication.hpp"

#include <algorithm>

#include "messages/authority.hpp"
#include "runtime/crypto/keyring.hpp"
#include "runtime/process/log.hpp"
#include "storage/replica.hpp"

namespace muster::cluster {
namespace {

constexpr std::chrono::milliseconds authority_check{100};
constexpr std::chrono::seconds longest_wait{5};

}  // namespace

replication::replication(const storage::store& store, std::shared_ptr<leadership> lease,
                         const lease_terms& terms)
    : store_{store}, lease_{std::move(lease)}, patience_{terms.seconds * 1000 / 3} {}

result<> replication::may_write() const {
  if (authority::holds())
    return {};
  const auto fault = lease_ ? lease_->fault() : "";
  return fail(error_kind::unavailable, "this hub has no lease, and takes no changes{}{}",
              fault.empty() ? "" : ": ", fault);
}

result<> replication::written(sequence last, std::string_view batch) {
  std::unique_lock lock{mutex_};
  followers_.add_batch(last, batch, has_standbys_);
  answer_waiters();
  const auto is_over = [&] {
    return is_closed_ || !authority::holds() || followers_.lacking(last).empty();
  };
  if (!changed_.wait_for(lock, patience_, is_over)) {
    for (const auto& name : followers_.lacking(last))
      followers_.doubt(name);
    changed_.notify_all();
    while (!changed_.wait_for(lock, authority_check, is_over))
      continue;
  }
  if (is_closed_ || !authority::holds())
    return fail(error_kind::unavailable,
                "the hub has lost its lease or is stopping, so this change may or may not last");
  return {};
}

void replication::expect_standbys(bool any) {
  const std::scoped_lock lock{mutex_};
  has_standbys_ = any;
}

void replication::ask(const std::string& name, const question& asked, answer respond) {
  const auto own = storage::guarded(
      [&] { return result<std::string>{storage::packed_event(store_.data(), asked.seq)}; });
  const std::scoped_lock lock{mutex_};
  if (asked.seq == 0 || !own || crypto::digest(*own) != asked.mark)
    return respond({.id = asked.id, .needs_checkpoint = true});
  // A checkpoint may hold the batch that is being written. The standby asks again.
  if (asked.seq > followers_.head())
    return respond({.id = asked.id});
  followers_.confirm(name, asked.seq);
  waiters_[name] = {asked, std::move(respond), std::chrono::steady_clock::now() + longest_wait};
  answer_waiters();
  changed_.notify_all();
}

void replication::release_waiters() {
  const std::scoped_lock lock{mutex_};
  answer_waiters();
}

void replication::answer_waiters() {
  std::erase_if(waiters_, [this](const auto& entry) {
    const auto& [asked, respond, until] = entry.second;
    auto batches = followers_.batches_after(asked.seq);
    if (batches && batches->empty() && std::chrono::steady_clock::now() < until)
      return false;
    respond(batches ? reply{.id = asked.id, .batches = std::move(*batches)}
                    : reply{.id = asked.id, .needs_checkpoint = true});
    return true;
  });
}

result<> replication::strike_out(const std::string& name) {
  std::unique_lock lock{mutex_};
  waiters_.erase(name);
  followers_.doubt(name);
  changed_.notify_all();
  while (std::ranges::count(followers_.doubted(), name) > 0) {
    if (is_closed_ || !authority::holds())
      return fail(error_kind::unavailable, "the hub has lost its lease or is stopping");
    changed_.wait_for(lock, authority_check);
  }
  return {};
}

/// The only writer of the list, so that its versions come in order.
void replication::record(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (changed_.wait(lock, stop, [this] {
    return !is_closed_ && (followers_.in_step() != recorded_ || !followers_.doubted().empty());
  })) {
    const auto wanted = followers_.in_step();
    const auto doubted = followers_.doubted();
    lock.unlock();
    if (lease_ && !lease_->record_heirs(wanted))
      return;
    if (wanted.empty())
      log::warn("no standby is in step: if the hub is lost now, none takes over");
    else
      log::info("in step: {}", join(wanted, ", "));
    lock.lock();
    recorded_ = wanted;
    followers_.let_go(doubted);
    changed_.notify_all();
  }
}

bool replication::is_in_step(const std::string& name) const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::count(recorded_, name) > 0;
}

std::optional<sequence> replication::lag_of(const std::string& name) const {
  const std::scoped_lock lock{mutex_};
  const auto position = followers_.position_of(name);
  return position ? std::optional{followers_.head() - *position} : std::nullopt;
}

void replication::close() {
  {
    const std::scoped_lock lock{mutex_};
    is_closed_ = true;
    waiters_.clear();
  }
  changed_.notify_all();
}

}  // namespace muster::cluster
