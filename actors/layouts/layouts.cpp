#include "actors/layouts/layouts.hpp"

#include <condition_variable>
#include <thread>

#include "actors/layouts/rules/keeper.hpp"
#include "actors/layouts/rules/loading.hpp"
#include "actors/layouts/rules/updates.hpp"
#include "config/files.hpp"
#include "runtime/process/log.hpp"
#include "storage/queries/layout_views.hpp"

namespace muster::layouts {
namespace {

using reply = result<std::string>;

reply as_json(const result<value>& answer) {
  return answer ? reply{to_json(*answer)} : pass(answer);
}

/// The body is the file of keys, if there is one, and then the layout's file.
result<load_request> load_request_in(const api_call& call) {
  const auto keys_bytes = call.number("keys_bytes", 0);
  if (!keys_bytes || *keys_bytes > call.upload.size())
    return keys_bytes ? fail("keys_bytes is more than the body has") : pass(keys_bytes);
  load_request asked{call["name"], {}, call.is_true("from_plan"), call.is_true("dry_run")};
  const std::string_view body = call.upload;
  for (const std::string_view part : {"keys_file", "file"}) {
    const auto file = call[part].empty() ? std::string{part} : call[part];
    auto text =
        decode_text(part == "file" ? body.substr(*keys_bytes) : body.substr(0, *keys_bytes));
    if (!text)
      return fail("{}: {}", printable(file), text.error().message);
    asked.files.emplace_back(file, std::move(*text));
  }
  return asked;
}

reply load(workbench& bench, const api_call& call) {
  const auto asked = load_request_in(call);
  return asked ? as_json(load_layout(bench, *asked)) : pass(asked);
}

reply import_state(workbench& bench, const api_call& call) {
  auto asked = load_request_in(call);
  return asked ? as_json(import_layout(bench, std::move(*asked))) : pass(asked);
}

reply remove(workbench& bench, const api_call& call) {
  return as_json(remove_layout(bench, call["name"]));
}

reply autoupdate(workbench& bench, const api_call& call) {
  if (call["state"] != "on" && call["state"] != "off")
    return fail("'{}' is neither on nor off", printable(call["state"]));
  return as_json(switch_autoupdate(bench, call["name"], call["state"] == "on"));
}

reply update(workbench& bench, const api_call& call) {
  const auto target = bench.open(call["name"]);
  if (!target)
    return pass(target);
  update_request asked{call["entity"], call["values"], std::nullopt, call.is_true("dry_run")};
  if (call.parameters.contains("recompute"))
    asked.recomputes = call.is_true("recompute");
  return as_json(update_values(bench, **target, asked));
}

reply recompute_then_get(workbench& bench, const api_call& call) {
  const auto target = bench.open(call["name"]);
  const auto get = [&] { return storage::layout_values_in(bench.view, (*target)->view(), call); };
  // A request with an unknown entity or key changes nothing.
  if (const auto tried = target ? get() : pass(target); !tried)
    return pass(tried);
  const auto settled = recompute(bench, **target);
  return settled ? get() : pass(settled);
}

/// The keeper has a thread, since a load may take seconds. Any thread may call this, and no call
/// blocks.
class keeper_thread {
 public:
  explicit keeper_thread(hub_context& hub)
      : store_{hub.store},
        journal_{hub.journal},
        rules_{hub.config, [](const std::string& text) { log::warn("{}", text); }} {}

  void start() {
    const std::scoped_lock lock{mutex_};
    rules_.start(store_.latest());
    thread_ = std::jthread{[this](const std::stop_token& stop) { work(stop); }};
  }
  /// Requests that have not been begun are dropped.
  void stop() { thread_ = {}; }

  bool wants_samples() const { return rules_.wants_samples(); }
  void submit(request asked) {
    add([&] { rules_.submit(std::move(asked)); });
  }
  void take_samples(std::vector<power_sample> samples) {
    add([&] { rules_.take_samples(std::move(samples)); });
  }
  void hear(const std::vector<storage::record_change>& changes) {
    add([&] { rules_.hear(changes); });
  }

 private:
  void add(const auto& news) {
    const std::scoped_lock lock{mutex_};
    const bool had_samples = rules_.has_samples();
    news();
    if (rules_.has_requests() || had_samples != rules_.has_samples())
      wake_.notify_one();
  }

  void commit(std::vector<request> batch) {
    auto round = rules_.decide(std::move(batch), store_.latest());
    auto stored = round.writes ? result<>{} : pass(round.writes);
    if (stored && !round.writes->empty())
      stored = journal_.update_and_wait<void>("", [&](storage::transaction& change) {
        for (const auto& write : *round.writes)
          write(change);
        return result<>{};
      });
    rules_.finish(std::move(round), stored, store_.latest(), std::chrono::steady_clock::now());
  }

  void work(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    const auto has_requests = [this] { return rules_.has_requests(); };
    while (!stop.stop_requested()) {
      if (auto batch = rules_.next_requests(std::chrono::steady_clock::now()); !batch.empty()) {
        lock.unlock();
        commit(std::move(batch));
        lock.lock();
      } else if (rules_.has_samples()) {
        wake_.wait_until(lock, stop, rules_.next_sampling(), has_requests);
      } else {
        wake_.wait(lock, stop, [&] { return has_requests() || rules_.has_samples(); });
      }
    }
  }

  const storage::store& store_;
  storage::journal& journal_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  keeper rules_;
  std::jthread thread_;
};

class layouts_subsystem final : public subsystem {
 public:
  explicit layouts_subsystem(hub_context& hub)
      : hub_{hub}, keeper_{std::make_shared<keeper_thread>(hub)} {}

  result<> start() override {
    // They share the keeper, since a poll may end while the subsystems are being destroyed.
    hub_.wants_power_samples = std::bind_front(&keeper_thread::wants_samples, keeper_);
    hub_.send_power_samples = std::bind_front(&keeper_thread::take_samples, keeper_);
    hub_.journal.listen(std::bind_front(&keeper_thread::hear, keeper_));
    using enum role;
    hub_.routes.insert(
        hub_.routes.end(),
        {{"PUT",
          "/layouts",
          admin,
          {"name!", "file", "keys_file", "keys_bytes", "from_plan?", "dry_run?"},
          queued(load, true),
          true},
         {"PUT",
          "/layouts/import",
          admin,
          {"name!", "file", "dry_run?"},
          queued(import_state, true),
          true},
         {"DELETE", "/layouts", admin, {"name!"}, queued(remove, true)},
         {"POST", "/layouts/autoupdate", admin, {"name!", "state!"}, queued(autoupdate, true)},
         {"POST",
          "/layouts/update",
          operator_,
          {"name!", "entity!", "values!", "recompute?", "dry_run?"},
          queued(update, false)},
         {"POST",
          "/layouts/recompute",
          operator_,
          {"name!", "entity", "keys"},
          queued(recompute_then_get, false)}});
    return storage::guarded([this]() -> result<> {
      keeper_->start();
      return {};
    });
  }

  void stop() override { keeper_->stop(); }

 private:
  std::function<void(api_call, api_responder)> queued(reply (*decide)(workbench&, const api_call&),
                                                      bool is_alone) {
    return [this, decide, is_alone](api_call call, api_responder respond) {
      auto who = call.who;
      keeper_->submit(
          {std::move(who), is_alone,
           [decide, call = std::move(call)](workbench& bench) { return decide(bench, call); },
           std::move(respond)});
    };
  }

  hub_context& hub_;
  std::shared_ptr<keeper_thread> keeper_;
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<layouts_subsystem>(hub);
}

}  // namespace muster::layouts
