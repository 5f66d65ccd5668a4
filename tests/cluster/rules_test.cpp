#include <random>

#include <boost/test/unit_test.hpp>

#include "actors/cluster/rules/assignments.hpp"
#include "actors/cluster/rules/followers.hpp"
#include "actors/cluster/rules/members.hpp"
#include "actors/cluster/rules/relay.hpp"
#include "storage/journal.hpp"
#include "tests/support/scratch_dir.hpp"

using namespace muster;
using namespace muster::cluster;
using namespace std::chrono_literals;

namespace {

using names = std::vector<std::string>;
using kind = link_arrival::kind;

link_arrival said(const std::string& node, agent_message message) {
  return {kind::message, node, "peer of " + node, std::move(message)};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(rules_test)

BOOST_AUTO_TEST_CASE(workers_come_and_go_and_only_a_fair_share_moves) {
  std::set<std::string> cabinets;
  for (int number = 0; number < 37; ++number)
    cabinets.insert(fmt::format("x{}", number));
  std::mt19937 random{1};
  std::set<std::string> workers{"w0"};
  assignments posts;
  posts.balance(cabinets, workers, {});
  for (int step = 0; step < 300; ++step) {
    const auto name = fmt::format("w{}", 1 + random() % 7);
    const bool comes = workers.insert(name).second;
    if (!comes)
      workers.erase(name);
    const auto before = posts;
    posts.balance(cabinets, workers, {});
    for (const auto& cabinet : cabinets) {
      const auto& was = before.post_of(cabinet);
      const auto& is = posts.post_of(cabinet);
      BOOST_TEST((was.worker == is.worker || (comes ? is : was).worker == name));
      BOOST_TEST((is.generation > was.generation) == (was.worker != is.worker));
    }
    for (const auto& worker : workers)
      BOOST_TEST(posts.share_of(worker).size() - cabinets.size() / workers.size() <= 1U);
  }
}

BOOST_AUTO_TEST_CASE(a_pin_holds_while_its_worker_is_there_and_the_hub_is_the_last_resort) {
  assignments posts;
  const assignments::name_map pins{{"x1", "a"}, {"x2", "a"}, {"x3", "a"}};
  posts.balance({"x1", "x2", "x3", "x4"}, {"a", "b"}, pins);
  BOOST_TEST(posts.share_of("a").size() == 3U);
  posts.balance({"x1", "x2", "x3", "x4"}, {"b"}, pins);
  BOOST_TEST(posts.post_of("x1").worker == "b");
  BOOST_TEST(posts.balance({"x1", "x2", "x3", "x4"}, {}, pins));
  BOOST_TEST(posts.post_of("x1").worker == "");
}

BOOST_AUTO_TEST_CASE(a_standby_is_awaited_before_it_is_in_step_and_until_it_is_struck_out) {
  followers all{10};
  all.add_batch(12, "first", true);
  all.add_batch(15, "second", true);
  BOOST_TEST(all.batches_after(12).value() == names{"second"});
  BOOST_TEST(!all.batches_after(11));
  BOOST_TEST(!all.batches_after(9));
  all.confirm("s", 10);
  BOOST_TEST(all.lacking(15) == names{"s"});
  BOOST_TEST(all.in_step().empty());
  all.confirm("s", 15);
  BOOST_TEST(all.in_step() == names{"s"});

  all.add_batch(16, "third", true);
  all.doubt("s");
  BOOST_TEST(all.in_step().empty());
  BOOST_TEST(all.lacking(16) == names{"s"});
  all.let_go({"s"});
  BOOST_TEST(all.lacking(16).empty());
  BOOST_TEST(all.in_step().empty());
}

BOOST_AUTO_TEST_CASE(heartbeats_stop_at_the_worker_and_only_changes_go_up) {
  relay worker{1s};
  const instant start;
  const auto passes = [&](agent_message message, std::chrono::seconds at) {
    std::vector arrivals{said("n1", std::move(message))};
    worker.sift(arrivals, start + at);
    return !arrivals.empty();
  };
  BOOST_TEST(passes({.hello = agent_hello{"n1", "boot"}}, 0s));
  BOOST_TEST(!passes({.heartbeat = "boot"}, 3s));
  BOOST_TEST(passes({.heartbeat = "another boot"}, 3s));
  BOOST_TEST(worker.sweep(start + 6s).empty());
  BOOST_TEST(worker.sweep(start + 7s).size() == 1U);
  BOOST_TEST(worker.sweep(start + 8s).empty());
  BOOST_TEST(passes({.heartbeat = "boot"}, 9s));
}

BOOST_AUTO_TEST_CASE(equal_reports_fold_into_one_and_each_agent_keeps_its_order) {
  folder news;
  news.add(said("n0", {.goodbye = true}));
  for (std::uint64_t node = 1; node <= 100; ++node)
    news.add(said(fmt::format("n{}", node), {.checked = check_report{node}}));
  news.add(said("n1", {.goodbye = true}));
  const auto folded = news.take();
  BOOST_TEST(folded.size() == 3U);
  const auto arrivals = unfold_arrivals(folded, "7/");
  BOOST_REQUIRE(arrivals.size() == 102U);
  BOOST_TEST(arrivals[42].message.checked->number == 42U);
  BOOST_TEST(arrivals[42].peer == "7/peer of n42");
  BOOST_TEST(is_relayed(arrivals[42].peer));
  BOOST_TEST(!is_relayed(std::string{"\0/12", 4}));
  BOOST_TEST((arrivals.back().node == "n1" && arrivals.back().message.goodbye));
}

BOOST_AUTO_TEST_CASE(versions_and_invitations_are_refused_with_their_reason) {
  BOOST_TEST(objection_to({.version = "0.1.0"}) == "");
  BOOST_TEST(objection_to({.version = "0.1.0"}, 2).contains("0.1.0 is too old"));
  BOOST_TEST(objection_to({.protocol = 9, .oldest_protocol = 8}).contains("upgrade the hub"));

  const test::scratch_dir dir;
  const auto store = storage::store::open(dir.path(), storage::store::access::write).value();
  storage::transaction change{store->latest(), "test"};
  const timestamp expiry{1h};
  invite(change, "w1", {.invitation = "secret", .expires = expiry}).value();
  const auto answer = [&](std::uint32_t protocol, const char* secret, const char* token,
                          timestamp now = {}) {
    const auto role = admit(change, {protocol, "0.0.1", "w1", secret, token}, now);
    return role ? "welcome" : role.error().message;
  };
  BOOST_TEST(answer(0, "secret", "mine").contains("release 0.0.1 with protocol 0"));
  BOOST_TEST(answer(protocol_version, "guess", "mine").contains("no member"));
  BOOST_TEST(answer(protocol_version, "secret", "mine", expiry).contains("expired"));
  BOOST_TEST(answer(protocol_version, "secret", "mine") == "welcome");
  BOOST_TEST(answer(protocol_version, "secret", "mine", expiry) == "welcome");
  BOOST_TEST(answer(protocol_version, "secret", "theirs").contains("used already"));
}

BOOST_AUTO_TEST_SUITE_END()
