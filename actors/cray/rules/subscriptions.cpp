#include "actors/cray/rules/subscriptions.hpp"

#include <algorithm>

#include "actors/cray/rules/component_changes.hpp"
#include "actors/cray/rules/routes.hpp"

namespace muster::cray {
namespace {

constexpr std::size_t max_subscriptions = 128;
constexpr std::size_t max_url_bytes = 4096;

/// IDs are never used again.
struct subscription_ledger {
  static constexpr std::string_view table = "subscription_ledger";
  static constexpr std::string_view key = "scn";

  std::uint64_t last = 0;

  static void fields(auto& self, auto&& field) { field("last", self.last); }
};

constexpr std::array word_lists{std::pair{"Roles", &subscription_record::roles},
                                std::pair{"SubRoles", &subscription_record::subroles},
                                std::pair{"SoftwareStatus", &subscription_record::software},
                                std::pair{"States", &subscription_record::states}};

std::string url_of(const subscription_record& one, const call& asked) {
  return asked.hub.secrets.open(one.sealed_url).value_or(one.origin);
}

value describe(std::string_view id, const subscription_record& one, std::string_view url) {
  value shown = value::object{{"ID", parse_unsigned(id)}, {"Subscriber", one.subscriber}};
  if (one.enabled)
    shown.set("Enabled", *one.enabled);
  for (const auto& [key, list] : word_lists)
    if (!(one.*list).empty())
      shown.set(key, one.*list);
  return std::move(shown.set("Url", url));
}

result<std::string> origin_in(const std::string& url) {
  const auto scheme = to_lower(url.substr(0, url.find("://")));
  if ((scheme != "http" && scheme != "https") || !url.contains("://") || url.contains(' ') ||
      url.size() > max_url_bytes || printable(url) != url)
    return fail("Url must begin with http:// or https://, and have no blanks");
  const auto origin = url.substr(0, url.find_first_of("/?#", scheme.size() + 3));
  return origin.contains('@') ? fail("Url cannot hold a login") : origin_of(origin);
}

subscription_record triggers_in(transaction& change, const call& asked, form& given) {
  const auto plan = change.plan();
  role_words words{asked.hub.config, plan->content()};
  subscription_record one{.enabled = given.flag("Enabled")};
  for (const auto& [key, list] : word_lists)
    one.*list = given.words(key);
  for (auto& word : one.states)
    word = name_of(given.take(state_named(word)));
  for (auto& word : one.roles)
    word = given.take(words.role(word));
  for (auto& word : one.subroles)
    word = given.take(words.subrole(word));
  return one;
}

bool has_triggers(const subscription_record& one) {
  return one.enabled == true ||
         std::ranges::any_of(word_lists, [&](auto& list) { return !(one.*list.second).empty(); });
}

void store(transaction& change, std::string_view type, const std::string& id,
           const subscription_record& one) {
  change.put(id, one);
  change.emit(type, id, describe(id, one, one.origin), {"subscription:" + id});
}

/// `id` is that of the subscription that it replaces, if any.
result<subscription_record> read_whole(transaction& change, const call& asked,
                                       std::string_view id) {
  form given{asked.body};
  auto one = triggers_in(change, asked, given);
  const auto& url = given.text("Url");
  one.subscriber = short_text(given, "Subscriber");
  one.origin = given.take(origin_in(url));
  if (one.subscriber.empty())
    given.refuse("Subscriber", "a name");
  if (!given.check())
    return pass(given.check());
  if (!has_triggers(one))
    return fail("give at least one of Enabled, States, Roles, SubRoles and SoftwareStatus");
  std::size_t others = 0;
  bool is_duplicate = false;
  change.whole<subscription_record>().each<subscription_record>([&](auto key, const auto& other) {
    others += key != id ? 1 : 0;
    is_duplicate |= key != id && other.subscriber == one.subscriber && url_of(other, asked) == url;
  });
  if (is_duplicate)
    return fail("{} has subscribed with this Url already", one.subscriber);
  if (others >= max_subscriptions)
    return fail(error_kind::conflict, "there are {} subscriptions already", max_subscriptions);
  one.sealed_url = asked.hub.secrets.seal(url);
  return one;
}

reply post(transaction& change, const call& asked) {
  auto one = read_whole(change, asked, "");
  if (!one)
    return pass(one);
  auto ledger =
      change.get<subscription_ledger>(subscription_ledger::key).value_or(subscription_ledger{});
  const auto id = std::to_string(++ledger.last);
  one->since = change.unchecked().seq();
  change.put(subscription_ledger::key, ledger);
  store(change, "subscription.added", id, *one);
  return json(describe(id, *one, url_of(*one, asked)));
}

result<subscription_record> existing(auto& source, const call& asked) {
  if (!parse_unsigned(asked.ids[0]))
    return fail("'{}' is not the number of a subscription", printable(asked.ids[0]));
  if (auto one = source.template get<subscription_record>(asked.ids[0]))
    return std::move(*one);
  return fail(error_kind::not_found, "there is no subscription {}", asked.ids[0]);
}

reply put(transaction& change, const call& asked) {
  const auto was = existing(change, asked);
  auto is = was ? read_whole(change, asked, asked.ids[0]) : was;
  if (!is)
    return pass(is);
  is->since = was->since;
  store(change, "subscription.changed", asked.ids[0], *is);
  return no_content();
}

reply patch(transaction& change, const call& asked) {
  auto one = existing(change, asked);
  if (!one)
    return pass(one);
  form given{asked.body};
  const auto op =
      given.take(word_among(name_list("Add", "Remove", "Replace"), given.text("Op"), "Op"));
  const auto named = triggers_in(change, asked, given);
  if (op.empty())
    given.refuse("Op", "Add, Remove or Replace");
  if (!given.check())
    return pass(given.check());
  if (op == "Replace" ? named.enabled.has_value() : named.enabled == true)
    one->enabled = op != "Remove" && named.enabled == true;
  for (const auto& [key, list] : word_lists) {
    auto& words = (*one).*list;
    const auto& others = named.*list;
    if (others.empty())
      continue;
    std::erase_if(words, [&](auto& word) { return op == "Replace" || is_among(others, word); });
    if (op != "Remove")
      words.insert(words.end(), others.begin(), others.end());
  }
  store(change, "subscription.changed", asked.ids[0], *one);
  return no_content();
}

void drop(transaction& change, std::string_view id) {
  change.erase<subscription_record>(id);
  change.emit("subscription.removed", id, {}, {fmt::format("subscription:{}", id)});
}

reply remove(transaction& change, const call& asked) {
  if (const auto one = existing(change, asked); !one)
    return pass(one);
  drop(change, asked.ids[0]);
  return message("Subscription deleted");
}

reply remove_all(transaction& change, const call& /*asked*/) {
  std::size_t count = 0;
  change.whole<subscription_record>().each<subscription_record>([&](auto id, const auto&) {
    drop(change, id);
    ++count;
  });
  return message(fmt::format("{} Subscriptions deleted", count));
}

reply list(const snapshot& view, const call& asked) {
  value::array all;
  view.each<subscription_record>(
      [&](auto id, const auto& one) { all.push_back(describe(id, one, url_of(one, asked))); });
  std::ranges::sort(all, {}, [](const value& one) { return one["ID"].integer(); });
  return json(value::object{{"SubscriptionList", std::move(all)}});
}

reply show(const snapshot& view, const call& asked) {
  const auto one = existing(view, asked);
  return one ? reply{json(describe(asked.ids[0], *one, url_of(*one, asked)))} : pass(one);
}

}  // namespace

void note_delivery(transaction& change, const std::string& id, sequence position) {
  auto one = change.get<subscription_record>(id);
  if (!one || one->since >= position)
    return;
  one->since = position;
  change.put(id, *one);
  change.emit("subscription.delivered", id, value::object{{"position", position}},
              {"subscription:" + id});
}

route_list subscription_routes() {
  using enum role;
  return {{"GET", "Subscriptions/SCN", operator_, list},
          {"POST", "Subscriptions/SCN", operator_, post},
          {"DELETE", "Subscriptions/SCN", operator_, remove_all},
          {"GET", "Subscriptions/SCN/*", operator_, show},
          {"PUT", "Subscriptions/SCN/*", operator_, put},
          {"PATCH", "Subscriptions/SCN/*", operator_, patch},
          {"DELETE", "Subscriptions/SCN/*", operator_, remove}};
}

}  // namespace muster::cray
