#include "actors/discovery/rules/locator.hpp"

#include "messages/plan_rules.hpp"

namespace muster::discovery {
namespace {

constexpr std::size_t mac_digits = 12;

std::string origin_at(const std::string& host, const announcement& heard) {
  const auto scheme = heard.https ? "https://" : "http://";
  if (host.starts_with("fe80:") && !heard.zone.empty())
    return fmt::format("{}[{}%25{}]:{}", scheme, host, heard.zone, heard.port);
  return origin_of(scheme + to_string(endpoint{host, heard.port})).value_or("");
}

}  // namespace

locator::locator(std::shared_ptr<const storage::plan_index> plan) : plan_{std::move(plan)} {
  for (const auto& place : plan_->content().locations) {
    if (!storage::is_controller(place))
      continue;
    for (const auto& key : {origin_of(address_of(place)).value_or(""),
                            endpoint_of(address_of(place)).value_or(endpoint{}).host, place.ip,
                            place.mac, plan_->computed_ip_of(place.xname).value_or(""),
                            plan_->computed_mac_of(place.xname).value_or("")}) {
      if (const auto [entry, is_new] = controllers_.emplace(key, &place); entry->second != &place)
        entry->second = nullptr;
    }
  }
  controllers_.erase("");
}

const location* locator::under(const std::optional<std::string>& key) const {
  const auto found = controllers_.find(key.value_or(""));
  return found == controllers_.end() ? nullptr : found->second;
}

const location* locator::identify(const announcement& heard) const {
  if (!normalize_ip(heard.host))
    for (const auto& name : {heard.host, heard.host.substr(0, heard.host.find('.'))})
      if (const auto* named = plan_->find(name); named != nullptr && storage::is_controller(*named))
        return named;
  // A time-based UUID ends in a MAC.
  const auto uuid_mac = heard.uuid.size() > mac_digits
                            ? normalize_mac(heard.uuid.substr(heard.uuid.size() - mac_digits))
                            : std::nullopt;
  // A device that names an address speaks for that one, wherever its datagram came from.
  const auto address = normalize_ip(heard.host).value_or(heard.source);
  for (const auto& key : {std::optional{origin_at(heard.host, heard)}, std::optional{heard.host},
                          std::optional{address}, mac_of_eui64(address), uuid_mac})
    if (const auto* found = under(key))
      return found;
  return nullptr;
}

std::expected<controller_hint, rejection> locator::locate(const announcement& heard) const {
  const auto* controller = identify(heard);
  const auto reject = [&](const std::string& reason) {
    if (controller == nullptr)
      return std::unexpected{rejection{reason}};
    return std::unexpected{rejection{
        fmt::format("it seems to be {}, but {}", controller->xname, reason), controller->xname}};
  };
  if (!heard.fault.empty())
    return reject("its announcement is malformed: " + heard.fault);
  if (controller == nullptr)
    return reject("no controller in the plan has this name, address or MAC");
  controller_hint hint{controller->xname, controller_hint::kind::announced};
  if (!address_of(*controller).empty() || !heard.alive)
    return hint;
  // A name is never looked up: whoever announces it may also answer for it.
  const auto ip = normalize_ip(heard.host).value_or(heard.source);
  if (!plan_->predicts(*controller, ip) && !plan_->is_management(ip))
    return reject(ip + " is outside the plan's management networks");
  if (!heard.https)
    return reject("it offers only plain HTTP");
  hint.origin = origin_at(ip, heard);
  return hint;
}

std::string address_of(const announcement& heard) {
  return to_string(endpoint{normalize_ip(heard.host).value_or(heard.source), heard.port});
}

}  // namespace muster::discovery
