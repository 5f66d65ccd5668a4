#include "actors/power/lock_keeper.hpp"

#include <ifaddrs.h>
#include <linux/if_packet.h>
#include <netdb.h>
#include <unistd.h>

#include <utility>

#include "messages/event.hpp"
#include "messages/hardware.hpp"
#include "runtime/process/log.hpp"
#include "storage/store.hpp"

namespace muster::power {
namespace {

void add_address(own_host& host, const sockaddr& address) {
  if (address.sa_family == AF_PACKET) {
    const auto& link = reinterpret_cast<const sockaddr_ll&>(address);
    std::string digits;
    for (int index = 0; link.sll_halen == 6 && index < 6; ++index)
      digits += fmt::format("{:02x}", link.sll_addr[index]);
    if (const auto mac = normalize_mac(digits); mac && *mac != "00:00:00:00:00:00")
      host.macs.insert(*mac);
    return;
  }
  std::array<char, NI_MAXHOST> text{};
  const auto size = address.sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
  ::getnameinfo(&address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
  if (const auto ip = normalize_ip(split(text.data(), '%').front()))
    host.ips.insert(*ip);
}

}  // namespace

own_host read_own_host() {
  own_host host;
  if (std::array<char, 256> name{};
      ::gethostname(name.data(), name.size() - 1) == 0 && name[0] != 0)
    host.names.insert(to_lower(split(name.data(), '.').front()));
  ifaddrs* all = nullptr;
  if (::getifaddrs(&all) != 0)
    return host;
  for (const auto* each = all; each != nullptr; each = each->ifa_next)
    if (each->ifa_addr != nullptr)
      add_address(host, *each->ifa_addr);
  ::freeifaddrs(all);
  return host;
}

void lock_keeper::start() {
  journal_.listen([this](const auto& changes) { hear(changes); });
  const std::scoped_lock guard{mutex_};
  plan_changed_ = true;
  settle();
}

void lock_keeper::hear(const std::vector<storage::record_change>& changes) {
  const std::scoped_lock guard{mutex_};
  for (const auto& change : changes) {
    plan_changed_ |= change.table == revision_record::table && change.key == "plan";
    if (change.table == inventory::table)
      inventories_.insert(change.key);
  }
  settle();
}

void lock_keeper::settle() {
  if (is_settling_ || (!plan_changed_ && inventories_.empty()))
    return;
  is_settling_ = true;
  std::optional only{std::exchange(inventories_, {})};
  if (std::exchange(plan_changed_, false))
    only.reset();
  journal_.update<void>(
      std::string{by_the_hub},
      [only = std::move(only)](storage::transaction& change) {
        settle_locks(change, read_own_host(), storage::wall_clock(), only);
        return result<>{};
      },
      [this](const result<>& settled, sequence) {
        if (!settled)
          log::warn("cannot store the locks: {}", settled.error().message);
        const std::scoped_lock guard{mutex_};
        is_settling_ = false;
        settle();
      });
}

}  // namespace muster::power
