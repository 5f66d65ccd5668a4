#include "runtime/ipmi/serial_line.hpp"

#include <fcntl.h>
#include <ipmiconsole.h>

#include <future>
#include <thread>

namespace muster::ipmi {
namespace {

constexpr int library_default = -1;
/// The library keeps the port in a signed number of 16 bits.
constexpr std::uint16_t highest_port = 32767;

/// Gives the consoles back. A controller that has died would hold the process for a whole session
/// timeout.
void stop_engine() {
  std::packaged_task<void()> teardown{[] { ipmiconsole_engine_teardown(1); }};
  const auto ended = teardown.get_future();
  std::thread{std::move(teardown)}.detach();
  ended.wait_for(std::chrono::seconds{2});
}

/// The engine is one for the process, and starts with the first console.
bool start_engine() {
  static const struct engine {
    bool runs = ipmiconsole_engine_init(1, 0) == 0;
    ~engine() {
      if (runs)
        stop_engine();
    }
  } started;
  return started.runs;
}

std::unexpected<failure> no_console(std::string_view cause) {
  return std::unexpected{
      failure{failure_kind::bad_reply, fmt::format("no serial console: {}", cause)}};
}

}  // namespace

outcome<std::shared_ptr<serial_line>> serial_line::open(const peer& with) {
  if (parse_endpoint(with.address.text()).value_or(endpoint{}).port > highest_port)
    return no_console(fmt::format("libipmiconsole takes no port above {}", highest_port));
  login who;
  int cipher_suite = 0;
  // libipmiconsole takes one login and one cipher suite, so a plain session finds them first.
  if (const auto talk = session::open(with)) {
    who = with.logins[talk->working_login()];
    cipher_suite = talk->cipher_suite();
  } else {
    return std::unexpected{talk.error()};
  }
  if (!start_engine())
    return no_console("libipmiconsole does not start");
  ipmiconsole_ipmi_config access{
      .username = who.user.data(),
      .password = who.password.data(),
      .privilege_level = IPMICONSOLE_PRIVILEGE_ADMIN,
      .cipher_suite_id = cipher_suite,
      .workaround_flags = IPMICONSOLE_WORKAROUND_AUTHENTICATION_CAPABILITIES |
                          IPMICONSOLE_WORKAROUND_OPEN_SESSION_PRIVILEGE |
                          IPMICONSOLE_WORKAROUND_IGNORE_SOL_PAYLOAD_SIZE |
                          IPMICONSOLE_WORKAROUND_IGNORE_SOL_PORT |
                          IPMICONSOLE_WORKAROUND_SKIP_CHANNEL_PAYLOAD_SUPPORT};
  ipmiconsole_protocol_config protocol{.session_timeout_len = 30'000,
                                       .retransmission_timeout_len = 500,
                                       .retransmission_backoff_count = library_default,
                                       .keepalive_timeout_len = 10'000,
                                       .retransmission_keepalive_timeout_len = 2000,
                                       .acceptable_packet_errors_count = library_default,
                                       .maximum_retransmission_count = library_default};
  ipmiconsole_engine_config engine{};
  auto* context = ipmiconsole_ctx_create(with.address.text().c_str(), &access, &protocol, &engine);
  if (context == nullptr)
    return no_console("libipmiconsole does not take this address or login");
  auto line = std::make_shared<serial_line>(context);
  if (ipmiconsole_engine_submit_block(context) == 0)
    line->socket_ = ipmiconsole_ctx_fd(context);
  if (line->socket_ < 0)
    return no_console(line->fault());
  ::fcntl(line->socket_, F_SETFL, O_NONBLOCK);
  return line;
}

serial_line::~serial_line() {
  if (socket_ >= 0)
    ::close(socket_);
  ipmiconsole_ctx_destroy(context_);
}

void serial_line::send_break() {
  ipmiconsole_ctx_generate_break(context_);
}

std::string serial_line::fault() const {
  return ipmiconsole_ctx_errnum(context_) == IPMICONSOLE_ERR_SUCCESS
             ? "the controller has closed it"
             : ipmiconsole_ctx_errormsg(context_);
}

}  // namespace muster::ipmi
