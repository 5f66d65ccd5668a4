// Only GET is ever repeated. The pauses grow fourfold, and one call has a budget for all of them.
#include "runtime/redfish/channel.hpp"

#include <utility>

#include "messages/text.hpp"
#include "runtime/redfish/links.hpp"
#include "runtime/redfish/resources.hpp"

namespace muster::redfish {
namespace {

using std::chrono::milliseconds;

/// In units of `options::retry_pause`. The four pauses for a busy controller take 85.
constexpr int patience_in_pauses = 128;
constexpr unsigned busy_retries = 4;
constexpr unsigned error_retries = 2;
/// After so many resources that hang, the rest of a call is given up.
constexpr unsigned max_timeouts = 3;
constexpr std::uint64_t max_retry_after_seconds = 20;

unsigned retries_for(const reply& answer) {
  if (answer.is_missing() || answer.is_denied() || answer.message_id().contains("License"))
    return 0;
  if (answer.is_busy())
    return busy_retries;
  if (answer.status == 408 || (answer.status >= 500 && answer.status != 501))
    return error_retries;
  return answer.status == 400 ? 1 : 0;
}

}  // namespace

channel::channel(http::engine& engine, const options& settings, std::string origin, std::string pin)
    : engine_{engine},
      settings_{settings},
      origin_{std::move(origin)},
      pin_{std::move(pin)},
      deadline_{clock::now() + settings.walk_timeout},
      patience_{settings.retry_pause * patience_in_pauses} {}

void channel::trust_anyone(std::shared_ptr<const http::authority> authority) {
  trust_ = http::trust::anyone;
  authority_ = std::move(authority);
}

void channel::send(request asked, std::string authorization, handler done) {
  start(std::make_shared<attempt>(
      attempt{std::move(asked), std::move(authorization), std::move(done)}));
}

void channel::send_last(const request& asked, const std::string& authorization,
                        std::function<void()> done) {
  auto out = prepare(asked, authorization);
  out.timeout = std::min(settings_.request_timeout, 2 * settings_.connect_timeout);
  engine_.send(std::move(out), [done = std::move(done)](const http::outcome&) { done(); });
}

bool channel::is_out_of_time() const {
  return timeouts_ >= max_timeouts || clock::now() >= deadline_;
}

http::outgoing channel::prepare(const request& asked, const std::string& authorization) const {
  ensure(trust_ == http::trust::pin || (authorization.empty() && asked.body.is_null()),
         "credentials go only to a pinned peer");
  http::outgoing out{.method = asked.method,
                     .url = origin_ + asked.path,
                     .headers = {"Accept: application/json", "OData-Version: 4.0"},
                     .peer = trust_,
                     .pin = pin_,
                     .ask = authority_,
                     .connect_timeout = settings_.connect_timeout,
                     .timeout = settings_.request_timeout,
                     .max_reply_bytes = max_reply_bytes,
                     .fresh_connection = asked.once,
                     .acts = asked.method != "GET"};
  if (!authorization.empty())
    out.headers.push_back(authorization);
  if (!asked.if_match.empty())
    out.headers.push_back("If-Match: " + asked.if_match);
  if (asked.method == "POST" || asked.method == "PATCH") {
    out.body = asked.body.is_null() ? "{}" : to_json(asked.body);
    out.headers.emplace_back("Content-Type: application/json");
  }
  return out;
}

void channel::start(const attempt_ptr& again) {
  if (closed_)
    return again->done(reply{.fault = "the call was cancelled"});
  auto out = prepare(again->asked, again->authorization);
  out.timeout = std::min(out.timeout, std::chrono::ceil<milliseconds>(deadline_ - clock::now()));
  engine_.send(std::move(out), [self = shared_from_this(), again](http::outcome result) {
    if (result)
      self->on_reply(again, std::move(*result));
    else
      self->on_fault(again, result.error());
  });
}

void channel::on_reply(const attempt_ptr& current, http::incoming received) {
  if (!std::exchange(answered_, true) && on_first_reply)
    on_first_reply();
  shown_ = {std::move(received.pin), received.vouched_for};
  reply answer{.status = received.reply.status,
               .bytes = received.reply.body.size(),
               .headers = std::move(received.reply.headers)};
  if (auto parsed = parse_json(received.reply.body))
    answer.body = std::move(*parsed);
  if (!answer.succeeded() && !current->asked.tentative) {
    const auto seconds = parse_unsigned(answer.header("retry-after")).value_or(0);
    if (follow_slash(current, answer) ||
        retry(current, retries_for(answer),
              std::chrono::seconds{std::min(seconds, max_retry_after_seconds)}))
      return;
  }
  current->done(std::move(answer));
}

void channel::on_fault(const attempt_ptr& current, const http::transport_fault& fault) {
  using enum http::transport_fault::cause;
  const auto give_up = [current, reason = fault.reason](failure_kind kind) {
    current->done(std::unexpected{failure{kind, reason}});
  };
  if (fault.what == untrusted)
    return give_up(failure_kind::certificate);
  if (fault.what == too_large)
    return current->done(reply{.fault = fault.reason, .bytes = max_reply_bytes});
  if (answered_ && (closed_ || clock::now() >= deadline_))
    return current->done(reply{.fault = fault.reason});
  if (fault.what == interrupted && retry(current, answered_ ? error_retries : 1))
    return;
  if (fault.what == no_connection || !answered_)
    return give_up(failure_kind::unreachable);

  // If the service root still answers, the fault lies with this one resource.
  timeouts_ += fault.what == timed_out ? 1 : 0;
  auto probe = prepare({.path = std::string{root_path}}, "");
  probe.timeout = std::min(settings_.request_timeout, settings_.connect_timeout);
  engine_.send(std::move(probe),
               [current, give_up, reason = fault.reason](const http::outcome& root) {
                 if (root)
                   current->done(reply{.fault = reason});
                 else
                   give_up(root.error().what == untrusted ? failure_kind::certificate
                                                          : failure_kind::unreachable);
               });
}

/// The one redirect that is taken: to the same resource, with or without a closing slash.
bool channel::follow_slash(const attempt_ptr& current, const reply& answer) {
  if (answer.status < 300 || answer.status >= 400 || current->redirected)
    return false;
  auto path = request_path(answer.header("location"), origin_);
  if (!path || key_of(*path) != key_of(current->asked.path))
    return false;
  current->asked.path = std::move(*path);
  current->redirected = true;
  start(current);
  return true;
}

bool channel::retry(const attempt_ptr& current, unsigned most, milliseconds at_least) {
  const auto pause = std::max(at_least, settings_.retry_pause * (1 << (2 * current->retries)));
  if (closed_ || current->asked.method != "GET" || current->retries >= most || pause > patience_ ||
      clock::now() + pause >= deadline_)
    return false;
  ++current->retries;
  patience_ -= pause;
  engine_.after(pause, [self = shared_from_this(), current] { self->start(current); });
  return true;
}

}  // namespace muster::redfish
