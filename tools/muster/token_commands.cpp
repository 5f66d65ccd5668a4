// The API's tokens.
#include "tools/muster/output.hpp"

namespace muster::cli {
namespace {

outcome create(invocation& call) {
  return show(
      call, call.hub.call("POST", "/tokens", call.pick({"name", "role"})), [](const value& made) {
        print_notice(fmt::format("the {} token {}, which is shown only now:", cell(made["role"]),
                                 cell(made["name"])));
        print_line(made["token"].text());
      });
}

outcome list(invocation& call) {
  return show(call, call.hub.get("/tokens", call.pick({"at"})), [](const value& tokens) {
    print_table({"NAME", "ROLE"}, rows_of(tokens, {"name", "role"}));
  });
}

outcome revoke(invocation& call) {
  return show(call, call.hub.call("DELETE", "/tokens", call.pick({"name"})),
              [](const value& gone) { print_line("revoked " + cell(gone["name"])); });
}

}  // namespace

commands token_commands() {
  constexpr argument name{"NAME", "Who has it; the journal records this name"};
  return {{"token", "Give and take access to the API"},
          {"token create",
           "Make a token",
           {name, {"--role ROLE", "viewer (the default), operator or admin"}},
           create},
          {"token list", "List the tokens", {at_option}, list},
          {"token revoke", "End a token", {name}, revoke}};
}

}  // namespace muster::cli
