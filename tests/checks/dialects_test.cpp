#include <boost/test/unit_test.hpp>

#include "config/checks/builtins.hpp"
#include "config/checks/check_files.hpp"
#include "config/checks/check_lines.hpp"
#include "runtime/process/command.hpp"
#include "tests/support/scratch_dir.hpp"
#include "tools/agent/checks/probe.hpp"

using namespace muster;

namespace {

std::string faults_in(const std::string& text) {
  const auto policy = read_policy({{"f", text}});
  return policy ? "" : policy.error().message;
}

std::string kinds_in(const std::string& text) {
  std::vector<std::string> kinds;
  const auto plan = read_checks({{"f", text}});
  kinds.reserve(plan.scripts[0].lines.size());
  for (const auto& line : plan.scripts[0].lines)
    kinds.push_back(fmt::format("{} {}", line.number, name_of(line.kind)));
  return join(kinds, ", ");
}

bool matches(std::string_view pattern, const std::string& text) {
  return match_string::parse(pattern).value()(text);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(dialects_test)

BOOST_AUTO_TEST_CASE(crays_globals_and_tests_are_read_in_any_case) {
  const auto plan =
      read_checks({{"f",
                    "# a || b\nDUMPDON : On\nmaxdumps: 3 # few\nruntests: Always\nconnecttime: 7\n"
                    "recheckfreq: 8\nsuspectenable: n\nsuspectbegin: 9\nsuspectend: 10\n"
                    "application:\tdumpreboot 240 300 5\nMemory: Log 20 30 30 1000\n"
                    "Plugin: Die 1 2 3 false || true\n"}});
  BOOST_TEST(plan.faults().has_value());
  const auto& policy = plan.policy;
  BOOST_TEST((policy.remediate && policy.always && !policy.suspect_mode));
  BOOST_TEST(fmt::format("{} {} {} {} {}", policy.max_dumps, policy.connect_time.count(),
                         policy.recheck_interval.count(), policy.suspect_delay.count(),
                         policy.suspect_time.count()) == "3 7 8 9 10");
  BOOST_TEST(policy.longest_run.count() == 331);
  const auto& test = plan.scripts[0].lines[8];
  BOOST_TEST(fmt::format("{} {} {} {} {}", test.name, name_of(test.terms.action),
                         test.terms.warning.count(), test.terms.timeout.count(),
                         test.terms.retry.count()) == "Application DumpReboot 240 300 5");
}

BOOST_AUTO_TEST_CASE(every_fault_is_listed_with_its_line) {
  BOOST_TEST(
      faults_in("Memroy: Log 1 2 3\nMemory: Explode 1 2 3\n\nMemory: Log 1 2\nMemory: Log 1 0 3\n"
                "Memory: Log 1 2 3 lots\ndumpdon: maybe\nAlps: Log 1 2 3 a b\n") ==
      "f:1: there is no test or setting 'memroy'\n"
      "f:2: the action is Log, Admindown, Die, Dump, Reboot or DumpReboot, not 'Explode'\n"
      "f:4: a test is 'Memory: Action WarnTime Timeout RestartTime [arguments]'\n"
      "f:5: Timeout is at least 1\n"
      "f:6: Memory: 'lots' is not a number\n"
      "f:7: dumpdon is on or off, not 'maybe'\n"
      "f:8: Alps: 'b' is one argument too many");
  for (const auto* line :
       {"/(/ || true", "{n[1-} || true", "* || echo 'a", "* || check_fs_free / some",
        "* || check_hw_eth", "* || check_ps_service -Z x", "* || check_ps_service -u",
        "* || TIMEOUT=soon", "* || MUSTER_ACTION=Panic", "* || check_fs_mount -t nfs",
        "* || check_file_contents f '/[/'", "* || Xid -c 1,x", "* || check_file_test f"})
    BOOST_TEST(faults_in(fmt::format("* || true\n{}\n", line)).starts_with("f:2: "), line);
  BOOST_TEST(faults_in("check_hw_eth eth0\n").starts_with("f:1: "));
  BOOST_TEST(!read_policy({{"f", ""}, {"f", ""}}).has_value());
}

BOOST_AUTO_TEST_CASE(no_line_of_lbnls_dialect_is_lost) {
  BOOST_TEST(
      kinds_in(
          "# note\n* || export A=1 B=\"$A 2\"\n* || check_hw_eth \\\n  ${ETH:-eth0} # it's there\n"
          "A=1\n* ||\n* || check_site 1\n* || check_hw_eth $(ls)\n# gone \\\n* || true\n"
          "* || A=1 check_hw_eth lo\n* || check_ps_loadavg $((2*$HW_CORES));\n") ==
      "2 assignment, 3 native, 5 ignored, 6 ignored, 7 bash, 8 bash, 10 ignored, 11 bash, 12 "
      "native");
}

BOOST_AUTO_TEST_CASE(a_backward_range_in_a_target_matches_nothing_and_is_no_fault) {
  BOOST_TEST(faults_in("/^n[01-04]/ || Ecc") == "");
  BOOST_TEST(kinds_in("/^n[01-04]/ || Ecc") == "1 ignored");
}

BOOST_AUTO_TEST_CASE(no_break_spaces_are_blanks_and_crays_values_may_be_quoted) {
  BOOST_TEST(read_checks({{"f", "*\u00a0||\u00a0Ecc"}}).scripts[0].lines[0].target == "*");
  BOOST_TEST(kinds_in("runtests:\u00a0always\nEcc: \"Log 1\u00a02 3\"") == "1 setting, 2 native");
}

BOOST_AUTO_TEST_CASE(the_longest_run_allows_for_any_host_and_for_bash) {
  const auto longest = [](const std::string& text) {
    return read_policy({{"f", text}})->longest_run.count();
  };
  BOOST_TEST(longest("* || TIMEOUT=5\n* || Ecc\n") == 6);
  BOOST_TEST(longest("gpu* || TIMEOUT=90\ncn* || TIMEOUT=5\n* || Ecc\n") == 91);
  BOOST_TEST(longest("* || a\n* || b\n* || c\n* || Ecc\n") == 91);
}

BOOST_AUTO_TEST_CASE(words_come_out_as_they_do_in_bash) {
  const shell_variables variables{{"A", {"a  b"}}, {"N", {"010"}}, {"E", {""}}};
  for (const std::string words :
       {R"($A "$A" '$A' x${A}y)", R"($E "$E" '' $U a""b)",
        R"(${U:-c d} "${E:-$A}" ${E-x} ${A:+y} "${U+z}")",
        R"($((2*$N+1)) $(( (N - 10) * ${U:-2} / 3 % 2 )) $((U)))", R"(a\ b "\$A \x \"" \' a#b # c)",
        R"("/^a$/" /b$/ '/(c|d)/' * {n[1-2]} !x $ "e$")"}) {
    const auto ours = read_command("printf " + words, &variables);
    BOOST_TEST(ours.beyond_us == "");
    const auto theirs =
        run_command({"bash", "-fc", "A='a  b' N=010 E=; printf '%s|' printf " + words}, {});
    BOOST_TEST(join(ours.words, "|") + "|" == theirs->output);
  }
  for (const auto* text :
       {"a | b", "a > b", "a `b`", "a ${A#x}", "a {b,c}", "a ~", "a $1", "$A b", "a $'b'",
        "a $((N++))", "a $((2**3))", "a $((1/0))", "a $((N<<1))", "a $UID", "A=(1 2)"})
    BOOST_TEST(read_command(text, &variables).beyond_us != "", text);
}

BOOST_AUTO_TEST_CASE(targets_are_globs_expressions_and_ranges) {
  BOOST_TEST((matches("cn*", "cn1") && !matches("cn", "cn1") && matches("@(a|b)[0-9]", "b2")));
  BOOST_TEST((matches("/^g[0-9]+/", "g12.x") && !matches("!/g/", "agb") && matches("/", "/")));
  BOOST_TEST((matches("{n[001-064],io}", "io") && !matches("{n[001-064]}", "n64")));
  BOOST_TEST((matches("{r[1-2]n[1,3]}", "r2n3") && matches("{n[9-2]}", "n5")));
  BOOST_TEST(
      (matches("{n[1-10]}", "n5") && matches("{n[1-10]}", "n05") && !matches("{n[1-10]}", "n11")));
}

BOOST_AUTO_TEST_CASE(a_file_from_windows_reads_like_a_clean_one_and_a_missing_one_is_an_error) {
  const test::scratch_dir dir;
  BOOST_TEST(load_check_file(dir.write("f", "\xef\xbb\xbf* || Ecc\r\n"))->text == "* || Ecc\n");
  BOOST_TEST(load_check_file(dir.write("f", "")).error().message.contains("it is empty"));
  BOOST_TEST(load_check_file(dir.write("f", "# none\n")).has_value());
  BOOST_TEST(load_check_file(dir / "none").error().message.contains("none"));
}

BOOST_AUTO_TEST_CASE(every_check_that_can_be_named_can_be_run) {
  for (const auto& check : builtins())
    BOOST_TEST(agent::find_native(check.name) != nullptr, check.name);
}

BOOST_AUTO_TEST_SUITE_END()
