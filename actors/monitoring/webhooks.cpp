#include "actors/monitoring/webhooks.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "actors/support/pause.hpp"
#include "runtime/http/fetch.hpp"
#include "runtime/process/system.hpp"

namespace muster::monitoring {
namespace {

using storage::transaction;

constexpr std::size_t max_webhooks = 32;
constexpr std::size_t max_name_bytes = 64;
constexpr std::size_t max_text_bytes = 4096;
constexpr std::chrono::seconds delivery_timeout{10};
constexpr std::chrono::milliseconds align_interval{250};

/// Under its name. Its version is the event after which it begins.
struct webhook_record {
  static constexpr std::string_view table = "webhook";

  /// The rest of a URL is often a secret.
  std::string origin;
  std::string sealed_url;
  std::string sealed_token;
  std::vector<std::string> topics;

  static void fields(auto& self, auto&& field) {
    field("origin", self.origin);
    field("url", self.sealed_url);
    field("token", self.sealed_token);
    field("topics", self.topics);
  }
};

value describe(std::string_view name, const webhook_record& hook) {
  return value::object{{"name", name}, {"origin", hook.origin}, {"topics", hook.topics}};
}

result<std::string> origin_in(const std::string& url) {
  const auto scheme = to_lower(url.substr(0, url.find("://")));
  const auto end = url.find_first_of("/?#", scheme.size() + 3);
  if ((scheme != "http" && scheme != "https") || !url.contains("://") || url.contains(' '))
    return fail("a webhook's URL begins with http:// or https://, and has no blanks");
  if (url.substr(0, end).contains('@'))
    return fail("a webhook's URL cannot hold a login; give it a token");
  return origin_of(url.substr(0, end));
}

result<value> add_webhook(transaction& change, const api_call& call, const sealer& secrets) {
  const auto& name = call["name"];
  if (!is_host_name(name) || name.size() > max_name_bytes)
    return fail("'{}' cannot name a webhook: use up to {} letters, digits, '-', '_' and '.'",
                printable(name), max_name_bytes);
  for (const auto* key : {"url", "token", "topics"})
    if (call[key].size() > max_text_bytes || printable(call[key]) != call[key])
      return fail("{} is one line of up to {} bytes", key, max_text_bytes);
  const auto origin = origin_in(call["url"]);
  if (!origin)
    return pass(origin);
  webhook_record hook{*origin, secrets.seal(call["url"]), secrets.seal(call["token"])};
  for (const auto piece : split(call["topics"], ',')) {
    auto topic = trim(piece);
    topic.remove_suffix(topic.ends_with(".*") ? 2 : 0);
    if (topic.empty() || topic.contains(' ') || (topic != "*" && topic.contains('*')))
      return fail("'{}' is no topic; give some such as incident,node.health, or * for all", topic);
    hook.topics.emplace_back(topic);
  }
  std::size_t count = 0;
  change.whole<webhook_record>().each<webhook_record>([&](auto, const auto&) { ++count; });
  if (change.has<webhook_record>(name))
    return fail(error_kind::conflict, "there is a webhook {} already", name);
  if (count >= max_webhooks)
    return fail(error_kind::conflict, "there are {} webhooks already", max_webhooks);
  change.put(name, hook);
  change.emit("webhook.added", name, describe(name, hook));
  return describe(name, hook);
}

result<value> remove_webhook(transaction& change, const api_call& call) {
  const auto& name = call["name"];
  const auto hook = change.get<webhook_record>(name);
  if (!hook)
    return fail(error_kind::not_found, "there is no webhook {}", printable(name));
  change.erase<webhook_record>(name);
  change.emit("webhook.removed", name, describe(name, *hook));
  return describe(name, *hook);
}

result<> post(const sealer& secrets, const std::string& name, const webhook_record& hook,
              const value::array& events) {
  const auto url = secrets.open(hook.sealed_url);
  const auto token = secrets.open(hook.sealed_token);
  if (!url || !token)
    return pass(url ? token : url);
  http::fetch_request request{.method = "POST",
                              .url = *url,
                              .body = to_json(value::object{{"webhook", name}, {"events", events}}),
                              .headers = {"Content-Type: application/json"},
                              .timeout = delivery_timeout};
  if (!token->empty())
    request.headers.push_back("Authorization: Bearer " + *token);
  const auto reply = http::fetch(request);
  if (reply)
    return reply->status / 100 == 2 ? result<>{} : fail("it answers with status {}", reply->status);
  auto cause = reply.error().message;
  if (const auto at = cause.find(*url); at != cause.npos)
    cause.replace(at, url->size(), hook.origin);
  return fail("{}", cause);
}

}  // namespace

result<> webhooks::start() {
  std::error_code ignored;
  std::filesystem::create_directory(hub_.config.data_dir + "/webhooks", ignored);
  const auto add = [secrets = hub_.keys.secrets()](transaction& change, const api_call& call) {
    return add_webhook(change, call, secrets);
  };
  const auto show = [this](const api_call&, const api_responder& respond) {
    respond(storage::guarded([this] { return list(); }));
  };
  using enum role;
  hub_.routes.insert(
      hub_.routes.end(),
      {{"GET", "/webhooks", operator_, {}, show},
       {"POST",
        "/webhooks",
        admin,
        {"name!", "url!", "topics!", "token"},
        committing(hub_.journal, add)},
       {"DELETE", "/webhooks", admin, {"name!"}, committing(hub_.journal, remove_webhook)}});
  aligning_ = std::jthread{[this](const std::stop_token& stop) {
    for (sequence seen = 0; pause(stop, align_interval);)
      if (const auto head = hub_.store.latest().seq(); std::exchange(seen, head) != head)
        std::ignore = storage::guarded([this] {
          align();
          return result<>{};
        });
  }};
  return {};
}

void webhooks::stop() {
  aligning_ = {};
  const std::scoped_lock lock{mutex_};
  for (auto& [name, one] : running_)
    one.work->request_stop();
  running_.clear();
}

std::string webhooks::cursor_file(std::string_view name) const {
  return fmt::format("{}/webhooks/{}.position", hub_.config.data_dir, name);
}

void webhooks::align() {
  const auto view = hub_.store.latest();
  // They are waited for once the lock is free.
  std::vector<std::unique_ptr<follower>> ending;
  const std::scoped_lock lock{mutex_};
  for (auto& [name, one] : running_)
    if (view.find(webhook_record::table, name).version != one.version)
      ending.emplace_back(std::move(one.work))->request_stop();
  std::erase_if(running_, [](const auto& one) { return !one.second.work; });
  view.scan(webhook_record::table, "", [&](const storage::stored_version& found) {
    if (running_.contains(found.key))
      return true;
    const std::string name{found.key};
    const auto hook = storage::decode_stored<webhook_record>(found.bytes);
    sequence position = 0;
    std::ifstream{cursor_file(name)} >> position;
    follower::orders orders{
        .topics = hook.topics,
        .since = std::clamp(position, found.version, view.seq()),
        .deliver = std::bind_front(post, hub_.keys.secrets(), name, hook),
        .remember = [file = cursor_file(name)](sequence reached) {
          if (const auto kept = write_atomically(file, fmt::format("{}\n", reached), 0600); !kept)
            log::warn("{}", kept.error().message);
        }};
    running_[name] = {found.version, std::make_unique<follower>(hub_.store, std::move(orders))};
    return true;
  });
}

result<std::string> webhooks::list() const {
  const std::scoped_lock lock{mutex_};
  const auto view = hub_.store.latest();
  value rows = value::array{};
  view.each<webhook_record>([&](std::string_view name, const webhook_record& hook) {
    const auto found = running_.find(name);
    const auto [position, fault] =
        found == running_.end() ? follower::progress{view.find(webhook_record::table, name).version}
                                : found->second.work->now();
    rows.push(describe(name, hook)
                  .set("position", position)
                  .set("behind", view.seq() - std::min(position, view.seq()))
                  .set("fault", fault.empty() ? value{} : fault));
  });
  return to_json(rows);
}

}  // namespace muster::monitoring
