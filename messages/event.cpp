#include "messages/event.hpp"

#include "messages/codec.hpp"

namespace muster {
namespace {

struct topic_parts {
  std::string type;
  std::string subject;

  static void fields(auto& self, auto&& field) {
    field("type", self.type);
    field("subject", self.subject);
  }
};

}  // namespace

std::string pack_event(const event_header& header, std::string_view data) {
  std::string out;
  out.reserve(160 + data.size());
  const auto text = [&](std::string_view key, std::string_view content) {
    codec::pack_text(out, key);
    codec::pack_text(out, content);
  };
  const auto number = [&](std::string_view key, std::uint64_t content) {
    codec::pack_text(out, key);
    codec::pack_value(out, content == 0 ? value{} : value{content});
  };
  codec::pack_map(out, 9);
  number("epoch", header.epoch);
  number("seq", header.seq);
  text("time", header.time);
  text("type", header.type);
  text("subject", header.subject);
  number("cause", header.cause);
  text("by", header.by);
  number("commit", header.commit);
  codec::pack_text(out, "data");
  return out.append(data);
}

std::string topic_of(std::string_view packed_event) {
  const auto parts = decode<topic_parts>(packed_event).value_or(topic_parts{});
  return parts.type + "." + parts.subject + ".";
}

}  // namespace muster
