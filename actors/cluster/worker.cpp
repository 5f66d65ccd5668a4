// A worker: it hosts the actors of its cabinets' devices, stands between their agents and the hub,
// hears SSDP, and serves images. It lives for one link, and then starts anew, so nothing that it
// was told under old authority can be done under new.
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "actors/cluster/agent_post.hpp"
#include "actors/cluster/files.hpp"
#include "actors/cluster/roles.hpp"
#include "actors/support/controller_clients.hpp"
#include "actors/support/pause.hpp"
#include "actors/support/subsystem.hpp"
#include "messages/authority.hpp"
#include "messages/xname.hpp"
#include "runtime/http/engine.hpp"
#include "runtime/http/files.hpp"
#include "runtime/process/system.hpp"
#include "runtime/snmp/client.hpp"
#include "runtime/ssdp/listener.hpp"

namespace muster::cluster {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t max_downloads = 8192;

redfish::options terms_in(const settings& config, const welcome& given) {
  const auto ca_file = cluster_folder(config) + "/controllers.pem";
  const bool has_ca =
      !given.controllers_ca.empty() && write_atomically(ca_file, given.controllers_ca, 0600);
  return {has_ca ? ca_file : "", milliseconds{given.connect_timeout_ms},
          milliseconds{given.request_timeout_ms}};
}

class worker {
 public:
  worker(const settings& config, membership self, hosted_kinds kinds, hub_line& line)
      : config_{config}, self_{std::move(self)}, kinds_{std::move(kinds)}, line_{line} {}

  result<> listen() {
    const auto agents = agents_.listen(config_);
    if (!agents)
      return pass(agents);
    addresses_.agents = reachable(config_, *agents);
    auto listening = listen_for_ssdp();
    return listening ? serve_images() : listening;
  }

  /// Returns why it has ended.
  error run(const std::stop_token& stop) {
    line_.begin({std::bind_front(&worker::hear, this),
                 [this] {
                   return member_beat{.addresses = addresses_,
                                      .images = images_,
                                      .agents = agents_.connected(),
                                      .actors = hosted_.use_count() - 1};
                 },
                 std::bind_front(&worker::host, this)});
    const std::jthread fetching{std::bind_front(&worker::keep_images, this)};
    for (bool is_ready = false; const auto granted = line_.next_grant(stop);) {
      if (!authority::holds())
        return {error_kind::unavailable, "the worker's authority has lapsed"};
      learn_hubs(config_, self_, *granted);
      wanted_images_ = granted->images;
      if (std::exchange(is_ready, true))
        continue;
      info_.set("role", "worker").set("agents", addresses_.agents).set("boot", addresses_.images);
      std::ignore = write_atomically(config_.data_dir + "/client.json",
                                     to_json(info_.set("pid", ::getpid()), true) + "\n", 0600);
    }
    return line_.fault().value_or(error{});
  }

 private:
  void hear(hub_says said) {
    if (said.granted) {
      authority::extend_until(std::chrono::microseconds{said.granted->stamp} +
                              milliseconds{said.granted->authority_ms});
      has_had_grant_ = true;
    }
    if (const std::scoped_lock lock{mutex_}; said.assignment)
      generations_ = std::move(said.assignment->generations);
    if (!said.keys.empty())
      agents_.take_keys(std::move(said.keys));
    if (!has_had_grant_ || !authority::holds())
      return;
    if (!said.orders.empty())
      agents_.pass_on(said.orders);
    if (said.call)
      perform(said.number, said.generation, std::move(*said.call));
  }

  /// An answer is given only under authority, since a call that was fenced off would look like a
  /// dead device.
  void perform(std::uint64_t number, std::uint64_t generation, device_call call) {
    const auto answer = [this, number](device_answer got) {
      if (authority::holds())
        line_.send({.call = number, .answer = std::move(got)});
    };
    if (is_in_force(call.xname, generation))
      call_device(std::move(call), answer);
    else
      answer({.fault = failure{failure_kind::bad_reply, "its cabinet is not this worker's"}});
  }

  bool is_in_force(const std::string& xname, std::uint64_t generation) {
    const std::scoped_lock lock{mutex_};
    return has_had_grant_ && authority::holds() && generation_of(generations_, xname) == generation;
  }

  void call_device(device_call call, device_reply reply) {
    if (call.to_switch)
      switches_.read(std::move(*call.to_switch),
                     answering(&device_answer::ports, std::move(reply)));
    else
      (call.task >= device_task::read_power ? power_ : visits_)
          .perform(std::move(call), std::move(reply));
  }

