#include "messages/scratch.hpp"

#include <arpa/inet.h>

#include "messages/address.hpp"
#include "messages/agent_link.hpp"
#include "messages/nodeset.hpp"

namespace muster {
namespace {

constexpr std::uint64_t max_nodes = 4'000'000;

std::optional<std::uint32_t> number_of(const std::string& address) {
  in_addr parsed{};
  if (::inet_pton(AF_INET, address.c_str(), &parsed) != 1)
    return std::nullopt;
  return ntohl(parsed.s_addr);
}

}  // namespace

bool is_scratch_job(std::string_view id) {
  return is_job_id(id) && std::isalnum(static_cast<unsigned char>(id.front())) != 0;
}

std::vector<address_run> fold_addresses(const std::vector<std::string>& addresses) {
  std::vector<address_run> runs;
  std::optional<std::uint32_t> last;
  for (const auto& address : addresses) {
    const auto number = number_of(address);
    if (last && number && *number == *last + 1)
      ++runs.back().more;
    else
      runs.push_back({address});
    last = number;
  }
  return runs;
}

result<std::vector<std::string>> unfold_addresses(const std::vector<address_run>& runs,
                                                  std::size_t count) {
  std::vector<std::string> addresses;
  for (const auto& [first, more] : runs) {
    const auto number = number_of(first);
    if (normalize_ip(first) != first || (more > 0 && !number) || addresses.size() + more >= count)
      return fail("the addresses do not fit the nodes");
    addresses.push_back(first);
    for (std::uint32_t step = 1; step <= more; ++step) {
      const auto next = *number + step;
      addresses.push_back(fmt::format("{}.{}.{}.{}", next >> 24U, next >> 16U & 255U,
                                      next >> 8U & 255U, next & 255U));
    }
  }
  if (addresses.size() != count)
    return fail("the addresses do not fit the nodes");
  return addresses;
}

std::vector<std::string> unfold(std::string_view folded) {
  std::vector<std::string> names;
  if (const auto parsed = nodeset::parse(folded); parsed && parsed->size() <= max_nodes)
    parsed->for_each([&](std::string_view name) { names.emplace_back(name); });
  return names;
}

}  // namespace muster
