// One entry of the journal. Its msgpack form is stored, published and replayed unchanged.
#pragma once

#include <string>
#include <string_view>

#include "messages/time.hpp"
#include "messages/value.hpp"

namespace muster {

/// Everything about an event but its data.
struct event_header {
  std::uint64_t epoch = 0;
  sequence seq = 0;
  std::string_view time;
  std::string_view type;
  std::string_view subject;
  /// The event that led to this one, or 0.
  sequence cause = 0;
  /// Who asked: a token's name, or "muster" for what the hub does by itself.
  std::string_view by;
  /// The first event of the same commit.
  sequence commit = 0;
};

/// Unlike a record, an event always has all its keys. `data` is packed already.
std::string pack_event(const event_header& header, std::string_view data);

/// "TYPE.SUBJECT.": the last dot keeps a subscription to n1 from matching n10.
std::string topic_of(std::string_view packed_event);

inline constexpr std::string_view by_the_hub = "muster";

}  // namespace muster
