// Like most firmware, it does not check a subscriber's certificate.
#include "tools/sim/notifier.hpp"

#include "messages/value.hpp"

namespace muster::sim {
namespace {

constexpr std::size_t max_under_way = 32;
/// Further events are lost.
constexpr std::size_t max_waiting = 100'000;

std::string event_body(unsigned number, const std::string& context) {
  const value event = value::object{
      {"MemberId", "0"},
      {"EventId", std::to_string(number)},
      {"EventType", "ResourceUpdated"},
      {"MessageId", "ResourceEvent.1.3.ResourceChanged"},
      {"OriginOfCondition", value::object{{"@odata.id", "/redfish/v1/Chassis/Enclosure"}}}};
  return to_json(value::object{{"@odata.type", "#Event.v1_7_0.Event"},
                               {"Id", std::to_string(number)},
                               {"Name", "Event"},
                               {"Context", context},
                               {"Events", value::array{event}}});
}

}  // namespace

notifier::notifier() : engine_{2 * max_under_way} {}

void notifier::notify(site& controller) {
  if (!controller.is_up())
    return;
  for (const auto& [number, subscriber] : controller.held.subscriptions) {
    http::outgoing event{
        .method = "POST",
        .url = subscriber.destination,
        .body = event_body(++controller.held.counter, subscriber.context),
        .headers = {"Content-Type: application/json"},
        .peer = http::trust::anyone,
        .source = subscriber.destination.contains("//[") ? "" : controller.address};
    engine_.post([this, event = std::move(event)]() mutable {
      if (waiting_.size() < max_waiting)
        waiting_.push_back(std::move(event));
      else
        ++lost_;
      send_waiting();
    });
  }
}

void notifier::send_waiting() {
  for (; under_way_ < max_under_way && !waiting_.empty(); waiting_.pop_front()) {
    ++under_way_;
    engine_.send(std::move(waiting_.front()), [this](const http::outcome& answer) {
      ++(answer && answer->reply.status < 300 ? delivered_ : lost_);
      --under_way_;
      send_waiting();
    });
  }
}

}  // namespace muster::sim
