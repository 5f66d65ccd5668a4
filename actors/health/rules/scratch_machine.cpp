#include "actors/health/rules/scratch_machine.hpp"

#include <algorithm>

#include "actors/health/rules/scratch_roles.hpp"
#include "messages/address.hpp"
#include "messages/event.hpp"
#include "messages/nodeset.hpp"
#include "messages/scratch/recipe.hpp"
#include "storage/plan_index.hpp"

namespace muster::health {
namespace {

using enum scratch_state;
using troubles = std::map<std::string, scratch_report>;

constexpr std::size_t max_told_reasons = 4;

/// Equal reasons are told once, and those of the nodes that are to blame first.
std::string summary_of(const storage::plan_index& plan, const troubles& found) {
  std::map<std::pair<bool, std::string>, std::vector<std::string>> nodes;
  for (const auto& [node, report] : found)
    nodes[{report.outcome != scratch_outcome::fault, report.reason}].push_back(plan.label_of(node));
  std::vector<std::string> parts;
  for (const auto& [key, names] : nodes)
    if (parts.size() < max_told_reasons)
      parts.push_back(fold(names) + ": " + key.second);
  if (nodes.size() > parts.size())
    parts.push_back(fmt::format("and {} more", nodes.size() - parts.size()));
  return join(parts, "; ");
}

/// The one node that has a part in every broken connection, if there is just one.
std::optional<std::string> common_end(const troubles& found) {
  std::optional<std::set<std::string>> suspects;
  for (const auto& [client, report] : found) {
    for (const auto& server : unfold(report.unreached)) {
      if (!suspects)
        suspects = {client, server};
      std::erase_if(*suspects,
                    [&, &own = client](auto& one) { return one != own && one != server; });
    }
  }
  return suspects && suspects->size() == 1 ? std::optional{*suspects->begin()} : std::nullopt;
}

}  // namespace

scratch_machine::effects scratch_machine::handle(scratch_input input) {
  std::visit([this](auto& message) { this->on(std::move(message)); }, input);
  if (!is_storing_ && !now_.id.job.empty() && now_.awake >= not_before_)
    advance();
  return std::exchange(out_, {});
}

void scratch_machine::on(scratch_heard heard) {
  if (!record_)
    return;
  for (auto& [node, report] : heard.reports)
    if (report.id == record_->plan.id && report.number == record_->order &&
        pending_.erase(node) > 0)
      note(node, std::move(report));
  std::erase_if(heard.linked, [this](const auto& node) { return !pending_.contains(node); });
  if (!heard.linked.empty())
    send_order(std::move(heard.linked));
}

void scratch_machine::note(const std::string& node, scratch_report report) {
  if (report.outcome == scratch_outcome::done && record_->phase == scratch_phase::check) {
    if (normalize_ip(report.address) == report.address) {
      addresses_[node] = std::move(report.address);
      return;
    }
    report.outcome = scratch_outcome::fault;
    report.reason = "it has named no address";
  }
  if (report.outcome == scratch_outcome::done)
    return;
  // Only all the answers together tell who is cut off.
  if (record_->state <= starting && !cut_short_ && report.outcome != scratch_outcome::unreached &&
      report.outcome != scratch_outcome::busy)
    cut_short_ = now_.awake + time_for_others;
  troubles_[node] = std::move(report);
}

void scratch_machine::on(scratch_stored stored) {
  is_storing_ = false;
  if (!stored.record) {
    not_before_ = now_.awake + pause_after_failed_commit;
    return;
  }
  const bool is_new_order = !record_ || record_->order != stored.record->order;
  record_ = std::make_shared<const scratch_record>(std::move(*stored.record));
  out_.says = {record_};
  if (!is_new_order)
    return;
  pending_.clear();
  addresses_.clear();
  troubles_.clear();
  cut_short_.reset();
  if (record_->state == ready || record_->state == kept || record_->has_ended())
    return;
  auto nodes = unfold(record_->workers.empty() ? record_->plan.nodes : record_->workers);
  pending_ = {nodes.begin(), nodes.end()};
  deadline_ = now_.awake + timeout() + margin;
  send_order(std::move(nodes));
}

std::chrono::milliseconds scratch_machine::timeout() const {
  const auto phase = record_->phase;
  return std::chrono::ceil<std::chrono::milliseconds>(
      phase < scratch_phase::stage_in  ? site_.start_timeout
      : phase < scratch_phase::unmount ? site_.stage_timeout
                                       : site_.stop_timeout);
}

void scratch_machine::send_order(std::vector<std::string> nodes) {
  const auto& record = *record_;
  const bool needs_plan = record.phase < scratch_phase::unmount;
  out_.says = {record_,
               scratch_order{needs_plan ? record.plan : scratch_plan{record.plan.id}, record.phase,
                             record.order, "", record.workers,
                             static_cast<std::uint64_t>(timeout().count())},
               std::move(nodes)};
}

void scratch_machine::advance() {
  if (!record_) {
    is_storing_ = true;
    out_.by = by_the_hub;
    out_.decide = [id = now_.id](storage::transaction& change) -> result<scratch_record> {
      auto found = find_scratch(change.unchecked(), id.job);
      if (!found || found->plan.id != id)
        return fail(error_kind::not_found, "job {} has no such scratch", id.job);
      return std::move(*found);
    };
    return;
  }
  const auto& stop = now_.stop;
  const auto state = record_->state;
  if (record_->has_ended())
    return;
  if (state <= starting && stop && troubles_.empty())
    return fail_start(stop->why);
  if (state == ready)
    return stop ? begin_stop() : watch();
  if (state == kept && stop && stop->order >= record_->order)
    return begin_stop();
  if (state == kept && now_.wall < *record_->kept_until)
    return;
  if (state == kept || (record_->phase == scratch_phase::stage_out && stop && stop->discards)) {
    auto dropped = next(stopping, scratch_phase::unmount);
    dropped.reason = "its data was not staged out";
    return store(std::move(dropped));
  }
  if (has_phase_ended())
    state <= starting ? end_start_phase() : end_stop_phase();
}

void scratch_machine::watch() {
  auto lost = now_.lost;
  if (!now_.gone.empty()) {
    const auto& plan = record_->plan;
    const auto stores = nodeset::parse(plan.storage).value_or(nodeset{});
    const auto metadata = nodeset::parse(plan.metadata).value_or(nodeset{});
    for (const auto& node : now_.gone)
      if (stores.contains(node) || metadata.contains(node))
        lost.emplace(node, lost_agent);
  }
  if (lost == record_->lost)
    return;
  auto changed = *record_;
  changed.lost = std::move(lost);
  store(std::move(changed));
}

bool scratch_machine::has_phase_ended() {
  for (const auto& node : now_.gone)
    if (pending_.erase(node) > 0)
      note(node, {.outcome = scratch_outcome::refused, .reason = "its agent is not there"});
  if (now_.awake >= deadline_)
    for (const auto& node : std::exchange(pending_, {}))
      note(node, {.outcome = scratch_outcome::refused,
                  .reason = fmt::format("no answer in {} s", timeout().count() / 1000)});
  return pending_.empty() || (cut_short_ && now_.awake >= *cut_short_);
}

void scratch_machine::end_start_phase() {
  const auto is_busy = [](auto& one) { return one.second.outcome == scratch_outcome::busy; };
  if (!troubles_.empty() && (record_->state != roles || !std::ranges::all_of(troubles_, is_busy)))
    return fail_start(fmt::format("the phase {} has failed on ", name_of(record_->phase)));
  if (!troubles_.empty())
    return store(next(roles, scratch_phase::check));
  const auto phases = scratch::start_phases(record_->plan);
  const auto following = std::ranges::upper_bound(phases, record_->phase);
  auto record =
      following == phases.end() ? next(ready, record_->phase) : next(starting, *following);
  if (record_->state == roles) {
    auto addresses = unfold(record.plan.nodes);
    for (auto& one : addresses)
      one = addresses_[one];
    if (std::ranges::any_of(addresses, is_loopback) && !std::ranges::all_of(addresses, is_loopback))
      return fail_start(
          "a node has named a loopback address; set scratch.network in its agent.toml");
    record.plan.addresses = fold_addresses(addresses);
  }
  store(std::move(record));
}

std::map<std::string, std::string> scratch_machine::faults() const {
  std::map<std::string, std::string> found;
  bool is_explained = false;
  for (const auto& [node, report] : troubles_) {
    if (report.outcome == scratch_outcome::fault)
      found.emplace(node, report.reason);
    is_explained |= report.outcome == scratch_outcome::fault || report.number == 0;
  }
  if (const auto node = is_explained ? std::nullopt : common_end(troubles_);
      node && nodeset::parse(record_->plan.nodes).value_or(nodeset{}).contains(*node))
    found.emplace(*node, "connections between it and the job's other nodes fail");
  return found;
}

void scratch_machine::fail_start(const std::string& why) {
  auto record = record_->state == roles                 ? next(failed, scratch_phase::check)
                : record_->phase < scratch_phase::mount ? next(cleaning, scratch_phase::clean)
                                                        : next(stopping, scratch_phase::unmount);
  record.failed = true;
  record.reason = why;
  record.faults = faults();
  store(std::move(record), true);
}

void scratch_machine::begin_stop() {
  const bool has_output = !parse_scratch_spec(record_->plan.spec)->out.empty();
  const bool stages = has_output && !now_.stop->discards;
  auto record = next(stopping, stages ? scratch_phase::stage_out : scratch_phase::unmount);
  record.reason = has_output && !stages ? "its data was not staged out" : "";
  if (stages) {
    auto workers = unfold(record.plan.nodes);
    std::erase_if(workers, [this](const auto& node) {
      return now_.gone.contains(node) || now_.lost.contains(node);
    });
    record.workers = fold(workers);
  }
  store(std::move(record));
}

void scratch_machine::end_stop_phase() {
  if (record_->phase == scratch_phase::stage_out && !troubles_.empty()) {
    auto record = next(kept, scratch_phase::stage_out);
    record.kept_until =
        std::chrono::ceil<std::chrono::seconds>(record.kept_until.value_or(now_.wall + site_.keep));
    record.reason = fmt::format(
        "the data is kept in {} on the job's nodes until {}, since "
        "stage-out has failed on ",
        record.plan.mount, to_string(*record.kept_until));
    return store(std::move(record), true);
  }
  if (record_->phase == scratch_phase::stage_out)
    return store(next(stopping, scratch_phase::unmount));
  // `clean` also unmounts, so only its answers count.
  if (record_->phase == scratch_phase::unmount)
    return store(next(cleaning, scratch_phase::clean));
  auto record = next(record_->failed ? failed : gone, scratch_phase::clean);
  nodeset_builder owing;
  for (const auto& [node, report] : troubles_) {
    owing.add(node);
    if (report.number != 0)
      record.faults[node] = report.reason;
  }
  record.owing = owing.build().to_string();
  store(std::move(record));
}

scratch_record scratch_machine::next(scratch_state state, scratch_phase phase) const {
  auto record = *record_;
  record.state = state;
  record.phase = phase;
  record.workers.clear();
  ++record.order;
  return record;
}

void scratch_machine::store(scratch_record record, bool tells_troubles) {
  is_storing_ = true;
  const bool obeys = now_.stop && record_->state != stopping && record_->state != cleaning;
  out_.by = obeys ? now_.stop->by : std::string{by_the_hub};
  out_.decide = [wanted = std::move(record), told = tells_troubles ? troubles_ : troubles{},
                 now = now_.wall, &site = site_](storage::transaction& change) {
    auto stored = wanted;
    stored.reason += summary_of(*change.unchecked().plan(), told);
    // It stays in this state only because some node has the ports in use.
    if (stored.state == roles) {
      if (const auto port = free_ports(change.whole<scratch_record>(), stored.plan, site)) {
        stored.plan.port = *port;
      } else {
        stored.state = failed;
        stored.failed = true;
        stored.reason = port.error().message;
      }
    }
    store_scratch(change, stored, now);
    return result<scratch_record>{std::move(stored)};
  };
}

}  // namespace muster::health
