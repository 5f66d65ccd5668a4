#include "actors/fabric/fabric.hpp"

#include <algorithm>

#include "actors/fabric/programs.hpp"
#include "actors/fabric/rules/commits.hpp"
#include "actors/fabric/subnet_keeper.hpp"
#include "actors/support/pause.hpp"
#include "messages/event.hpp"
#include "messages/fabric/checks.hpp"
#include "messages/nodeset.hpp"
#include "messages/worker_pool.hpp"
#include "storage/queries/fabric_views.hpp"

namespace muster::fabric {
namespace {

using swept_subnets = result<std::vector<std::shared_ptr<const subnet>>>;

/// For the calls that wait for sweeps.
constexpr std::size_t worker_count = 2;
/// For OpenSM to load the key tables.
constexpr std::chrono::seconds reload_patience{20};
constexpr std::chrono::milliseconds pause_between_looks{300};
constexpr unsigned looks_at_silent_ports = 5;

class fabric_subsystem final : public subsystem {
 public:
  explicit fabric_subsystem(hub_context& hub) : hub_{hub} {
    const auto& config = hub.config.fabric;
    for (const auto& where : config.subnets.empty() ? std::vector{config.only} : config.subnets)
      if (config.enabled)
        keepers_.push_back(std::make_unique<subnet_keeper>(hub, where));
  }

  result<> start() override {
    if (const auto& file = hub_.config.fabric.node_name_map; !file.empty()) {
      const auto text = read_capture(file);
      if (const auto names = text ? read_name_map(*text, file) : pass(text); !names)
        return pass(names);
    }
    if (auto dropped = storage::guarded([this] { return drop_other_subnets(); }); !dropped)
      return dropped;
    for (const auto& keeper : keepers_) {
      hub_.journal.listen(std::bind_front(&subnet_keeper::hear, keeper.get()));
      keeper->start();
    }
    using enum role;
    using self = fabric_subsystem;
    hub_.routes.insert(
        hub_.routes.end(),
        {{"GET",
          "/fabric/status",
          viewer,
          {},
          [this](const api_call&, const api_responder& respond) { respond(to_json(status())); }},
         {"POST", "/fabric/sweep", operator_, {"forget?"}, queued(&self::sweep)},
         {"PUT", "/fabric/plan", admin, {"file", "dry_run?"}, queued(&self::import_plan), true},
         {"DELETE", "/fabric/plan", admin, {"dry_run?"}, queued(&self::clear_plan)},
         {"POST", "/fabric/plan/adopt", admin, {"accept?", "dry_run?"}, queued(&self::adopt)},
         {"POST",
          "/fabric/partitions",
          admin,
          {"name!", "set!", "key", "membership", "ipoib?", "dry_run?"},
          queued(&self::add_members)},
         {"DELETE",
          "/fabric/partitions",
          admin,
          {"name!", "set", "dry_run?"},
          queued(&self::remove_members)}});
    return {};
  }

  void stop() override {
    stopping_.request_stop();
    for (const auto& keeper : keepers_)
      keeper->stop();
    workers_.stop();
  }

 private:
  std::function<void(api_call, api_responder)> queued(
      result<value> (fabric_subsystem::*act)(const api_call&)) {
    return [this, act](api_call call, api_responder respond) {
      workers_.post([this, act, call = std::move(call), respond = std::move(respond)] {
        const auto reply = keepers_.empty() ? fail(error_kind::conflict, "fabric.enabled is false")
                                            : storage::guarded([&] { return (this->*act)(call); });
        respond(reply ? result<std::string>{to_json(*reply)} : pass(reply));
      });
    };
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(keepers_.size());
    for (const auto& keeper : keepers_)
      all.push_back(keeper->where().name);
    return all;
  }

  /// Nobody would clear the findings of a subnet that has left the settings, or release their
  /// holds.
  result<> drop_other_subnets() {
    for (const auto& name : storage::subnet_names(hub_.store.latest())) {
      if (std::ranges::count(names(), name) > 0)
        continue;
      const auto before = storage::read_subnet(hub_.store.latest(), name);
      const auto done =
          hub_.journal.update_and_wait<bool>(std::string{by_the_hub}, [&](auto& change) {
            return record_sweep(
                change, {before, {name}, {}, hub_.config.fabric.holds, storage::wall_clock()});
          });
      if (!done)
        return pass(done);
    }
    return {};
  }

  /// A machine with no adapter has no subnets, and says why.
  value status() const {
    value subnets = value::array{};
    value notice = keepers_.empty() ? "fabric.enabled is false" : value{};
    for (const auto& keeper : keepers_)
      if (auto row = keeper->status(); row["available"].boolean())
        subnets.push(std::move(row));
      else
        notice = row["fault"];
    return value::object{{"subnets", subnets}, {"notice", notice}};
  }

  swept_subnets sweep_all(sweep_wish wish) {
    std::vector<std::shared_future<swept_subnet>> answers;
    answers.reserve(keepers_.size());
    for (const auto& keeper : keepers_)
      answers.push_back(keeper->sweep(wish));
    swept_subnets all;
    for (std::size_t at = 0; at < answers.size(); ++at) {
      const auto& swept = answers[at].get();
      if (all && swept)
        all->push_back(*swept);
      else if (all)
        all = fail(swept.error().kind, "{}{}", keepers_.size() > 1 ? names()[at] + ": " : "",
                   swept.error().message);
    }
    return all;
  }

  result<value> sweep(const api_call& call) {
    const auto swept = sweep_all({call.is_true("forget") ? forgetting::all : forgetting::nothing});
    return swept ? result<value>{status()} : pass(swept);
  }

