// Turns events into notifications, whichever API or device caused them.
#include <algorithm>

#include "actors/cray/rules/subscriptions.hpp"
#include "messages/hardware.hpp"

namespace muster::cray {
namespace {

/// Reading stops at the first commit that begins beyond either.
constexpr sequence max_events = 10'000;
constexpr std::size_t max_notices = 64;

/// Without the data, which most events need not have decoded.
struct event_head {
  std::string type;
  std::string subject;
  sequence seq = 0;
  sequence commit = 0;

  static void fields(auto& self, auto&& field) {
    field("type", self.type);
    field("subject", self.subject);
    field("seq", self.seq);
    field("commit", self.commit);
  }
};

bool wants(const texts& wanted, std::string_view word) {
  return !wanted.empty() && is_among(wanted, word);
}

/// Each is a notification but for its components.
value::array news_in(const snapshot& view, const event_head& head, std::string_view packed,
                     const subscription_record& wanted) {
  value::array news;
  const auto add_state = [&](std::string_view state, std::string_view flag) {
    if (wants(wanted.states, state))
      news.emplace_back(value::object{{"Flag", flag}, {"State", state}});
  };
  const auto& type = head.type;
  if (type == "controller.reachable" || type == "controller.absent")
    add_state(type == "controller.absent" ? "Empty" : "Ready", "OK");
  if (type != "node.state" && !type.starts_with("component.") && type != "location.changed")
    return news;
  const auto event = storage::decode_stored<value>(packed);
  const auto& data = event["data"];
  const auto& changes = data["changes"];
  // Where a node has both events, its own has told of the state.
  const bool is_repeat =
      type == "component.state" && data["state"] != "Unknown" &&
      view.earlier(head.seq).find(node_record::table, head.subject).version == head.commit;
  if (data["state"] != data["previous_state"] && !is_repeat)
    add_state(data["state"].text(), data["flag"].text());
  if (const auto& to = changes["enabled"]["to"]; !to.is_null() && wanted.enabled == true)
    news.emplace_back(value::object{{"Enabled", to}});
  if (const auto& to = changes["software_status"]["to"];
      to.is_text() && wants(wanted.software, to.text()))
    news.emplace_back(value::object{{"SoftwareStatus", to}});
  if (changes["role"].is_null() && changes["subrole"].is_null())
    return news;
  const auto place = view.earlier(head.seq).get<location>(head.subject).value_or(location{});
  if (wants(wanted.roles, place.role) || wants(wanted.subroles, place.subrole)) {
    auto& roles = news.emplace_back(value::object{{"Role", place.role}});
    if (!place.subrole.empty())
      roles.set("SubRole", place.subrole);
  }
  return news;
}

}  // namespace

notices notices_after(const snapshot& view, sequence position, const subscription_record& wanted) {
  notices found{.last = view.seq()};
  std::vector<std::pair<value, texts>> of_commit;
  const auto flush = [&] {
    for (const auto& [news, xnames] : std::exchange(of_commit, {})) {
      value::object body{{"Components", xnames}};
      body.insert(body.end(), news.members().begin(), news.members().end());
      found.bodies.push_back(to_json(body));
    }
  };
  sequence commit = 0;
  view.events_after(position, [&](std::string_view packed) {
    const auto head = storage::decode_stored<event_head>(packed);
    // Retention may have taken a commit's first event, and left others.
    if (std::exchange(commit, head.commit) != head.commit) {
      flush();
      if (head.seq > position + max_events || found.bodies.size() >= max_notices) {
        found.last = head.seq - 1;
        return false;
      }
    }
    for (auto& news : news_in(view, head, packed, wanted)) {
      const auto alike = std::ranges::find(of_commit, news, &std::pair<value, texts>::first);
      (alike != of_commit.end() ? *alike : of_commit.emplace_back(std::move(news), texts{}))
          .second.push_back(head.subject);
    }
    return true;
  });
  flush();
  return found;
}

}  // namespace muster::cray
