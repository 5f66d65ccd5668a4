// The real hub against scripts in the place of Slurm's programs.
#include <algorithm>
#include <filesystem>

#include <boost/test/unit_test.hpp>

#include "tests/health/agent_room.hpp"

using namespace muster;
using namespace muster::test;
namespace fs = std::filesystem;

namespace {

struct fixture : agent_room {
  void install(const std::string& name, const std::string& body) {
    fs::permissions(dir.write(name, "#!/bin/sh\ncd " + dir.path() + "\n" + body + "\n"),
                    fs::perms::owner_all);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(slow_slurm_test, fixture)

BOOST_AUTO_TEST_CASE(one_pass_gives_all_its_orders_and_none_rests_on_an_old_listing) {
  // Each order outlasts the listing, and changes nothing. During the first, a person drains cn2.
  install("sinfo", "cat nodes");
  install("scontrol",
          "sed -i '/^cn2/s/idle|none/idle+drain|cable/' nodes; sleep 0.6; echo $2 >>orders\n"
          "[ $2 != NodeName=cn1 ]");
  install("squeue", "echo '@|7|0|root|STAGE_OUT|cn5'");
  dir.write("orders", "");
  start("Ecc: Log 1 2 3\n", "[slurm]\nenabled = true\nprograms = '" + dir.path() + "'\n");
  std::string nodes;
  for (int number = 1; number <= 4; ++number) {
    muster(fmt::format("health down cn{0} --reason fan{0}", number));
    nodes += fmt::format("cn{}|@|idle|none\n", number);
  }
  fs::rename(dir.write("draft", nodes), dir / "nodes");
  const auto orders = [&] { return content_of(dir / "orders"); };
  wait_until("three orders are given", [&] { return std::ranges::count(orders(), '\n') >= 3; });
  BOOST_TEST(orders().starts_with("NodeName=cn1\nNodeName=cn3\nNodeName=cn4\n"));
  BOOST_TEST(json("jobs --running").items().empty());
}

BOOST_AUTO_TEST_SUITE_END()
