// One call to a controller, with one request under way at a time. It logs in when the controller
// asks for that, and logs out before it ends. It lives on the engine's thread.
//
// Controllers lock accounts, so each login is refused at most once. That rules out trying a
// password by both Basic and a session: the first call asks for a session, which also tests the
// password, and later calls use whichever way is known to work.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/redfish/channel.hpp"
#include "runtime/redfish/resources.hpp"

namespace muster::redfish {

/// How a controller takes logins, as far as earlier calls found out.
struct login_habit {
  enum class way { unknown, basic, session };
  way works = way::unknown;
  std::string sessions_path;
};

class conversation : public std::enable_shared_from_this<conversation> {
 public:
  using handler = std::function<void(reply)>;
  using ending = std::function<void(std::optional<failure>)>;

  /// `ended` is called once. After a failure, no handler is. A conversation keeps itself alive
  /// while a request is under way, so handlers may hold a plain reference to it.
  conversation(std::shared_ptr<channel> line, std::vector<login> logins, login_habit habit,
               ending ended);

  void ask(request asked, handler done);
  /// Runs `reading`, and fetches what it wants, until it wants nothing.
  void read(std::function<void(resources&)> reading, std::function<void()> done);
  /// Logs out, and goes on with another login.
  void start_over(login only, std::function<void()> done);
  void end(std::optional<failure> fault = std::nullopt);

  channel& line() const { return *line_; }
  const login_habit& habit() const { return habit_; }
  /// The login with which a protected resource was read.
  std::optional<std::size_t> working_login() const;
  const std::vector<login>& logins() const { return logins_; }
  /// Set once the controller has refused every login, or wants one and there is none.
  const std::optional<failure>& refusal() const { return refusal_; }

 private:
  struct question {
    request asked;
    handler done;
  };
  using question_ptr = std::shared_ptr<question>;

  void send(request asked, const std::string& authorization, handler done);
  void put(const question_ptr& open);
  void on_answer(const question_ptr& open, reply answer, bool authorized);
  void on_denied(const question_ptr& open, reply answer, bool authorized);
  void check_login_still_works(const question_ptr& open, reply answer);
  void log_in(const question_ptr& open);
  void open_session(const question_ptr& open);
  void on_session_reply(const question_ptr& open, const reply& answer);
  void try_next_login(const question_ptr& open, const reply& answer);
  void log_out(std::function<void()> done);
  void fetch_next();

  std::shared_ptr<channel> line_;
  std::vector<login> logins_;
  login_habit habit_;
  ending ended_;
  resources resources_;
  std::function<void(resources&)> reading_;
  std::function<void()> after_reading_;
  std::function<void()> after_logout_;

  std::size_t current_ = 0;
  /// The header that requests carry; empty until the controller asks for a login.
  std::string authorization_;
  /// The header and the path of the open session.
  std::string token_;
  std::string session_path_;
  /// The protected resource that proved the current login.
  std::string witness_;
  std::optional<failure> refusal_;
  /// Why no session was to be had, if that may pass.
  std::string session_fault_;
  bool root_seen_ = false;
  bool basic_offered_ = false;
  bool read_anonymously_ = false;
  bool session_renewed_ = false;
  bool opening_session_ = false;
  bool ending_ = false;
};

}  // namespace muster::redfish
