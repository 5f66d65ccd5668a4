#include "runtime/ipmi/session.hpp"

#include <freeipmi/freeipmi.h>

#include <array>
#include <mutex>

namespace muster::ipmi {
namespace {

using clock = std::chrono::steady_clock;

/// SHA-256 and SHA-1, both with AES. Those below 3 lack encryption, and 0 even a password.
constexpr std::array cipher_suites{17, 3};
constexpr unsigned tries_of_a_request = 5;
constexpr int timeouts_in_a_session = 12;

bool is_refusal(int cause) {
  return cause == IPMI_ERR_USERNAME_INVALID || cause == IPMI_ERR_PASSWORD_INVALID ||
         cause == IPMI_ERR_K_G_INVALID || cause == IPMI_ERR_PRIVILEGE_LEVEL_INSUFFICIENT ||
         cause == IPMI_ERR_PRIVILEGE_LEVEL_CANNOT_BE_OBTAINED ||
         cause == IPMI_ERR_PASSWORD_VERIFICATION_TIMEOUT;
}

std::unexpected<failure> failure_of(int cause) {
  if (cause == IPMI_ERR_CONNECTION_TIMEOUT || cause == IPMI_ERR_SESSION_TIMEOUT ||
      cause == IPMI_ERR_MESSAGE_TIMEOUT)
    return std::unexpected{failure{failure_kind::unreachable, "it stopped answering over IPMI"}};
  return std::unexpected{
      failure{failure_kind::bad_reply, cause == IPMI_ERR_CIPHER_SUITE_ID_UNAVAILABLE
                                           ? "it offers neither cipher suite 17 nor 3"
                                           : fmt::format("IPMI: {}", ipmi_ctx_strerror(cause))}};
}

}  // namespace

void session::closer::operator()(ipmi_ctx* context) const {
  ipmi_ctx_close(context);
  ipmi_ctx_destroy(context);
}

int session::log_in(const peer& with, int cipher_suite) {
  // The library sets libgcrypt up at its first login, which two threads must not do at once.
  static std::once_flag prepared;
  std::call_once(prepared, ipmi_rmcpplus_init);
  context_.reset(ipmi_ctx_create());
  if (!context_)
    return IPMI_ERR_OUT_OF_MEMORY;
  cipher_suite_ = cipher_suite;
  const auto& who = with.logins[login_];
  const auto timeout = std::max(static_cast<unsigned>(with.timeout.count()), tries_of_a_request);
  // Many controllers misreport which kinds of login they take, so the login itself decides. Some
  // grant nothing to a session that asks for "the highest level" instead of naming one.
  const int opened = ipmi_ctx_open_outofband_2_0(
      context(), with.address.text().c_str(), who.user.c_str(), who.password.c_str(), nullptr, 0,
      IPMI_PRIVILEGE_LEVEL_ADMIN, cipher_suite, timeout, timeout / tries_of_a_request,
      IPMI_WORKAROUND_FLAGS_OUTOFBAND_2_0_AUTHENTICATION_CAPABILITIES |
          IPMI_WORKAROUND_FLAGS_OUTOFBAND_2_0_OPEN_SESSION_PRIVILEGE,
      IPMI_FLAGS_DEFAULT);
  return opened == 0 ? IPMI_ERR_SUCCESS : ipmi_ctx_errnum(context());
}

outcome<session> session::open(const peer& with) {
  session made;
  made.stop_ = with.stop;
  made.deadline_ = clock::now() + with.timeout * timeouts_in_a_session;
  std::string refusal = "a login is needed";
  std::size_t suite = 0;
  while (made.login_ < with.logins.size()) {
    if (made.is_out_of_time())
      return failure_of(IPMI_ERR_SESSION_TIMEOUT);
    const auto& who = with.logins[made.login_];
    if (who.user.size() > max_user_bytes || who.password.size() > max_password_bytes) {
      refusal = "IPMI takes a user of up to 16 bytes, and a password of up to 20";
      ++made.login_;
      continue;
    }
    const int cause = made.log_in(with, cipher_suites[suite]);
    if (cause == IPMI_ERR_SUCCESS)
      return made;
    // A controller that lacks a suite may say that the privilege level is not to be had with it.
    const bool may_be_the_suite =
        !is_refusal(cause) || cause == IPMI_ERR_PRIVILEGE_LEVEL_CANNOT_BE_OBTAINED;
    if (may_be_the_suite && suite + 1 < cipher_suites.size()) {
      ++suite;
      continue;
    }
    if (!is_refusal(cause))
      return failure_of(cause);
    refusal = fmt::format("the login was refused: {}", ipmi_ctx_strerror(cause));
    ++made.login_;
  }
  return std::unexpected{failure{failure_kind::login, refusal}};
}

bool session::is_out_of_time() const {
  return stop_.stop_requested() || clock::now() > deadline_;
}

outcome<answer> session::ask(const command& what, const bytes& data) {
  if (is_out_of_time())
    return failure_of(IPMI_ERR_SESSION_TIMEOUT);
  bytes request{what.number};
  for (const auto byte : data)
    request.push_back(byte);
  std::array<std::uint8_t, 1024> reply{};
  const int size = ipmi_cmd_raw(context(), IPMI_BMC_IPMB_LUN_BMC, what.function, request.data(),
                                request.size(), reply.data(), reply.size());
  if (size < 2)
    return failure_of(size < 0 ? ipmi_ctx_errnum(context()) : IPMI_ERR_IPMI_ERROR);
  return answer{reply[1], {reply.begin() + 2, reply.begin() + size}};
}

outcome<bytes> session::demand(const command& what, const bytes& data, std::size_t at_least) {
  auto got = ask(what, data);
  if (!got)
    return std::unexpected{got.error()};
  if (got->code != 0)
    return std::unexpected{failure{failure_kind::bad_reply, explain(what, got->code)}};
  if (got->data.size() < at_least)
    return std::unexpected{
        failure{failure_kind::bad_reply, fmt::format("{}: the reply is too short", what.name)}};
  return std::move(got->data);
}

std::string explain(const command& what, std::uint8_t code) {
  std::array<char, 256> text{};
  ipmi_completion_code_strerror_r(what.number, what.function, code, text.data(), text.size() - 1);
  return fmt::format("{}: code {:#04x} ({})", what.name, code, text.data());
}

}  // namespace muster::ipmi
