#include "actors/cluster/cluster.hpp"

#include <algorithm>

#include "actors/cluster/reception.hpp"
#include "actors/support/pause.hpp"
#include "messages/authority.hpp"
#include "messages/boot.hpp"
#include "messages/event.hpp"
#include "messages/hardware.hpp"
#include "messages/health.hpp"
#include "messages/nodeset.hpp"
#include "runtime/cluster/certificates.hpp"
#include "runtime/process/system.hpp"

namespace muster::cluster {
namespace {

using namespace std::chrono_literals;
using storage::transaction;

constexpr auto sweep_interval = 100ms;
/// At the hub's start, visits wait so long for the workers, which may be the only way to a device.
constexpr auto time_for_workers = 3s;
constexpr auto rival_interval = 5s;
constexpr auto usual_invitation = 1h;
constexpr std::chrono::days longest_invitation{30};

class cluster_subsystem final : public subsystem {
 public:
  cluster_subsystem(hub_context& hub, post held)
      : hub_{hub},
        self_{held.self.value_or(found_cluster(hub.config))},
        lease_{std::move(held.lease)} {}

  result<> start() override {
    hub_.journal.guard_with(standbys_);
    hub_.journal.listen(std::bind_front(&cluster_subsystem::follow, this));
    add_routes();
    return storage::guarded([this] {
      std::set<std::string> workers;
      for (const auto& [name, member] : members_in(hub_.store.latest())) {
        if (member.role == member_role::worker && !member.token.empty())
          workers.insert(name);
        else if (member.role != member_role::worker && name != self_.name)
          standbys_->expect_standbys(true);
      }
      workers_.hold_for(std::move(workers));
      return result<>{};
    });
  }

  result<> begin() override {
    const std::scoped_lock lock{mutex_};
    info_ = hub_.client_info;
    auto opened = storage::guarded([this] {
      const bool is_cluster =
          hub_.store.latest().get<cluster_record>(cluster_record::key).has_value();
      return is_cluster ? open() : result<>{};
    });
    hub_.client_info = info_;
    if (!is_open_ || !workers_.expects_workers())
      workers_.release();
    return opened;
  }

  void stop() override {
    searching_ = {};
    keeping_ = {};
    standbys_->close();
    guests_.stop();
  }

 private:
  void add_routes() {
    using enum role;
    const auto blocking = [this](result<value> (cluster_subsystem::*work)(const api_call&)) {
      return [this, work](const api_call& call, const api_responder& respond) {
        const auto made = storage::guarded([&] { return (this->*work)(call); });
        respond(made ? result<std::string>{to_json(*made)} : pass(made));
      };
    };
    hub_.routes.insert(hub_.routes.end(),
                       {{"GET", "/cluster", viewer, {}, blocking(&cluster_subsystem::status)},
                        {"POST",
                         "/cluster/invite",
                         admin,
                         {"name!", "role!", "valid"},
                         blocking(&cluster_subsystem::invite)},
                        {"POST",
                         "/cluster/remove",
                         admin,
                         {"name!", "dry_run?"},
                         blocking(&cluster_subsystem::remove)},
                        {"POST",
                         "/cluster/pin",
                         admin,
                         {"cabinets!", "name"},
                         committing(hub_.journal, pin_cabinets)}});
  }

  void follow(const std::vector<storage::record_change>& changes) {
    std::vector<std::string> nodes;
    for (const auto& [table, key, version] : changes) {
      if (table == identity_record::table)
        nodes.push_back(key);
      else if (table == image_record::table)
        workers_.images_changed(version);
      else if (table == member_record::table || table == revision_record::table)
        is_stale_ = true;
    }
    if (!nodes.empty())
      std::ignore = storage::guarded([&] {
        workers_.keys_changed(nodes);
        return result<>{};
      });
  }

  result<http::tls_identity> authority_in(const cluster_record& cluster) const {
    const auto key = hub_.keys.secrets().open(cluster.sealed_key);
    return key ? result<http::tls_identity>{{cluster.certificate, *key}} : pass(key);
  }

  /// Makes the CA, and the hub its first member. The files come first, since without them a store
  /// that says "cluster" could not be served.
  result<> found() {
    const auto root = make_authority(self_.cluster);
    const auto own = issue(root, self_.name, true).value();
    auto done = save(hub_.config, self_);
    if (done)
      done = save_keys(hub_.config, own.member, root.certificate);
    if (!done)
      return done;
    return hub_.journal.update_and_wait<void>(std::string{by_the_hub}, [&](transaction& change) {
      change.put(cluster_record::key,
                 cluster_record{root.certificate, hub_.keys.secrets().seal(root.key)});
      change.put(self_.name, member_record{.role = member_role::standby,
                                           .issuer = own.issuer,
                                           .token = crypto::digest(self_.token),
                                           .version = MUSTER_VERSION});
      change.emit("cluster.founded", self_.name, {});
      return result<>{};
    });
  }

