#include "runtime/process/command.hpp"

#include <fcntl.h>

#include <csignal>
#include <fstream>
#include <thread>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "runtime/process/descriptor.hpp"

using namespace muster;
using namespace std::chrono_literals;

namespace {

command_outcome shell(const std::string& script, const command_options& options = {}) {
  const auto ran = run_command({"sh", "-c", script}, options);
  BOOST_TEST_REQUIRE(ran.has_value());
  return *ran;
}

bool is_running(std::string_view pid) {
  std::string line;
  std::getline(std::ifstream{fmt::format("/proc/{}/stat", trim(pid))}, line);
  return !line.empty() && !line.contains(") Z ");
}

bool ends_soon(std::string_view pid) {
  for (int tries = 0; tries < 5000 && is_running(pid); ++tries)
    std::this_thread::sleep_for(2ms);
  return !is_running(pid);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(command_test)

BOOST_AUTO_TEST_CASE(status_output_input_and_environment_get_through) {
  const auto ran =
      shell("echo $WORD; cat >&2; exit 3", {.environment = {"WORD=one"}, .input = "two\n"});
  BOOST_TEST(ran.status == 3);
  BOOST_TEST(ran.output == "one\ntwo\n");
  BOOST_TEST(!ran.timed_out);
  BOOST_TEST(!ran.truncated);
  BOOST_TEST(shell("echo a; echo b >&2", {.drops_errors = true}).output == "a\n");
  BOOST_TEST(shell("kill -9 $$").status == 137);
}

BOOST_AUTO_TEST_CASE(a_program_that_cannot_start_is_an_error) {
  BOOST_TEST(run_command({"/no/such/program"}, {}).error().message ==
             "cannot run /no/such/program: No such file or directory");
  BOOST_TEST(!run_command({"sh"}, {.environment = {"PATH=/no/such/folder"}}).has_value());
  BOOST_TEST(!run_command({}, {}).has_value());
}

BOOST_AUTO_TEST_CASE(output_is_capped_and_the_program_still_ends) {
  const auto ran = shell("head -c 3000000 /dev/zero", {.max_output = 10});
  BOOST_TEST(ran.status == 0);
  BOOST_TEST(ran.output.size() == 10U);
  BOOST_TEST(ran.truncated);
}

BOOST_AUTO_TEST_CASE(a_timeout_ends_the_whole_group) {
  const auto ran = shell("trap '' TERM; sleep 600 & echo $!; wait", {.timeout = 1s});
  BOOST_TEST(ran.timed_out);
  BOOST_TEST(ran.status == 137);
  BOOST_TEST(ends_soon(ran.output));
}

BOOST_AUTO_TEST_CASE(a_stop_request_ends_the_whole_group) {
  std::stop_source stop;
  std::string pid;
  const auto ran = shell("sleep 600 & echo $!; wait",
                         {.stop = stop.get_token(), .on_output = [&](std::string_view piece) {
                            if (pid.append(piece).ends_with('\n'))
                              stop.request_stop();
                          }});
  BOOST_TEST(!ran.timed_out);
  BOOST_TEST(ran.status == 143);
  BOOST_TEST(ends_soon(pid));
}

BOOST_AUTO_TEST_CASE(what_is_left_running_is_not_waited_for) {
  const auto ran = shell("sleep 600 & echo $!");
  BOOST_TEST(!ran.timed_out);
  BOOST_TEST_REQUIRE(is_running(ran.output));
  ::kill(std::stoi(ran.output), SIGKILL);
}

BOOST_AUTO_TEST_CASE(the_program_inherits_no_signal_settings_and_no_descriptors) {
  const descriptor open{::fcntl(STDERR_FILENO, F_DUPFD, 50)};
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  std::string masks;
  std::jthread{[&] {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
    masks = run_command({"grep", "^Sig[BI]", "/proc/self/status"}, {})->output;
  }}.join();
  std::signal(SIGPIPE, before);
  BOOST_TEST(masks.starts_with("SigBlk:\t0000000000000000\n"));
  // The C library keeps two real-time signals to itself.
  BOOST_TEST((std::stoull(masks.substr(masks.rfind('\t')), nullptr, 16) & 0x7fffffffU) == 0U);
  BOOST_TEST(shell("ls /proc/$$/fd; true").output == "0\n1\n2\n");
}

BOOST_AUTO_TEST_CASE(a_program_can_ask_its_caller) {
  const auto ran =
      shell("echo ping >&3; read answer <&3; echo $answer", {.dialogue = [](std::string& heard) {
              return heard.ends_with('\n') ? "not " + std::exchange(heard, {}) : "";
            }});
  BOOST_TEST(ran.output == "not ping\n");
}

BOOST_AUTO_TEST_SUITE_END()
