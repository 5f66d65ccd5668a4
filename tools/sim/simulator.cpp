// One HTTPS socket stands for all controllers, told apart by the address that a client connects to.
// The room belongs to that server's thread.
#include "tools/sim/simulator.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <future>
#include <random>

#include "messages/address.hpp"
#include "messages/xname.hpp"
#include "runtime/http/fetch.hpp"
#include "runtime/http/server.hpp"
#include "tools/sim/announcer.hpp"
#include "tools/sim/node_agents.hpp"
#include "tools/sim/notifier.hpp"
#include "tools/sim/resets.hpp"
#include "tools/sim/traffic.hpp"

namespace muster::sim {
namespace {

using clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::size_t max_connections = 8192;
constexpr std::size_t kept_keys = 4096;
constexpr auto idle_timeout = 300s;
constexpr auto follow_interval = 100ms;

/// Makes a card's key when it is first needed. A key stays the same object while a connection has
/// it.
class key_ring {
 public:
  std::shared_ptr<const http::tls_key> key_of(const card& board) {
    const auto seed = board.id + board.certificates;
    auto key = known_[seed].lock();
    if (key)
      return key;
    known_[seed] = key = http::derive_key(serial_of(board.id), std::to_string(seed));
    recent_.push_back(key);
    if (recent_.size() > kept_keys)
      recent_.pop_front();
    return key;
  }

 private:
  std::unordered_map<hardware_id, std::weak_ptr<const http::tls_key>> known_;
  std::deque<std::shared_ptr<const http::tls_key>> recent_;
};

std::uint16_t planned_port(const plan& design) {
  for (const auto& place : design.locations)
    if (const auto where = endpoint_of(place.address); where && is_loopback(where->host) &&
                                                       where->port >= 1024 &&
                                                       !is_switch(*type_of(place.xname)))
      return where->port;
  return 0;
}

std::size_t affordable_connections() {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min<rlim_t>(max_connections, descriptors.rlim_cur / 4 * 3);
}

class running_room final : public simulator {
 public:
  running_room(room place, const simulator_options& options)
      : room_{std::move(place)},
        service_{room_, options.redfish},
        servers_{
            room_, options.servers, options.redfish.factory.user,
            [this](const std::function<news()>& task) { on_own_thread([&] { spread(task()); }); }},
        stagger_{options.stagger},
        max_age_{options.max_age} {
    for (auto* each : room_.sites())
      each->started = stagger_ <= 0ms;
  }

  /// Ends the tasks that use the pointer to the server before that is destroyed.
  ~running_room() override {
    control_.reset();
    if (!https_)
      return;
    on_own_thread([this] { stopping_ = true; });
    servers_.stop();
  }

  result<> listen(const simulator_options& options) {
    auto voice = announcer::open(room_, options.announce_to, max_age_);
    if (!voice)
      return pass(voice);
    announcer_ = std::move(*voice);
    auto switches = switch_bank::start(room_, options.switches);
    if (!switches)
      return pass(switches);
    switches_ = std::move(*switches);
    auto https = http::server::start(
        {.host = "0.0.0.0",
         .port = options.port != 0 ? options.port : planned_port(options.design),
         .interface = "lo",
         .max_connections = affordable_connections(),
         .timeout = idle_timeout,
         .greet = [this](const std::string& address) { return greet(address); },
         .handle = [this](const http_request& request,
                          const http::responder& reply) { serve(request, reply); }});
    if (!https)
      return pass(https);
    https_ = std::move(*https);
    https_->after(0ms, [this] {
      ready_ = true;
      tick();
      if (std::ranges::any_of(room_.sites(), &site::is_server) || stagger_ > 0ms)
        keep_following();
    });
    return open_control(options.redfish.factory);
  }

  const value& description() const override { return description_; }

  result<value> run(const order& given) override {
    result<value> outcome;
    on_own_thread([&] { outcome = obey(given); });
    return outcome;
  }

 private:
  void on_own_thread(const std::function<void()>& task) {
    const auto done = std::make_shared<std::promise<void>>();
    https_->after(0ms, [&task, done] {
      task();
      done->set_value();
    });
    done->get_future().wait();
  }

