#include "runtime/snmp/session.hpp"

#include <fcntl.h>

#include <cstdlib>

namespace muster::snmp {
namespace {

/// Frees the text that Net-SNMP has made of an error.
std::string take_text(char* text) {
  std::string copy = text != nullptr ? text : "unknown error";
  std::free(text);
  return copy;
}

}  // namespace

/// While it lives, the library's lists hold one session's user and clock, and no other's.
class session::loan {
 public:
  explicit loan(session& lender) : from_{lender} {
    if (from_.user_ == nullptr)
      return;
    usm_add_user(from_.user_);
    set_enginetime(from_.engine_bytes(), from_.engine_id_.size(), from_.engine_boots_,
                   from_.engine_time_, TRUE);
  }

  ~loan() {
    if (from_.user_ != nullptr) {
      get_enginetime(from_.engine_bytes(), from_.engine_id_.size(), &from_.engine_boots_,
                     &from_.engine_time_, TRUE);
      usm_remove_user(from_.user_);
      from_.user_->next = from_.user_->prev = nullptr;
    }
    // Also those of any other engine that a datagram has named.
    free_etimelist();
    from_.note_due();
  }

  loan(const loan&) = delete;

 private:
  session& from_;
};

session::session(target to, std::chrono::milliseconds timeout, int tries) : to_{std::move(to)} {
  netsnmp_large_fd_set_init(&descriptors_, FD_SETSIZE);
  if (const auto opened = open(timeout, tries); !opened)
    why_closed_ = opened.error().message;
}

session::~session() {
  is_waiting_ = false;  // Closing calls back for a request that is outstanding.
  if (handle_ != nullptr)
    snmp_sess_close(handle_);
  if (user_ != nullptr)
    usm_free_user(user_);
  netsnmp_large_fd_set_cleanup(&descriptors_);
}

result<> session::open(std::chrono::milliseconds timeout, int tries) {
  if (auto sound = check(to_); !sound)
    return sound;
  auto peer = (to_.address.host.contains(':') ? "udp6:" : "udp:") + to_string(to_.address);
  netsnmp_session settings;
  snmp_sess_init(&settings);
  settings.peername = peer.data();
  settings.version = to_.v3 ? SNMP_VERSION_3 : SNMP_VERSION_2c;
  settings.timeout = std::chrono::microseconds{timeout}.count() / tries;
  settings.retries = tries - 1;
  // The library's own discovery of the engine id blocks.
  settings.flags |= SNMP_FLAGS_DONT_PROBE;
  if (to_.v3) {
    settings.securityModel = SNMP_SEC_MODEL_USM;
    settings.securityLevel = SNMP_SEC_LEVEL_AUTHPRIV;
    settings.securityName = to_.v3->name.data();
    settings.securityNameLen = to_.v3->name.size();
    if (auto made = set_keys(settings, *to_.v3); !made)
      return made;
  }
  handle_ = snmp_sess_open(&settings);
  if (handle_ == nullptr) {
    char* text = nullptr;
    snmp_error(&settings, nullptr, nullptr, &text);
    return fail("cannot open a socket: {}", take_text(text));
  }
  snmp_sess_session(handle_)->flags |= SNMP_FLAGS_DONT_PROBE;  // Opening has cleared it.
  descriptor_ = snmp_sess_transport(handle_)->sock;
  ::fcntl(descriptor_, F_SETFL, O_NONBLOCK);
  ::fcntl(descriptor_, F_SETFD, FD_CLOEXEC);
  return {};
}

void session::send(request asked) {
  asked_ = std::move(asked);
  is_waiting_ = true;
  if (handle_ == nullptr)
    return complete(std::unexpected{failure{failure_kind::unreachable, why_closed_}});
  transmit(is_discovering() ? discovery_pdu() : bulk_pdu(asked_, to_));
}

void session::transmit(netsnmp_pdu* pdu) {
  const loan lent{*this};
  if (snmp_sess_async_send(handle_, pdu, on_event, this) != 0)
    return;
  snmp_free_pdu(pdu);
  char* text = nullptr;
  snmp_sess_error(handle_, nullptr, nullptr, &text);
  // This replaces what the callback has said, which knows no cause.
  is_waiting_ = true;
  complete(std::unexpected{failure{failure_kind::unreachable, "cannot send: " + take_text(text)}});
}

void session::read() {
  {
    const loan lent{*this};
    NETSNMP_LARGE_FD_SET(descriptor_, &descriptors_);
    snmp_sess_read2(handle_, &descriptors_);
  }
  if (!is_waiting_ || !is_discovering() || engine_id_.empty())
    return;
  make_user();
  if (user_ == nullptr)
    return complete(std::unexpected{failure{failure_kind::bad_reply, "its engine id is unusable"}});
  transmit(bulk_pdu(asked_, to_));
}

void session::check_timeout() {
  const loan lent{*this};
  snmp_sess_timeout(handle_);
}

int session::on_event(int operation, netsnmp_session* /*settings*/, int /*id*/, netsnmp_pdu* pdu,
                      void* self) {
  auto& own = *static_cast<session*>(self);
  if (operation == NETSNMP_CALLBACK_OP_RECEIVED_MESSAGE)
    own.on_message(*pdu);
  else if (operation == NETSNMP_CALLBACK_OP_TIMED_OUT)
    own.on_silence();
  else if (operation == NETSNMP_CALLBACK_OP_SEND_FAILED)
    own.complete(std::unexpected{failure{failure_kind::unreachable, "cannot send"}});
  else if (operation == NETSNMP_CALLBACK_OP_SEC_ERROR && !own.is_discovering())
    own.complete(reply_in(*pdu));
  return 1;
}

void session::on_message(netsnmp_pdu& pdu) {
  const bool is_report = pdu.command == SNMP_MSG_REPORT;
  if (is_discovering()) {
    if (!is_report || pdu.securityEngineIDLen == 0)
      return complete(std::unexpected{failure{failure_kind::bad_reply, "it tells no engine id"}});
    engine_id_.assign(pdu.securityEngineID, pdu.securityEngineID + pdu.securityEngineIDLen);
    get_enginetime(engine_bytes(), engine_id_.size(), &engine_boots_, &engine_time_, FALSE);
  } else if (!is_report || snmpv3_get_report_type(&pdu) != SNMPERR_NOT_IN_TIME_WINDOW) {
    // After that one report the library has set its clock, and sends again by itself.
    has_answered_ = true;
    complete(reply_in(pdu));
  }
}

void session::on_silence() {
  failure why{failure_kind::unreachable, "no answer"};
  if (!has_answered_ && !to_.v3)
    why.reason += ": the switch is out of reach, or the community is wrong";
  else if (!has_answered_ && !is_discovering())
    why = {failure_kind::login,
           "the switch is there, but an encrypted request got no answer: a wrong privacy "
           "password, privacy protocol or context shows only as this timeout"};
  complete(std::unexpected{std::move(why)});
}

void session::complete(reply answer) {
  if (std::exchange(is_waiting_, false))
    reply_ = std::move(answer);
}

/// The library has copied the engine id into its session, and fits the keys to it.
void session::make_user() {
  auto* settings = snmp_sess_session(handle_);
  if (usm_create_user_from_session(settings) != SNMPERR_SUCCESS)
    return;
  user_ = usm_get_user(engine_bytes(), engine_id_.size(), to_.v3->name.data());
  if (user_ != nullptr)
    usm_remove_user(user_);
}

void session::note_due() {
  int count = 0;
  int has_no_timeout = 1;
  timeval left{};
  snmp_sess_select_info2_flags(handle_, &count, &descriptors_, &left, &has_no_timeout,
                               NETSNMP_SELECT_NOALARMS);
  due_ = has_no_timeout != 0 ? instant::max()
                             : instant::clock::now() + std::chrono::seconds{left.tv_sec} +
                                   std::chrono::microseconds{left.tv_usec};
}

}  // namespace muster::snmp
