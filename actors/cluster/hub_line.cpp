#include "actors/cluster/hub_line.hpp"

#include "actors/support/pause.hpp"
#include "messages/authority.hpp"
#include "runtime/process/log.hpp"

namespace muster::cluster {
namespace {

constexpr std::chrono::seconds dial_patience{2};
constexpr std::chrono::seconds welcome_patience{20};
constexpr std::chrono::milliseconds redial_pause{300};
constexpr int beats_in_a_silence = 8;

instant steady_now() {
  return std::chrono::steady_clock::now();
}

}  // namespace

result<std::unique_ptr<hub_line>> hub_line::open(const settings& config, const membership& self,
                                                 std::uint64_t epoch) {
  const member_hello hello{protocol_version, MUSTER_VERSION, self.name,
                           self.invitation,  self.token,     epoch};
  std::vector<std::string> faults;
  for (const auto& address : self.hubs) {
    const auto where = parse_endpoint(address);
    std::unique_ptr<hub_line> line{new hub_line{mesh::in(cluster_folder(config)), self.lease}};
    const auto greeted = where ? line->greet(*where, hello) : pass(where);
    if (greeted)
      return line;
    // What is no hub of ours may have taken the address of one that is gone.
    const auto& cause = greeted.error();
    if (cause.kind == error_kind::forbidden &&
        (!self.has_joined || !cause.message.contains("is no hub")))
      return pass(greeted);
    faults.push_back(cause.message);
  }
  return fail(error_kind::unavailable, "{}", join(faults, "; "));
}

hub_line::~hub_line() {
  beating_ = {};
  mesh_.drop(link_);
}

result<> hub_line::greet(const endpoint& where, const member_hello& hello) {
  const auto link = mesh_.dial(
      where,
      {[this](link_id, const std::string& bytes) { hear(bytes); },
       [this](link_id) { end({error_kind::unavailable, "the link to the hub is lost"}); },
       // The hub starts no actor before the first beat.
       [this](const std::string& description, actor_shell shell) {
         return listeners_.value().host(description, std::move(shell));
       }},
      dial_patience);
  if (!link)
    return pass(link);
  link_ = *link;
  send({.hello = hello});
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, welcome_patience, [this] { return welcome_ || fault_; });
  if (!welcome_)
    return fail(fault_ ? fault_->kind : error_kind::unavailable, "{}: {}", to_string(where),
                fault_ ? fault_->message : "no welcome has come");
  silence_ = silence_limit(welcome_->lease);
  return {};
}

void hub_line::begin(listeners given) {
  const std::scoped_lock order{delivery_};
  listeners_ = std::move(given);
  for (auto& said : std::exchange(early_, {}))
    if (listeners_->heard)
      listeners_->heard(std::move(said));
  beating_ = std::jthread{std::bind_front(&hub_line::keep_beating, this)};
}

void hub_line::hear(const std::string& bytes) {
  auto said = read_hub_says(bytes);
  if (!said)
    return end(
        {error_kind::unavailable, "the hub's message cannot be read: " + said.error().message});
  if (!said->refusal.empty())
    return end({said->is_final ? error_kind::forbidden : error_kind::unavailable,
                printable(said->refusal)});
  const bool is_ours = said->welcomed || said->replied;
  const auto granted = said->granted;
  if (const std::scoped_lock order{delivery_}; !is_ours && !listeners_)
    early_.push_back(std::move(*said));
  else if (!is_ours && listeners_->heard)
    listeners_->heard(std::move(*said));
  const std::scoped_lock lock{mutex_};
  last_heard_ = steady_now();
  if (is_ours && !welcome_)
    welcome_ = std::move(said->welcomed);
  else if (is_ours)
    reply_ = std::move(said->replied);
  if (granted)
    grant_ = granted;
  if (is_ours || granted)
    changed_.notify_all();
}

void hub_line::end(error cause) {
  const std::scoped_lock lock{mutex_};
  if (!fault_)
    fault_ = std::move(cause);
  changed_.notify_all();
}

void hub_line::keep_beating(const std::stop_token& stop) {
  do {
    auto beat = listeners_->beat ? listeners_->beat() : member_beat{};
    beat.stamp = authority::now().count();
    send({.beat = std::move(beat)});
    std::unique_lock lock{mutex_};
    if (steady_now() > last_heard_ + silence_) {
      lock.unlock();
      return end({error_kind::unavailable, "the hub has fallen silent"});
    }
  } while (pause(stop, silence_ / beats_in_a_silence));
}

result<reply> hub_line::ask(question asked, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto id = asked.id = ++last_question_;
  send({.asked = std::move(asked)});
  const auto has_reply = [&] { return reply_ && reply_->id == id; };
  changed_.wait(lock, stop, [&] { return has_reply() || fault_; });
  if (!has_reply())
    return std::unexpected{fault_.value_or(error{error_kind::unavailable, "it is stopping"})};
  if (!reply_->fault.empty())
    return fail(error_kind::unavailable, "the hub says: {}", printable(reply_->fault));
  return std::move(*std::exchange(reply_, std::nullopt));
}

std::optional<error> hub_line::fault() const {
  const std::scoped_lock lock{mutex_};
  return fault_;
}

std::optional<grant> hub_line::next_grant(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, stop, [this] { return grant_ || fault_; });
  return fault_ ? std::nullopt : std::exchange(grant_, std::nullopt);
}

result<std::unique_ptr<hub_line>> await_hub(const settings& config, membership& self,
                                            std::uint64_t epoch, const std::stop_token& stop) {
  for (std::string reported;;) {
    auto line = hub_line::open(config, self, epoch);
    if (line) {
      log::info("{} follows the hub {}", self.name, (*line)->welcomed().hub);
      self.has_joined = true;
      self.lease = (*line)->welcomed().lease;
      const auto saved = save(config, self);
      return saved ? std::move(line) : pass(saved);
    }
    if (line.error().kind == error_kind::forbidden || !pause(stop, redial_pause))
      return line;
    if (std::exchange(reported, line.error().message) != line.error().message)
      log::warn("waiting for a hub: {}", reported);
  }
}

bool learn_hubs(const settings& config, membership& self, const grant& granted) {
  std::vector<std::string> hubs;
  hubs.reserve(granted.hubs.size());
  for (const auto& one : granted.hubs)
    hubs.push_back(one.cluster);
  if (hubs.empty() || hubs == self.hubs)
    return false;
  self.hubs = std::move(hubs);
  if (const auto saved = save(config, self); !saved)
    log::warn("{}", saved.error().message);
  return true;
}

}  // namespace muster::cluster
