#include "actors/cluster/rules/protocol.hpp"

#include "messages/codec.hpp"

namespace muster::cluster {

std::string pack(const member_message& message) {
  return encode(message);
}

std::string pack(const hub_says& message) {
  return encode(message);
}

result<member_message> read_member_message(std::string_view bytes) {
  return decode<member_message>(bytes);
}

result<hub_says> read_hub_says(std::string_view bytes) {
  return decode<hub_says>(bytes);
}

ssdp_news news_of(const announcement& heard) {
  const auto& [alive, source, host, port, https, zone, uuid, max_age, fault] = heard;
  return {alive, source, host, port, https, zone, uuid, max_age, fault};
}

announcement announcement_of(const ssdp_news& news) {
  const auto& [alive, source, host, port, https, zone, uuid, max_age, fault] = news;
  return {alive, source, host, port, https, zone, uuid, max_age, fault};
}

}  // namespace muster::cluster
