#include <csignal>
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "messages/text.hpp"
#include "tests/end_to_end/real_room.hpp"

using namespace muster;
using namespace muster::test;

BOOST_FIXTURE_TEST_SUITE(commands_test, real_room)

BOOST_AUTO_TEST_CASE(nodesets_and_plan_checks_need_no_hub) {
  BOOST_TEST(muster("nodeset expand cn[08-12/2]!cn10") == "cn08\ncn12\n");
  BOOST_TEST(muster("nodeset count r[1-3]n[1-4] r9n9") == "13\n");
  BOOST_TEST(run({"muster", "nodeset", "fold"}, {}, "cn3\r\ncn1 cn2\n").output == "cn[1-3]\n");
  BOOST_TEST(muster("nodeset fold [1-3] [5,4]") == "[1-5]\n");
  BOOST_TEST(attempt("nodeset fold cn[5-1]").status == 2);
  BOOST_TEST(json("plan check " + source_path("config/examples/room.toml"))["nodes"].integer() >
             100);
  BOOST_TEST(attempt("nodes").status == 1);
  BOOST_TEST(attempt("nodes --colour").status == 2);
  BOOST_TEST(attempt("nodes --store " + dir / "nowhere").status == 2);
}

BOOST_AUTO_TEST_CASE(a_noun_is_taken_in_either_number_and_wrong_usage_names_the_help) {
  start_hub();
  muster("plan import " + dir.write("plan.toml", "[[nodes]]\nxname = 'x1c0s1b0n0'\nname = 'node'"));
  BOOST_TEST(muster("node node") == muster("nodes"));
  muster("token add ann --role viewer");
  BOOST_TEST(muster("tokens").contains("ann"));
  BOOST_TEST(muster("tokens list") == muster("token list"));
  muster("token remove ann");
  BOOST_TEST(!muster("token").contains("ann"));
  BOOST_TEST(muster("show node") == muster("show x1c0s1b0n0"));
  const auto refused = attempt("images add");
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(refused.errors == "muster: FILE is required\nmuster: see `muster image add --help`\n");
}

BOOST_AUTO_TEST_CASE(a_bad_plan_is_refused_with_every_fault_and_changes_nothing) {
  start_hub();
  muster("plan import " + dir.write("good.toml", usual_plan));
  const auto before = events().size();
  const auto file =
      dir.write("bad.csv",
                "xname,name,nid\nx1c0s1b0n0,a,1\nx1c0s2b0n0,a,2\nx1c9s3b0n0,c,3\nx1c0s4b0n0,d,1\n");
  const auto refused = attempt("plan import --yes " + file);
  BOOST_TEST(refused.status == 2);
  for (const auto* line : {":3: ", ":4: ", ":5: "})
    BOOST_TEST(refused.errors.contains(file + line));
  BOOST_TEST(events().size() == before);
}

BOOST_AUTO_TEST_CASE(the_plan_grows_shrinks_and_comes_back_from_its_exports) {
  start_hub();
  muster("plan import " + dir.write("plan.toml", usual_plan));
  BOOST_TEST(muster("plan add x1001c0s[1-2]b0n0 name=gpu[1-2] role=Application") ==
             "added  4 locations  x1001c0s[1-2]b0,x1001c0s[1-2]b0n0\napplied as revision 2\n");
  BOOST_TEST(muster("plan add x1001c0s1b0n0 nid=77 --dry-run") ==
             "changed  1 location  x1001c0s1b0n0 (nid: - -> 77)\n");
  muster("group add odd cn[1-8/2] gpu1");
  muster("plan move gpu1 x1002c0s1b0n0 --yes");
  BOOST_TEST(node("@odd&@application")["xname"].text() == "x1002c0s1b0n0");
  for (const std::string name : {"out.toml", "out.json", "out.csv"}) {
    muster("plan export " + dir / name);
    BOOST_TEST(muster("plan diff " + dir / name) == "no change to the plan\n");
  }
  BOOST_TEST(attempt("plan import " + dir / "plan.toml").errors.contains("--yes"));
  BOOST_TEST(run({"muster", "plan", "remove", "--yes", ""}).status == 2);
  BOOST_TEST(attempt("plan remove --yes cn9").errors == "muster: not in the plan: cn9\n");
  BOOST_TEST(json("nodes").items().size() == 10U);
  muster("plan import --yes " + dir / "plan.toml");
  BOOST_TEST(muster("nodeset fold @odd") == "cn[1,3,5,7]\n");
  BOOST_TEST(json("history gpu2").items().back()["type"].text() == "location.removed");
}

BOOST_AUTO_TEST_CASE(text_from_files_cannot_steer_a_terminal) {
  start_hub();
  muster("plan import " +
         dir.write("plan.toml",
                   "[[nodes]]\nxname = 'x1c0s1b0n0'\nlabels = {note = \"a\\u001b[2Jb\"}"));
  BOOST_TEST(muster("show x1c0s1b0n0").contains("a\\x1b[2Jb"));
  BOOST_TEST(!muster("events").contains('\x1b'));
}

BOOST_AUTO_TEST_CASE(a_second_hub_on_one_directory_is_refused_and_harms_nothing) {
  start_hub();
  const auto second = run({"musterd", "--data", dir / "hub", "--listen", "127.0.0.1:0"});
  BOOST_TEST(second.status == 1);
  BOOST_TEST(second.errors.contains("is in use"));
  BOOST_TEST(json("nodes").is_array());
  BOOST_CHECK(std::filesystem::status(dir / "hub/client.json").permissions() ==
              std::filesystem::perms{0600});
  const auto token = client_info()["token"].text();
  BOOST_TEST(stop_hub(SIGINT) == 0);
  start_hub();
  BOOST_TEST(client_info()["token"].text() == token);
}

BOOST_AUTO_TEST_CASE(bad_settings_are_refused_by_line_and_the_example_is_not) {
  const auto file = dir.write(
      "bad.toml", "\xef\xbb\xbf[redfish]\r\npoll_interval = 5\r\nwalk_intervall = '1h'\r\n");
  const auto refused = run({"musterd", "--data", dir / "hub", "--config", file});
  BOOST_TEST(refused.status == 2);
  BOOST_TEST(refused.errors.contains(file + ":2: redfish.poll_interval"));
  BOOST_TEST(refused.errors.contains(file + ":3: redfish.walk_intervall"));
  const auto exposed = run({"musterd", "--data", dir / "hub", "--listen", "192.0.2.1:0"});
  BOOST_TEST(exposed.errors.contains("only with TLS"));
  start_hub(content_of(source_path("config/examples/muster.toml")));
}

BOOST_AUTO_TEST_SUITE_END()
