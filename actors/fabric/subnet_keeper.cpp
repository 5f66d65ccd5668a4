#include "actors/fabric/subnet_keeper.hpp"

#include <algorithm>
#include <utility>

#include "actors/fabric/programs.hpp"
#include "messages/event.hpp"
#include "storage/queries/fabric_views.hpp"

namespace muster::fabric {
namespace {

using clock = std::chrono::steady_clock;

/// One that is removed counts while OpenSM's file still has it. Those of another store do not.
bool has_partitions(const subnet_settings& where, const storage::snapshot& view) {
  if (!storage::read_partitions(view).empty())
    return true;
  if (where.reload.empty() && where.pid_file.empty())
    return false;
  const auto file = load_partition_file(where);
  return file && std::ranges::any_of(file->ours, [&](const std::string& name) {
           return view.find(partition::table, name).version != 0;
         });
}

void warn_once(std::string& last, const std::string& fault) {
  if (std::exchange(last, fault) != fault && !fault.empty())
    log::warn("fabric: {}", fault);
}

}  // namespace

subnet_keeper::subnet_keeper(hub_context& hub, subnet_settings where)
    : hub_{hub},
      config_{hub.config.fabric},
      where_{std::move(where)},
      watch_{config_, where_.name, clock::now()} {}

void subnet_keeper::start() {
  thread_ = std::jthread{std::bind_front(&subnet_keeper::run, this)};
}

void subnet_keeper::stop() {
  thread_ = {};
  const std::scoped_lock lock{mutex_};
  is_stopped_ = true;
  if (request_)
    std::exchange(request_, {})
        ->promise.set_value(fail(error_kind::unavailable, "the hub is stopping"));
}

std::shared_future<swept_subnet> subnet_keeper::sweep(sweep_wish wish) {
  const std::scoped_lock lock{mutex_};
  if (is_stopped_) {
    request refused;
    refused.promise.set_value(fail(error_kind::unavailable, "the hub is stopping"));
    return refused.answer;
  }
  if (!request_)
    request_.emplace(request{});
  request_->wish = {std::max(request_->wish.forgets, wish.forgets),
                    request_->wish.keeps_partitions || wish.keeps_partitions};
  asked_.notify_all();
  return request_->answer;
}

value subnet_keeper::status() const {
  const std::scoped_lock lock{mutex_};
  return value::object{{"name", where_.name},
                       {"available", has_adapter_.load()},
                       {"partial", is_partial_.load()},
                       {"last_light_seconds", light_seconds_},
                       {"last_heavy_seconds", heavy_seconds_},
                       {"sweeps", sweeps_},
                       {"failed_sweeps", failures_},
                       {"swept", last_good_ ? muster::to_string(*last_good_) : value{}},
                       {"fault", storage::or_null(fault_)}};
}

void subnet_keeper::run(const std::stop_token& stop) {
  switches_ = std::make_unique<switch_actors>(hub_.actors, config_);
  for (auto due = clock::now(); !stop.stop_requested();) {
    std::unique_lock lock{mutex_};
    asked_.wait_until(lock, stop, due, [&] { return request_.has_value(); });
    if (stop.stop_requested())
      break;
    auto asked = std::exchange(request_, {});
    lock.unlock();
    if (asked || watch_.needs_heavy_sweep(clock::now()) || has_changed(stop)) {
      const auto began = clock::now();
      const auto swept =
          storage::guarded([&] { return sweep_heavily(asked ? asked->wish : sweep_wish{}, stop); });
      if (!stop.stop_requested())
        note_sweep(heavy_seconds_, began, swept ? "" : swept.error().message);
      if (asked)
        asked->promise.set_value(swept);
    }
    due = watch_.next_sweep(clock::now());
  }
  switches_.reset();
}

bool subnet_keeper::has_changed(const std::stop_token& stop) {
  const auto began = clock::now();
  const auto report =
      run_sweep(where_, {where_.device, where_.port, watch_.lookouts()}, config_.timeout, stop);
  if (!stop.stop_requested())
    note_sweep(light_seconds_, began, report.fault);
  if (!report.fault.empty())
    watch_.lose_sight();
  return report.has_changed;
}

swept_subnet subnet_keeper::sweep_heavily(sweep_wish wish, const std::stop_token& stop) {
  watch_.lose_sight();
  const bool keeps_partitions = wish.keeps_partitions || !partitions_fault_.empty() ||
                                has_partitions(where_, hub_.store.latest());
  auto report =
      run_sweep(where_, {where_.device, where_.port, {}, keeps_partitions}, config_.timeout, stop);
  has_adapter_ = !report.has_no_adapter || watch_.has_swept();
  if (!report.fault.empty())
    return fail(error_kind::unavailable, "{}", report.fault);
  read_names();
  if (wish.forgets == forgetting::all)
    switches_ = std::make_unique<switch_actors>(hub_.actors, config_);
  watch_.renew_ties(hub_.store);
  const auto view = hub_.store.latest();
  const auto net = std::make_shared<const subnet>(
      watch_.absorb(std::move(report.found), wish.forgets, names_, view, storage::wall_clock()));
  auto judged = watch_.judge(*net, view, std::bind_front(&switch_actors::judge, switches_.get()),
                             clock::now());
  const auto changed = hub_.journal.update_and_wait<bool>(
      std::string{by_the_hub},
      [&](auto& change) { return watch_.record(change, judged, storage::wall_clock()); });
  if (!changed)
    return pass(changed);
  watch_.remember(std::move(judged), *changed, std::move(report.lookouts), clock::now());
  is_partial_ = net->head.is_partial();
  const auto kept = keeps_partitions ? keep_partitions(*net, view, stop) : result<>{};
  warn_once(partitions_fault_, kept ? "" : kept.error().message);
  return kept || !wish.keeps_partitions ? swept_subnet{net} : pass(kept);
}

void subnet_keeper::read_names() {
  if (config_.node_name_map.empty())
    return;
  const auto text = read_capture(config_.node_name_map);
  auto names = text ? read_name_map(*text, config_.node_name_map) : pass(text);
  warn_once(names_fault_, names ? "" : names.error().message + "; the names stay as they were");
  names_ = std::move(names).value_or(names_);
}

/// At every heavy sweep, so that a replaced adapter takes the place of the old one.
result<> subnet_keeper::keep_partitions(const subnet& net, const storage::snapshot& view,
                                        const std::stop_token& stop) {
  const auto is_new = save_partitions(where_, storage::read_partitions(view), net);
  if (!is_new)
    return pass(is_new);
  owes_reload_ |= *is_new;
  auto reloaded = owes_reload_ ? reload_manager(where_, stop) : result<>{};
  owes_reload_ = !reloaded;
  return reloaded;
}

void subnet_keeper::note_sweep(std::optional<double>& seconds, instant began,
                               const std::string& fault) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(fault_, fault) != fault) {
    if (!has_adapter_)
      log::info("{}, so no fabric is watched", fault);
    else if (fault.empty())
      log::info("the subnet {} is swept again", where_.name);
    else
      log::warn("cannot sweep the subnet {}: {}", where_.name, fault);
  }
  sweeps_ += has_adapter_ ? 1 : 0;
  failures_ += has_adapter_ && !fault.empty() ? 1 : 0;
  if (fault.empty()) {
    seconds = std::chrono::duration<double>{clock::now() - began}.count();
    last_good_ = storage::wall_clock();
  }
}

}  // namespace muster::fabric
