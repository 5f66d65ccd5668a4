#include "tools/muster/terminal.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <future>
#include <iostream>

namespace muster::cli {

bool will_ask(const invocation& call) {
  return !call.yes && ::isatty(STDIN_FILENO) == 1;
}

result<> confirm(const invocation& call, std::string_view question, bool is_disruptive) {
  if (!will_ask(call))
    return call.yes || !is_disruptive
               ? result<>{}
               : fail("nothing was changed: with no terminal to ask on, this needs --yes");
  std::fflush(stdout);
  fmt::print(stderr, "{} [y/N] ", printable(question));
  std::string answer;
  std::getline(std::cin, answer);
  if (const auto word = to_lower(trim(answer)); word != "y" && word != "yes")
    return fail(error_kind::conflict, "nothing was changed");
  return {};
}

result<std::string> read_password(std::string_view user) {
  std::string line;
  if (const char* given = std::getenv("MUSTER_PASSWORD"))
    line = given;
  else if (::isatty(STDIN_FILENO) == 0)
    std::getline(std::cin, line);
  else if (const char* typed = ::getpass(fmt::format("Password for {}: ", printable(user)).c_str()))
    line = typed;
  if (line.ends_with('\r'))
    line.pop_back();
  if (line.empty())
    return fail("no password: set MUSTER_PASSWORD, or give it on standard input or at the prompt");
  if (printable(line) != line)
    return fail("the password holds a control character, or is not UTF-8");
  return line;
}

result<value> call_with_progress(invocation& call, std::string_view path,
                                 const text_map& parameters) {
  constexpr std::chrono::milliseconds refresh{300};
  if (::isatty(STDERR_FILENO) == 0 || !call.hub.store_dir.empty())
    return call.hub.call("POST", path, parameters);
  auto reply =
      std::async(std::launch::async, [&] { return call.hub.call("POST", path, parameters); });
  while (reply.wait_for(refresh) != std::future_status::ready) {
    const auto left = call.hub.get("/activity").value_or(value{})["errands_unfinished"].integer();
    fmt::print(stderr, "\r\x1b[Kwaiting for {}", counted(left, "controller"));
  }
  fmt::print(stderr, "\r\x1b[K");
  return reply.get();
}

}  // namespace muster::cli
