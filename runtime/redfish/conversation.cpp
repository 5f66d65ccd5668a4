// Logging in and out, and driving a reading.
#include "runtime/redfish/conversation.hpp"

#include <utility>

#include "runtime/http/fetch.hpp"
#include "runtime/redfish/fields.hpp"
#include "runtime/redfish/links.hpp"

namespace muster::redfish {
namespace {

using way = login_habit::way;

std::string basic_header(const login& who) {
  return "Authorization: " + http::basic_authorization(who.user, who.password);
}

bool is_root(const request& asked) {
  return asked.path == root_path || asked.path == root_path.substr(0, root_path.size() - 1);
}

std::string sessions_path_in(const value& root, std::string_view origin) {
  if (const auto link = link_of(root["Links"]["Sessions"]); !link.empty())
    return request_path(link, origin).value_or("");
  const auto service = link_of(root["SessionService"]);
  return service.empty() ? "" : request_path(key_of(service) + "/Sessions", origin).value_or("");
}

/// A controller may name itself in Location as we do not, so only the path is taken.
std::string session_path_in(const reply& answer, const std::string& sessions_path) {
  for (const auto link : {answer.header("location"), link_of(answer.body)})
    if (auto path = request_path(without_origin(link), ""))
      return std::move(*path);
  const auto id = text_of(answer.body["Id"]);
  return id.empty() ? "" : request_path(key_of(sessions_path) + "/" + id, "").value_or("");
}

/// The password was looked at and found wrong, as opposed to there being no session to be had.
bool refuses_password(const reply& answer) {
  return answer.status == 401 || ((answer.status == 400 || answer.status == 403) &&
                                  mentions(answer.message_id(), {"auth", "login", "credential",
                                                                 "accessdenied", "password"}));
}

bool is_out_of_sessions(const reply& answer) {
  return answer.is_busy() || mentions(answer.message_id(), {"limit"});
}

}  // namespace

conversation::conversation(std::shared_ptr<channel> line, std::vector<login> logins,
                           login_habit habit, ending ended)
    : line_{std::move(line)},
      logins_{std::move(logins)},
      habit_{std::move(habit)},
      ended_{std::move(ended)},
      resources_{line_->origin()} {}

std::optional<std::size_t> conversation::working_login() const {
  return witness_.empty() ? std::nullopt : std::optional{current_};
}

void conversation::ask(request asked, handler done) {
  const auto open = std::make_shared<question>(question{std::move(asked), std::move(done)});
  if (habit_.works != way::unknown && authorization_.empty() && current_ < logins_.size() &&
      !is_root(open->asked))
    log_in(open);
  else
    put(open);
}

void conversation::read(std::function<void(resources&)> reading, std::function<void()> done) {
  reading_ = std::move(reading);
  after_reading_ = std::move(done);
  fetch_next();
}

void conversation::fetch_next() {
  if (resources_.is_waiting() && line_->is_out_of_time())
    resources_.stop("the controller is too slow");
  auto next = resources_.next();
  if (!next) {
    reading_(resources_);
    return resources_.is_waiting() ? fetch_next() : std::exchange(after_reading_, nullptr)();
  }
  ask(std::move(*next), [this](reply answer) {
    resources_.take(std::move(answer));
    fetch_next();
  });
}

void conversation::start_over(login only, std::function<void()> done) {
  logins_ = {std::move(only)};
  current_ = 0;
  witness_.clear();
  read_anonymously_ = false;
  log_out(std::move(done));
}

void conversation::end(std::optional<failure> fault) {
  if (std::exchange(ending_, true))
    return;
  line_->close();
  after_logout_ = [this, fault = std::move(fault)] { ended_(fault); };
  // A session that is being opened is closed as soon as it is there.
  if (!opening_session_)
    log_out(std::exchange(after_logout_, nullptr));
}

/// Keeps the conversation alive until the reply, so handlers need hold no more than `this`.
void conversation::send(request asked, const std::string& authorization, handler done) {
  line_->send(
      std::move(asked), authorization,
      [self = shared_from_this(), done = std::move(done)](std::expected<reply, failure> answer) {
        if (!answer)
          self->end(answer.error());
        else if (!self->ending_)
          done(std::move(*answer));
      });
}

void conversation::put(const question_ptr& open) {
  send(open->asked, authorization_,
       [this, open, authorized = !authorization_.empty()](reply answer) {
         on_answer(open, std::move(answer), authorized);
       });
}

void conversation::on_answer(const question_ptr& open, reply answer, bool authorized) {
  if (answer.is_denied() && open->asked.method == "GET" && !refusal_)
    return on_denied(open, std::move(answer), authorized);
  if (answer.has_resource() && is_root(open->asked)) {
    root_seen_ = true;
    habit_.sessions_path = sessions_path_in(answer.body, line_->origin());
  }
  if (answer.has_resource() && authorized && witness_.empty()) {
    witness_ = open->asked.path;
    habit_.works = authorization_ == token_ ? way::session : way::basic;
  }
  if (answer.has_resource() && !authorized && !is_root(open->asked))
    read_anonymously_ = true;
  open->done(std::move(answer));
}

void conversation::on_denied(const question_ptr& open, reply answer, bool authorized) {
  if (!witness_.empty() && answer.status == 401)
    return check_login_still_works(open, std::move(answer));
  if (!witness_.empty() || open->asked.tentative)
    return open->done(std::move(answer));
  if (!authorized) {
    basic_offered_ = mentions(answer.header("www-authenticate"), {"basic"});
    // A root that is protected itself cannot say where sessions are made.
    if (is_root(open->asked) && !basic_offered_)
      habit_.sessions_path = "/redfish/v1/SessionService/Sessions";
    root_seen_ = root_seen_ || is_root(open->asked);
    return logins_.empty() ? try_next_login(open, answer) : log_in(open);
  }
  if (token_.empty() || authorization_ == token_)
    return try_next_login(open, answer);
  authorization_ = token_;
  put(open);
}

/// Tells one odd resource from a session that has run out and from a password that has changed.
void conversation::check_login_still_works(const question_ptr& open, reply answer) {
  send({.path = witness_}, authorization_,
       [this, open, first = std::move(answer)](const reply& again) {
         if (!again.is_denied())
           return open->done(first);
         if (authorization_ != token_ || std::exchange(session_renewed_, true))
           return end(failure{failure_kind::login, "the login stopped working"});
         log_out([this, open] { open_session(open); });
       });
}

void conversation::log_in(const question_ptr& open) {
  if (habit_.works == way::unknown && !std::exchange(root_seen_, true)) {
    return send({.path = std::string{root_path}}, "", [this, open](const reply& root) {
      habit_.sessions_path = sessions_path_in(root.body, line_->origin());
      log_in(open);
    });
  }
  if (habit_.works != way::basic && !habit_.sessions_path.empty())
    return open_session(open);
  authorization_ = basic_header(logins_[current_]);
  put(open);
}

void conversation::open_session(const question_ptr& open) {
  const auto& who = logins_[current_];
  opening_session_ = true;
  // A service that knows only Basic answers 401 to any request without it, this one included.
  line_->send({.method = "POST",
               .path = habit_.sessions_path,
               .body = value::object{{"UserName", who.user}, {"Password", who.password}}},
              basic_offered_ ? basic_header(who) : "",
              [this, open, alive = shared_from_this()](std::expected<reply, failure> answer) {
                opening_session_ = false;
                if (answer && answer->succeeded() && !answer->header("x-auth-token").empty()) {
                  token_ = fmt::format("X-Auth-Token: {}", answer->header("x-auth-token"));
                  session_path_ = session_path_in(*answer, habit_.sessions_path);
                }
                if (ending_)
                  log_out(std::exchange(after_logout_, nullptr));
                else if (!answer)
                  end(answer.error());
                else
                  on_session_reply(open, *answer);
              });
}

void conversation::on_session_reply(const question_ptr& open, const reply& answer) {
  if (refuses_password(answer) && !witness_.empty())
    return end(failure{failure_kind::login, "the login stopped working"});
  if (refuses_password(answer))
    return try_next_login(open, answer);
  if (token_.empty() && habit_.works == way::session)
    return end(failure{failure_kind::bad_reply, "cannot open a session: " + answer.cause()});
  if (token_.empty() && is_out_of_sessions(answer))
    session_fault_ = answer.cause();
  // Basic is tried while a session vouches for the password, since it spares later calls two
  // requests.
  const bool basic = token_.empty() || (basic_offered_ && habit_.works == way::unknown);
  authorization_ = basic ? basic_header(logins_[current_]) : token_;
  put(open);
}

void conversation::try_next_login(const question_ptr& open, const reply& answer) {
  log_out([this, open, answer] {
    if (++current_ < logins_.size())
      return log_in(open);
    habit_.works = way::unknown;
    refusal_ = {
        failure_kind::login,
        fmt::format("{}: {}", logins_.empty() ? "a login is needed" : "the login was refused",
                    answer.cause())};
    if (!session_fault_.empty() && !basic_offered_)
      refusal_ = {failure_kind::bad_reply, "cannot open a session: " + session_fault_};
    if (read_anonymously_)
      open->done(answer);
    else
      end(refusal_);
  });
}

void conversation::log_out(std::function<void()> done) {
  authorization_.clear();
  const auto token = std::exchange(token_, {});
  if (token.empty() || session_path_.empty())
    return done();
  line_->send_last({.method = "DELETE", .path = session_path_}, token,
                   [self = shared_from_this(), last = ending_, done = std::move(done)] {
                     if (last || !self->ending_)
                       done();
                   });
}

}  // namespace muster::redfish