  /// The URL holds a secret, so that only those who can read sim.json can give orders.
  result<> open_control(const login& factory) {
    std::random_device random;
    const auto path = fmt::format("/{:08x}{:08x}{:08x}", random(), random(), random());
    auto control = http::server::start(
        {.handle = [this, path](const http_request& request, const http::responder& reply) {
          reply(request.path == path ? take_order(request.body) : http_reply{.status = 404});
        }});
    if (!control)
      return pass(control);
    control_ = std::move(*control);
    std::size_t nodes = 0;
    for (const auto* each : room_.sites())
      nodes += each->planned_nodes;
    description_ =
        value::object{{"port", https_->port()},
                      {"ssdp", fmt::format("127.0.0.1:{}", announcer_->port())},
                      {"control", fmt::format("http://127.0.0.1:{}{}", control_->port(), path)},
                      {"user", factory.user},
                      {"password", factory.password},
                      {"controllers", room_.sites().size()},
                      {"nodes", nodes}};
    return {};
  }

  http_reply take_order(const std::string& text) {
    const auto body = parse_json(text).value_or(value{});
    order given{.name = body["command"].text(), .flag = body["flag"].boolean()};
    for (const auto& argument : body["arguments"].items())
      given.arguments.push_back(argument.text());
    const auto outcome = run(given);
    if (outcome)
      return {.body = to_json(*outcome)};
    return {.status = outcome.error().kind == error_kind::invalid ? 400U : 409U,
            .body = to_json(value::object{{"error", outcome.error().message}})};
  }

  http::welcome greet(const std::string& address) {
    const auto* found = room_.at_address(address);
    if (!ready_ || stopping_ || found == nullptr || found->held.id == 0 || !found->started)
      return {http::welcome::action::reset};
    if (found->silent || !found->plugged)
      return {http::welcome::action::ignore};
    return {.key = keys_.key_of(found->held)};
  }

  void serve(const http_request& request, const http::responder& reply) {
    auto& controller = *room_.at_address(request.local_address);
    if (stopping_ || !controller.is_up())
      return reply({.status = 503});
    traffic_.count(controller, request);
    news told;
    auto answer = service_.answer(controller, request, told);
    const bool lost = told.loses_reply;
    spread(std::move(told));
    if (lost)
      return https_->after(idle_timeout, [reply] { reply({.status = 504}); });
    if (controller.delay == 0ms)
      return reply(std::move(answer));
    https_->after(controller.delay, [reply, answer = std::move(answer)] { reply(answer); });
  }

  void spread(news told) {
    announcer_->announce(std::move(told.arrived), announcer::word::alive);
    announcer_->announce(std::move(told.leaving), announcer::word::byebye);
    for (auto* each : told.changed)
      notifier_.notify(*each);
    follow_agents_soon();
    for (const auto& due : told.delayed)
      https_->after(due.delay, [this, due] {
        if (stopping_)
          return;
        news later;
        finish_reset(due, later);
        spread(std::move(later));
      });
  }

  /// Starts the controllers whose time has come, and has all announce themselves before they
  /// expire.
  void tick() {
    if (stopping_)
      return;
    const auto& sites = room_.sites();
    const auto now = clock::now();
    const double share =
        stagger_ > 0ms ? std::chrono::duration<double>{now - began_} / stagger_ : 1;
    news told;
    for (; started_ < sites.size() &&
           static_cast<double>(started_) < share * static_cast<double>(sites.size());
         ++started_) {
      sites[started_]->started = true;
      told.arrived.push_back(sites[started_]);
    }
    if (now - announced_ > std::chrono::milliseconds{max_age_} / 3) {
      announced_ = now;
      told.arrived.assign(sites.begin(), sites.end());
    }
    spread(std::move(told));
    https_->after(announcer_->step(https_->port()), [this] { tick(); });
  }

  /// Servers and switches notice what hands, resets and the passing of time have done.
  void follow() {
    switches_->follow(room_);
    servers_.follow();
  }

  /// A request may have reset a node. Many of them share one look at all the nodes.
  void follow_agents_soon() {
    if (std::exchange(is_following_agents_, true))
      return;
    https_->after(follow_interval, [this] {
      is_following_agents_ = false;
      if (!stopping_)
        agents_.follow();
    });
  }

  void keep_following() {
    if (stopping_)
      return;
    follow();
    https_->after(follow_interval, [this] { keep_following(); });
  }

