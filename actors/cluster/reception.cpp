#include "actors/cluster/reception.hpp"

#include <algorithm>
#include <filesystem>

#include "actors/cluster/files.hpp"
#include "config/files.hpp"
#include "messages/authority.hpp"
#include "messages/event.hpp"
#include "runtime/zmq/curve.hpp"
#include "storage/replica.hpp"

namespace muster::cluster {
namespace {

using std::chrono::milliseconds;
using storage::transaction;

constexpr std::size_t max_key_bytes = 1 << 20;

instant steady_now() {
  return std::chrono::steady_clock::now();
}

std::uint64_t in_ms(std::chrono::microseconds length) {
  return std::chrono::floor<milliseconds>(std::max(length, {})).count();
}

void commit(storage::journal& journal, std::function<void(transaction&)> write) {
  journal.update<void>(
      std::string{by_the_hub},
      [write = std::move(write)](transaction& change) {
        write(change);
        return result<>{};
      },
      [](const result<>&, sequence) {});
}

}  // namespace

result<> reception::listen(const endpoint& where, std::string token) {
  token_ = std::move(token);
  mesh_ = &mesh::in(cluster_folder(hub_.config));
  const auto port =
      mesh_.load()->listen(where, {[this](link_id link, const std::string& bytes) {
                                     const auto heard = storage::guarded([&] {
                                       hear(link, bytes);
                                       return result<>{};
                                     });
                                     if (!heard)
                                       end(link, heard.error().message);
                                   },
                                   [this](link_id link) { end(link, "its link is lost"); }});
  return port ? result<>{} : pass(port);
}

void reception::stop() {
  auto* links = mesh_.load();
  if (links != nullptr)
    links->stop_listening();
  clerks_.stop();
  const std::scoped_lock lock{mutex_};
  for (const auto& [link, one] : std::exchange(guests_, {}))
    links->drop(link);
}

void reception::send(link_id link, const hub_says& message) {
  mesh_.load()->send(link, pack(message));
}

void reception::hear(link_id link, const std::string& bytes) {
  auto message = read_member_message(bytes);
  const std::scoped_lock lock{mutex_};
  auto& from = guests_[link];
  from.heard = steady_now();
  if (!message)
    return end(link, "its message cannot be read: " + message.error().message);
  if (!authority::holds())
    return end(link, "this hub has lost its lease");
  if (message->hello && !std::exchange(from.has_said_hello, true))
    return greet(link, std::move(*message->hello));
  if (from.name.empty())
    return end(link, "it has not been admitted");
  if (message->beat)
    take_beat(link, from, *message->beat);
  if (message->asked)
    answer(link, from, *message->asked);
  if (from.role != member_role::worker)
    return;
  if (!message->announcements.empty()) {
    std::vector<announcement> heard;
    std::ranges::transform(message->announcements, std::back_inserter(heard), announcement_of);
    hub_.hear_announcements(std::move(heard));
  }
  workers_.hear(from.name, std::move(*message));
}

void reception::greet(link_id link, member_hello hello) {
  if (hello.name == self_.name || hello.epoch > hub_.store.epoch())
    return end(link, fmt::format("{} is the hub of epoch {}, and not yours", self_.name,
                                 hub_.store.epoch()));
  hello.invitation = crypto::digest(hello.invitation);
  hello.token = crypto::digest(hello.token);
  hub_.journal.update<member_role>(
      std::string{by_the_hub},
      [hello](transaction& change) { return admit(change, hello, storage::wall_clock()); },
      [this, link, name = hello.name](const result<member_role>& role, sequence) {
        clerks_.post([=, this] {
          if (!role)
            log::warn("refused: {}", role.error().message);
          role ? admit_as(link, name, *role)
               : end(link, role.error().message, role.error().kind != error_kind::unavailable);
        });
      });
}

void reception::admit_as(link_id link, const std::string& name, member_role role) {
  const auto words = welcome_for(role);
  const std::scoped_lock lock{mutex_};
  if (!words || !guests_.contains(link))
    return end(link, words ? "" : words.error().message);
  if (const auto old = std::ranges::find(guests_, name, [](auto& one) { return one.second.name; });
      old != guests_.end())
    end(old->first, "it has come again on another link");
  guests_[link] = {name, role, steady_now(), true};
  log::info("the {} {} is up", name_of(role), name);
  send(link, {.welcomed = *words});
}

result<welcome> reception::welcome_for(member_role role) const {
  const auto& config = hub_.config;
  welcome words{self_.name, hub_.store.epoch(), self_.lease};
  const bool is_worker = role == member_role::worker;
  const auto file = is_worker ? config.ca_file : key_file_of(config);
  const auto content = file.empty() ? "" : read_file(file, max_key_bytes);
  if (!content)
    return pass(content);
  if (!is_worker) {
    words.secret_key = *content;
    words.token = token_;
    return words;
  }
  const auto keys = curve_keys_of(hub_.keys.derive("agents"));
  words.agents_public_key = keys.public_key;
  words.agents_secret_key = keys.secret_key;
  words.heartbeat_ms = in_ms(config.health.heartbeat);
  words.controllers_ca = *content;
  words.connect_timeout_ms = in_ms(config.connect_timeout);
  words.request_timeout_ms = in_ms(config.request_timeout);
  words.switch_timeout_ms = in_ms(config.switch_timeout);
  return words;
}

void reception::take_beat(link_id link, guest& from, const member_beat& beat) {
  const auto length = authority_for(self_.lease, authority::remaining());
  send(link, {.granted = grant{beat.stamp, in_ms(length), hubs_, workers_.images(),
                               standbys_.is_in_step(from.name)}});
  if (from.role == member_role::worker)
    workers_.beat(from.name, link, beat);
  if (std::exchange(from.addresses, beat.addresses) != beat.addresses)
    commit(hub_.journal, [name = from.name, addresses = beat.addresses](transaction& change) {
      note_addresses(change, name, addresses);
    });
}

void reception::answer(link_id link, const guest& from, const question& asked) {
  const auto respond = [this, link](reply made) { send(link, {.replied = std::move(made)}); };
  if (asked.what == question_kind::folder || asked.what == question_kind::piece)
    clerks_.post([=, this] { respond(serve_files(hub_.config, from.name, from.role, asked)); });
  else if (from.role == member_role::worker)
    respond({asked.id, "a worker gets no copy of the store"});
  else if (asked.what == question_kind::checkpoint)
    clerks_.post([=, this] { respond(make_checkpoint(from.name, asked)); });
  else
    standbys_.ask(from.name, asked, respond);
}

reply reception::make_checkpoint(const std::string& name, const question& asked) {
  const auto folder = hub_.config.data_dir + "/" + checkpoint_folder(name);
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  auto made = standbys_.strike_out(name);
  if (made)
    made = storage::make_checkpoint(hub_.store, folder);
  return {
      .id = asked.id, .fault = made ? "" : made.error().message, .path = checkpoint_folder(name)};
}

void reception::end(link_id link, const std::string& why, bool is_final) {
  const std::scoped_lock lock{mutex_};
  const auto gone = guests_.extract(link);
  send(link, {.refusal = why, .is_final = is_final});
  mesh_.load()->drop(link);
  if (!gone || gone.mapped().name.empty())
    return;
  const auto& name = gone.mapped().name;
  log::warn("the {} {} is down: {}", name_of(gone.mapped().role), name, why);
  workers_.lose(name);
  commit(hub_.journal, [name, why](transaction& change) {
    change.emit("member.down", name, value::object{{"reason", why}});
  });
}

void reception::configure(const member_map& members, std::vector<member_addresses> hubs) {
  const std::scoped_lock lock{mutex_};
  hubs_ = std::move(hubs);
  for (const auto& [link, one] : std::map{guests_})
    if (!one.name.empty() && !members.contains(one.name) &&
        !hub_.store.latest().get<member_record>(one.name))
      end(link, fmt::format("{} has been removed from the cluster", one.name), true);
}

void reception::sweep() {
  const std::scoped_lock lock{mutex_};
  const auto limit = steady_now() - silence_limit(self_.lease);
  for (const auto& [link, one] : std::map{guests_}) {
    if (!authority::holds())
      end(link, "this hub has lost its lease");
    else if (one.heard < (one.name.empty() ? limit - std::chrono::minutes{1} : limit))
      end(link, "it has fallen silent");
    // A checkpoint keeps the files that the store has since merged.
    else if (std::error_code ignored;
             one.role != member_role::worker && standbys_.is_in_step(one.name))
      std::filesystem::remove_all(hub_.config.data_dir + "/" + checkpoint_folder(one.name),
                                  ignored);
  }
  standbys_.release_waiters();
}

bool reception::is_up(const std::string& name) const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(guests_, [&](auto& one) {
    return one.second.name == name && one.second.addresses != member_addresses{};
  });
}

}  // namespace muster::cluster
