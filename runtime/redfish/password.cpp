// Changes an account's password. Only a login with the new one counts as success.
#include <algorithm>

#include "messages/text.hpp"
#include "runtime/redfish/changes.hpp"
#include "runtime/redfish/links.hpp"

namespace muster::redfish {
namespace {

struct password_change {
  login wanted;
  std::string account_path;
  /// Why no account was found.
  std::string obstacle;
  /// The values of If-Match that are still to be tried, the next one last. An empty one sends none.
  std::vector<std::string> tags;
};
using change_ptr = std::shared_ptr<password_change>;

void give_up(conversation& talk, std::string_view cause) {
  talk.end(failure{failure_kind::bad_reply, fmt::format("cannot change the password: {}", cause)});
}

void confirm(conversation& talk, const change_ptr& change) {
  talk.start_over(change->wanted, [&talk, change] {
    talk.ask({.path = change->account_path}, [&talk](const reply& answer) {
      if (talk.working_login())
        talk.end();
      else
        give_up(talk, answer.succeeded() ? "the controller asks for no login" : answer.cause());
    });
  });
}

void patch(conversation& talk, const change_ptr& change) {
  auto tag = std::move(change->tags.back());
  change->tags.pop_back();
  talk.ask({.method = "PATCH",
            .path = change->account_path,
            .body = value::object{{"Password", change->wanted.password}},
            .if_match = std::move(tag)},
           [&talk, change](const reply& answer) {
             if ((answer.status == 412 || answer.status == 428) && !change->tags.empty())
               return patch(talk, change);
             // With the reply lost, or the request repeated and then refused, it may have worked.
             if (answer.succeeded() || answer.status == 0 || answer.status == 401)
               return confirm(talk, change);
             give_up(talk, answer.cause());
           });
}

void find_account(resources& from, const conversation& talk, password_change& change) {
  const auto& service = from.get(from.root()["AccountService"]);
  const auto& accounts = from.list(service["Accounts"]);
  for (const auto* account : accounts.members)
    if (!change.wanted.user.empty() && (*account)["UserName"].text() == change.wanted.user)
      change.account_path = request_path(account->link, talk.line().origin()).value_or("");
  const auto problems = from.problems();
  change.obstacle =
      problems.empty() ? "there is no account " + printable(change.wanted.user) : problems.front();
}

void on_accounts_read(conversation& talk, const change_ptr& change) {
  const auto working = talk.working_login();
  if (working && talk.logins()[*working] == change->wanted)
    return talk.end();
  if (talk.refusal())
    return talk.end(talk.refusal());
  if (change->account_path.empty())
    return give_up(talk, change->obstacle);
  // Another user's password is not ours to change, but may be the wanted one already.
  if (!working || talk.logins()[*working].user != change->wanted.user)
    return confirm(talk, change);
  talk.ask({.path = change->account_path}, [&talk, change](const reply& account) {
    change->tags = tags_to_try(account);
    patch(talk, change);
  });
}

}  // namespace

void change_password(conversation& talk, login wanted) {
  const auto change = std::make_shared<password_change>(password_change{std::move(wanted)});
  talk.read([&talk, change](resources& from) { find_account(from, talk, *change); },
            [&talk, change] { on_accounts_read(talk, change); });
}

}  // namespace muster::redfish