  result<value> obey(const order& given) {
    if (given.name == "console" && given.arguments.size() == 1) {
      const auto xname = room_.locate(given.arguments[0]);
      return xname ? result<value>{servers_.consoles(room_.sites_of(*xname))} : pass(xname);
    }
    if (given.name == "stats")
      return stats(given);
    if (given.name == "list")
      return list();
    for (const auto& known : node_agents::commands()) {
      if (known.name != given.name || given.arguments.size() != split(known.arguments, ' ').size())
        continue;
      const auto obeyed = agents_.obey(given);
      return obeyed ? result<value>{} : pass(obeyed);
    }
    auto told = carry_out(room_, given);
    if (!told)
      return pass(told);
    spread(std::move(*told));
    follow();
    agents_.follow();
    return value{};
  }

  result<value> stats(const order& given) {
    std::size_t sessions = 0;
    std::size_t subscriptions = 0;
    for (const auto* each : room_.sites()) {
      sessions += each->held.session_tokens.size();
      subscriptions += each->held.subscriptions.size();
    }
    auto counts = traffic_.summary();
    counts.set("open_sessions", sessions)
        .set("subscriptions", subscriptions)
        .set("agents_with_fallback", agents_.with_fallback())
        .set("refused_logins", service_.refused_logins())
        .set("events_delivered", notifier_.delivered())
        .set("events_lost", notifier_.lost());
    report_resets(room_, counts);
    if (!given.arguments.empty()) {
      auto urls = traffic_.urls(https_->port());
      if (!urls)
        return pass(urls);
      counts.set("urls", std::move(*urls));
    }
    if (given.flag)
      traffic_ = {};
    return counts;
  }

  value list() const {
    value::array listed;
    for (const auto* each : room_.sites())
      listed.emplace_back(
          value::object{{"xname", each->xname},
                        {"url", fmt::format("https://{}:{}", each->address, https_->port())},
                        {"present", each->held.id != 0}});
    return listed;
  }

  room room_;
  service service_;
  servers servers_;
  node_agents agents_{room_};
  bool is_following_agents_ = false;
  std::unique_ptr<switch_bank> switches_;
  std::chrono::milliseconds stagger_;
  std::chrono::seconds max_age_;
  clock::time_point began_ = clock::now();
  clock::time_point announced_ = began_;
  std::size_t started_ = 0;
  bool ready_ = false;
  bool stopping_ = false;
  key_ring keys_;
  traffic traffic_;
  std::optional<announcer> announcer_;
  notifier notifier_;
  value description_;
  std::unique_ptr<http::server> https_;
  std::unique_ptr<http::server> control_;
};

}  // namespace

result<std::unique_ptr<simulator>> simulator::start(const simulator_options& options) {
  const auto& boot_url = options.servers.boot_url;
  if (const auto where = endpoint_of(boot_url);
      !boot_url.empty() && !(where && is_loopback(where->host)))
    return fail("the boot service is at an http URL on loopback, not at '{}'", printable(boot_url));
  auto place = room::build(options.design, options.shape, !boot_url.empty());
  if (!place)
    return pass(place);
  for (const auto& [xname, recorded] : options.redfish.recordings)
    if (const auto found = place->sites_of(xname);
        !xname.empty() && (found.empty() || found.front()->xname != xname))
      return fail("there is a recording for {}, which is no controller in the plan", xname);
  auto started = std::make_unique<running_room>(std::move(*place), options);
  if (const auto listening = started->listen(options); !listening)
    return pass(listening);
  return started;
}

result<value> run_remotely(const std::string& control_url, const order& given) {
  const value body =
      value::object{{"command", given.name}, {"arguments", given.arguments}, {"flag", given.flag}};
  const auto reply = http::fetch({.method = "POST", .url = control_url, .body = to_json(body)});
  if (!reply)
    return fail(error_kind::unavailable, "the simulator is not running: {}", reply.error().message);
  auto answer = parse_json(reply->body);
  if (!answer)
    return fail(error_kind::unavailable,
                "the simulator is not running: another program has its port");
  if (reply->status != 200)
    return fail(reply->status == 400 ? error_kind::invalid : error_kind::conflict, "{}",
                (*answer)["error"].text());
  return answer;
}

}  // namespace muster::sim
