#include "actors/boot/rules/leases.hpp"

#include <algorithm>
#include <unordered_set>

#include "messages/address.hpp"

namespace muster::boot {
namespace {

constexpr std::size_t max_line_bytes = 4096;
/// Later times count as never, and cannot overflow a timestamp.
constexpr std::uint64_t latest_expiry = std::uint64_t{1} << 37;

std::optional<std::pair<lease, timestamp>> lease_in(std::string_view line) {
  const auto words = split(line.size() > max_line_bytes ? "" : trim(line), ' ');
  if (words.size() < 3 || !words[1].contains(':'))
    return std::nullopt;
  const auto expiry = parse_unsigned(words[0]);
  const auto mac = normalize_mac(words[1]);
  const auto ip = normalize_ip(words[2]);
  if (!expiry || !mac || !ip)
    return std::nullopt;
  return std::pair{lease{*mac, *ip}, *expiry == 0 || *expiry > latest_expiry
                                         ? timestamp::max()
                                         : timestamp{std::chrono::seconds{*expiry}}};
}

void each_whole_line(std::string_view text, const auto& visit) {
  for (auto end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
    visit(text.substr(0, end + 1));
    text.remove_prefix(end + 1);
  }
}

}  // namespace

lease_table parse_leases(std::string_view text, timestamp now) {
  lease_table leases;
  each_whole_line(text, [&](std::string_view line) {
    if (const auto found = lease_in(line); found && found->second > now)
      leases[found->first.ip] = {found->first.mac, found->second};
  });
  return leases;
}

void keep_unmentioned(lease_table& read, const lease_table& known) {
  std::unordered_set<std::string> mentioned;
  for (const auto& [ip, terms] : read)
    mentioned.insert(terms.mac);
  for (const auto& [ip, terms] : known)
    if (!mentioned.contains(terms.mac))
      read.emplace(ip, terms);
}

std::vector<lease> list_of(const lease_table& leases) {
  std::vector<lease> all;
  all.reserve(leases.size());
  for (const auto& [ip, terms] : leases)
    all.push_back({terms.mac, ip});
  std::ranges::sort(all);
  return all;
}

std::string without_leases(std::string_view text, const std::vector<lease>& dropped) {
  std::string rest;
  each_whole_line(text, [&](std::string_view line) {
    if (const auto found = lease_in(line);
        !found || !std::ranges::binary_search(dropped, found->first))
      rest += line;
  });
  return rest;
}

}  // namespace muster::boot