  /// Once its generation is over, an actor is heard by neither its device nor the hub.
  outlet host(const std::string& description, actor_shell shell) {
    const auto order = decode_or_fail<actor_order>(description);
    const auto may_act = std::bind_front(&worker::is_in_force, this, order.xname, order.generation);
    const auto to_hub = [may_act, send = std::move(shell.to_hub), counted = hosted_](auto message) {
      if (may_act())
        send(std::move(message));
    };
    const auto call = [this, may_act, post = std::move(shell.post)](device_call made,
                                                                    const device_reply& reply) {
      if (may_act())
        call_device(std::move(made), [post, reply](device_answer got) {
          post([reply, got = std::move(got)]() mutable { reply(std::move(got)); });
        });
    };
    return kinds_.at(order.kind)(
        order, {to_hub, call, std::move(shell.post_after), std::chrono::steady_clock::now});
  }

  result<> listen_for_ssdp() {
    const auto pass_on = [this](const std::vector<announcement>& heard) {
      member_message message;
      std::ranges::transform(heard, std::back_inserter(message.announcements), news_of);
      line_.send(message);
    };
    auto where = config_.ssdp_listen.value_or(usual_endpoint(config_, 0));
    auto started = listen_at_kept(
        config_, "ssdp", config_.ssdp_listen, usual_ssdp_port, [&](const endpoint& at) {
          return ssdp::listener::start(
              {at.host, at.port, config_.ssdp_interfaces, config_.ssdp_search, pass_on});
        });
    if (!started)
      return pass(started);
    ssdp_ = std::move(*started);
    where.port = ssdp_->port();
    info_.set("ssdp", to_string(where));
    return {};
  }

  result<> serve_images() {
    const auto serve = [this](const http_request& request, const http::file_responder& respond) {
      const auto digest = split(request.path, '/').back();
      const auto path = fmt::format("{}/{}", images_path_, digest);
      std::error_code fault;
      const auto size = std::filesystem::file_size(path, fault);
      if (request.path != fmt::format("/images/{}", digest) || digest.starts_with('.') || fault ||
          !http::send_file(request, {path, size, std::string{digest}}, respond))
        respond({.status = 404, .content_type = "text/plain", .body = "there is no such image\n"},
                {});
    };
    auto where = config_.boot_listen.value_or(usual_endpoint(config_, 0));
    auto started = listen_at_kept(
        config_, "boot", config_.boot_listen, usual_boot_port, [&](const endpoint& at) {
          return http::server::start({.host = at.host,
                                      .port = at.port,
                                      .max_body_bytes = 0,
                                      .max_connections = http::engine::affordable(max_downloads),
                                      .handle_with_files = serve});
        });
    if (!started)
      return pass(started);
    server_ = std::move(*started);
    where.port = server_->port();
    addresses_.images = "http://" + reachable(config_, where);
    return {};
  }

  void keep_images(const std::stop_token& stop) {
    for (std::string reported; pause(stop, milliseconds{reported.empty() ? 200 : 10'000});) {
      const sequence wanted = wanted_images_;
      const auto got =
          wanted == images_ ? result<>{} : mirror(line_, images_folder, images_path_, true, stop);
      if (got)
        images_ = wanted;
      else if (got.error().message != reported && !stop.stop_requested())
        log::warn("nodes boot from the hub: {}", got.error().message);
      reported = got ? "" : got.error().message;
    }
  }

  const settings& config_;
  membership self_;
  const hosted_kinds kinds_;
  hub_line& line_;
  const std::string images_path_ = config_.data_dir + "/" + images_folder;
  member_addresses addresses_;
  value info_;
  std::atomic<sequence> wanted_images_ = 0;
  std::atomic<sequence> images_ = 0;

  std::atomic<bool> has_had_grant_ = false;
  /// Each hosted actor has a copy.
  const std::shared_ptr<int> hosted_ = std::make_shared<int>();
  std::mutex mutex_;
  posts generations_;

  const redfish::options terms_ = terms_in(config_, line_.welcomed());
  controller_clients visits_ = controller_clients::for_visits(terms_);
  controller_clients power_ = controller_clients::for_power(terms_);
  snmp::client switches_{{.request_timeout = milliseconds{line_.welcomed().switch_timeout_ms}}};
  agent_post agents_{line_};
  std::unique_ptr<ssdp::listener> ssdp_;
  std::unique_ptr<http::server> server_;
};

}  // namespace

result<> run_worker(const settings& config, membership self, hosted_kinds kinds,
                    const std::stop_token& stop) {
  notify_service_manager("READY=1");
  auto line = await_hub(config, self, 0, stop);
  if (!line)
    return stop.stop_requested() ? result<>{} : pass(line);
  // Neither is destroyed: the process ends or starts anew, and their threads call each other.
  auto& one = *new worker{config, std::move(self), std::move(kinds), *line->release()};
  if (auto listening = one.listen(); !listening)
    return listening;
  const auto ended = one.run(stop);
  authority::give_up();
  if (stop.stop_requested())
    return {};
  if (ended.kind != error_kind::forbidden)
    restart(ended.message);
  return std::unexpected{ended};
}

}  // namespace muster::cluster
