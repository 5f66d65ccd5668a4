// The hooks for PBS and Flux, with real agents and stand-ins for the schedulers.
#include <boost/test/unit_test.hpp>

#include "tests/scratch/node_room.hpp"

using namespace muster;
using namespace muster::test;

namespace {

constexpr std::string_view flux_stand_in = R"(#!/bin/sh
case "$2 $4" in
  "id f"*) echo "${4#f}" ;;
  "info jobspec") cat jobspec ;;
  "info R") echo '{"execution": {"nodelist": ["cn1", "cn[2]"]}}' ;;
  raise*) echo "$@" ;;
  *) exit 9 ;;
esac
)";

}  // namespace

BOOST_AUTO_TEST_SUITE(schedulers_test)

BOOST_AUTO_TEST_CASE(pbs_deletes_a_refused_job_and_takes_only_a_faulty_node_offline) {
  if (!can_run())
    return;
  node_room room{2, "max_ram = '64M'\n"};
  const auto hook = [&](const std::string& line, const char* agent = "muster-agent") {
    return room.must(1, fmt::format("MUSTER_AGENT={} MUSTER_STATE=local/state python3 {} {} {}",
                                    agent, source_path("tests/scratch/pbs_stand_in.py"),
                                    source_path("tools/pbs/muster_hook.py"), line));
  };
  BOOST_TEST(hook("prologue '17[3].server' ram=32M+mirror") == "free");
  BOOST_TEST(room.json("scratch list").items().at(0)["spec"].text() == "ram=32M,mirror");
  BOOST_TEST(hook("launch '17[3].server'") == "free " + room.mount_of("17_3"));
  BOOST_TEST(room.must(2, "stat -c %U " + room.mount_of("17_3")) == "nobody");
  BOOST_TEST(hook("end '17[3].server' ram=32M+mirror") == "free");
  BOOST_TEST(room.leftovers() == "");

  const auto refused = hook("prologue 18.server ram=1G");
  BOOST_TEST((refused.starts_with("delete\nreject: ") && refused.contains("more than the 64M") &&
              refused.ends_with("free")),
             refused);
  BOOST_TEST(hook("prologue 19.server", "/absent") == "free");
  BOOST_TEST(hook("prologue 20.server default", "/absent") ==
             "rerun\nreject: cannot run /absent: No such file or directory\noffline");
}

BOOST_AUTO_TEST_CASE(flux_raises_a_refusal_on_the_job_and_fails_only_on_a_faulty_node) {
  if (!can_run({"/usr/bin/jq"}))
    return;
  node_room room{2, "max_ram = '64M'\n"};
  room.dir.write("programs/flux", flux_stand_in);
  room.must(0, "chmod +x programs/flux; cp -r " + source_path("tools/flux") + " hooks");
  room.dir.write("hooks/muster.env", "MUSTER_STATE=local/state\nPATH=$PWD/programs:$PATH\n");
  const auto hook = [&](const char* kind, int job, const std::string& attribute) {
    room.dir.write("jobspec", R"({"attributes": {"system": {)" + attribute + "}}}");
    return room.on(1, fmt::format("FLUX_JOB_ID=f{} FLUX_JOB_USERID=4001 hooks/{}", job, kind));
  };
  for (int job = 0; const auto* asked : {R"("scratch": "ram=32M")", R"("scratch": "")"}) {
    BOOST_TEST(hook("prolog", ++job, asked).status == 0);
    BOOST_TEST(room.must(2, "stat -c %u " + room.mount_of(std::to_string(job))) == "4001");
    BOOST_TEST(hook("epilog", job, asked).status == 0);
    BOOST_TEST(room.leftovers() == "");
  }
  const auto refused = hook("prolog", 3, R"("scratch": "ram=1G")");
  BOOST_TEST((refused.status == 0 && refused.output.starts_with("job raise --type=scratch") &&
              refused.output.contains("more than the 64M")),
             refused.output << refused.errors);

  room.dir.write("programs/jq", "#!/bin/sh\nexit 127\n");
  room.must(0, "chmod +x programs/jq");
  BOOST_TEST(hook("prolog", 4, R"("scratch": 1)").status == 1);
  BOOST_TEST(hook("prolog", 5, "").status == 0);
  room.must(0, "rm programs/jq");
  room.kill_agent(1);
  BOOST_TEST(hook("prolog", 6, R"("scratch": 1)").status == 1);
  BOOST_TEST(hook("prolog", 7, "").status == 0);
}

BOOST_AUTO_TEST_SUITE_END()
