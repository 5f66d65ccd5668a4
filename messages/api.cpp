#include "messages/api.hpp"

#include <algorithm>
#include <array>

namespace muster {
namespace {

/// In the order of error_kind.
constexpr std::array<unsigned, 6> statuses{400, 404, 409, 401, 403, 503};

std::string_view bare(std::string_view declared) {
  return declared.substr(0, declared.find_first_of("!?"));
}

}  // namespace

const std::string& api_call::operator[](std::string_view name) const {
  static const std::string none;
  const auto found = parameters.find(name);
  return found == parameters.end() ? none : found->second;
}

result<std::uint64_t> api_call::number(std::string_view name, std::uint64_t otherwise) const {
  if (!parameters.contains(name))
    return otherwise;
  if (const auto read = parse_unsigned((*this)[name]))
    return *read;
  return fail("{} must be a whole number, not '{}'", name, printable((*this)[name]));
}

result<std::string> api_call::reason() const {
  constexpr std::size_t max_bytes = 256;
  const auto& text = (*this)["reason"];
  if (text.size() > max_bytes || printable(text) != text)
    return fail("a reason is one line of up to {} bytes", max_bytes);
  return text;
}

result<> check_parameters(const route& target, const api_call& call) {
  for (const auto& [name, given] : call.parameters) {
    const auto declared = std::ranges::find(target.parameters, name, bare);
    if (declared == target.parameters.end())
      return fail("{} {} has no parameter '{}'", target.method, target.path, printable(name));
    if (declared->ends_with('?') && given != "true" && given != "false")
      return fail("{} must be true or false, not '{}'", name, printable(given));
  }
  for (const auto declared : target.parameters)
    if (declared.ends_with('!') && call[bare(declared)].empty())
      return fail("{} is required, and cannot be empty", bare(declared));
  return {};
}

unsigned status_of(error_kind kind) {
  return statuses.at(static_cast<std::size_t>(kind));
}

error_kind error_kind_of(unsigned status) {
  const auto* found = std::ranges::find(statuses, status);
  if (found != statuses.end())
    return static_cast<error_kind>(found - statuses.begin());
  return status < 500 ? error_kind::invalid : error_kind::unavailable;
}

}  // namespace muster
