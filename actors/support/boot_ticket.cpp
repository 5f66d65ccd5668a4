#include "actors/support/boot_ticket.hpp"

namespace muster {
namespace {

std::uint64_t seconds_of(timestamp time) {
  return static_cast<std::uint64_t>(
      std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count());
}

std::string ticket_until(const crypto::keyring& keys, std::string_view machine, std::string_view ip,
                         std::uint64_t end) {
  const auto proof = keys.derive(fmt::format("boot of {} at {} until {}", machine, ip, end));
  return fmt::format("{}-{}", end, crypto::to_hex(proof).substr(0, 32));
}

}  // namespace

std::string issue_ticket(const crypto::keyring& keys, std::string_view machine, std::string_view ip,
                         timestamp now) {
  return ticket_until(keys, machine, ip, seconds_of(now + ticket_life));
}

bool is_valid_ticket(const crypto::keyring& keys, std::string_view ticket, std::string_view machine,
                     std::string_view ip, timestamp now) {
  const auto end = parse_unsigned(ticket.substr(0, ticket.find('-'))).value_or(0);
  return end >= seconds_of(now) &&
         crypto::digest(ticket) == crypto::digest(ticket_until(keys, machine, ip, end));
}

}  // namespace muster