  result<value> replace_plan(const api_call& call, const std::vector<planned_cable>& cables,
                             forgetting forgets) {
    auto reply = hub_.journal.update_and_wait<value>(call.who, [&](auto& change) {
      return store_plan(change, names(), cables, call.is_true("dry_run"));
    });
    // If this fails, the next sweep takes the plan into account.
    if (reply && !call.is_true("dry_run"))
      std::ignore = sweep_all({forgets});
    return reply;
  }

  result<value> import_plan(const api_call& call) {
    const auto file = call["file"].empty() ? "file" : call["file"];
    const auto text = decode_capture(call.upload, file);
    auto cables = text ? read_cables(*text, file) : pass(text);
    if (!cables)
      return pass(cables);
    std::vector<subnet> subnets;
    for (const auto& name : names())
      subnets.push_back(storage::read_subnet(hub_.store.latest(), name));
    for (const auto& cable : *cables)
      if (!cable.subnet.empty() && std::ranges::count(subnets, cable.subnet, &subnet::name) == 0)
        return fail("{}: there is no subnet {}, only {}", printable(file), printable(cable.subnet),
                    join(names(), ", "));
    assign_subnets(*cables, subnets);
    return replace_plan(call, *cables, forgetting::nothing);
  }

  result<value> clear_plan(const api_call& call) {
    return replace_plan(call, {}, forgetting::nothing);
  }

  /// A degraded link is planned with no rate, so that adopting hides nothing unasked.
  result<value> adopt(const api_call& call) {
    const auto swept = sweep_all({});
    if (!swept)
      return pass(swept);
    const auto view = hub_.store.latest();
    std::vector<planned_cable> cables;
    std::size_t degraded = 0;
    for (const auto& net : *swept) {
      if (net->head.is_partial())
        return fail(error_kind::conflict, "the scan of {} is partial, and cannot be the plan",
                    net->name);
      for (auto& cable :
           plan_from(graph{*net}, view.get<cable_plan>(net->name).value_or(cable_plan{}).cables)) {
        const finding slow{problem::degraded,
                           fmt::format("{}:{}", guid_text(cable.a.id), cable.a.number),
                           "",
                           {},
                           net->name};
        if (view.get<finding>(slow.key()) && !call.is_true("accept")) {
          cable.wanted = {};
          ++degraded;
        }
        cables.push_back(std::move(cable));
      }
    }
    auto reply = replace_plan(call, cables, forgetting::missing_links);
    return reply ? reply->set("degraded", degraded) : reply;
  }

  result<value> add_members(const api_call& call) { return change_partition(call, true); }
  result<value> remove_members(const api_call& call) { return change_partition(call, false); }

  /// Whatever can be known to fail is found before the commit.
  result<std::map<std::uint16_t, std::string>> site_keys() const {
    std::map<std::uint16_t, std::string> keys;
    for (const auto& keeper : keepers_) {
      const auto& where = keeper->where();
      if (const auto state = keeper->status(); !state["fault"].is_null())
        return fail(error_kind::unavailable, "{}", state["fault"].text());
      for (const auto& other : keepers_)
        if (other != keeper && other->where().partitions == where.partitions)
          return fail(error_kind::conflict, "the subnets {} and {} need a file of partitions each",
                      where.name, other->where().name);
      const auto access = check_manager_access(where);
      const auto file = access ? load_partition_file(where) : pass(access);
      if (!file)
        return pass(file);
      for (const auto& rule : file->rules)
        keys.emplace(rule.key, fmt::format("the rule at {}:{}", where.partitions, rule.line));
    }
    return keys;
  }

  result<value> change_partition(const api_call& call, bool adds) {
    const auto keys = site_keys();
    if (!keys)
      return pass(keys);
    const auto wanted = hub_.journal.update_and_wait<partition>(
        call.who, [&](auto& change) { return edit_partition(change, call, adds, *keys); });
    if (!wanted)
      return pass(wanted);
    auto row = storage::partition_row(*wanted, *hub_.store.latest().plan());
    row.set("dry_run", call.is_true("dry_run"));
    return call.is_true("dry_run") ? row : verify(*wanted, std::move(row));
  }

  result<value> verify(const partition& wanted, value row) {
    const auto deadline = std::chrono::steady_clock::now() + reload_patience;
    for (unsigned look = 1;; ++look) {
      const auto swept = sweep_all({.keeps_partitions = true});
      if (!swept)
        return fail(swept.error().kind, "the change is stored, and not in force yet: {}",
                    swept.error().message);
      findings faults;
      auto unchecked = wanted.members;
      decltype(unchecked) unread;
      for (const auto& net : *swept) {
        check_partitions(graph{*net}, {wanted}, faults);
        for (const auto& one : net->devices)
          for (const auto& own : one.ports)
            if (own.state == port_state::active && own.keys)
              unchecked.erase(one.node);
            else if (own.state == port_state::active && !one.node.empty())
              unread[one.node];
      }
      if ((!faults.empty() || (!unread.empty() && look < looks_at_silent_ports)) &&
          std::chrono::steady_clock::now() < deadline &&
          pause(stopping_.get_token(), pause_between_looks))
        continue;
      unchecked.merge(unread);
      std::vector<std::string> labels;
      labels.reserve(unchecked.size());
      for (const auto& [node, is_full] : unchecked)
        labels.push_back(hub_.store.latest().plan()->label_of(node));
      return row.set("fault", faults.empty() ? value{} : faults[0].text)
          .set("unchecked", fold(labels));
    }
  }

  hub_context& hub_;
  std::vector<std::unique_ptr<subnet_keeper>> keepers_;
  std::stop_source stopping_;
  worker_pool workers_{worker_count};
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub) {
  return std::make_unique<fabric_subsystem>(hub);
}

}  // namespace muster::fabric
