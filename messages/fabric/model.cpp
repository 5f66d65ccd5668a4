#include "messages/fabric/model.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "messages/address.hpp"

namespace muster::fabric {

std::string guid_text(guid id) {
  return fmt::format("{:#018x}", static_cast<std::uint64_t>(id));
}

std::optional<guid> parse_guid(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X"))
    text.remove_prefix(2);
  std::string digits{text};
  std::erase_if(digits, [](char letter) { return letter == ':' || letter == '-'; });
  std::uint64_t number = 0;
  const auto* const end = digits.data() + digits.size();
  const auto [stop, fault] = std::from_chars(digits.data(), end, number, 16);
  return fault == std::errc{} && stop == end ? std::optional{static_cast<guid>(number)}
                                             : std::nullopt;
}

bool device::is_aggregation_node() const {
  return kind == device_kind::adapter && description.contains("Aggregation Node");
}

const port* device::port_at(std::uint8_t number) const {
  const auto found = std::ranges::lower_bound(ports, number, {}, &port::number);
  return found != ports.end() && found->number == number ? &*found : nullptr;
}

port& device::port_for(std::uint8_t number) {
  const auto found = std::ranges::lower_bound(ports, number, {}, &port::number);
  return found != ports.end() && found->number == number ? *found
                                                         : *ports.insert(found, port{number});
}

bool is_factory_text(std::string_view description) {
  constexpr auto marks = name_list("Mellanox Technologies", "QLogic Infiniband HCA", "InfiniHost",
                                   "ConnectX", "Voltaire HCA", "Intel Infiniband HCA");
  const auto text = trim(description);
  return text.empty() || text.starts_with("HCA-") ||
         std::ranges::any_of(marks, [&](auto mark) { return text.contains(mark); });
}

std::string host_in(std::string_view description) {
  const auto text = trim(description);
  const auto word = text.substr(0, text.find_first_of(" \t."));
  return is_factory_text(text) || !is_host_name(word) || word == "localhost" ? ""
                                                                             : std::string{word};
}

const device* subnet::find(guid id) const {
  const auto found = std::ranges::lower_bound(devices, id, {}, &device::id);
  return found != devices.end() && found->id == id ? &*found : nullptr;
}

device* subnet::find(guid id) {
  return const_cast<device*>(std::as_const(*this).find(id));
}

void subnet::sort() {
  std::ranges::sort(devices, {}, &device::id);
}

}  // namespace muster::fabric
