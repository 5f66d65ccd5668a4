#include "runtime/cluster/mesh.hpp"

#include <map>
#include <mutex>

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/io/middleman.hpp>
#include <caf/openssl/manager.hpp>
#include <caf/openssl/publish.hpp>
#include <caf/scoped_actor.hpp>
#include <caf/send.hpp>

#include "runtime/cluster/certificates.hpp"
#include "runtime/cluster/hosted_actors.hpp"

namespace muster::cluster {
namespace {

using namespace std::chrono_literals;

struct mesh_config : caf::actor_system_config {
  explicit mesh_config(const std::string& folder) {
    load<caf::io::middleman>();
    load<caf::openssl::manager>();
    // With any of these missing, CAF would take an anonymous cipher and verify nothing.
    openssl_certificate = folder + "/cert.pem";
    openssl_key = folder + "/key.pem";
    openssl_cafile = folder + "/ca.pem";
    set("scheduler.policy", caf::atom("sharing"));
    set("scheduler.max-threads", 2);
    set("logger.inline-output", true);
    set("middleman.workers", 0);
    // These only close sockets. The users of a link notice its silence sooner.
    set("middleman.heartbeat-interval", caf::timespan{2s});
    set("middleman.connection-timeout", caf::timespan{10s});
  }
};

thread_local bool is_socket_thread = false;

/// CAF 0.17 never empties its thread's queue of OpenSSL errors. After one peer had broken off, the
/// next read that had to wait would count as failed, and end another peer's link. So each new
/// session in the process gets a hook that empties the queue before that thread touches a socket.
void clear_errors_before_io() {
  static constexpr auto on_io = [](BIO*, int, const char*, std::size_t, int, long, int outcome,
                                   std::size_t*) -> long {
    if (is_socket_thread)
      ERR_clear_error();
    return outcome;
  };
  static constexpr auto on_step = [](const SSL* session, int step, int) {
    if (step == SSL_CB_HANDSHAKE_START)
      BIO_set_callback_ex(SSL_get_rbio(session), on_io);
  };
  const auto on_new = [](void* session, void*, CRYPTO_EX_DATA*, int, long, void*) {
    SSL_set_info_callback(static_cast<SSL*>(session), on_step);
  };
  SSL_get_ex_new_index(0, nullptr, on_new, nullptr, nullptr);
}

/// Handlers that can be taken away.
class receiver {
 public:
  explicit receiver(link_handlers handlers) : handlers_{std::move(handlers)} {}

  void run(const std::function<void()>& handler) {
    const std::scoped_lock lock{mutex_};
    if (is_open_)
      handler();
  }
  void hear(link_id link, std::string message) {
    run([&] { handlers_.heard(link, std::move(message)); });
  }
  void lose(link_id link) {
    run([&] { handlers_.lost(link); });
  }
  void close() {
    const std::scoped_lock lock{mutex_};
    is_open_ = false;
  }

 private:
  std::recursive_mutex mutex_;
  link_handlers handlers_;
  bool is_open_ = true;
};

class caf_mesh final : public mesh {
 public:
  explicit caf_mesh(const std::string& folder) : folder_{folder}, config_{folder} {
    clear_errors_before_io();
    system_.middleman().backend().dispatch([] { is_socket_thread = true; });
  }

  result<std::uint16_t> listen(const endpoint& where, link_handlers handlers) override {
    listener_ = std::make_shared<receiver>(std::move(handlers));
    const auto run = [this](caf::event_based_actor* self, const std::shared_ptr<receiver>& to) {
      const auto links = std::make_shared<std::map<caf::actor_addr, link_id>>();
      self->set_default_handler(caf::drop);
      self->set_exit_handler([](caf::exit_msg&) {});
      self->set_error_handler([](caf::error&) {});
      self->set_down_handler([this, links, to](const caf::down_msg& down) {
        if (const auto known = links->extract(down.source); known && take(known.mapped()).far)
          to->lose(known.mapped());
        if (const auto dead = hosted_.bury(down.source);
            find(dead.link).far && down.reason != caf::exit_reason::remote_link_unreachable)
          to->run([&] { dead.handlers->failed(system_.render(down.reason)); });
      });
      const auto from_hosted = [this, self, to](std::uint64_t number, const std::string& message) {
        if (const auto from = hosted_.identify(self, number);
            find(from.link).far && !message.empty())
          to->run([&] { from.handlers->heard(message, outlet_to(number)); });
      };
      const auto from_member = [this, self, links, to](std::string& message) {
        const auto peer = caf::actor_cast<caf::actor>(self->current_sender());
        if (!peer)
          return;
        const auto [known, is_new] = links->try_emplace(peer.address());
        if (is_new) {
          known->second = add({caf::actor{self}, peer});
          self->monitor(peer);
        }
        if (find(known->second).far)
          to->hear(known->second, std::move(message));
      };
      return caf::behavior{from_hosted, from_member};
    };
    // With no argument, CAF 0.17 would dereference a null pointer to them.
    const auto port =
        caf::openssl::publish(system_.spawn(run, listener_), where.port, where.host.c_str(), true);
    if (port)
      return *port;
    return fail(error_kind::unavailable, "cannot listen for the cluster on {}: {}",
                to_string(where), system_.render(port.error()));
  }