  /// With the lock held.
  result<> open() {
    const auto& config = hub_.config;
    const auto known = hub_.store.latest().get<member_record>(self_.name);
    if (!known || known->token != crypto::digest(self_.token)) {
      log::warn("{} is not this store's member {}; `muster cluster invite` founds the cluster anew",
                cluster_folder(config), self_.name);
      return {};
    }
    std::ignore = keep_port(config, "api", endpoint_of(info_["url"].text())->port);
    const auto addresses = reserve_hub_addresses(config);
    if (!addresses)
      return pass(addresses);
    addresses_ = *addresses;
    std::ignore =
        hub_.journal.update_and_wait<void>(std::string{by_the_hub}, [this](transaction& change) {
          if (const auto& view = change.unchecked();
              view.event(view.seq())["epoch"] != hub_.store.epoch())
            change.emit("cluster.takeover", self_.name,
                        value::object{{"epoch", hub_.store.epoch()}});
          note_addresses(change, self_.name, addresses_);
          return result<>{};
        });
    refresh();
    auto where = config.cluster.listen.value_or(usual_endpoint(config, 0));
    where.port = parse_endpoint(addresses_.cluster)->port;
    if (auto listening = guests_.listen(where, info_["token"].text()); !listening)
      return listening;
    is_open_ = true;
    keeping_ = std::jthread{std::bind_front(&cluster_subsystem::keep, this)};
    if (!lease_)
      searching_ = std::jthread{std::bind_front(&cluster_subsystem::look_for_successor, this)};
    return {};
  }

  /// With the lock held. Brings all that follows from the members' records up to date.
  void refresh() {
    is_stale_ = false;
    const auto view = hub_.store.latest();
    const auto members = members_in(view);
    std::vector hubs{addresses_};
    std::vector agents{addresses_.agents};
    std::vector<std::string> others;
    bool has_standbys = false;
    for (const auto& [name, member] : members) {
      const bool is_standby = member.role != member_role::worker && name != self_.name;
      has_standbys |= is_standby;
      if (!is_standby || member.addresses.api.empty())
        continue;
      hubs.push_back(member.addresses);
      agents.push_back(member.addresses.agents);
      others.push_back(member.addresses.cluster);
    }
    standbys_->expect_standbys(has_standbys);
    const auto cluster = view.get<cluster_record>(cluster_record::key).value();
    auto written = write_atomically(cluster_folder(hub_.config) + "/ca.pem",
                                    trust_file(cluster.certificate, cluster.shut_out), 0600);
    if (std::exchange(self_.hubs, others) != others && written)
      written = save(hub_.config, self_);
    if (info_["hubs"] != describe_hubs(hubs) && written)
      written = write_client_file(hub_.config, info_.set("hubs", describe_hubs(hubs)));
    if (!written)
      log::warn("{}", written.error().message);
    guests_.configure(members, std::move(hubs));
    workers_.configure(members, std::move(agents));
  }

  void keep(const std::stop_token& stop) {
    const auto began = std::chrono::steady_clock::now();
    while (pause(stop, sweep_interval)) {
      std::ignore = storage::guarded([this] {
        if (const std::scoped_lock lock{mutex_}; is_stale_)
          refresh();
        return result<>{};
      });
      guests_.sweep();
      if (std::chrono::steady_clock::now() > began + time_for_workers)
        workers_.release();
    }
  }

  /// Without etcd, nothing else would stop a hub that was only cut off when another was promoted.
  void look_for_successor(const std::stop_token& stop) {
    while (pause(stop, rival_interval)) {
      std::unique_lock lock{mutex_};
      auto self = self_;
      lock.unlock();
      if (self.hubs.empty() || !has_successor(hub_.config, self, hub_.store.epoch()))
        continue;
      authority::give_up();
      self.role = member_role::standby;
      std::ignore = save(hub_.config, self);
      restart("a standby has been promoted in this hub's place");
    }
  }

