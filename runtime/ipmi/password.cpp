// Changes an account's password. Only a login with the new one counts as success.
#include <algorithm>

#include "runtime/ipmi/calls.hpp"

namespace muster::ipmi {
namespace {

constexpr command get_user_name{0x06, 0x46, "Get User Name"};
constexpr command set_user_password{0x06, 0x47, "Set User Password"};
constexpr std::uint8_t last_user = 63;
constexpr std::uint8_t set_operation = 0x02;
constexpr std::uint8_t long_form = 0x80;
constexpr std::size_t short_password_bytes = 16;

std::unexpected<failure> give_up(std::string_view cause) {
  return std::unexpected{
      failure{failure_kind::bad_reply, fmt::format("cannot change the password: {}", cause)}};
}

outcome<std::uint8_t> find_account(session& talk, const std::string& user) {
  for (std::uint8_t id = 1; id <= last_user; ++id) {
    const auto name = talk.ask(get_user_name, {id});
    if (!name)
      return std::unexpected{name.error()};
    if (name->code == 0 &&
        std::string(name->data.begin(), std::ranges::find(name->data, 0)) == user)
      return id;
  }
  return give_up("there is no account " + printable(user));
}

outcome<void> send_password(session& talk, const login& wanted) {
  const auto id = find_account(talk, wanted.user);
  if (!id)
    return std::unexpected{id.error()};
  const bool is_long = wanted.password.size() > short_password_bytes;
  bytes request(2 + (is_long ? max_password_bytes : short_password_bytes));
  request[0] = *id | (is_long ? long_form : 0);
  request[1] = set_operation;
  std::ranges::copy(wanted.password, request.begin() + 2);
  // With the reply lost it may have worked, which the next login shows.
  if (const auto got = talk.ask(set_user_password, request); got && got->code != 0)
    return give_up(explain(set_user_password, got->code));
  return {};
}

}  // namespace

outcome<void> change_password(const peer& with, const login& wanted) {
  if (wanted.password.empty() || wanted.password.size() > max_password_bytes)
    return give_up("IPMI takes one of 1 to 20 bytes");
  if (auto talk = session::open(with); !talk) {
    return std::unexpected{talk.error()};
  } else if (const auto& working = with.logins[talk->working_login()]; working == wanted) {
    return {};
  } else if (working.user == wanted.user) {
    // Another user's password is not ours to change, but may be the wanted one already.
    if (auto sent = send_password(*talk, wanted); !sent)
      return sent;
  }
  auto again = with;
  again.logins = {wanted};
  if (const auto confirmed = session::open(again); !confirmed)
    return std::unexpected{confirmed.error()};
  return {};
}

}  // namespace muster::ipmi