  void stop_listening() override {
    if (listener_)
      listener_->close();
  }

  result<link_id> dial(const endpoint& where, link_handlers handlers,
                       std::chrono::milliseconds patience) override {
    // CAF would wait without end for a peer that is frozen, and never says why it was refused.
    if (const auto greeted = try_handshake(where, folder_, patience); !greeted)
      return pass(greeted);
    caf::actor far;
    const caf::scoped_actor caller{system_};
    caller
        ->request(system_.openssl_manager().actor_handle(), patience, caf::connect_atom::value,
                  where.host, where.port)
        .receive([&](caf::node_id&, caf::strong_actor_ptr& found,
                     std::set<std::string>&) { far = caf::actor_cast<caf::actor>(found); },
                 [](caf::error&) {});
    if (!far)
      return fail(error_kind::unavailable, "{} does not answer", to_string(where));
    const auto host = handlers.host;
    const auto to = std::make_shared<receiver>(std::move(handlers));
    const auto link = add({{}, far, to});
    const auto run = [=](caf::event_based_actor* self, const caf::actor& peer) {
      self->monitor(peer);
      self->set_default_handler(caf::drop);
      self->set_down_handler([=](const caf::down_msg&) { self->quit(); });
      self->attach_functor([=] { to->lose(link); });
      return caf::behavior{[=](std::string& message) { to->hear(link, std::move(message)); },
                           [=](std::uint64_t number, const std::string& description) {
                             if (host)
                               self->spawn(run_hosted, peer, number, description, host);
                           }};
    };
    const auto near = system_.spawn(run, far);
    const std::scoped_lock lock{mutex_};
    links_.at(link).near = near;
    return link;
  }

  void send(link_id link, std::string message) override {
    if (const auto ends = find(link); ends.far)
      caf::send_as(ends.near, ends.far, std::move(message));
  }

  remote_actor spawn(link_id link, std::string description, remote_handlers handlers) override {
    const auto ends = find(link);
    if (!ends.far)
      return {};
    const auto number = hosted_.expect(link, ends.far.node(), std::move(handlers));
    caf::send_as(ends.near, ends.far, number, std::move(description));
    return {outlet_to(number), [this, number] { hosted_.stop(number); }};
  }

  void drop(link_id link) override {
    const auto ends = take(link);
    if (ends.own)
      ends.own->close();
    // The actor of the side that has dialled stands for the link.
    if (ends.far)
      caf::anon_send_exit(ends.own ? ends.near : ends.far, caf::exit_reason::user_shutdown);
  }

 private:
  struct link_ends {
    caf::actor near;
    caf::actor far;
    /// Null for a link that the listener has taken.
    std::shared_ptr<receiver> own;
  };

  outlet outlet_to(std::uint64_t number) {
    return [this, number](std::string message) { hosted_.tell(number, std::move(message)); };
  }

  link_id add(link_ends ends) {
    const std::scoped_lock lock{mutex_};
    links_[++last_] = std::move(ends);
    return last_;
  }

  link_ends find(link_id link) {
    const std::scoped_lock lock{mutex_};
    const auto found = links_.find(link);
    return found == links_.end() ? link_ends{} : found->second;
  }

  link_ends take(link_id link) {
    const std::scoped_lock lock{mutex_};
    const auto found = links_.extract(link);
    return found ? found.mapped() : link_ends{};
  }

  std::string folder_;
  mesh_config config_;
  caf::actor_system system_{config_};
  std::shared_ptr<receiver> listener_;
  hosted_actors hosted_;
  std::mutex mutex_;
  std::map<link_id, link_ends> links_;
  link_id last_ = 0;
};

}  // namespace

/// Never destroyed, since CAF's shutdown can hang on a connection.
mesh& mesh::in(const std::string& folder) {
  static auto* const only = new caf_mesh{folder};
  return *only;
}

}  // namespace muster::cluster
