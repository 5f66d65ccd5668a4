#include "actors/health/rules/scratch_orphans.hpp"

#include "messages/event.hpp"
#include "messages/restoration.hpp"

namespace muster::health {

void scratch_orphans::survey(const std::string& node) {
  if (const auto& peer = agents_.peer_of(node); !peer.empty())
    world_.send(node, peer, {.survey = true});
}

void scratch_orphans::on_holdings(const std::string& node, const std::set<scratch_id>& held) {
  const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(site_.stop_timeout);
  for (const auto& id : held) {
    if (spared_ && !owes(node, id)) {
      if (spared_->insert(node).second)
        world_.warn(fmt::format(
            "{} has a scratch of job {}, which the backup lacks; `muster queue resume` removes it",
            node, id.job));
      continue;
    }
    ordered_.emplace(node, id);
    world_.send(
        node, agents_.peer_of(node),
        {.scratch = scratch_order{.plan = {id},
                                  .phase = scratch_phase::clean,
                                  .timeout_ms = static_cast<std::uint64_t>(timeout.count())}});
  }
  if (const auto found = debts_.find(node); found != debts_.end())
    for (const auto& id : found->second)
      if (!held.contains(id))
        settle(node, id);
}

void scratch_orphans::on_report(const std::string& node, const scratch_report& report) {
  if (ordered_.erase({node, report.id}) == 0)
    return;
  if (report.outcome == scratch_outcome::done)
    return settle(node, report.id);
  expect(node, report.id);
  world_.commit(
      std::string{by_the_hub},
      [node, report, now = clock_.wall](storage::transaction& change) {
        note_debt(change, node, report.id, report.reason, now);
        return result<>{};
      },
      [](const result<>&) {});
}

void scratch_orphans::settle(const std::string& node, const scratch_id& id) {
  if (!settling_.emplace(node, id).second)
    return;
  world_.commit(
      std::string{by_the_hub},
      [node, id](storage::transaction& change) {
        settle_debt(change, node, id);
        return result<>{};
      },
      [this, node, id](const result<>& stored) {
        settling_.erase({node, id});
        const auto found = debts_.find(node);
        if (stored && found != debts_.end() && found->second.erase(id) > 0 && found->second.empty())
          debts_.erase(found);
      });
}

bool scratch_orphans::owes(const std::string& node, const scratch_id& id) const {
  const auto found = debts_.find(node);
  return found != debts_.end() && found->second.contains(id);
}

void scratch_orphans::look_at_restoration() {
  const auto is_open = std::make_shared<bool>(true);
  world_.commit(
      std::string{by_the_hub},
      [is_open](storage::transaction& change) {
        *is_open = change.has<restoration_record>(restoration_record::key);
        return result<>{};
      },
      [this, is_open](const result<>& read) {
        if (!read || *is_open || !spared_)
          return;
        const auto nodes = std::move(*spared_);
        spared_.reset();
        for (const auto& node : nodes)
          survey(node);
      });
}

void scratch_orphans::tick() {
  if (clock_.awake < next_retry_)
    return;
  next_retry_ = clock_.awake + retry_interval;
  if (spared_)
    look_at_restoration();
  for (const auto& [node, owed] : debts_)
    survey(node);
}

}  // namespace muster::health