  result<value> invite(const api_call& call) {
    const auto wanted = parse_enum<member_role>(call["role"]);
    if (!wanted || wanted == member_role::hub)
      return fail("role is worker or standby, not '{}'", printable(call["role"]));
    const auto valid = call["valid"].empty() ? usual_invitation : parse_duration(call["valid"]);
    if (!valid || *valid > longest_invitation)
      return fail("valid is a time of up to {} days, such as 2h", longest_invitation.count());
    const std::scoped_lock lock{mutex_};
    if (auto opened = is_open_ ? result<>{} : found(); !is_open_) {
      if (opened)
        opened = open();
      if (!opened)
        return pass(opened);
    }
    const auto root =
        authority_in(hub_.store.latest().get<cluster_record>(cluster_record::key).value());
    const auto own =
        root ? issue(*root, printable(call["name"]), wanted == member_role::standby) : pass(root);
    if (!own)
      return pass(own);
    invitation made{{self_.cluster, call["name"], *wanted, crypto::random_token()},
                    storage::wall_clock() + *valid,
                    root->certificate,
                    own->member.certificate,
                    own->member.key};
    made.member.hubs = self_.hubs;
    made.member.hubs.insert(made.member.hubs.begin(), addresses_.cluster);
    made.member.lease = self_.lease;
    const auto stored = hub_.journal.update_and_wait<void>(call.who, [&](transaction& change) {
      return cluster::invite(
          change, call["name"],
          {*wanted, own->issuer, crypto::digest(made.member.invitation), "", made.expires});
    });
    if (!stored)
      return pass(stored);
    refresh();
    return value::object{{"name", call["name"]},
                         {"role", name_of(*wanted)},
                         {"hub", addresses_.cluster},
                         {"expires", to_string(made.expires)},
                         {"invitation", to_value(made)}};
  }

  /// A standby that is shut out must not be able to take over.
  result<value> remove(const api_call& call) {
    auto removed = hub_.journal.update_and_wait<value>(
        call.who, [&](transaction& change) { return remove_member(change, call, self_.name); });
    if (!removed || call.is_true("dry_run"))
      return removed;
    const std::scoped_lock lock{mutex_};
    if (is_open_)
      refresh();
    const auto struck = standbys_->strike_out(call["name"]);
    return struck ? removed : pass(struck);
  }

  result<value> status(const api_call& /*call*/) {
    auto members = members_in(hub_.store.latest());
    members[self_.name].version = MUSTER_VERSION;
    value::array rows;
    for (const auto& [name, member] : members) {
      const bool is_hub = name == self_.name;
      const bool is_standby = !is_hub && member.role != member_role::worker;
      value row =
          value::object{{"name", name},
                        {"role", is_hub ? "hub" : name_of(member.role)},
                        {"up", is_hub || guests_.is_up(name)},
                        {"version", member.version.empty() ? value{} : member.version},
                        {"in_step", is_standby ? value{standbys_->is_in_step(name)} : value{}},
                        {"lag", is_standby ? value{standbys_->lag_of(name)} : value{}},
                        {"cabinets", {}},
                        {"pinned", member.cabinets.empty() ? value{} : fold(member.cabinets)},
                        {"agents", {}},
                        {"actors", {}},
                        {"calls", {}},
                        {"fault", fault_of(name, member)}};
      workers_.describe(name, row);
      rows.insert(is_hub ? rows.begin() : rows.end(), std::move(row));
    }
    return rows;
  }

  value fault_of(const std::string& name, const member_record& member) const {
    if (name == self_.name) {
      const auto allowed = standbys_->may_write();
      const auto fault = !allowed ? allowed.error().message : lease_ ? lease_->fault() : "";
      return fault.empty() ? value{} : fault;
    }
    if (!member.token.empty())
      return {};
    return storage::wall_clock() < member.expires ? "it has not joined yet"
                                                  : "its invitation has expired";
  }

  hub_context& hub_;
  /// The lock is for `hubs`. The rest never changes.
  membership self_;
  std::shared_ptr<leadership> lease_;
  std::shared_ptr<replication> standbys_ =
      std::make_shared<replication>(hub_.store, lease_, self_.lease);
  workforce workers_{hub_,
                     [this](link_id link, const hub_says& said) { guests_.send(link, said); }};
  reception guests_{hub_, self_, workers_, *standbys_};

  std::mutex mutex_;
  bool is_open_ = false;
  std::atomic<bool> is_stale_ = false;
  member_addresses addresses_;
  value info_;
  std::jthread keeping_;
  std::jthread searching_;
};

}  // namespace

std::unique_ptr<subsystem> make(hub_context& hub, post held) {
  return std::make_unique<cluster_subsystem>(hub, std::move(held));
}

}  // namespace muster::cluster
